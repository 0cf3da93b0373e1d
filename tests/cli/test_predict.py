import csv
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import backprop as library
from backprop import BackPropagation, Conv2D, Dense, Flatten, Input, Sequential, load_examples, load_model
from backprop.cli import main
from backprop.io.idx import write_idx

QUICK = ("--epochs", 60, "--hidden", 16, "--seed", 0, "--save", "model.npz")
HEADER = ("size", "colour", "kind")
ROWS = [
    (n % 2 + n / 500, "blue" if n % 4 < 2 else "red", ["été", "-1", "=cmd()", "@x"][n % 4]) for n in range(48)
]
KINDS = ["été", "-1", "'=cmd()", "'@x"] * 12


def first_column(lines):
    return [row[0] for row in csv.reader(lines[1:])]


def columns(rows, *which):
    return [[row[n] for n in which] for row in rows]


@pytest.fixture
def trained(backprop, write):
    backprop("train", write([HEADER, *ROWS]), *QUICK, "--batch-size", 8)


@pytest.fixture
def pictures(tmp_path):
    """A folder of 4 x 6 pictures whose label, from 1 to 3, is their bright row."""
    labels = np.arange(90, dtype=np.uint8) % 3 + 1
    images = np.random.default_rng(0).integers(0, 60, (90, 4, 6), np.uint8)
    images[np.arange(90), labels] += 190
    for part, rows in (("train", slice(60)), ("t10k", slice(60, 90))):
        write_idx(tmp_path / f"{part}-images-idx3-ubyte.gz", images[rows])
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte.gz", labels[rows])
    return images[60:], labels[60:]


def plain_model(kernel, activation=None, loss=None):
    model = Sequential([Dense(len(kernel[0]), activation, input_dim=len(kernel))])
    model.set_weights([kernel, np.zeros(len(kernel[0]))])
    if loss:
        model.compile("sgd", loss)
    model.save("model.npz")


def test_predictions_are_the_users_labels_and_stay_text_in_a_new_process(trained):
    checkout = str(Path(library.__file__).parents[1])
    output = subprocess.check_output(
        [sys.executable, "-m", "backprop", "predict", "model.npz", "data.csv"],
        env={**os.environ, "PYTHONPATH": checkout, "PYTHONIOENCODING": "ascii"},
    )
    lines = output.decode().splitlines()
    assert lines[0] == "prediction,probability"
    assert first_column(lines) == KINDS


