import copy
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import backprop as nn
from backprop import Activation, Adam, Dense, Sequential
from backprop.io import progress

CLASSES = np.repeat([0, 1, 2], 20)
X = np.random.default_rng(0).normal(size=(60, 2)) + 4 * np.eye(3, 2)[CLASSES]


class EachBatch(nn.Callback):
    def on_batch_end(self, batch, logs):
        pass


def classifier(seed=0, optimizer="adam"):
    model = Sequential([Dense(8, "relu", input_dim=2), Dense(3, "softmax")], seed=seed)
    model.compile(optimizer, "sparse_categorical_crossentropy", ["accuracy"])
    return model


@pytest.mark.parametrize("seed", range(5))
def test_the_keras_saddle_script(seed, capsys):
    np.random.seed(seed)
    x1, x2 = np.meshgrid(np.linspace(-5, 5, 100), np.linspace(-2, 2, 100))
    X, y = np.column_stack([x1.ravel(), x2.ravel()]), (x1**2 - x2**2).ravel()
    model = Sequential([Dense(10, input_dim=2), Activation("relu"), Dense(1)])
    model.summary()
    model.compile(optimizer=Adam(lr=0.1), loss="mean_squared_error")
    history = model.fit(X, y, batch_size=10000, epochs=1000)
    assert "Total params: 41" in capsys.readouterr().out
    assert len(history.history["loss"]) == 1000
    assert model.predict(X).shape == (10000, 1)
    assert np.mean((model.predict(X)[:, 0] - y) ** 2) <= 1.6


def test_seeds_fix_a_run():
    def run(seed, global_seed):
        np.random.seed(global_seed)
        return classifier(seed).fit(X, CLASSES, 8, 2, validation_split=0.2, verbose=0).history

    assert run(1, 0) == run(1, 5) != run(2, 0)
    assert run(None, 1) == run(None, 1) != run(None, 2)


def test_two_fits_continue_as_one():
    once, twice = classifier(), classifier()
    once.fit(X, CLASSES, epochs=4, verbose=0)
    for _ in range(2):
        twice.fit(X, CLASSES, epochs=2, verbose=0)
    assert_equal(once.get_weights(), twice.get_weights())


@pytest.mark.parametrize(("given", "computed"), [("f4", "f4"), ("f8", "f8"), ("u1", "f4"), ("i8", "f8")])
def test_precision_follows_the_data(given, computed):
    model, x = classifier(), np.abs(X).astype(given)
    assert model.predict(x).dtype == computed
    model.fit(x, CLASSES.astype(np.uint8), verbose=0)
    assert {w.dtype for w in model.get_weights()} == {np.dtype(computed)}
    assert_allclose(model.predict(x.astype("f4")), model.predict(x.astype("f8")), atol=1e-5)


def test_bytes_do_not_wrap_around():
    model = Sequential([Dense(1, input_dim=1, kernel_initializer="ones")])
    model.compile("sgd", "mse")
    assert model.evaluate(np.array([10], np.uint8), np.array([250], np.uint8), verbose=0) == 240**2


