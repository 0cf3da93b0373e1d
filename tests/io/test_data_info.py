"""A model's description of its data decides what its inputs are, whichever way they come."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import backprop as nn
from backprop.io.idx import write_idx
from backprop.io.loading import as_dataset
from backprop.workflows import fitting

FRUIT = {"blue": "plum", "green": "pear", "red": "cherry"}
FIXTURES = Path(__file__).parents[1] / "fixtures"


def train(data, held=None, **settings):
    settings = fitting.settings_for(data, **{"epochs": 20, "hidden": 16, **settings})
    return fitting.fit(fitting.prepare(data, held, seed=0), settings, 0, verbose=0).model


def score(model, *source):
    return model.evaluate(*nn.load_examples(model, *source), verbose=0)[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    rows = "".join(f"{n / 4},{skin},{fruit}\n" for n in range(30) for skin, fruit in FRUIT.items())
    (folder / "fruit.csv").write_text("size,skin,fruit\n" + rows)
    (folder / "more.csv").write_text("fruit,skin,size\nplum,blue,3\npear,green,4\nplum,blue,1\n")
    fashion = nn.load_dataset()
    x, y = fashion.train_x[:600], fashion.train_y[:600].astype(np.uint8)
    write_idx(folder / "train-images-idx3-ubyte", x.reshape(-1, 28, 28))
    write_idx(folder / "train-labels-idx1-ubyte", y)
    for name, pixels in (("bytes.csv", x[:50]), ("unit.csv", x[:50] / 255)):
        np.savetxt(folder / name, np.column_stack([y[:50], pixels]), "%g", ",")
    return folder


@pytest.fixture(scope="module")
def fruit_model(folder):
    train(as_dataset(folder / "fruit.csv"), epochs=60).save(folder / "fruit.npz")
    return nn.load_model(folder / "fruit.npz")


def test_a_second_files_classes_and_categories_are_matched_to_the_models(folder, fruit_model):
    more = nn.load_dataset(folder / "more.csv", "fruit")
    assert (more.labels, more.train_y.tolist()) == (("pear", "plum"), [1, 0, 1])
    assert fruit_model.predict(more.train_x).argmax(axis=1).tolist() == [2, 1, 2]
    assert fruit_model.evaluate(more.train_x[:2], more.train_y[:2], verbose=0)[1] == 1


def test_copied_or_split_rows_are_still_matched_by_name(folder, fruit_model):
    more = nn.load_dataset(folder / "more.csv", "fruit")
    for taken in (
        lambda a: a.astype(float),
        lambda a: a[[2, 1, 0], ...],
    ):  # the second as scikit-learn splits
        assert fruit_model.evaluate(taken(more.train_x), taken(more.train_y), verbose=0)[1] == 1


def test_a_plain_model_learns_the_names_of_what_it_is_fitted_on(folder):
    data, more = (nn.load_dataset(folder / name, "fruit") for name in ("fruit.csv", "more.csv"))
    model = nn.Sequential([nn.Dense(3, "softmax")], seed=0)
    model.compile(nn.Adam(0.1), "sparse_categorical_crossentropy", ["accuracy"])
    model.fit(data.train_x, data.train_y, epochs=30, verbose=0)
    assert model.evaluate(more.train_x, more.train_y, verbose=0)[1] == score(model, folder / "more.csv") == 1


def test_names_last_only_through_a_choice_of_rows(folder):
    x = nn.load_dataset(folder / "fruit.csv").train_x
    assert x[::2].names == x[[0, 1], :].names == x[0].names == x.names
    assert all(type(other) is np.ndarray for other in (x[:, ::-1], x * 2, x[0][::-1], x.sum(axis=0)))
    assert isinstance(x.mean(), float)


@pytest.mark.filterwarnings("ignore:.*treated as missing")
def test_a_data_frame_is_matched_by_name(folder, fruit_model):
    frame = pytest.importorskip("pandas").read_csv(folder / "more.csv")
    assert np.array_equal(fruit_model.predict(frame[:1]), fruit_model.predict([[3, 1, 0, 0]]))
    assert fruit_model.evaluate(frame, frame["fruit"], verbose=0)[1] == 1
    with pytest.raises(nn.BackpropError, match="lacks 1 of the model's columns: 'size'"):
        fruit_model.predict(frame.rename(columns={"size": "mass"}))
    with pytest.warns(UserWarning, match="1 unknown category"):
        unknown = fruit_model.predict(frame[:1].assign(skin="mauve"))
    with pytest.warns(UserWarning, match="1 missing value"):
        assert np.array_equal(unknown, fruit_model.predict(frame[:1].assign(skin=None)))


def test_a_plain_model_fitted_on_a_data_frame_matches_by_name():
    frame = pytest.importorskip("pandas").DataFrame({"a": [1.0, 2, 3], "b": [5.0, 3, 1]})
    model = nn.Sequential([nn.Dense(1)], seed=0)
    model.compile("sgd", "mse")
    model.fit(frame, frame["a"], verbose=0)
    assert np.array_equal(model.predict(frame[["b", "a"]]), model.predict(frame.to_numpy()))


def test_regression_is_scored_in_the_targets_units():
    x = np.random.default_rng(0).normal(size=(40, 2))
    y = 1e6 + 1000 * x[:, 0]
    model = train(as_dataset((x, y)))
    assert model.evaluate(x, y, verbose=0)[0] == pytest.approx(np.mean((model.predict(x)[:, 0] - y) ** 2))


def test_pixels_mean_the_same_in_any_type_or_file(folder):
    data = as_dataset(folder)
    model, x = train(data, epochs=3), data.train_x[:50]
    assert as_dataset(folder / "unit.csv", pixels=True).image_shape == (28, 28)
    expected = model.predict(x)
    files = [nn.load_examples(model, folder / name)[0] for name in ("bytes.csv", "unit.csv")]
    for same in (x.astype(np.int64), x.tolist(), x / 255, x.reshape(50, 28, 28), *files):
        np.testing.assert_allclose(model.predict(same), expected, atol=1e-4)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1 / 255, 0), (2 / 255, -1)])
def test_a_plain_model_gets_a_files_pixels_as_it_was_trained_on_them(folder, scale, offset):
    data = as_dataset(folder)
    x = data.train_x if scale == 1 else data.train_x * scale + offset
    model = nn.Sequential([nn.Rescaling(1 / 255 if scale == 1 else 1), nn.Dense(10, "softmax")], seed=0)
    model.compile("adam", "sparse_categorical_crossentropy", ["accuracy"])
    model.fit(x, data.train_y, epochs=2, verbose=0)
    model.save(folder / "plain.npz")
    again = nn.load_model(folder / "plain.npz")
    for source in (folder, folder / "bytes.csv", folder / "unit.csv"):
        given = nn.load_examples(again, source)[0][:50]
        np.testing.assert_allclose(again.predict(given), model.predict(x[:50]), atol=1e-4)


def test_flat_pixels_train_the_same_model_in_any_type():
    fashion = nn.load_dataset()
    x, y = fashion.train_x[:200], fashion.train_y[:200]
    forms = x, x.astype(int), x / 255
    models = [train(as_dataset((each, y), pixels=True), held=0, epochs=2) for each in forms]
    for model, each in zip(models, forms, strict=True):
        assert model.data_info.image_shape == (28, 28)
        np.testing.assert_allclose(model.predict(each), models[0].predict(x), atol=1e-4)


def test_a_square_number_of_word_frequencies_is_a_table():
    rng = np.random.default_rng(0)
    frequencies = rng.random((100, 1024)) * (rng.random((100, 1024)) < 0.05)
    assert not as_dataset((frequencies, np.arange(100) % 2)).has_pixels


def test_black_and_white_images_mean_the_same_as_integers():
    fashion = nn.load_dataset()
    x = fashion.train_x[:200] > 100
    model = train(as_dataset((x * 1.0, fashion.train_y[:200])), epochs=2)
    np.testing.assert_allclose(model.predict(x * 1), model.predict(x * 1.0), atol=1e-6)


def test_a_plain_model_warns_of_a_table_that_is_not_scaled_like_its_data(tmp_path):
    model = nn.Sequential([nn.Dense(1)])
    model.compile("sgd", "mse")
    model.fit([[-1.0], [1.0]], [0, 1], verbose=0)
    (tmp_path / "raw.csv").write_text("3500\n4200\n")
    with pytest.warns(UserWarning, match="unlike the -1 to 1"):
        nn.load_examples(model, tmp_path / "raw.csv", answers=False)


def with_data(path, tmp_path, **fields):
    """The model in a file, with some fields of its description changed."""
    arrays = dict(np.load(path))
    manifest = json.loads(arrays["manifest"].tobytes())
    manifest["data"].update(fields)
    np.savez(tmp_path / "m.npz", **{**arrays, "manifest": np.frombuffer(json.dumps(manifest).encode(), "u1")})
    return nn.load_model(tmp_path / "m.npz")


def test_format_1_gains_its_categories_and_means(tmp_path):
    """The network starts with x * (2, 1) + (0, -1), so the training means were 0 and 1."""
    old = nn.load_model(FIXTURES / "format-1.npz")
    assert np.array_equal(old.predict([[3, np.nan]]), old.predict([[3, 1]]))
    coloured = with_data(FIXTURES / "format-1.npz", tmp_path, columns=["skin = blue", "skin = red"])
    (tmp_path / "new.csv").write_text("skin\nred\nblue\n")
    assert nn.load_examples(coloured, tmp_path / "new.csv", answers=False)[0].tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    "damage",
    [
        {"fill": [0]},
        {"features": [["size", None]]},
        {"labels": [1, 2, 3]},
        {"pixel_range": [1, 0]},
        {"odd": 1},
    ],
)
def test_a_damaged_description_is_refused(folder, fruit_model, tmp_path, damage):
    with pytest.raises(nn.BackpropError, match="cannot load"):
        with_data(folder / "fruit.npz", tmp_path, **damage)


def test_one_row_of_a_data_frame_is_matched_by_name(fruit_model):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"note": ["ripe"], "skin": ["green"], "size": [2.0]})
    assert np.array_equal(fruit_model.predict(frame.iloc[0]), fruit_model.predict([2, 0, 1, 0]))

    numbers = pandas.DataFrame({"a": [1.5, 2.5, 3.5], "b": [5.0, 3, 1]})
    model = train(as_dataset((numbers, numbers["a"])))
    assert np.array_equal(model.predict(numbers[["b", "a"]].iloc[0]), model.predict([1.5, 5]))


def test_a_data_frame_of_just_the_target_holds_labels(tmp_path):
    frame = pytest.importorskip("pandas").DataFrame(
        {"size": np.arange(30) / 4, "grade": np.repeat([1, 2, 3], 10)}
    )
    frame.to_csv(tmp_path / "grades.csv", index=False)
    model = train(as_dataset(tmp_path / "grades.csv"), epochs=100)
    assert model.evaluate(frame[:20], frame[["grade"]][:20], verbose=0)[1] > 0.8


def test_a_second_file_keeps_its_names_as_one_row_pickled_or_as_a_test_set(folder, fruit_model):
    data, more = (nn.load_dataset(folder / name, "fruit") for name in ("fruit.csv", "more.csv"))
    assert fruit_model.predict(more.train_x[0]).argmax() == 2  # a plum
    again = pickle.loads(pickle.dumps(more))
    assert fruit_model.evaluate(again.train_x, again.train_y, verbose=0)[1] == 1
    both = as_dataset((data.train_x, data.train_y, more.train_x, more.train_y))
    assert (both.test_x[0].tolist(), both.test_y.tolist()) == ([3, 1, 0, 0], [2, 1, 2])


def test_a_text_target_with_gaps_is_refused():
    with pytest.raises(nn.BackpropError, match="y has gaps"):
        as_dataset((np.eye(4), np.array(["a", np.nan, "b", "a"], object)))


def test_fit_reports_a_regressions_metrics_in_the_targets_units():
    x = np.random.default_rng(0).normal(size=(60, 2))
    y = 1000 + 50 * x[:, 0]
    model = train(as_dataset((x, y)), epochs=2)
    model.compile("sgd", "mse", ["mae", "r2"])
    history = model.fit(x, y, validation_data=(x, y), verbose=0)
    errors = model.predict(x)[:, 0] - y
    assert history["val_mae"] == pytest.approx([np.abs(errors).mean()], rel=1e-4)
    assert history["val_r2"] == pytest.approx([1 - np.mean(errors**2) / y.var()], abs=1e-4)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (2 / 255, -1)])
def test_a_saved_class_is_given_images_as_its_student_scaled_them(folder, tmp_path, scale, offset):
    bp = nn.BackPropagation([784, 10], data=folder, seed=0)
    bp.trainX = as_dataset(folder).train_x * float(scale) + offset
    bp.save(tmp_path / "m.npz")
    model = nn.load_model(tmp_path / "m.npz")
    for x in (bp.trainX, nn.load_examples(model, folder)[0]):
        np.testing.assert_allclose(model.predict(x), bp.forward(bp.trainX), atol=1e-3)


def test_a_saved_class_takes_a_table_of_whole_numbers_as_it_is_and_by_name(tmp_path):
    frame = pytest.importorskip("pandas").DataFrame({"a": [1.0, 5, 9], "b": [7.0, 2, 3]})
    classes = np.array([0, 1, 0])
    bp = nn.BackPropagation([2, 2], data=(frame, classes, frame[["b", "a"]], classes))
    assert np.array_equal(bp.testX, bp.trainX)
    bp.save(tmp_path / "m.npz")
    (tmp_path / "new.csv").write_text("b,a\n7,1\n2,5\n")
    x, _ = nn.load_examples(nn.load_model(tmp_path / "m.npz"), tmp_path / "new.csv", answers=False)
    assert x.tolist() == [[1, 7], [5, 2]]


def test_a_loaded_class_reads_another_table_as_it_read_its_own(folder, tmp_path):
    data, more = (nn.load_dataset(folder / name, "fruit") for name in ("fruit.csv", "more.csv"))
    first = nn.BackPropagation([4, 3], data=data)
    first.save(tmp_path / "m.npz")
    bp = nn.BackPropagation.load(tmp_path / "m.npz", data=more)
    np.testing.assert_allclose(bp.trainX[0], first.trainX[36])  # both are a blue plum of size 3
    assert bp.trainY[0].tolist() == [0, 0, 1]


def test_a_model_with_bins_predicts_the_same_behind_a_new_layer():
    x = np.random.default_rng(0).normal(size=(100, 3))
    data = as_dataset((x, x[:, 0] > 0))
    model = fitting.fit(fitting.prepare(data, bins=4), fitting.settings_for(data, epochs=1), verbose=0).model
    assert np.allclose(nn.Sequential([nn.Dropout(0.1), model]).predict(x), model.predict(x))