FORMS = {
    "no target": columns([HEADER, *ROWS], 0, 1),
    "another order": columns([HEADER, *ROWS], 2, 1, 0),
    "other case and spaces": [(" SIZE", "Colour ", "KIND"), *ROWS],
    "blank target": [HEADER, *((*row[:2], "") for row in ROWS)],
    "an extra column": [("note", *HEADER), *(("?", *row) for row in ROWS)],
    "no header": ROWS,
    "no header, target first": columns(ROWS, 2, 0, 1),
    "no header or target": columns(ROWS, 0, 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_columns_are_matched_to_the_models(backprop, write, trained, form):
    expected = backprop("predict", "model.npz", "data.csv")
    assert backprop("predict", "model.npz", write(FORMS[form], "new.csv")) == expected


@pytest.mark.parametrize("header", [[HEADER[:2]], []])
def test_one_row_is_scaled_as_the_training_rows_were(backprop, write, trained, header):
    expected = backprop("predict", "model.npz", "data.csv")[:2]
    assert backprop("predict", "model.npz", write([*header, ROWS[0][:2]], "new.csv")) == expected


@pytest.mark.parametrize(("order", "target"), [((0, 1, 2), 3), ((2, 0, 1), 1), ((0, 2, 1), 2)])
def test_a_model_from_a_table_with_no_header(backprop, write, order, target):
    backprop("train", write(columns(ROWS, *order)), *QUICK, "--batch-size", 8, "--target", target)
    for rows in (columns(ROWS, *order), columns(ROWS, 0, 1), columns([HEADER, *ROWS], *order)):
        assert first_column(backprop("predict", "model.npz", write(rows))) == KINDS


@pytest.mark.parametrize(
    ("command", "rows", "cause"),
    [
        ("predict", [("length", "colour"), (1, "red")], "lacks 1 of the model's columns: 'size'"),
        ("predict", [HEADER[:2], (1, "red"), ("big", "red")], "line 3, column 1 ('size'): 'big' is not a"),
        ("predict", [(1, "red", 2, 3)], "has 4 input columns but the model takes 2"),
        ("evaluate", [HEADER[:2], (1, "red")], "no target column 'kind'"),
        ("evaluate", [HEADER, (1, "red", "new")], "line 2, column 3 ('kind'): 'new' is none of"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(backprop, write, trained, command, rows, cause):
    assert cause in backprop(command, "model.npz", write(rows), fails=True)


def test_other_data_than_the_models_is_refused(backprop, trained, pictures):
    assert "784 values an example but the model takes 3" in backprop("evaluate", "model.npz", fails=True)
    assert "give the folder" in backprop("evaluate", "model.npz", "t10k-images-idx3-ubyte.gz", fails=True)
    assert "nothing.csv does not exist" in backprop("predict", "model.npz", "nothing.csv", fails=True)


def test_a_single_column_with_decimal_commas(backprop, write, tmp_path):
    backprop("train", write([("x", "y"), *((n / 10, n / 5) for n in range(40))]), *QUICK)
    (tmp_path / "new.csv").write_text("x\n1,5\n2,5\n")
    predictions = first_column(backprop("predict", "model.npz", "new.csv"))
    assert list(map(float, predictions)) == pytest.approx([3, 5], abs=0.5)


@pytest.mark.parametrize("flags", [(), ("--conv", 8)])
def test_idx_predictions_are_in_the_files_own_labels(backprop, pictures, flags):
    backprop("train", ".", *QUICK, "--learning-rate", 0.02, *flags)
    for data in (".", "t10k-images-idx3-ubyte.gz"):
        assert first_column(backprop("predict", "model.npz", data)) == list(map(str, pictures[1]))
    assert backprop("evaluate", "model.npz", ".")[-1] == "test accuracy: 1.0000"


def test_a_model_saved_by_the_coursework_class(backprop, pictures):
    bp = BackPropagation([24, 5, 3], data=".", seed=0)
    bp.save("model.npz")
    expected = [(bp.predict(x) + 1, bp.forward(x).max()) for x in bp.testX]
    rows = list(csv.reader(backprop("predict", "model.npz", ".")))[-len(expected) :]
    np.testing.assert_allclose(np.array(rows, float), expected, atol=1e-4)


def test_a_plain_convnet_takes_pixels_in_0_to_1(backprop, pictures):
    model = Sequential([Input((4, 6, 1)), Conv2D(2, 3), Flatten(), Dense(4, "softmax")], seed=0)
    model.save("model.npz")
    expected = model.predict(pictures[0] / 255)
    rows = np.array(list(csv.reader(backprop("predict", "model.npz", ".")[1:])), float)
    np.testing.assert_allclose(rows, np.column_stack([expected.argmax(1), expected.max(1)]), atol=1e-4)


@pytest.mark.parametrize(
    "rows",
    [
        [(1, 2)],
        [(1, 2, 9)],
        [("a", "b"), (1, 2)],
        [("label", "a", "b"), (9, 1, 2)],
        [("id", "a", "b"), (9, 1, 2)],
    ],
)
def test_a_plain_model_takes_columns_in_order(backprop, write, rows):
    plain_model([[10, 1], [1, 0]])
    assert backprop("predict", "model.npz", write(rows)) == ["prediction 1,prediction 2", "12.0,1.0"]


def test_one_sigmoid_output_is_two_classes(backprop, write):
    plain_model([[np.log(3)]], "sigmoid", "binary_crossentropy")
    assert backprop("predict", "model.npz", write([[1], [-2]]))[1:] == ["1,0.7500", "0,0.9000"]


def test_per_class_figures_by_hand(backprop, write):
    plain_model([[1, 0, 0], [0, 1, 0]], "softmax")
    lines = backprop("evaluate", "model.npz", write([(1, 0, 0)] * 3 + [(1, 0, 1), (0, 1, 1), (0, 1, 2)]))
    assert [line.split() for line in lines] == [
        ["class", "rows", "precision", "recall", "F1"],
        ["0", "3", "0.7500", "1.0000", "0.8571"],
        ["1", "2", "0.5000", "0.5000", "0.5000"],
        ["2", "1", "-", "0.0000", "0.0000"],
        # t(5) = 2.571 times the standard error, sqrt(2/3 * 1/3 / 5); with 3/6 in quadrature
        ["+-", "0.74", "(95%),", "on", "6", "rows"],
        ["baseline,", "always", "'0':", "0.5000"],
        ["accuracy:", "0.6667"],
    ]


def test_regression_figures_by_hand(backprop, write):
    plain_model([[2]], loss="mse")
    data = write([("truth", "x"), (1, 1), (3, 1.5), (8, 3)])  # errors of 1, 0 and -2; the variance is 26/3
    assert backprop("evaluate", "model.npz", data, "--target", "truth")[1:] == [
        "baseline, always the mean (4): RMSE 2.94392, R2 0.0000",
        "RMSE: 1.29099",
        "MAE: 1",
        "R2: 0.8077",
    ]


def test_columns_that_cannot_be_told_apart_without_a_header_are_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = np.random.default_rng(0).normal(size=(20, 4))
    for name, which in {"all": [0, 1, 2, 3], "no-target": [0, 2, 3], "inputs": [0, 2]}.items():
        np.savetxt(name, table[:, which], delimiter=",")
    assert main(["train", "all", "--target", "2", "--ignore", "4", "--epochs", "1", "--save", "m.npz"]) == 0
    capsys.readouterr()
    outputs = [
        (main(["predict", "m.npz", name]), capsys.readouterr()) for name in ("all", "inputs", "no-target")
    ]
    assert outputs[0] == outputs[1]
    assert outputs[2][0] == 1
    assert "no names to say which" in outputs[2][1].err


def test_load_examples_numbers_classes_and_categories_as_the_model_does(backprop, write):
    kinds = {"blue": "plum", "green": "pear", "red": "cherry"}
    rows = [
        ["size", "skin", "fruit"],
        *([n, skin, fruit] for n in range(10) for skin, fruit in kinds.items()),
    ]
    backprop("train", write(rows), "--epochs", 100, "--seed", 0, "--save", "m.npz")
    model = load_model("m.npz")
    x, y = load_examples(model, write([["fruit", "skin", "size"], ["pear", "green", 3], ["plum", "blue", 4]]))
    assert x.tolist() == [[3, 0, 1, 0], [4, 1, 0, 0]] and y.tolist() == [1, 2]
    assert model.evaluate(x, y, verbose=0)[1] == 1
    assert load_examples(model, write([["skin", "size"], ["red", 1]]), answers=False)[1] is None


def test_load_examples_suits_a_model_of_pixels_and_one_hot_targets(tmp_path):
    bp = BackPropagation([784, 10], seed=0)
    bp.save(tmp_path / "m.npz")
    model = load_model(tmp_path / "m.npz")
    x, y = load_examples(model)
    assert np.array_equal(x, bp.testX) and np.array_equal(y, bp.testY)


def test_gaps_and_unseen_categories_are_filled_in_with_one_warning(backprop, write, trained, capsys):
    model = load_model("model.npz")
    size = np.mean([row[0] for row in ROWS])
    rows = [HEADER[:2], (1, "green"), (1, "mauve"), (1, "NA"), ("?", "red"), (model.data_info.fill[0], "red")]
    assert model.data_info.fill[0] == pytest.approx(size, abs=0.1)
    assert main(["predict", "model.npz", write(rows)]) == 0
    out, err = capsys.readouterr()
    lines = out.splitlines()
    assert lines[1] == lines[2] == lines[3] and lines[4] == lines[5]
    (warning,) = err.splitlines()
    assert "2 unknown category values ('colour' 2); 2 missing values" in warning


def test_a_plain_model_cannot_fill_in_a_gap(backprop, write):
    plain_model([[1], [1]])
    assert "line 2, column 2: '' is missing" in backprop(
        "predict", "model.npz", write([(1, 2), (3, "")]), fails=True
    )


def test_a_headerless_file_may_keep_the_row_numbers_that_training_left_out(backprop, write):
    rows = [(n, *row) for n, row in enumerate(ROWS)]
    backprop("train", write(rows), *QUICK, "--batch-size", 8)
    for which in ((0, 1, 2, 3), (0, 1, 2), (1, 2)):
        assert first_column(backprop("predict", "model.npz", write(columns(rows, *which)))) == KINDS


def test_predict_does_not_hold_every_rows_outputs(backprop, write):
    plain_model([np.arange(1000.0)], "softmax")
    data = write([[1]] * 30_000)
    tracemalloc.start()
    lines = backprop("predict", "model.npz", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lines[1:] == [f"999,{1 - np.exp(-1):.4f}"] * 30_000
    assert peak < 30_000 * 1000 * 8 / 2
