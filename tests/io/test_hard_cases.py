"""Files and calls that once gave a wrong number without a word."""

import csv
import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import backprop as nn
from backprop.cli import main
from backprop.io.loading import as_dataset
from backprop.sklearn import BackpropClassifier, BackpropRegressor
from backprop.workflows import fitting

FIXTURES = Path(__file__).parents[1] / "fixtures"
CASES = FIXTURES / "hard-cases"
QUICK = "--hidden", 8, "--epochs", 30, "--seed", 0, "--save", "m.npz"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """A command's output, then its warnings or its error. The names of hard cases become their paths."""

    def run(*words, status=0):
        found = main([str(CASES / str(word) if (CASES / str(word)).is_file() else word) for word in words])
        out, err = capsys.readouterr()
        assert found == status, err
        return out, err

    monkeypatch.chdir(tmp_path)
    return run


def last_figure(out):
    return float(out.split()[-1])


def trained(*data, **settings):
    data = as_dataset(data)
    return fitting.fit(
        fitting.prepare(data, 0), fitting.settings_for(data, epochs=3, **settings), 0, verbose=0
    ).model


def pictures(folder, classes, suffix="png", size=(8, 8), level=200, dtype=np.uint8):
    for number, name in enumerate(classes):
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        for n in range(3):
            image = np.zeros(size, dtype)
            image[number : number + 2, n:] = level
            Image.fromarray(image).save(Path(folder, name, f"{n}.{suffix}"))


