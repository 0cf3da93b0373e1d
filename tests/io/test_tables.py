import csv
import io
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backprop.errors import BackpropError
from backprop.io.loading import load_dataset
from backprop.io.tables import inputs, layout, reading, rows

HEADER = "length,width,count,species\n"
BODY = """\
5.1,3.5,1200,setosa
4.9,3,135,setosa
7,3.25,2100,I. versicolor
6.4,3.2,24,I. versicolor
6.3,-3.3,12000,virginica
5.8,2.7,13,virginica
"""
CLEAN = HEADER + BODY
X = [[5.1, 3.5, 1200], [4.9, 3, 135], [7, 3.25, 2100], [6.4, 3.2, 24], [6.3, -3.3, 12000], [5.8, 2.7, 13]]
SPECIES = ["setosa"] * 2 + ["I. versicolor"] * 2 + ["virginica"] * 2


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(text, name="data.csv", **options):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_dataset(folder / name, **options)

    folder = tmp_path_factory.mktemp("tables")
    return load


def labels_of(data):
    return [data.labels[index] for index in data.train_y]


def rewritten(text, change=str, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(map(change, line.split(",")) for line in text.splitlines())
    return stream.getvalue()


def with_comma(cell):
    return cell if "I." in cell else cell.replace(".", ",")


FORMS = {
    "clean": str,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces": lambda text: rewritten(text, delimiter=" "),
    "spaces round cells": lambda text: text.replace(",", " , "),
    "all quoted": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "spaces before quotes": lambda text: rewritten(text, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "decimal commas": lambda text: rewritten(text, with_comma, delimiter=";"),
    "decimal commas and tabs": lambda text: rewritten(text, with_comma, delimiter="\t"),
    "quoted decimal commas": lambda text: rewritten(text, with_comma),
    "thousands points": lambda text: rewritten(text, with_comma, delimiter=";").replace("1200;", "1.200;"),
    "thousands spaces": lambda text: text.replace("12000", "12\xa0000"),
    "thousands commas": lambda text: text.replace("12000", '"12,000"'),
    "typographic minus": lambda text: text.replace("-", "−"),
    "empty rows": lambda text: "\n,,,\n" + text.replace("setosa\n", "setosa\n\n  \n,,,\n") + ",,,",
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "title": lambda text: "Irises of 1936\n\n" + text,
    "padded title": lambda text: "Irises,,,\n,,,\n" + text,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("header", [HEADER, ""], ids=["header", "no header"])
def test_every_form_gives_the_clean_table(load, form, header):
    data = load(FORMS[form](header + BODY))
    assert data.train_x.tolist() == X
    assert labels_of(data) == SPECIES
    names = ("length", "width", "count", "species") if header else tuple(f"column {n}" for n in (1, 2, 3, 4))
    assert (*data.columns, data.target) == names


@pytest.mark.parametrize(
    "title",
    [
        "Irises, Gaspé, 1936\n",
        "Rows,6\nExported,2020-11-02\n",
        "a,b,c,d,e,f\n",
        "Size,,Other,\n",
        "sep=,\n",
        "# ",
    ],
)
def test_anything_above_the_header_is_a_title(load, title):
    data = load(title + CLEAN)
    assert (data.columns, data.train_x.tolist()) == (("length", "width", "count"), X)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("0,1,2\n3,4,5\n6,7,8.5\n", 3),
        ("0,0,0\n0,1,1\n1,0,1\n1,1,0\n", 4),
        ("red,yes\nblue,no\nred,yes\nblue,no\n", 4),
        ("colour,sold\nred,yes\nblue,no\nred,yes\nblue,no\n", 4),
        ("Na,Mg\n1,2.5\n3,4.5\n", 2),
        ("label,400,410\n1,0.5,0.6\n0,0.7,0.8\n", 2),
        ("0,1,price\n1,2,3.5\n4,5,6.5\n", 2),
    ],
)
def test_a_header_is_told_from_a_first_row(load, text, count):
    assert len(load(text).train_x) == count


@pytest.mark.parametrize("target", ["Petal Width", " petal_width ", "PETALWIDTH", "2"])
def test_the_target_is_found_by_name_or_number(load, target):
    data = load(CLEAN.replace("width", " petal  width "), target=target, ignore=["Species"])
    assert (data.target, data.columns, data.labels) == ("petal width", ("length", "count"), None)
    assert data.train_y.tolist() == [row[1] for row in X]


def test_a_misspelt_target_or_task_gets_the_nearest(load):
    with pytest.raises(BackpropError, match="did you mean 'species'"):
        load(CLEAN, target="specis")
    with pytest.raises(BackpropError, match="did you mean 'regress'"):
        load(CLEAN, task="regression")


@pytest.mark.parametrize("cell", ["", " ", "?", "nan", "NaN", "NA", "-", "#DIV/0!", "#SPILL!", "#NV"])
@pytest.mark.parametrize("header", [HEADER, ""], ids=["header", "no header"])
def test_a_missing_input_is_nan_even_in_the_first_row(load, cell, header):
    data = load(header + BODY.replace("3.5", cell).replace("2100", cell))
    expected = np.array(X)
    expected[0, 1] = expected[2, 2] = np.nan
    np.testing.assert_array_equal(data.train_x, expected)


@pytest.mark.parametrize("cell", ["", "?", "NA"])
def test_a_row_with_no_target_is_skipped_and_counted(load, cell):
    with pytest.warns(UserWarning, match="skipped: 2 rows with no target"):
        data = load(CLEAN.replace("I. versicolor", cell))
    assert (data.train_x.tolist(), data.labels) == (X[:2] + X[4:], ("setosa", "virginica"))


def test_a_dash_is_no_target_among_numbers_but_a_class_among_signs(load):
    with pytest.warns(UserWarning, match="skipped: 1 row with"):
        assert load("x,y\n0.1,1.5\n0.2,-\n0.3,2.5\n").train_y.tolist() == [1.5, 2.5]
    assert load("x,y\n0.1,+\n0.2,-\n0.3,+\n").labels == ("+", "-")


def test_a_last_column_that_is_mostly_blank(load):
    data = load("y,a,b\n" + "0.5,1.5,\n" * 30 + "1.5,2.5,7\n", target="y")
    assert (data.columns, data.train_x[-1].tolist()) == (("a", "b"), [2.5, 7])


@pytest.mark.parametrize(
    ("cell", "number"),
    [("5%", 0.05), ("$10.00", 10), ('"-$1,200.50"', -1200.5), ("3.5 €", 3.5), ("($2.50)", -2.5)],
)
def test_percentages_and_prices_are_numbers(load, cell, number):
    data = load(f"a,y\n{cell},{cell}\n0.25,0.5\n")
    assert data.train_x[0, 0] == data.train_y[0] == number


def test_numbers_that_all_have_one_unit(load):
    data = load("a,b,y\n1.5 mm,1st,2°C\nNA,2nd,3°C\n20 mm,1st,4.5°C\n7 mm,2nd,1°C\n")
    assert data.features == (("a", None, "mm"), ("b", ("1st", "2nd"), ""))
    assert (data.train_x[2, 0], data.train_y.tolist()) == (20, [2, 3, 4.5, 1])


def test_spaces_between_numbers_and_a_tab_before_a_quoted_cell(load):
    rows = (f'{n}.5   {n % 3}   {n * 7 % 5}.  \t"car {"ab"[n % 2]}"\n' for n in range(8))
    data = load("mpg gears weight name\n" + "".join(rows), target="mpg")
    assert data.columns == ("gears", "weight", "name = car a", "name = car b")
    assert data.train_x[1].tolist() == [1, 2, 0, 1]
    assert load('a b c d e\n1.5  2  3.  4\t"car"\n', target="a").columns == ("b", "c", "d", "e = car")


def test_a_flag_settles_thousands_or_decimals(load):
    text = "price;area\n150.000;1.700\n250.000;2.100\n"
    with pytest.raises(BackpropError, match=r"line 2, column 1 .*'150.000' is ambiguous; give decimal="):
        load(text)
    assert load(text, decimal="comma").train_x.tolist() == [[150_000], [250_000]]
    assert load(text, decimal="point").train_x.tolist() == [[150], [250]]


def with_column(cells, name="extra"):
    return f"{name},x,y\n" + "".join(f"{cell},{n % 7}.5,{n % 5}.5\n" for n, cell in enumerate(cells))


SHUFFLED = np.random.default_rng(0).permutation(300)
LEFT_OUT = {
    "names": ("seldom repeats", [f"Person {n}" for n in range(300)]),
    "dates": ("seldom repeats", np.datetime64("2020-01-01") + np.array(SHUFFLED, "m8[D]")),
    "dates that come thrice": (
        "seldom repeats",
        np.datetime64("2020-01-01") + (np.arange(900) // 3).astype("m8[D]"),
    ),
    "codes": ("seldom repeats", [f"{'' if n % 20 else 'C'}{5000 + 37 * n}" for n in SHUFFLED]),
    "row numbers": ("counts the rows", range(1, 7)),
    "shuffled row numbers": ("counts the rows", SHUFFLED),
    "a sample of them": ("counts the rows", SHUFFLED[:200]),
    "a sorted sample": ("counts the rows", np.sort(SHUFFLED[:70])),
    "a thin sample": ("counts the rows", np.random.default_rng(0).permutation(20_000)[:1000]),
    "two files joined": ("counts the rows", [*range(200), *range(50)]),
    "nothing": ("is empty", [""] * 10),
}


@pytest.mark.parametrize("kind", LEFT_OUT)
def test_columns_that_only_name_the_rows_are_left_out(load, kind):
    reason, cells = LEFT_OUT[kind]
    with pytest.warns(UserWarning, match=f"left out: 'extra' .{reason}"):
        assert load(with_column(cells)).columns == ("x",)


def test_a_column_is_kept_if_asked_for_or_alone_or_measured(load):
    assert load(with_column(range(50)), keep=["extra"]).columns == ("extra", "x")
    assert len(load(with_column(f"n{n}" for n in range(50)), keep="1").columns) == 51
    assert load(with_column(range(50)), ignore="x").columns == ("extra",)
    assert load(with_column(SHUFFLED[:50] * 31)).columns == ("extra", "x")
    assert load(with_column(np.arange(200) % 24)).columns == ("extra", "x")


def test_a_measurement_that_the_file_is_sorted_by_is_kept(load):
    areas = np.unique(np.random.default_rng(0).integers(500, 4000, 60))
    for ambiguous in (areas, np.sort(SHUFFLED[:40]) * 10):
        assert load(with_column(ambiguous)).columns == ("extra", "x")
    assert load(with_column(range(0, 1000, 5))).columns == ("extra", "x")


@pytest.mark.parametrize("copies", [2, 300])
def test_numbers_mixed_with_a_word_that_repeats_are_categories(load, copies):
    data = load(with_column(np.repeat(["2", "3", "4", "5more"], copies)))
    assert data.features[0].categories == ("2", "3", "4", "5more")
    assert data.train_x[:, :4].sum(axis=0).tolist() == [copies] * 4


def test_numbers_can_be_made_categories(load):
    data = load(with_column(["01", "10", "2", ""] * 2), categorical=["extra"])
    assert data.features[0].categories == ("01", "2", "10")
    np.testing.assert_array_equal(data.train_x[2:4, :3], [[0, 1, 0], [np.nan] * 3])


def test_only_the_commonest_categories_get_an_input(load):
    cells = [f"common {n}" for n in range(100)] * 3 + [f"rare {n}" for n in range(20)]
    with pytest.warns(UserWarning, match="all but the 100 commonest of 'extra'"):
        data = load(with_column(cells))
    assert np.isnan(data.train_x[:, 0]).tolist() == [False] * 300 + [True] * 20


def test_ignore_takes_lists_and_names_with_commas(load):
    assert load(CLEAN, ignore=["length, 3"]).columns == ("width",)
    assert load(CLEAN.replace("width", '"a,b"'), ignore=["a,b"]).columns == ("length", "count")


@pytest.mark.parametrize("values", [np.arange(300) % 10, np.arange(300) / 7])
def test_every_fault_is_in_one_message(load, values):
    lines = with_column(values).splitlines()
    lines[10], lines[20], lines[30], lines[250] = "1,2,", "oops,1,1", "1,1", "1,12kg,1"
    with pytest.raises(BackpropError) as error:
        load("\n".join(lines))
    for fault in (
        "line 21, column 1 ('extra'): 'oops'",
        "line 31: 2 cells",
        "line 251, column 2 ('x'): '12kg'",
    ):
        assert fault in str(error.value)


def test_a_workbook_is_read_like_its_csv(load, tmp_path):
    pytest.importorskip("python_calamine", exc_type=ImportError)
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [
        ["Irises"],
        [],
        HEADER.strip().split(","),
        *([*x, kind] for x, kind in zip(X, SPECIES, strict=True)),
    ]:
        book.active.append(row)
    book.active["B5"] = None
    book.save(tmp_path / "irises.xlsx")
    data, expected = load_dataset(tmp_path / "irises.xlsx"), load(CLEAN.replace("4.9,3,", "4.9,,"))
    np.testing.assert_array_equal(data.train_x, expected.train_x)
    assert (data.columns, labels_of(data)) == (expected.columns, SPECIES)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.arff", "@relation a", "ARFF"),
        ("a.xls", "", "cannot read .* as .xls"),
        ("a.csv.gz", b"\x1f\x8b\x08", "unpack it"),
        ("a.xlsx", b"PK\x03\x04 cut short", "cannot read .* as .xlsx"),
    ],
)
def test_other_formats_are_refused_by_name(load, name, content, cause):
    pytest.importorskip("python_calamine", exc_type=ImportError)
    with pytest.raises(BackpropError, match=cause):
        load(content, name=name)


