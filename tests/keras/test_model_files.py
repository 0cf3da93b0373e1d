import io
import json
import os
import pickle
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import backprop as nn
from backprop.io.data_info import DataInfo

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
X = np.random.default_rng(0).random((12, 36), np.float32)
Y = np.arange(12) % 2


@pytest.fixture
def model():
    model = nn.Sequential(
        [
            nn.Reshape((6, 6, 1), input_shape=(36,)),
            nn.RandomFlip("horizontal"),
            nn.RandomShift(1),
            nn.Rescaling(2, -1),
            nn.Conv2D(3, (2, 3), (1, 2), "same", activation=nn.LeakyReLU(0.1), name="edges"),
            nn.MaxPooling2D(),
            nn.BatchNormalization(momentum=0.5),
            nn.GlobalAveragePooling2D(),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Dense(2, "softmax", kernel_initializer=(-1, 1)),
        ],
        seed=0,
    )
    loss = nn.SparseCategoricalCrossentropy(label_smoothing=0.1)
    model.compile(nn.AdamW(nn.OneCycle(0.1), clipnorm=2), loss, ["accuracy"])
    model.fit(X, Y, 4, 2, verbose=0)
    model.data_info = DataInfo(target="größe", labels=("0", "1"), class_names=("=a", "b"))
    return model


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("name", ["model.npz", "model.h5"])
def test_everything_survives_a_round_trip(model, tmp_path, name):
    model.save(tmp_path / name)
    again = nn.load_model(tmp_path / name)
    assert_array_equal(again.predict(X), model.predict(X))
    assert again.evaluate(X, Y) == model.evaluate(X, Y)
    assert (again.data_info, repr(again.optimizer), again.layers[4].name) == (
        model.data_info,
        repr(model.optimizer),
        "edges",
    )
    assert np.isfinite(again.fit(X, Y, verbose=0)["loss"]).all()


def test_a_new_process_predicts_the_same(model, saved):
    program = f"import backprop; print(backprop.load_model({str(saved)!r}).predict({X.tolist()}).tolist())"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=FIXTURES.parents[1])
    assert json.loads(printed) == model.predict(X.tolist()).tolist()


@pytest.mark.parametrize("suffix", [".npz", ".h5"])
def test_format_1_still_opens(suffix):
    """It holds x * (2, 1) + (0, -1); kernel [[1, -1], [2, 1]], bias (0, 1), relu; kernel I, softmax."""
    model = nn.load_model(FIXTURES / f"format-1{suffix}")
    assert_allclose(model.predict([[1, 2]]), [[1 / (1 + np.exp(-4)), 1 / (1 + np.exp(4))]])
    assert (model.data_info.columns, model.data_info.labels) == (("a", "b"), ("no", "yes"))
    assert model.optimizer.learning_rate == 0.5


@pytest.mark.parametrize("seed", [None, 0])
@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_loaded_model_carries_on_as_if_never_saved(tmp_path, name, seed):
    model = nn.Sequential([nn.Dense(5, "relu"), nn.Dropout(0.3), nn.Dense(1)], seed=seed)
    model.compile(nn.Adam(use_ema=True), "mse")
    model.fit(X, Y, 4, 2, verbose=0, validation_split=0.25)
    model.save(tmp_path / name)
    again = nn.load_model(tmp_path / name)
    histories = [each.fit(X, Y, 4, 2, verbose=0, validation_split=0.25).history for each in (model, again)]
    assert histories[0] == histories[1]
    assert_equal(again.get_weights(), model.get_weights())


def test_the_optimisers_running_values_can_be_left_out(model, saved):
    model.save(saved, include_optimizer=False)
    with np.load(saved) as file:
        assert [name for name in file if not name.startswith("weight_")] == ["manifest"]
    assert np.isfinite(nn.load_model(saved).fit(X, Y, verbose=0)["loss"]).all()


def warm_up(epoch, epochs):
    return 0.25 * (epoch >= 0)