# After training


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["table", "bytes", "sixteen", "floats", "unit"]))
def test_a_rows_prediction_depends_on_that_row_and_the_model_alone(tmp_path_factory, seed, kind):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("rule")
    y = np.array(["no", "yes"])[np.arange(40) % 2]
    if kind == "table":
        columns = {"a": rng.normal(0, 10.0 ** rng.integers(-2, 5), 40), "b": rng.integers(0, 3, 40)}
        frame = pd.DataFrame({**columns, "c": rng.choice(["x", "y", "z"], 40), "y": y})
        frame.loc[rng.integers(40, size=3), "a"] = np.nan
        frame.to_csv(source := folder / "data.csv", index=False)
        x = frame.drop(columns="y")
        containers = [
            x[["c", "a", "b"]],
            x.to_numpy(),
            x.to_numpy().tolist(),
            nn.load_dataset(source).train_x,
        ]
        rows = [x.iloc[3], x[3:4], x.to_numpy()[3].tolist()]
    else:
        x = rng.integers(0, 256, (40, 4, 4)) * (rng.random((40, 1, 1)) < 0.5)  # half of them black
        x[3] = rng.integers(0, 2, (4, 4))
        x = {"bytes": x.astype(np.uint8), "sixteen": x // 15, "floats": x * 0.157, "unit": x / 255}[kind]
        np.savez(source := folder / "data.npz", x=x, y=y)
        containers = [x.tolist(), x.reshape(40, -1), x / 255 if kind == "bytes" else x.astype(float)]
        rows = [x[3], x[3:4], x[3].tolist()]
    data = as_dataset(source)
    model = fitting.fit(fitting.prepare(data, 0), fitting.settings_for(data, epochs=2), 0, verbose=0).model
    expected = model.predict(x)
    model.save(folder / "m.npz")
    for each in (model, nn.load_model(folder / "m.npz")):
        for same in (*containers, nn.load_examples(each, source)[0]):
            np.testing.assert_allclose(each.predict(same), expected, atol=1e-5)
        for row in rows:
            np.testing.assert_allclose(each.predict(row).ravel(), expected[3], atol=1e-5)
    with open(folder / "out.csv", "w") as out, pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdout", out)
        assert main(["predict", str(folder / "m.npz"), str(source), "--probabilities"]) == 0
    np.testing.assert_allclose(pd.read_csv(folder / "out.csv").iloc[:, 2:], expected, atol=1e-4)


def test_the_models_of_release_2_predict_what_they_did(run, monkeypatch):
    monkeypatch.chdir(FIXTURES / "release-2")
    then = json.loads(Path("predictions.json").read_text())
    for words, printed in then["commands"].items():
        assert run("predict", *words.split(), status=int(not printed))[0] == printed
    x = np.load("bytes.npz")["arr_0"].reshape(2, -1)
    for name, same in {"images": x, "graded": x, "own": x / 255, "sixteen": (x / 255 * 16).round()}.items():
        np.testing.assert_allclose(
            nn.load_model(f"{name}.npz").predict(same), then["arrays"][name], atol=1e-5
        )


def test_one_bright_pixel_is_refused():
    x = nn.load_dataset().train_x[:50].reshape(-1, 28, 28)
    model, scaled = trained(x, np.arange(50) % 2), x / 255
    scaled[7, 0, 0] = 17
    with pytest.raises(nn.BackpropError, match="has 17, but this model's floats run from 0 to 1"):
        model.predict(scaled)


def test_an_estimator_takes_its_table_at_its_word():
    bits = np.random.default_rng(0).integers(0, 2, (60, 4), np.uint8)
    model = BackpropRegressor(epochs=5, random_state=0).fit(bits, bits @ [1.0, 2, 2, 3])
    assert model.predict([[1.0, 0, 1, 1]]) == model.predict(np.array([[1, 0, 1, 1]], np.uint8))
    frame = pd.DataFrame(
        {"year": range(1960, 2020), "zone": pd.Categorical(np.arange(60) % 3), "x": bits[:, 0]}
    )
    info = BackpropClassifier(epochs=1).fit(frame, bits[:, 1]).model_.data_info
    assert info.columns == ("year", "zone = 0", "zone = 1", "zone = 2", "x")
    counts = np.random.default_rng(0).integers(0, 256, (60, 256), np.uint8)
    assert BackpropClassifier(epochs=1).fit(counts, bits[:, 1]).model_.data_info.pixel_range is None


def test_a_number_that_reads_two_ways_takes_the_training_files_mark(run):
    run("train", "decimal-train.tsv", *QUICK)
    assert (
        nn.load_examples(nn.load_model("m.npz"), CASES / "decimal-new-one.tsv", answers=False)[0][0, 0]
        == 2500
    )
    Path("new.tsv").write_text("mass\tdepth\twood\n2.500\t3.5\toak\n")
    assert "--decimal" in run("predict", "m.npz", "new.tsv", status=1)[1]


def test_whole_numbers_that_could_be_labels_or_class_numbers_are_refused(run):
    frame = pd.DataFrame({"x": np.arange(90) % 3 + np.linspace(0, 0.1, 90), "y": np.arange(90) % 3 + 1})
    frame.to_csv("t.csv", index=False)
    run("train", "t.csv", *QUICK)
    model, some = nn.load_model("m.npz"), frame[frame.y < 3]
    assert model.evaluate(some, some.y)[1] == model.evaluate(frame, frame.y.to_numpy())[1] == 1
    with pytest.raises(nn.BackpropError, match="plain whole numbers"):
        model.evaluate(some, some.y.to_numpy())

    run("train", "base.csv", "--target", "wood", *QUICK)
    data = nn.load_dataset(CASES / "base.csv", "wood")
    for forgetful in (np.array, lambda y: np.concatenate([y]), lambda y: y.reshape(-1, 1)):
        with pytest.raises(nn.BackpropError, match="plain whole numbers"):
            nn.load_model("m.npz").evaluate(data.train_x, forgetful(data.train_y))


def test_each_row_gets_a_prediction_and_far_values_a_warning(run):
    run("train", "base.csv", *QUICK)
    assert len(run("predict", "m.npz", "blank-row.csv")[0].splitlines()) == 1 + 3
    Path("end.csv").write_text("width,depth,wood\n2,3,oak\n\n9,3,elm\n,,\n")
    out = run("predict", "m.npz", "end.csv", "--with", "wood")[0]
    assert [row["wood"] for row in csv.DictReader(out.splitlines())] == ["oak", "elm"]
    (warning,) = run("predict", "m.npz", "out-of-range.csv")[1].splitlines()
    assert "'width' has -999, where training had" in warning


def test_a_frames_gaps_get_the_commands_warning(run):
    run("train", "none-cat.csv", *QUICK)
    with pytest.warns(UserWarning, match="filled in, as missing: .* missing values .'g'"):
        nn.load_model("m.npz").predict(pd.read_csv(CASES / "none-cat.csv"))


def test_a_model_of_picture_files_prepares_pictures_as_it_did_then(run):
    pictures("p", "ab", size=(40, 40))
    for n in range(3):
        Image.fromarray(255 - np.eye(20, dtype=np.uint8) * 200).save(Path("p", "b", f"{n}x.png"))
    run("train", "p", *QUICK)
    model = nn.load_model("m.npz")
    assert np.array_equal(nn.load_examples(model, "p")[0], model.inputs(nn.load_dataset("p").train_x))
    assert "inverted" in run("predict", FIXTURES / "release-2/images.npz", FIXTURES / "release-2/bar.png")[1]


def test_names_and_scaling_follow_a_model_however_it_is_trained_or_loaded(run):
    frame = pd.DataFrame({"a": [1.0, 2], "b": [5.0, 3]})
    model = nn.Sequential([nn.Dense(1)], seed=0)
    model.compile("sgd", "mse")
    model.train_on_batch(frame, [0, 1])
    assert np.array_equal(model.predict(frame[["b", "a"]]), model.predict(frame))

    run("train", "base.csv", *QUICK)
    whole, frame = nn.load_model("m.npz"), pd.read_csv(CASES / "base.csv")
    bare = nn.keras.models.model_from_json(whole.to_json())
    bare.load_weights("m.npz")
    np.testing.assert_allclose(bare.predict(frame), whole.predict(frame), rtol=1e-5)
    assert trained(frame[["width"]], frame.price).predict(frame.iloc[0]).size == 1


def test_saving_replaces_nothing_but_a_model(run):
    np.savez("data.npz", x=np.ones(3))
    with pytest.raises(nn.BackpropError, match="not replaced"):
        nn.Sequential([nn.Dense(1, input_dim=1)]).save("data.npz")
    assert nn.Checkpoint.beside("m.npz") != nn.Checkpoint.beside("m.keras")


# Reading


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("r-write-csv-words.csv", "categories in 3 columns: colour|'column 1' (counts the rows)"),
        ("years-header.csv --target 2021", "regressing on '2021'"),
        ("years-header2.csv --header", "regressing on '2021'"),
        ("years-header2.csv --no-header", "regressing on 'column 4'|rows: 61"),
        ("r-write-table.txt", "regressing on 'price'|'column 1' (counts the rows)"),
        ("two-row-header.csv", "a class with only one row: 'Response' (line 2)"),
        ("id-one-blank.csv", "'id' (counts the rows)"),
        ("labels-1.1.csv", "1.1, 1.10|nearly alike"),
        ("na-class.csv", "no target ('NA')|--missing"),
        ("na-class.csv --missing ?", "NA|rows: 120"),
        ("sentinel.csv", "repeated: -999 in 'price'|--missing -999"),
        ("sentinel.csv --missing -999", "rows with no target"),
        ("forms-min.csv", "classifying 'Happy'"),
        ("target-copy.csv", "alone enough to give the answer: 'outcome_code'"),
    ],
)
def test_what_is_made_of_a_file_is_said(run, words, said):
    printed = "".join(run("train", *words.split(), "--epochs", 1))
    assert [phrase for phrase in said.split("|") if phrase not in printed] == []


