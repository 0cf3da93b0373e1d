import re

import numpy as np
import pytest

from backprop import Dense, Sequential, load_dataset, load_model
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset
from backprop.io.idx import write_idx
from backprop.workflows import fitting

QUICK = ("--epochs", 40, "--seed", 0)


def figure(lines, name):
    (line,) = (line for line in lines if line.startswith(f"{name}: "))
    return float(line.split()[-1])


def rings(rows=150):
    """Three rings that no straight line separates, sorted by class, in very different units."""
    rng = np.random.default_rng(0)
    ring = np.arange(rows) * 3 // rows
    radius, angle = 1 + ring + rng.normal(0, 0.05, rows), rng.uniform(0, 2 * np.pi, rows)
    names = np.array(["inner", "middle", "outer"])[ring]
    columns = 1e-4 * radius * np.cos(angle), 1e5 * radius * np.sin(angle), [0.1] * rows, names
    return [("a", "b", "constant", "ring"), *zip(*columns, strict=True)]


def test_the_defaults_learn_a_small_table(backprop, write):
    lines = backprop("train", write(rings()), "--seed", 0)
    assert lines[0] == "classifying 'ring' into 3 classes: inner, middle, outer"
    assert lines[3] == "rows: 150, cross-validated in 5 folds"
    assert figure(lines, "validation accuracy") >= 0.9
    assert len(lines) < 40


def test_a_noisy_table_is_fitted_about_as_well_as_least_squares_fits_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2200, 6))
    y = x[:, :3].sum(axis=1) + rng.normal(0, 2, 2200)
    data = Dataset(x[:200], y[:200])
    model = fitting.fit(fitting.prepare(data, seed=0), fitting.settings_for(data), 0, verbose=0).model
    line = x[200:] @ np.linalg.lstsq(x[:200], y[:200], rcond=None)[0]
    assert np.mean((model.predict(x[200:])[:, 0] - y[200:]) ** 2) < 1.1 * np.mean((line - y[200:]) ** 2)


def test_bins_follow_a_column_that_bends_often(backprop, write):
    x = np.random.default_rng(0).uniform(-6, 6, (600, 3))
    data = write(np.column_stack([x, np.sin(2 * x[:, 0])]).tolist())
    assert figure(backprop("train", data, *QUICK, "--save", "m.npz"), "validation R2") > 0.9
    assert load_model("m.npz").input_shape == (None, 3 + 3 * 16)
    backprop("train", data, "--epochs", 1, "--bins", 0, "--save", "m.npz")
    assert load_model("m.npz").input_shape == (None, 3)