@pytest.mark.parametrize(("schedule", "name"), [(warm_up, "warm_up"), (lambda *_: 0.25, "learning_rate")])
def test_an_own_schedule_is_asked_for_when_training_needs_it(model, saved, schedule, name):
    model.optimizer.learning_rate = schedule
    model.save(saved)
    nn.load_model(saved).save(saved)
    without = nn.load_model(saved)
    with pytest.raises(nn.BackpropError, match=f"custom_objects={{'{name}'"):
        without.fit(X, Y)
    assert_array_equal(without.predict(X), model.predict(X))
    assert nn.load_model(saved, {name: schedule}).fit(X, Y, verbose=0)["learning_rate"] == [0.25]


def test_format_1_keeps_its_meaning():
    """Release 1.0.0 saved Input((2,)), LeakyReLU(), a sigmoid Dense of kernel I, and a schedule function."""
    model = nn.load_model(FIXTURES / "format-1-sigmoids.npz")
    assert_allclose(model.predict([[-5, 2]]), 1 / (1 + np.exp([[1, -2]])))  # a slope of 0.2
    assert [layer.name for layer in model.layers] == ["leaky_re_lu", "dense"]
    assert model.evaluate([[1, 2]], [[0, 1]], return_dict=True)["accuracy"] == 0.5  # each output alone
    with pytest.raises(nn.BackpropError, match="learning_rate function of your own"):
        model.fit(X[:, :2], X[:, :2])
    model.optimizer.learning_rate = 0.1
    with pytest.warns(nn.TrainingWarning, match="has trained before"):
        model.fit(X[:, :2], X[:, :2], validation_split=0.5)


def test_own_code_is_asked_for_by_name(tmp_path):
    model = nn.Sequential([nn.Dense(2, input_dim=36), nn.Activation(np.sin, np.cos)])
    model.save(tmp_path / "own.npz")
    with pytest.raises(nn.BackpropError, match=r"custom_objects=\{'sin'"):
        nn.load_model(tmp_path / "own.npz")
    again = nn.load_model(tmp_path / "own.npz", {"sin": np.sin, "cos": np.cos})
    assert_array_equal(again.predict(X), model.predict(X))


def test_an_own_layer_never_loads_as_something_else(tmp_path):
    class Dropout(nn.Layer):
        def __init__(self, rate=0.5):
            self.rate = rate

    class Forgetful(nn.Layer):
        def __init__(self, power=2):
            self.exponent = power

    nn.Sequential([nn.Input((2,)), Dropout(0.1)]).save(tmp_path / "own.npz")
    with pytest.raises(nn.BackpropError, match="your own 'Dropout'"):
        nn.load_model(tmp_path / "own.npz")
    loaded = nn.load_model(tmp_path / "own.npz", {"Dropout": Dropout}).layers[0]
    assert (type(loaded), loaded.rate) == (Dropout, 0.1)
    with pytest.raises(nn.BackpropError, match="no attribute 'power'"):
        nn.Sequential([nn.Input((2,)), Forgetful(3)]).save(tmp_path / "own.npz")


def test_subclasses_keep_the_keywords_that_they_pass_on(tmp_path):
    class Wide(nn.Dense):
        def __init__(self, units, **rest):
            super().__init__(units, **rest)

    class Plain(nn.Optimizer):
        def __init__(self, lr=0.1):
            super().__init__(lr)

    model = nn.Sequential([Wide(4, activation="tanh", input_dim=36)])
    model.compile(Plain(0.003), "mse")
    model.save(tmp_path / "own.npz")
    again = nn.load_model(tmp_path / "own.npz", {"Wide": Wide, "Plain": Plain})
    assert_array_equal(again.predict(X), model.predict(X))
    assert again.optimizer.learning_rate == 0.003