REFUSED = {
    "line 2, column 1 .*'inf' is not a number": CLEAN.replace("5.1", "inf"),
    "line 2, column 1 .*'1e999' is not a number": CLEAN.replace("5.1", "1e999"),
    "line 2, column 1 .*'5_1' is not a number": CLEAN.replace("5.1", "5_1"),
    "line 2, column 1 .*'cm' is not a number": HEADER + "cm,cm,n,name\n" + BODY,
    "line 1: 'about 5, .* could be the header": BODY.replace("5.1", "about 5"),
    "line 1: '400, .* could be the header .* header=True or header=False": "400,410,420,species\n" + BODY * 3,
    "line 1: 1 cell, but most lines have 4": "5.1\n" + BODY,
    "line 2: 2 cells, but the header has 4": HEADER + "5.1,3.5\n" + BODY,
    "line 8: 5 cells, but the header has 4": CLEAN + "1,2,3,setosa,4\n",
    "line 2: 4 cells, but the header has 2": "a,b\n1,5,2,5\n3,5,4,5\n",
    "line 2: 2 cells, but the header has 3": "a,b,c\n1,5\n3,5\n",
    "line 3: a quote opens in column 4": CLEAN.replace("135,", '135,"'),
    'line 2, column 1 .*"point" if it is 1500': "a\tb\n1,500\t0\n2,250\t1\n",
    "line 3, column 1 .*does not use ',' for decimals": "a;b\n1,5;0\n2.5;1\n",
    "line 4, column 2 .*'oops' is not a number": "a,b\n1,0.5\n2,1.5\n3,oops\n",
    "line 2, column 2 .*neither a number nor": "a,b\n" + "".join(f"0.5,c{n}\n" for n in range(30)),
    "the target, column 2 .*is empty": "a,b\n1,\n2,\n",
    "no column to learn from.*'day' .seldom repeats": "day,b\n2020-01-01,0\n2020-01-02,1\n2020-01-03,0\n",
    "columns 1 and 2 are both called 'a'": "a,a,b\n1,2,0\n3,4,1\n",
    "control characters": CLEAN.replace("setosa", "\x1b[32msetosa", 1),
    "not UTF-8": CLEAN.encode("utf-16"),
    "not UTF-8 text": (CLEAN + BODY * 2000 + "1,2,3,sétosa\n").encode("cp1252"),
    "line 8, column 4 .*is a total": CLEAN + "35.5,12,15472,Total\n",
    "line 6, column 1 .*is a total": "a,b\n1,0.5\n2,1\n3,2\n4,1\n10,4.5\n",
    "is an idx or gzip file": b"\x1f\x8b\x08",
    "line 3, column 1 .*is ambiguous": "a;b\n950;0\n1.200;1\n",
    "is empty": "\n \n",
    "no rows of data": HEADER,
    "no column to learn from": "a\n1\n2\n",
    "limit is 1000 classes": "a,b\n" + "".join(f"{n},c{n // 3}\n" for n in range(3003)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_table_is_refused_with_the_cause(load, cause):
    with pytest.raises(BackpropError, match=f"data.csv.*{cause}"):
        load(REFUSED[cause])


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (rows, "MAX_BYTES", 50),
        (layout, "MAX_COLUMNS", 3),
        (rows, "MAX_LINE_LENGTH", 20),
        (inputs, "MAX_VALUES", 9),
    ],
)
def test_limits_are_enforced(load, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(BackpropError, match="limit of"):
        load(CLEAN, target="length")


@pytest.mark.parametrize("text", ["1,5;red;a\n0,5;red;b\n", "1.5,x;y,a\n0.5,x;y,b\n"])
def test_commas_and_semicolons_in_one_file(load, text):
    assert load(text, ignore=["2"]).train_x.tolist() == [[1.5], [0.5]]


def test_a_decimal_comma_far_down_the_file(load):
    assert load("a;b\n" + "1;2\n" * 1000 + "1,5;2,5\n").train_y[-2:].tolist() == [2, 2.5]


def test_a_table_named_like_an_archive(load):
    assert load(CLEAN, name="data.csv.gz").train_x.tolist() == X


def test_an_ignored_column_may_hold_anything(load):
    data = load('a,note,b\n1,"two\nlines",0.5\n2,,1.5\n3,5" wide,2.5\n', ignore=["note"])
    assert (data.train_x.tolist(), data.train_y.tolist()) == ([[1], [2], [3]], [0.5, 1.5, 2.5])


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([10, 2, -1] * 2, ("-1", "2", "10")),
        (["1", "02", "1", "1.0"], ("1", "02")),
        (["a", "A", "None", "="] * 2, ("=", "A", "a", "None")),
        (["e\u0301te\u0301", "été", "hiver", " hiver"], ("hiver", "été")),
        ([*range(1, 21)] * 2, tuple(map(str, range(1, 21)))),
        ([*range(1, 28)] * 9, None),
        ([*range(60)] * 9, None),
        ([*range(10, 70)] * 2, None),
        ([2, 4, 6, 8, 10], None),
        ([0.5, 1.5] * 5, None),
        ([0] * 500 + [0.5], None),
    ],
)
def test_the_task_and_the_labels_follow_from_the_target(load, values, labels):
    data = load("x,y\n" + "".join(f"0.5,{value}\n" for value in values))
    assert data.labels == labels
    assert labels or data.train_y.tolist() == values


