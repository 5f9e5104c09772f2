from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path

from scratchsvm import InputError, Problem, solve
from scratchsvm.teaching import plots
from scratchsvm.teaching.scene import scene_of

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 4))
PETALS = [[1.4, 0.2], [1.4, 0.2], [1.3, 0.2], [4.7, 1.4], [4.5, 1.5], [4.9, 1.5]]


def axes(**options):
    return Figure().add_subplot(**options)


def test_lines_lie_where_the_mathematics_puts_them():
    scene = scene_of(solve(Problem(PETALS, [0, 0, 0, 1, 1, 1], kernel="linear", C=np.inf)))
    values = [(line @ [62, 26] - 205) / 113 for line in (*scene.boundary, *scene.margins)]
    for found, level in zip(values, (0, -1, 1), strict=True):
        np.testing.assert_allclose(found, level, atol=1e-6)
    assert scene.to_scale and not scene.band and not scene.caption


def test_regions_agree_with_predictions():
    result = solve(Problem(X[:, :2], np.digitize(X[:, 0] * X[:, 1], [-0.2, 0.2]), C=10))
    scene = scene_of(result)
    probes = np.column_stack([RNG.uniform(*ends, 500) for ends in scene.limits])
    clear = np.abs(result.decision_function(probes)).min(axis=1) > 0.05
    coloured = 0
    for k, outlines in scene.regions[::2]:
        inside = sum(Path(outline).contains_points(probes).astype(int) for outline in outlines) % 2 == 1
        assert (result.predict(probes[inside & clear]) == k).all()
        coloured += inside.sum()
    assert coloured > 450


def test_the_band_of_optimal_boundaries():
    # f(x) = x / 4 + b with b from -1 to 3/4, so the boundary is anywhere from -3 to 4.
    result = solve(Problem([[0], [1], [-9], [9]], [0, 1, 0, 1], kernel="linear", C=0.25))
    band = np.concatenate(scene_of(result).band)
    assert (band[:, 0].min(), band[:, 0].max()) == pytest.approx((-3, 4), abs=1e-4)


def test_a_linear_model_of_many_features_is_projected_truly():
    result = solve(Problem(X, X.sum(axis=1) > 0, kernel="linear"))
    scene = scene_of(result)
    distances = result.decision_function(X) / np.linalg.norm(result.w)
    np.testing.assert_allclose(scene.points[:, 0] - scene.boundary[0][0, 0], distances, atol=1e-9)
    assert "A slice of 4 features" in scene_of(solve(result.problem.replace(kernel="rbf"))).caption


def test_the_tube():
    scene = scene_of(
        solve(Problem([[0], [4]], [0, 4], formulation="epsilon-svr", kernel="linear", epsilon=0.5))
    )
    for line, b in zip((*scene.boundary, *scene.margins), (0.5, 0, 1), strict=True):
        np.testing.assert_allclose(line[:, 1], 0.75 * line[:, 0] + b, atol=1e-6)


def test_confusion_counts_unseen_labels_too():
    result, ax = solve(Problem([[0], [1]], ["a", "b"], kernel="linear")), axes()
    assert plots.plot_confusion(result, ax, X=[[0], [0], [1], [1]], y=["a", "b", "b", "c"]) is ax
    assert [text.get_text() for text in ax.texts] == list("100110010")


def test_the_lift_draws_the_squares():
    problem = Problem(X[:, :2], (X[:, :2] ** 2).sum(axis=1) > 1)
    ax = plots.plot_lift(problem, axes(projection="3d"))
    x, y, z = ax.collections[1]._offsets3d
    np.testing.assert_allclose(z, x**2 + y**2)
    with pytest.raises(InputError, match="three dimensions"):
        plots.plot_lift(problem, axes())


@pytest.mark.parametrize(
    "problem",
    [
        Problem(X, X[:, 0], formulation="nu-svr"),
        Problem(X, formulation="one-class"),
        Problem(X @ X.T, np.arange(30) % 3, kernel="precomputed"),
        Problem(np.ones((4, 3)), [0, 1, 0, 1], kernel="linear"),
    ],
    ids=repr,
)
def test_every_row_is_drawn_and_counted(problem):
    result, ax = solve(problem), axes()
    assert plots.plot_model(result, ax) is ax
    classes = ax.collections[2 : 2 + max(len(problem.classes), 1)]
    assert sum(len(points.get_offsets()) for points in classes) == problem.n_samples
    assert sum(bar.get_height() for bar in plots.plot_margins(result, axes()).patches) == problem.n_samples


@pytest.mark.filterwarnings("error")
def test_names_stay_text(tmp_path):
    names, labels = [r"$\oops$", "<b>&长度"], ["_under", "$1 or $2"]
    plots.save_plot(solve(Problem(PETALS, np.repeat(labels, 3))), tmp_path / "a.svg", names=names)
    assert {*names, *labels} <= set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    with pytest.raises(InputError, match=r"\.png"):
        plots.check_plot("a.docx")