def test_being_killed_while_saving_leaves_the_previous_file(saved):
    before = saved.read_bytes()
    program = f"""
import os, backprop, numpy
numpy.savez = lambda stream, **_: (stream.write(b"half"), stream.flush(), os._exit(9))
backprop.load_model({str(saved)!r}).save({str(saved)!r})
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=FIXTURES.parents[1]).returncode == 9
    assert saved.read_bytes() == before


def rewritten(path, manifest=(), **members):
    """The file with some manifest entries, or whole members, replaced."""
    with np.load(path) as file:
        arrays = dict(file)
    text = json.dumps({**json.loads(arrays["manifest"].tobytes()), **dict(manifest)})
    arrays["manifest"] = np.frombuffer(text.encode(), np.uint8)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, array in {**arrays, **members}.items():
            with archive.open(f"{name}.npy", "w") as stream:
                if isinstance(array, dict):
                    np.lib.format.write_array_header_1_0(stream, array)
                else:
                    np.save(stream, array)
    return out.getvalue()


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def dense(units):
    return {"layers": [{"class": "Dense", "config": {"units": units}}]}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: pickle.dumps(Trap()), "a pickle"),
        (lambda path: b"weights\n1,2,3\n", "not a .npz"),
        (lambda path: b"", "not a .npz"),
        (lambda path: path.read_bytes()[:900], "cut short"),
        (lambda path: rewritten(path, {"format_version": 4}), "format 4 .* newer"),
        (lambda path: rewritten(path, weight_0=np.array([Trap()])), "weight_0 is object"),
        (lambda path: rewritten(path, weight_1=np.full(3, np.nan)), "is nan"),
        (
            lambda path: rewritten(
                path, weight_0={"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
            ),
            "needs",
        ),
        (lambda path: rewritten(path, dense(10**12)), "the limit is"),
        (lambda path: rewritten(path, dense(10**6)), "needs floats"),
        (lambda path: rewritten(path, {"layers": [{"class": "system", "config": {}}]}), "custom_objects"),
        (lambda path: rewritten(path, optimizer_slot_0=np.zeros(3)), "optimizer_slot_0 is"),
        (lambda path: rewritten(path, {"training": {"random": {"state": 1}}}), "damaged"),
        (lambda path: rewritten(path, {"layers": 3}), "damaged"),
        (lambda path: rewritten(path, {"data": {"labels": ["one"]}}), "class names"),
    ],
)
def test_bad_files_give_one_clear_error_and_nothing_is_unpickled_or_allocated(
    saved, damage, message, monkeypatch
):
    monkeypatch.chdir(saved.parent)
    saved.write_bytes(damage(saved))
    tracemalloc.start()
    with pytest.raises(nn.BackpropError, match=f"cannot load .*model.npz: .*{message}"):
        nn.load_model(saved)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**21
    assert not Path("unpickled").exists()


def test_a_flipped_byte_gives_the_same_model_or_our_error(model, saved):
    whole, rng, refused = saved.read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(len(whole), size=150):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert_array_equal(nn.load_model(saved).predict(X), model.predict(X))
        except nn.BackpropError:
            refused += 1
    assert refused > 75


def test_hints_that_do_not_resolve_are_harmless(tmp_path):
    class Twice(nn.Layer):
        def __init__(self, times: Undefined = 2):  # noqa: F821
            self.times = times

        def forward(self, x, work):
            return x * self.times

    def schedule(epoch: Undefined):  # noqa: F821
        return 0.1

    nn.LearningRateScheduler(schedule)
    nn.Sequential([nn.Input((1,)), Twice(3)]).save(tmp_path / "m.npz")
    assert nn.load_model(tmp_path / "m.npz", {"Twice": Twice}).predict([[2.0]]) == 6


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with 3.15")
def test_a_model_loads_when_every_import_is_lazy(model, tmp_path):
    model.compile("adam", model.loss, ["AUC"])
    model.save(tmp_path / "m.npz")
    program = "import backprop, sys; print(backprop.load_model(sys.argv[1]).count_params())"
    command = [sys.executable, "-X", "lazy_imports=all", "-c", program, tmp_path / "m.npz"]
    assert int(subprocess.check_output(command)) == model.count_params()


@pytest.mark.skipif(sys.version_info < (3, 15), reason="h5py has a build for this Python")
def test_without_a_build_of_h5py_one_line_says_so(model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(nn.BackpropError, match=r"no build for Python 3\.15 yet; use \.npz"):
        model.save(tmp_path / "m.h5")
