"""A table as people save it gives the same data as the clean one, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from scratchsvm.errors import InputError
from scratchsvm.formats.dataset import ReadOptions
from scratchsvm.formats.load import load_data, load_like

X = [[5.1, -3.5], [4.9, 1234.5], [6.25, 0.5], [7.0, 2.0], [5.5, 2.25], [6.0, 3.0]]
Y = ["thé", "café", "thé", "café", "thé", "café"]
HEADER = "length,width,drink\n"
BODY = "".join(f"{a},{b},{label}\n" for (a, b), label in zip(X, Y, strict=True))
CLEAN = HEADER + BODY


def european(text, separator=";"):
    return text.replace(",", separator).replace(".", ",")


def each_line(text, pattern):
    return "".join(pattern.format(line) + "\n" for line in text.splitlines())


def zipped(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents:
            archive.writestr(name, content)
    return buffer.getvalue()


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": each_line(CLEAN.replace(",", "   "), "  {}"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": european(CLEAN),
    "decimal commas, no header": european(BODY),
    "decimal commas, tabs": european(CLEAN, "\t"),
    "decimal commas in quotes": each_line(european(CLEAN, "|").replace("|", '","'), '"{}"'),
    "thousands points": european(CLEAN).replace("1234,5", "1.234,5"),
    "thousands spaces": european(CLEAN).replace("1234,5", "1\u00a0234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "unit beside each number": HEADER + BODY.replace(",", " cm,"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "separator hint": "sep=;\n" + european(CLEAN),
    "title": "Drinks, spring 2024\n\n" + CLEAN,
    "padded title": "Drinks,,\n,,\n" + CLEAN,
    "title, no header": "Drinks\n" + BODY,
    "comments": "# from the lab, room 4, today\n" + CLEAN.replace("7.0", "# checked\n7.0"),
    "numpy.savetxt header": "# " + CLEAN,
    "group names": "Size,,\n" + CLEAN,
    "units row": HEADER + "cm,cm,\n" + BODY,
    "empty rows": CLEAN.replace("7.0", "\n,,\n  \n7.0") + ",,\n\n",
    "empty last column": each_line(CLEAN, "{},"),
    "empty first column": each_line(CLEAN, ",{}"),
    "total": CLEAN + "Total,1238.75,\n",
    "footnote": CLEAN + "\nSource: the lab\n",
    "two files joined": CLEAN.replace("7.0", "\ufeff" + HEADER + "7.0"),
    "code fence": "```csv\n" + CLEAN + "```\n",
    "no header": BODY,
    "label in another case": CLEAN.replace("0.5,thé", "0.5, THÉ "),
    "accent as its own character": CLEAN.replace("0.5,thé", "0.5,the\u0301"),
    "pandas index": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    "pandas index, saved twice": pd.read_csv(io.StringIO(pd.read_csv(io.StringIO(CLEAN)).to_csv())).to_csv(),
    "pandas default names": pd.read_csv(io.StringIO(BODY), header=None).to_csv(),
    "R row names": HEADER + "".join(f'"{k}",{line}\n' for k, line in enumerate(BODY.splitlines(), 1)),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(("data.csv", CLEAN), ("__MACOSX/._data.csv", "")),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_data(read, form):
    data = read(SAME[form])
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


REFUSED = {
    "stray word": (CLEAN.replace("6.25", "tall"), 'line 4, column "length": "tall" is not a number'),
    "stray word first": (CLEAN.replace("5.1", "tall"), 'line 2, column "length": "tall"'),
    "stray word first, no header": (BODY.replace("5.1", "tall"), 'line 1, column 1: "tall"'),
    "line after blanks": ("Title\n\n" + CLEAN.replace("6.25", "6.2.5"), "line 6"),
    "underscore": (CLEAN.replace("6.25", "6_25"), '"6_25" is not a number'),
    "spreadsheet error": (CLEAN.replace("6.25", "#DIV/0!"), 'line 4, column "length"'),
    "infinity": (CLEAN.replace("6.25", "inf"), "line 4.*not finite"),
    "missing": (CLEAN.replace("6.25", "n/a"), "line 4.*missing.*--missing drop"),
    "missing label": (CLEAN.replace("0.5,thé", "0.5,"), "line 4.*label is missing"),
    "mixed marks": (european(CLEAN).replace("6,25", "6.25"), "line 4.*decimal comma"),
    "1,234": ('a,y\n"1,234",0\n5,1\n', "line 2.*--decimal"),
    "1.234 beside semicolons": ("a;y\n19.000;0\n500;1\n", "line 2.*--decimal"),
    "unquoted decimal commas": (CLEAN.replace(".", ","), "3 column names above rows of 5"),
    "short row": (CLEAN.replace("6.25,", ""), "line 4: 2 cells"),
    "short first row, no header": (BODY.replace("5.1,-3.5,thé", "5.1"), "line 1: 1 cell"),
    "long row": (CLEAN.replace("6.25", "6,25"), "line 4: 4 cells"),
    "cut short": (CLEAN + "6.5", "line 8"),
    "open quote": (CLEAN.replace("0.5,thé", '0.5,"thé'), "line 4: a quotation mark"),
    "short labels by case": ("x,y\n1,a\n2,A\n3,b\n", "line 3.*differ only in case.*--text y"),
    "continuous label": ("x,y\n1,0.1\n2,0.25\n3,0.7\n4,0.9\n", "continuous.*epsilon-svr"),
    "prices as label": ("x,y\n" + "".join(f"0.5,{k * k}\n" for k in range(40)), "40 different.*--label"),
    "identifier last": ("x,y,id\n1,a,1\n2,b,2\n", '"id" is an identifier.*--label'),
    "constant last column": (each_line(CLEAN, "{},ok"), '"ok" in every row'),
    "years as names": ("2019,2020,kind\n" + "1.5,2,a\n2.5,3,b\n" * 3, "--header or --no-header"),
    "header only": (HEADER, "no rows of data"),
    "empty": ("", "is empty"),
    "workbook": (zipped(("[Content_Types].xml", ""), ("xl/workbook.xml", "")), "Save the sheet as CSV"),
    "two files in a zip": (zipped(("a.csv", CLEAN), ("b.csv", CLEAN)), "several files"),
    "cut archive": (gzip.compress(CLEAN.encode())[:-9], "damaged"),
    "web page": ("<!DOCTYPE html>\n<html>", "web page"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\x02", "not a text file"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_faults_are_named(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    assert read('a,y\n"1,234",0\n5,1\n', decimal=".").X[0, 0] == 1234
    assert read('a,y\n"1,234",0\n5,1\n', decimal=",").X[0, 0] == 1.234
    assert read("a;b;y\n19.000;0,5;0\n500;1;1\n").X[0].tolist() == [19000, 0.5]
    assert read("x,y\n1,a\n2,A\n", text=("y",)).y.tolist() == ["a", "A"]
    assert read(REFUSED["years as names"][0], header=True).feature_names == ["2019", "2020"]
    assert len(read(REFUSED["years as names"][0], header=False).y) == 7


@pytest.mark.parametrize(
    "name", ["Id", "User ID", "user_id", "PassengerId", "", "Unnamed: 0", "Order no", "n"]
)
def test_identifiers_are_left_out_and_reported(read, name):
    text = f"{name},x,y\n" + "".join(f"{k + 1},{k % 5}.5,{k % 2}\n" for k in range(12))
    data = read(text)
    assert data.feature_names == ["x"]
    assert "Left out column" in str(data)
    assert read(text, keep=("1",)).X[:, 0].tolist() == list(range(1, 13))


def test_measurements_are_not_taken_for_identifiers(read):
    rows = "".join(f"{20 + k},{k}.5,{k % 3},{k % 2}\n" for k in range(12))
    assert read("age,acid,number of rooms,y\n" + rows).X.shape == (12, 3)
    assert read("1,2,1\n2,3,1\n3,3,-1\n4,5,-1\n").X[:, 0].tolist() == [1, 2, 3, 4]
    assert read("0,0,-1\n0,1,1\n1,0,1\n1,1,-1\n").X.shape == (4, 2)


def test_text_features_are_one_hot(read):
    data = read("name,colour,size,y\nAnn,red,1,0\nBo,blue,2,1\nCy,Red,3,0\nDi,red,4,1\n")
    assert data.feature_names == ["colour=blue", "colour=red", "size"]
    assert data.X.tolist() == [[0, 1, 1], [1, 0, 2], [0, 1, 3], [0, 1, 4]]


def test_a_table_of_words_with_and_without_a_header(read):
    rows = "sunny,hot,no\nrain,hot,yes\nsunny,cool,yes\nrain,cool,no\n"
    assert read(rows).X.tolist() == read("sky,air,play\n" + rows).X.tolist()
    assert len(read(rows).y) == 4


def test_choosing_label_features_and_classes(read):
    data = read("k,a,b,c\nu,1,2,3\nv,4,5,6\nw,7,8,9\n", label="K", features=("c,a",), classes=("u,w",))
    assert (data.X.tolist(), data.y.tolist(), data.lines.tolist()) == ([[3, 1], [9, 7]], ["u", "w"], [2, 4])
    with pytest.raises(InputError, match=r'no column "z".*"length"'):
        read(CLEAN, drop=("z",))
    with pytest.raises(InputError, match='no row has the label "tea"'):
        read(CLEAN, classes=("tea",))


def test_one_class_uses_a_last_column_that_cannot_be_classes(read):
    assert read("a,b\n1,0.1\n2,0.2\n3,0.3\n", task="one-class").X.shape == (3, 2)
    assert read(CLEAN, task="one-class").X.tolist() == X
    assert read("a,b\n1,0\n2,1\n3,0\n", task="one-class", label="none").X.shape == (3, 2)


def test_missing_values_are_dropped_or_filled_from_the_training_rows(read):
    text = "a,y\n1,0\n?,1\n5,0\n100,1\n"
    assert read(text, missing="drop").lines.tolist() == [2, 4, 5]
    assert read(text, missing="mean").take(np.arange(3)).prepared().X.ravel().tolist() == [1, 3, 5]


@pytest.mark.parametrize("scaling", ["standard", "range"])
def test_new_rows_are_scaled_as_the_training_rows_were(read, write, scaling):
    train = read("a,b,y\n0,0.1,0\n4,0.1,1\n").prepared(scaling)
    assert train.X.tolist() == [[-1, 0], [1, 0]]
    assert load_like(write("a,b\n8,1.1\n", "new.csv"), train.recipe).X.tolist() == [[3, 1]]


def test_the_training_file_settles_whether_new_rows_have_a_header(read, write):
    years = read(REFUSED["years as names"][0], header=True).recipe
    assert load_like(write("2020,2019\n5,6\n"), years).X.tolist() == [[6, 5]]
    words = read("sun,hot,no\nrain,hot,yes\nsun,cool,yes\nrain,cool,no\n").recipe
    assert len(load_like(write("sun,hot\nrain,cool\n"), words).X) == 2


def test_rows_that_resemble_comments_or_totals_are_kept(read):
    assert len(read("#f00\t0,5\t1\n#0f0\t1,5\t0\n#f00\t2,5\t1\n#0f0\t3,5\t0\n").y) == 4
    assert len(read("firm,x,y\nShell,1,0\nShell,2,1\nTotal,3,0\nTotal,4,1\n").y) == 4
    assert read("2019 sales,y\n1.5,0\n2.5,1\n").feature_names == ["2019 sales"]


class TestFollowing:
    @pytest.fixture
    def follow(self, read, write):
        recipe = read("Id,Top Speed,colour,y\n1,1,red,a\n2,2,blue,b\n3,3,red,a\n").prepared().recipe
        return lambda text, **options: load_like(write(text, "new.csv"), recipe, ReadOptions(**options))

    @pytest.mark.parametrize(
        "text",
        [
            "Id,Top Speed,colour,y\n9,7,red,a\n",
            "Id,Top Speed,colour,y\n9,7,red,\n",
            "remark;COLOUR;top_speed\nfine;Red;7,0\n",
            "9,7,red,a\n",
            "7,red\n",
        ],
    )
    def test_columns_are_matched(self, follow, text):
        assert follow(text).X.tolist() == [[7, 0, 1]]

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("colour,weight\nred,7\n", 'lacks the column "Top Speed"'),
            ("Top Speed,colour\n7,green\n", 'line 2.*"green" was not in the training data'),
            ("Top Speed,colour\n7 mph,red\n", '"mph" where the training data had no unit'),
            ("9,7,red\n", "cannot be matched"),
        ],
    )
    def test_mismatches_are_refused(self, follow, text, message):
        with pytest.raises(InputError, match=message):
            follow(text)

    def test_an_unseen_value_can_be_filled(self, follow):
        assert follow("Top Speed,colour\n7,green\n", missing="mean").X.tolist() == [[7, 1 / 3, 2 / 3]]


@pytest.mark.parametrize(
    ("name", "options", "columns", "pandas_options"),
    [
        ("wild/iris.bom-id.csv", {}, slice(1, -1), {}),
        ("wild/winequality-red.semicolon.csv", {}, slice(-1), {"sep": ";"}),
        ("wild/sonar.noheader.csv", {}, slice(-1), {"header": None}),
        (
            "wild/breast-cancer-wisconsin.data",
            {"drop": ("1",), "missing": "drop"},
            slice(1, -1),
            {"header": None, "na_values": "?"},
        ),
        ("small/Iris.csv", {}, slice(1, -1), {}),
        ("small/Social_Network_Ads.csv", {"drop": ("Gender",)}, slice(2, -1), {}),
    ],
)
def test_public_tables_agree_with_pandas(shared, name, options, columns, pandas_options):
    data = load_data(shared / name, ReadOptions(**options))
    frame = pd.read_csv(shared / name, **pandas_options).dropna()
    assert data.X.tolist() == frame.iloc[:, columns].to_numpy().tolist()
    assert data.y.tolist() == frame.iloc[:, -1].tolist()


def test_public_tables_that_need_a_word(shared):
    with pytest.raises(InputError, match=r"column 1 may be an identifier.*--drop 1"):
        load_data(shared / "wild/breast-cancer-wisconsin.data")
    with pytest.raises(InputError, match=r"line 24, column 7.*16 of 699"):
        load_data(shared / "wild/breast-cancer-wisconsin.data", ReadOptions(drop=("1",)))
    path = shared / "wild/mushrooms.categorical.csv"
    assert "pass --label class" in str(load_data(path))
    expected = pd.get_dummies(pd.read_csv(path).drop(columns="class"))
    assert np.array_equal(load_data(path, ReadOptions(label="class")).X, expected)
