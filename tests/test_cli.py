"""solve, predict and tune, as typed."""

import json
import re
import shlex
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from scratchsvm.cli import fitting
from scratchsvm.cli.main import run

ROOT = Path(__file__).parents[1]
HARD = ROOT / "tests" / "cases" / "hard"
PETALS = "length,width,kind\n1.4,0.2,setosa\n1.3,0.2,setosa\n4.7,1.4,versicolor\n4.5,1.5,versicolor\n"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("petals.csv").write_text(PETALS)

    def cli(line, *paths, status=0):
        assert run(shlex.split(line.format(*(shlex.quote(str(path)) for path in paths)))) == status
        out, err = capsys.readouterr()
        if status == 2:
            return err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in line else out

    return cli


def test_the_tutorial_confusion_matrix(cli, shared):
    line = "solve {} --drop Gender --scale --test-size 0.25 --seed 0"
    out = cli(line, shared / "small/Social_Network_Ads.csv")
    assert "[[64, 4], [3, 29]]" in out
    assert 'Left out column "User ID"' in out


def test_the_practical_guide_with_a_test_file(cli, shared):
    line = "solve {} --test {} --scale-range -C 128 --gamma 2^-3 --json"
    assert cli(line, shared / "small/svmguide3", shared / "small/svmguide3.t")["accuracy"] == 36 / 41


def test_json_has_the_keys_of_the_contract(cli):
    answer = cli("solve petals.csv --kernel linear -C inf --json")
    assert answer["status"] == "optimal"
    assert answer["w"] == pytest.approx([62 / 113, 26 / 113])
    assert [answer["intercept"], *answer["intercept_interval"]] == pytest.approx([-205 / 113] * 3, abs=1e-6)
    assert answer["objective"] == pytest.approx({"lower": 20 / 113, "upper": 20 / 113})
    assert answer["alpha"] == pytest.approx([20 / 113, 0, 0, 20 / 113])
    assert answer["margin"] == pytest.approx(11.3**0.5)
    assert (answer["n_samples"], answer["n_features"], answer["accuracy"]) == (4, 2, 1)
    assert answer["confusion_matrix"] == [[2, 0], [0, 2]]


def test_face_value_and_digits(cli):
    assert cli("solve petals.csv --kernel linear --face-value --json")["exact"]["w"] == ["62/113", "26/113"]
    lower, upper = map(Fraction, cli("solve petals.csv --digits 50 --json")["exact"]["objective"])
    assert 0 <= upper - lower < 1e-49


def test_several_classes_and_a_choice_of_them(cli):
    assert len(cli("solve iris --json")["pairs"]) == 3
    answer = cli("solve iris --classes setosa,virginica --features 3,4 --test-size 20 --stratify --json")
    assert (answer["n_samples"], answer["n_features"]) == (80, 2)
    assert answer["confusion_matrix"] == [[10, 0], [0, 10]]


def test_options_override_a_problem_file(cli):
    Path("p.json").write_text(
        '{"X": [[0], [2]], "y": [-1, 1], "C": 0.1, "kernel": {"name": "rbf", "gamma": 9}}'
    )
    assert "gamma = 0.125" in cli("solve p.json --sigma 2")
    assert cli("solve p.json --kernel linear --json")["alpha"] == pytest.approx([0.1, 0.1])
    assert cli("solve p.json --kernel linear --class-weight -1=2,1=3 --json")["alpha"] == pytest.approx(
        [0.2, 0.2]
    )


def test_regression_and_one_class(cli):
    Path("line.csv").write_text("x,y\n0,0.5\n1,2.5\n2,4.5\n")
    answer = cli("solve line.csv --formulation epsilon-svr --epsilon 0.5 --kernel linear -C 100 --json")
    assert (answer["w"][0], answer["mae"], answer["r2"]) == pytest.approx((1.5, 1 / 3, 15 / 16))
    assert 0 < cli("solve blobs --formulation one-class --nu 0.1 --json")["outliers"] <= 20


def test_no_optimum_is_status_3_and_saves_nothing(cli):
    assert cli("solve xor --kernel linear -C inf --save m.json --json", status=3)["status"] == "infeasible"
    assert not Path("m.json").exists()
    assert cli("solve {} --json", HARD / "sigmoid_indefinite.json", status=3)["status"] == "nonconvex"