def test_the_validation_split_is_stratified_and_never_trained_on():
    trained_on = set()

    class Spy(nn.Layer):
        def forward(self, x, work):
            trained_on.update(x[:, 0] if work.training else ())
            return x

    model = Sequential([Spy(), Dense(3, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    for _ in range(2):
        history = model.fit(X, CLASSES, validation_split=0.25, verbose=0)
    held = np.array([value not in trained_on for value in X[:, 0]])
    assert np.bincount(CLASSES[held]).tolist() == [5, 5, 5]
    assert history["val_loss"] == [pytest.approx(model.evaluate(X[held], CLASSES[held], verbose=0))]


def test_a_class_weight_of_two_is_each_of_its_rows_twice():
    weighted, repeated = classifier(optimizer=nn.SGD(0.3)), classifier(optimizer=nn.SGD(0.3 * 80 / 60))
    history = weighted.fit(X, CLASSES, 60, class_weight={0: 2}, validation_data=(X, CLASSES), verbose=0)
    rows = np.r_[0:20, 0:60]
    repeated.fit(X[rows], CLASSES[rows], 80, verbose=0)
    assert_allclose(weighted.predict(X), repeated.predict(X))
    assert history["val_loss"] == [pytest.approx(repeated.evaluate(X, CLASSES, verbose=0)[0])]


def test_weights_are_copies_in_keras_layout_and_survive_add():
    model = Sequential()
    model.add(Dense(2, input_dim=3))
    model.set_weights([[[1, 2], [3, 4], [5, 6]], [10, 20]])
    model.get_weights()[0][...] = 0
    first = model.predict([[1, 0, 1]])
    model.add(Activation("relu"))
    assert model.predict([[-20, 0, 1]]).tolist() == [[0, 0]]
    assert first.tolist() == [[16, 28]]
    with pytest.raises(nn.BackpropError, match="needs"):
        model.set_weights([np.zeros((3, 2)), np.zeros(3)])
    assert model.get_weights()[0].sum() == 21


def test_a_deep_copy_trains_by_itself():
    model = classifier()
    model.fit(X, CLASSES, verbose=0)
    before, twin = model.predict(X), copy.deepcopy(model)
    twin.fit(X, CLASSES, epochs=3, verbose=0)
    assert_array_equal(model.predict(X), before)
    assert twin.evaluate(X, CLASSES, verbose=0)[0] < model.evaluate(X, CLASSES, verbose=0)[0]


def test_predicting_ten_times_the_images_needs_no_more_working_memory():
    def peak(rows):
        layers = [nn.Reshape((28, 28, 1)), nn.Conv2D(8, 3), nn.MaxPooling2D(), nn.Flatten(), Dense(1)]
        model, x = Sequential(layers), np.zeros((rows, 784), np.float32)
        tracemalloc.start()
        model.predict(x)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(5000) < 1.5 * peak(500)


def test_what_is_printed(capsys, monkeypatch):
    for verbose, lines in ((0, 0), (1, 21), (2, 60)):
        classifier().fit(X, CLASSES, epochs=60, verbose=verbose)
        assert len(capsys.readouterr().out.splitlines()) == lines
    clock = iter(range(0, 999, 5))
    monkeypatch.setattr(progress.time, "perf_counter", lambda: next(clock))
    classifier().fit(X, CLASSES, 60, epochs=2)
    assert " 50%|" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit(X[:, :1], CLASSES), r"needs \(rows, 2\)"),
        (lambda m: m.fit(X, CLASSES[1:]), "60 rows but y has 59"),
        (lambda m: m.fit(np.where(CLASSES[:, None] == 1, np.nan, X), CLASSES), r"x\[20, 0\] is nan"),
        (lambda m: m.fit(X[:0], CLASSES[:0]), "no rows"),
        (lambda m: m.fit(X, CLASSES, batch_size=0), "batch_size"),
        (lambda m: m.fit(X, CLASSES, class_weight={3: 1}), "classes are 0 to 2"),
        (lambda m: m.fit(X, CLASSES, sample_weight=[1]), "sample_weight"),
        (lambda m: m.fit(X, CLASSES, validation_split=0.001), "one side empty"),
        (lambda m: m.fit(X, CLASSES, validation_data=(X, CLASSES + 1)), "validation y"),
        (lambda m: m.fit(X, CLASSES, steps_per_epoch=3), "steps_per_epoch"),
        (lambda m: m.predict([[1, None]]), r"x\[0, 1\] is nan"),
        (lambda m: m.fit(X, CLASSES, callbacks=[nn.EarlyStopping]), "must be a list"),
        (lambda m: m.fit(X, CLASSES, callbacks=[EachBatch()]), "hook 'on_batch_end'"),
        (lambda m: nn.EarlyStopping("val_f1"), 'mode="max"'),
        (lambda m: m.predict([1, 2, 3]), r"needs \(rows, 2\)"),
        (lambda m: m.compile("nadam", "mse"), "unknown optimizer 'nadam'"),
        (lambda m: m.compile("adam", "hinge"), "unknown loss 'hinge'"),
        (lambda m: m.compile("adam", "mse", ["f1"]), "unknown metric 'f1'"),
        (lambda m: m.add(Dense(3, kernel_constraint="l2")), "kernel_constraint"),
        (lambda m: Sequential([Dense(1)]).fit(X, CLASSES), "call compile"),
        (lambda m: Sequential([Dense(1)]).summary(), r"Input\(shape\)"),
    ],
)
def test_bad_calls_are_refused_by_name_before_training(call, message):
    model = classifier()
    with pytest.raises((nn.BackpropError, TypeError), match=message):
        call(model)
    assert_equal(model.get_weights(), classifier().get_weights())


def test_building_again_keeps_the_weights_and_refused_data_builds_nothing():
    model = Sequential([Dense(1)])
    model.compile("sgd", "mse")
    with pytest.raises(nn.BackpropError, match="2 rows"):
        model.fit(X.T, CLASSES)
    model.fit(X, CLASSES, verbose=0)
    trained = model.get_weights()
    model.build((None, 2))
    assert_equal(model.get_weights(), trained)


@pytest.mark.parametrize(
    ("use", "name"),
    [
        (lambda model: nn.Adam(clipvalue=1), "Adam has no option clipvalue"),
        (lambda model: nn.Dense(3, kernel_constraint=None), "Dense has no option kernel_constraint"),
        (lambda model: nn.MeanSquaredError(reduction="sum"), "no option reduction"),
        (lambda model: nn.EarlyStopping(warmup=3), "no option warmup"),
        (lambda model: model.compile("sgd", "mse", jit_compile=True), "no option jit_compile"),
        (lambda model: model.fit([[1]], [1], steps_per_epoch=2), "fit has no option steps_per_epoch"),
        (lambda model: model.evaluate([[1]], [1], steps=2), "no option steps"),
        (lambda model: model.predict([[1]], steps=2), "no option steps"),
    ],
)
def test_an_option_of_keras_that_we_lack_is_refused_by_name(use, name):
    with pytest.raises(nn.BackpropError, match=name):
        use(nn.Sequential([nn.Input((1,)), nn.Dense(1)]))


def test_nested_models_have_names_of_their_own_wherever_they_were_before():
    first, second = Sequential([Dense(2, input_dim=2)]), Sequential([Dense(2, input_dim=2)])
    Sequential([first]), Sequential([second])
    both, _ = Sequential([first, second]), Sequential([second])
    assert [layer.name for layer in both.layers] == ["sequential", "sequential_1"]


def test_a_metric_may_name_itself_in_its_class():
    class Wrong(nn.keras.metrics.MeanAbsoluteError):
        name = "wrong_by"

    model = Sequential([Dense(1, input_dim=2)], seed=0)
    model.compile("sgd", "mse", [Wrong()])
    logs = model.evaluate(X, CLASSES, verbose=0, return_dict=True)
    assert_allclose(logs["wrong_by"], np.abs(model.predict(X)[:, 0] - CLASSES).mean())