def test_a_tiny_table_is_all_trained_on(backprop, write):
    lines = backprop("train", write([(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]), "--seed", 0)
    assert lines[-1] == "training accuracy: 1.0000"


@pytest.mark.parametrize(("unit", "base"), [(1, 0), (1e-9, 0), (1e6, 1e12), (1e200, 0)])
def test_regression_on_timestamps_with_targets_of_any_size(backprop, write, unit, base):
    seconds = np.random.default_rng(0).uniform(-30, 30, 400)
    rows = zip(1.7e9 + seconds, base + unit * (seconds / 30) ** 2, strict=True)
    lines = backprop("train", write([("time", "y"), *rows]), *QUICK, "--save", "model.npz")
    assert lines[0] == "regressing on 'y'"
    assert figure(lines, "validation R2") > 0.99
    assert figure(lines, "validation MAE") < 0.03 * unit
    assert (load_model("model.npz").predict([[1.7e9 + 15]])[0, 0] - base) / unit == pytest.approx(
        0.25, abs=0.03
    )


@pytest.mark.parametrize("optimizer", ["sgd", "rmsprop", "adam"])
def test_each_optimizer_gets_a_rate_that_suits_it(backprop, write, optimizer):
    lines = backprop("train", write(rings(600)), *QUICK, "--optimizer", optimizer)
    assert figure(lines, "validation accuracy") > 0.9


def test_flags_reach_the_model(backprop, write):
    flags = "--hidden 7-5 --activation tanh --optimizer sgd --learning-rate 0.5 --batch-size 9 --epochs 2"
    flags += " --validation-split 0.2"
    lines = backprop("train", write(rings()), *flags.split(), "--ignore", "constant", "--save", "m.npz")
    model = load_model("m.npz")
    assert [weights.shape for weights in model.get_weights()[::2]] == [(2, 7), (7, 5), (5, 3)]
    assert type(model.optimizer).__name__ == "SGD"
    assert sum(line.startswith("Epoch") for line in lines) == 2


def test_the_task_can_be_overridden(backprop, write):
    data = write([(n, n % 3) for n in range(12)])
    assert backprop("train", data, *QUICK)[0].startswith("classifying")
    assert backprop("train", data, *QUICK, "--task", "regress")[0].startswith("regressing")


def test_the_printed_settings_repeat_a_run(backprop, write):
    lines = backprop("train", write(rings()), "--epochs", 3, "--save", "first.npz")
    backprop("train", "data.csv", *lines[4].split()[1:], "--save", "second.npz")
    for first, second in zip(
        load_model("first.npz").get_weights(), load_model("second.npz").get_weights(), strict=True
    ):
        assert np.array_equal(first, second)


def test_fashion_mnist_is_the_default_and_ends_with_the_test_accuracy(backprop):
    lines = backprop("train", "--hidden", 32, "--epochs", 1, "--seed", 0, "--save", "model.npz")
    assert re.fullmatch(r"test accuracy: 0\.\d{4}", lines[-1])
    assert figure(lines, "test accuracy") > 0.78
    report = backprop("evaluate", "model.npz")
    assert report[-1] == lines[-1]
    assert report[-4].split()[:3] == ["Ankle", "boot", "1000"]


def test_kaggles_table_trains_like_the_idx_files(backprop, write, tmp_path):
    fashion = load_dataset()
    x, y = fashion.train_x[:200], fashion.train_y[:200].astype(np.uint8)
    write_idx(tmp_path / "train-images-idx3-ubyte", x.reshape(-1, 28, 28))
    write_idx(tmp_path / "train-labels-idx1-ubyte", y)
    write([["label", *(f"pixel{n}" for n in range(1, 785))], *np.column_stack([y, x]).tolist()])
    for source, model in ((tmp_path, "idx.npz"), ("data.csv", "csv.npz")):
        backprop("train", source, "--hidden", 8, "--epochs", 2, "--seed", 0, "--save", model)
    runs = [
        backprop("predict", model, data) for model in ("idx.npz", "csv.npz") for data in (".", "data.csv")
    ]
    assert runs[0] == runs[1] == runs[2] == runs[3]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--epochs 0", "epochs must be"),
        ("--hidden ten", "each size in hidden"),
        ("--activation rleu", "did you mean 'relu'"),
        ("--seed -1", "seed must be"),
        ("--validation-split 1", "validation_split must be"),
        ("--target constant", "same on every training row"),
        ("--target rign", "did you mean 'ring'"),
        ("--conv 8", "need images"),
        ("--save data.csv", "must end in .npz"),
        ("--optimizer sgd --learning-rate 1e9", "diverged"),
        ("--optimizer sgd --lr 1e9", "diverged"),
        ("--image-size 8", "for a folder of pictures"),
        ("--momentum 0.5", "only for sgd"),
        ("--optimizer adam --weight-decay 0.1", "only for adamw and muon"),
        ("--conv-head average", "no convolutions"),
    ],
)
def test_a_failed_run_says_why_and_leaves_the_old_model(backprop, write, tmp_path, flags, cause):
    Sequential([Dense(1, input_dim=1)]).save("model.npz")
    earlier = (tmp_path / "model.npz").read_bytes()
    assert cause in backprop(
        "train", write(rings()), "--save", "model.npz", *QUICK, *flags.split(), fails=True
    )
    assert (tmp_path / "model.npz").read_bytes() == earlier


