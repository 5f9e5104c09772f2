"""Files that look readable and would give a wrong model, or wrong predictions, if they were taken as they look."""

import numpy as np
import pytest

from scratchsvm import InputError
from scratchsvm.formats.dataset import ReadOptions
from scratchsvm.formats.load import load_like


def table(header, row, count=30):
    return "".join(f"{line}\n" for line in [header] * bool(header) + [row(i) for i in range(count)])


def size(i):
    return f"{i * 37 % 91 / 10 + 0.05:.2f}"


def kind(i):
    return ["cat", "dog"][i % 2]


PETS = table("h,w,kind", lambda i: f"{size(i)},{size(i + 5)},{kind(i)}")


@pytest.fixture
def follow(read, write):
    def follow(training, new, **options):
        train = read(training)
        return load_like(
            write(new, "new.csv"), train.recipe, ReadOptions(**options), classes=np.unique(train.y)
        )

    return follow


@pytest.mark.parametrize(
    ("name", "number"), [("Serial", lambda i: 2 * i + 1), ("Obs", lambda i: i + 1 + (i > 12))]
)
def test_row_identifiers_with_gaps(read, name, number):
    assert read(table(f"{name},h,y", lambda i: f"{number(i)},{size(i)},{kind(i)}")).X.shape == (30, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table("name,h,y", lambda i: f"n{i},{size(i)},{i % 2}") + "Average,4.4,1\n", "summary"),
        (table("", lambda i: f"{i % 2} 1:{size(i)} 2:{size(i + 1)}".replace(".", ",")), "line 1"),
        (table("", lambda i: f"{i % 2} a:{i % 3} b:{i % 5}"), "line 1"),
        ("pay,y\n1.200,a\n950,b\n2.350,a\n875,b\n", "--decimal"),
    ],
    ids=["average", "LIBSVM with commas", "LIBSVM with names", "thousands"],
)
def test_doubtful_training_files_are_refused_by_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_total_with_a_trailing_space(read):
    assert len(read(table("name,h,y", lambda i: f"n{i},{size(i)},{i % 2}") + "Total ,144.4,15\n").y) == 30


def test_a_byte_order_mark_inside_libsvm_data(read):
    data = read(table("", lambda i: "\ufeff" * (i == 9) + f"{kind(i)} 1:{size(i)} 2:{size(i + 1)}"))
    assert set(data.y) == {"cat", "dog"}


def test_labels_too_long_for_a_double_stay_apart(read):
    assert len(set(read(table("h,y", lambda i: f"{size(i)},{2**53 + i % 2}")).y)) == 2


@pytest.mark.parametrize("first", ["# h w y", "# written by the old script"])
def test_the_header_that_numpy_writes(read, first):
    data = read(table(first, lambda i: f"{float(size(i)):.18e} {float(size(i + 5)):.18e} {i % 2:.18e}"))
    assert data.X.tolist() == read(PETS).X.tolist()


def test_a_first_row_of_gaps_is_data(follow):
    assert len(follow(PETS, "h,w\nNA,NA\n1,2\n3,4\n", missing="mean").X) == 3


def test_a_named_label_wins_over_the_training_files(follow):
    assert follow(PETS, "h,w,kind,truth\n1,2,cat,dog\n", label="truth").y.tolist() == ["dog"]


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        (PETS, "1,1.5,2.5\n2,3.5,4.5\n3,1.1,2.2\n", "matched by position"),
        (PETS.replace(",", ";").replace(".", ","), "h\tw\n3\t1.200\n", "--decimal"),
        (table("", lambda i: f"{i % 2} 0:{size(i)} 1:{size(i + 1)}"), "0 1:2 2:3\n1 1:2 2:4\n", "index base"),
    ],
    ids=["an extra first column", "another decimal mark", "another index base"],
)
def test_new_files_that_do_not_line_up(follow, training, new, message):
    with pytest.raises(InputError, match=message):
        follow(training, new)