def test_what_cannot_be_told_is_refused_with_its_flag(run):
    assert "--header or --no-header" in run("train", "years-header2.csv", status=1)[1]
    Path("t.csv").write_bytes("x,y\n1.5,été\n2.5,hiver\n".encode("cp1252"))
    assert "--encoding cp1252" in run("train", "t.csv", status=1)[1]
    assert nn.load_dataset("t.csv", encoding="cp1252").labels == ("hiver", "été")
    with pytest.raises(nn.BackpropError, match='encoding="cp1252"'):
        nn.load_dataset("t.csv")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_labels_are_as_spelt_ids_may_fall_and_spaces_cost_nothing(run):
    Path("t.csv").write_text(
        "n,x,y\n" + "".join(f"{99 - n},{n % 3}.5,{y}\n" for n, y in enumerate(["AaBb", "AABB"] * 9))
    )
    data = nn.load_dataset("t.csv")
    assert (data.columns, data.labels) == (("x",), ("AABB", "AaBb"))
    Path("t.csv").write_text("x,y\n" + f"a{' ' * 100_000}b,01\nc,1\n" * 9)  # hours, if it were quadratic
    assert nn.load_dataset("t.csv").labels == ("01", "1")


def test_spreadsheets(run):
    pytest.importorskip("python_calamine", exc_type=ImportError)
    book = pytest.importorskip("openpyxl").load_workbook(CASES / "hidden-first-sheet.xlsx")
    assert f"the sheet {book.sheetnames[1]!r}" in run("train", "hidden-first-sheet.xlsx", "--epochs", 1)[0]
    assert "unknown sheet 'x'" in run("train", "hidden-first-sheet.xlsx", "--sheet", "x", status=1)[1]
    assert not np.isnan(nn.load_dataset(CASES / "merged-cells.xlsx").train_x).any()