def test_many_whole_numbers_are_classes_under_the_name_label(load):
    assert load("x,Label\n" + "".join(f"0.5,{n}\n" for n in range(40))).classes == 40


def test_the_task_can_be_given(load):
    assert load("x,y\n1,0\n2,1\n", task="regress").labels is None
    assert load("x,y\n1,0.5\n2,1.5\n", task="classify").labels == ("0.5", "1.5")


@pytest.mark.filterwarnings("ignore:.*far from all other")
def test_a_full_stop_after_a_label_changes_nothing(load):
    assert labels_of(load(CLEAN.replace("setosa", "setosa.", 1) + BODY)) == SPECIES * 2


def test_categories_become_one_input_each(load):
    data = load("colour,n,y\nred,1,0.5\nblue,2,0.5\nred,3,0.5\nblue,4,0.5\n")
    assert data.columns == ("colour = blue", "colour = red", "n")
    assert data.train_x.tolist() == [[0, 1, 1], [1, 0, 2], [0, 1, 3], [1, 0, 4]]


@pytest.mark.parametrize("name", ["", "Id", "PassengerId", "row_id"])
def test_row_numbers_cannot_leak_the_class(load, name):
    text = f"{name},{HEADER}" + "".join(f"{n * 11},{line}\n" for n, line in enumerate(BODY.splitlines()))
    with pytest.warns(UserWarning, match="counts the rows"):
        assert load(text).train_x.tolist() == X