@pytest.mark.parametrize("seed", range(5))
def test_the_split_is_shuffled_and_stratified_and_keeps_rare_classes(seed):
    classes = np.repeat(range(12), [50, 100] + [1] * 10)
    data = Dataset(np.arange(160)[:, None], classes, labels=tuple("abcdefghijkl"))
    _, _, training, held, _ = fitting.prepare(data, 0.2, seed)
    assert sorted([*training, *held]) == list(range(160))
    assert np.bincount(classes[held]).tolist() == [10, 20]
    assert np.diff(held[:10]).max() > 1


def test_validation_rows_do_not_shape_the_scaling():
    data = Dataset(np.array([[1.0], [5.0], [np.nan], [1e9]]), np.array([0, 1, 1, 1]), labels=("no", "yes"))
    info = DataInfo.of(data, np.array([0, 1, 2]))
    assert info.fill == info.scaling.centre == (3,)


def test_train_says_what_it_did_with_each_column(backprop, write):
    rows = [
        (n, f"Person {n}", n % 7 / 2 or "?", "ab"[n % 2], n % 3, "xy"[n % 3 > 0] if n else "")
        for n in range(40)
    ]
    lines = backprop(
        "train", write([("no", "name", "age", "sex", "deck", "y"), *rows]), *QUICK, "--categorical", "deck"
    )
    assert lines[:9] == [
        "classifying 'y' into 2 classes: x, y",
        "numbers in 1 column: age",
        "categories in 2 columns: sex (2), deck (3)",
        "read with a header on line 1, decimal points",
        "left out: 'no' (counts the rows), 'name' (seldom repeats); --keep brings a column back",
        "skipped: 1 row with no target",
        "alone enough to give the answer: 'deck'; if new rows will lack it, use --ignore",
        "filled in from the training rows: 5 missing values ('age' 5)",
        "rows: 39 to train on, 0 to validate",
    ]
    assert lines[-2] == f"baseline, always 'y': {26 / 39:.4f}"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("leak", ["a row counter", "repeated rows"])
def test_noise_does_not_validate(backprop, write, leak):
    noise, y = np.random.default_rng(0).normal(size=(200, 6)), np.arange(200) // 100
    table = np.column_stack([np.arange(200), noise, y])
    table = table if leak == "a row counter" else np.tile(table[:, 1:], (4, 1))
    assert figure(backprop("train", write(table.tolist()), *QUICK), "validation accuracy") < 0.8


def test_a_few_cases_many_times_over_are_on_both_sides(backprop, write):
    lines = backprop("train", write([(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)] * 50), *QUICK)
    assert lines[-1] == "validation accuracy: 1.0000"


def test_the_kept_epoch_ranks_rare_positives(backprop, write):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12_000, 4)).round(3)
    risk = 1 / (1 + np.exp(5 - 1.2 * x[:, 0] * x[:, 1]))  # about 1.5%, and seldom above a half
    y = rng.random(len(x)) < risk
    lines = backprop("train", write(np.column_stack([x, y])[:6000].tolist()), "--seed", 0, "--save", "m.npz")
    assert lines[-2].startswith("baseline, always '0.0': 0.98")

    def area_under_curve(scores):
        return (scores[y[6000:], None] > scores[~y[6000:]]).mean()

    assert area_under_curve(load_model("m.npz").predict(x[6000:])[:, 1]) > area_under_curve(risk[6000:]) - 0.1


def test_one_split_of_a_time_series_has_a_margin(backprop, write):
    x = np.random.default_rng(0).normal(size=(2100, 3)).cumsum(axis=0)
    lines = backprop("train", write([["a", "b", "y"], *x.tolist()]), "--epochs", 1, "--seed", 0)
    (margin,) = (line for line in lines if "(95%)" in line)
    assert "stretches" in " ".join(lines) and "inf" not in margin


def test_too_few_groups_are_named_as_the_cause(backprop, write):
    def rows(groups):
        return [["site", "a", "y"], *([f"s{n % groups}", n * 7 % 31, n % 3 + 0.5] for n in range(90))]

    assert "--group puts every row in one" in backprop("train", write(rows(1)), "--group", "site", fails=True)
    lines = backprop("train", write(rows(2)), "--group", "site", "--validation-split", 0.4, "--epochs", 1)
    assert any(line.startswith("no margin") for line in lines)