def test_picture_folders(run):
    for name, suffix in zip(["car", "plane", "train", "van"], ["bmp", "webp", "tiff", "gif"], strict=True):
        pictures("vehicles", [name], suffix)
    Path("vehicles/van/notes.txt").write_text("bought")
    with pytest.warns(UserWarning, match="left out: 1 file"):
        assert nn.load_dataset("vehicles").labels == ("car", "plane", "train", "van")
    for part in ("seg_train/seg_train", "seg_test"):
        pictures(f"scenes/{part}", "ab", level=4000, dtype=np.uint16)
    data = nn.load_dataset("scenes")
    assert (data.labels, len(data.test_x), data.train_x.max()) == (("a", "b"), 6, 4000 // 16)
    pictures("portraits", "ab", "jpg", size=(8, 12))
    for path in Path("portraits").glob("*/*"):
        with Image.open(path) as picture:
            picture.getexif()[0x0112] = 6
            picture.copy().save(path, exif=picture.getexif())
    assert nn.load_dataset("portraits").image_shape == (12, 8)


# Scores


@pytest.mark.parametrize(
    ("old", "new"),
    [("groups", "groups-new"), ("walk", "walk-later"), ("many-equal-rows", "many-equal-rows-new")],
)
def test_the_score_does_not_flatter(run, old, new):
    out = run("train", f"{old}.csv", "--seed", 0, "--save", "m.npz")[0]
    margin = float(next(line for line in out.splitlines() if line.startswith("+-")).split()[1])
    assert last_figure(out) - margin < last_figure(run("evaluate", "m.npz", f"{new}.csv")[0])
    assert ("neighbouring rows are alike" in out) == (old != "many-equal-rows")


def test_the_split_can_be_chosen(run):
    assert last_figure(run("train", "groups.csv", "--split", "random", "--seed", 0)[0]) > 0.9
    out = run("train", "groups.csv", "--group", "patient", "--seed", 0)[0]
    assert "each of the 30 groups" in out and "patient (" not in out and last_figure(out) < 0.75
    assert "validation accuracy" in run("train", "few-patterns.csv", *QUICK)[0]


def test_a_score_on_training_rows_is_called_so(run):
    run("train", "base.csv", *QUICK)
    assert "about 100% of those that it trained on" in run("evaluate", "m.npz", "base.csv")[0]
    for part in ("train", "test"):
        pictures(f"p/{part}", "ab")
    assert "100% of the test rows are training rows too" in run("train", "p", *QUICK)[0]


def test_a_second_fit_holds_out_no_rows_that_the_first_trained_on():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(330, 30)), rng.integers(0, 2, 330)
    model = nn.Sequential([nn.Dense(100, "relu"), nn.Dense(1, "sigmoid")], seed=0)
    model.compile(nn.Adam(0.01), "binary_crossentropy", ["accuracy"])
    assert model.fit(x[:300], y[:300], epochs=40, validation_split=0.4, verbose=0)["accuracy"][-1] == 1
    wrapper = nn.Sequential([model])
    wrapper.compile(nn.SGD(0), model.loss, ["accuracy"])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for each, share in ((model, 0.4), (wrapper, 0.4), (model, 0.3)):
            assert each.fit(x[::-1], y[::-1], validation_split=share, verbose=0)["val_accuracy"][0] < 0.7
    for used in (model, trained(x, y)):
        with pytest.warns(nn.TrainingWarning, match="has trained before"):
            used.fit(x, y, validation_split=0.5, verbose=0)


def test_inspect_ranks_the_columns_first(run):
    run("train", "target-copy.csv", *QUICK)
    lines = run("inspect", "m.npz", "target-copy.csv", "--out", "out")[0].splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["column", "outcome_code", "noise"]
    assert float(lines[1].split()[1]) == pytest.approx(0.5, abs=0.1) and Path("out/columns.png").exists()


def test_a_table_that_is_sorted_by_an_input_is_no_time_series():
    rng = np.random.default_rng(0)
    area = np.sort(rng.uniform(40, 200, 400))
    x = np.column_stack([area, area**0.5 + rng.normal(0, 0.4, 400), area / 30 + rng.normal(0, 0.4, 400)])
    data = as_dataset((x, area + rng.normal(0, 9, 400)))
    assert not fitting.prepare(data, seed=0).order.in_stretches


def test_a_few_groups_of_mixed_classes_are_each_held_out():
    x, y = np.random.default_rng(0).normal(size=(300, 3)), np.arange(300) % 3
    data = replace(as_dataset((x, y)), groups=np.arange(300) // 60)
    prepared = fitting.prepare(data, seed=0)
    assert len(prepared.held) == 60 and len(np.unique((prepared.order.place * 5).astype(int))) == 5