def test_save_then_predict_by_column_name(cli):
    cli("solve petals.csv --scale --save m.json")
    Path("new.csv").write_text("width;id;length\n1,6;7;5,0\n\n0,1;8;1,2\n")
    assert cli("predict m.json new.csv") == "line,prediction\n2,versicolor\n4,setosa\n"
    cli("predict m.json new.csv -o out.csv --decision-values")
    assert np.sign(np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=2)).tolist() == [1, -1]
    assert cli("predict m.json petals.csv --json")["accuracy"] == 1


def test_a_test_file_may_have_a_class_that_training_lacks(cli):
    Path("test.csv").write_text("length,width,kind\n1.4,0.2,Setosa\n6,2.5,virginica\n")
    answer = cli("solve petals.csv --kernel linear --test test.csv --json")
    assert answer["confusion_matrix"] == [[1, 0, 0], [0, 0, 0], [0, 1, 0]]


def test_proof_and_plot_are_written(cli):
    cli("solve petals.csv --kernel linear --proof proof.json --plot model.svg")
    subprocess.run([sys.executable, ROOT / "proofs" / "check_proof.py", "proof.json"], check=True)
    assert "versicolor" in Path("model.svg").read_text()


def test_tune_saves_the_winner_and_draws_the_grid(cli):
    answer = cli("tune circles -C 1,10 --gamma 1e-6,2 --folds 3 --scale --save m.json --plot map.svg --json")
    assert answer["best"]["gamma"] == json.loads(Path("m.json").read_text())["kernel"]["gamma"] == 2
    assert f"{answer['best_score']:.4g}" in Path("map.svg").read_text()
    assert cli("tune sine --kernel linear -C 1,2").count("*") == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve absent.csv", "no such file"),
        ("solve .", "cannot be read"),
        ("solve petals.csv --save petals.csv", "is an input"),
        ("solve petals.csv --save nowhere/m.json", "does not exist"),
        ("solve petals.csv --plot picture.doc", ".png"),
        ("solve petals.csv --kernel laplacian --export m", "LIBSVM has no laplacian"),
        ("solve petals.csv --kernel gauss", "There is no kernel"),
        ("solve petals.csv --solver best", "There is no solver"),
        ("solve petals.csv --solver smo --digits 5", "--solver exact"),
        ("solve petals.csv --nu 0.2", "--formulation nu-svc"),
        ("solve petals.csv --gamma wide", "not a number"),
        ("solve petals.csv -C -1", "C must be"),
        ("solve petals.csv --test-size 25", "--test-size"),
        ("solve petals.csv --class-weight rose=2", 'no row has the label "rose"'),
        ("solve petals.csv --kernel poly --degree 100 --gamma 1e9", "overflows"),
        ("solve petals.csv --bogus", "No such option"),
        ("predict petals.csv petals.csv", "not a saved model"),
    ],
)
def test_bad_input_is_status_2_with_the_cause(cli, line, message):
    assert re.search(message, cli(line, status=2))
    assert Path("petals.csv").read_text() == PETALS


def test_an_error_is_still_one_json_object(capsys):
    assert run(["solve", "absent.csv", "--json"]) == 2
    assert "no such file" in json.loads(capsys.readouterr().out)["error"]


def test_ctrl_c_ends_quietly(cli, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "solve", interrupt)
    cli("solve petals.csv --save m.json", status=130)
    assert not Path("m.json").exists()


def test_labels_are_neither_markup_nor_escapes(cli):
    Path("odd.json").write_text(json.dumps({"X": [[1], [2]], "y": ["[/bold]", "\x1b]0;title\x07"]}))
    out = cli("solve odd.json --save m.json") + cli("predict m.json odd.json")
    assert "[/bold]" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], {"numpy", "rich"}),
        (["solve", str(HARD / "easy_rbf.json"), "--json"], {"sklearn", "cvxpy", "pandas", "matplotlib"}),
    ],
)
def test_commands_import_only_what_they_need(arguments, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "scratchsvm", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split()[-1] for line in log.splitlines()}
    assert "typer" in imported
    assert not heavy & imported