@pytest.mark.parametrize("form", ["Kaggle", "label first", "label last"])
def test_a_table_of_pixels_is_the_same_as_the_idx_files(load, form):
    fashion = load_dataset()
    x, y = fashion.train_x[:40], fashion.train_y[:40]
    header = "label," + ",".join(f"pixel{n}" for n in range(1, 785)) + "\n" if form == "Kaggle" else ""
    table = np.column_stack([x, y] if form == "label last" else [y, x]).tolist()
    data = load(header + "".join(",".join(map(str, row)) + "\n" for row in table))
    assert (data.train_x.dtype, data.image_shape) == (np.uint8, (28, 28))
    assert np.array_equal(data.train_x, x)
    assert labels_of(data) == list(map(str, y))
    assert np.array_equal(data.scaling(), fashion.scaling())


def outcome(load, text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        try:
            data = load(text)
        except BackpropError as error:
            assert "\n" not in str(error)
            return str(error)
    assert not np.isinf(data.train_x).any() and np.isfinite(data.train_y).all()
    return data.columns, data.labels, str(data.train_x.tolist()), data.train_y.tolist()


EDITS = st.tuples(st.integers(0, 200), st.text(',;\t\n\r" .-e1x?#\0\xa0', max_size=3), st.integers(0, 4))


@settings(max_examples=200)
@given(st.sampled_from(sorted(FORMS)), st.lists(EDITS, min_size=1, max_size=2))
def test_numpys_parser_and_ours_agree_on_damaged_tables(load, form, edits):
    text = FORMS[form](CLEAN)
    for at, junk, removed in edits:
        text = text[:at] + junk + text[at + removed :]
    quick = outcome(load, text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_read_quickly", lambda *_, **__: None)
        assert outcome(load, text) == quick
