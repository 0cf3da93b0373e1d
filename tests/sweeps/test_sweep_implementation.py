"""Sweeps on students' own classes."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

import backprop
from backprop import BackpropError
from backprop.io.idx import write_idx
from backprop.sweeps import load_results
from backprop.sweeps.plan import Plan
from backprop.workflows.fitting import prepare

pytestmark = pytest.mark.task6

ROOT = Path(__file__).resolve().parents[2]
SOLUTIONS = ROOT / "tests" / "course" / "solutions"
ONE = {"learning_rate": [0.1]}
SMALL = {"hidden": 16, "batch_size": 10, "repeats": 1}


@pytest.fixture
def edited(tmp_path):
    def edited(old="", new=""):
        source = (SOLUTIONS / "textbook.py").read_text(encoding="utf-8")
        assert old in source
        script = tmp_path / "backprop-softmax.py"
        script.write_text(source.replace(old, new, 1), encoding="utf-8")
        return script

    return edited


@pytest.mark.parametrize(
    "script",
    [SOLUTIONS / "matrices.py", SOLUTIONS / "returning", ROOT / "backprop-softmax.py"],
    ids=lambda p: p.name,
)
def test_solutions_in_any_style_learn_in_silence(run, script, capfd):
    results = run(ONE, implementation=script, **SMALL)
    assert list(results.runs[0].epochs) == ([2] if script.name == "returning" else [1, 2])  # a while loop
    assert results.best.final().mean > 0.45 and results.test_score().mean > 0.45
    assert capfd.readouterr() == ("", "")


def test_the_seed_rules_and_an_edit_runs_again(run, edited, tmp_path, helpers):
    script = edited("self.L = ", "np.random.seed(42); self.L = ")
    options = {**SMALL, "implementation": script, "epochs": 1, "repeats": 2, "out": tmp_path / "out"}
    first = run(ONE, **options)
    assert first.runs[0].curves != first.runs[1].curves
    (tmp_path / "notes.py").write_text("unrelated = True")
    assert run(ONE, **options) == first
    edited("self.L = ", "np.random.seed(42); print('hello'); self.L = ")
    assert helpers.numbers(run(ONE, **options, jobs=2)) == helpers.numbers(first)
    assert (tmp_path / "out" / "trials.jsonl").read_text().count('"curves"') == 4
    assert sorted(os.listdir(tmp_path)) == ["backprop-softmax.py", "notes.py", "out"]


def test_training_sees_validation_rows_even_if_it_asks_for_the_test_files(run, edited, images, tmp_path):
    data = backprop.load_dataset(images)
    write_idx(tmp_path / "t10k-images-idx3-ubyte.gz", data.test_x.reshape(-1, 28, 28))
    write_idx(tmp_path / "t10k-labels-idx1-ubyte.gz", data.test_y.astype(np.uint8))
    peek = f"fnn_utils.load_mnist({str(tmp_path)!r}, 't10k')[0]"
    spy = f"np.savez({str(tmp_path / 'seen')!r}, self.trainX, self.testX, {peek})"
    run(ONE, implementation=edited("shown = 0", f"shown = 0; {spy}"), epochs=1, **SMALL)
    training, held = prepare(data, 1 / 6, 0)[2:4]
    with np.load(tmp_path / "seen.npz") as seen:
        for array, rows in zip(seen.values(), (training, held, held), strict=True):
            assert array.dtype == np.uint8 and np.array_equal(array, data.train_x[rows])


def test_a_class_built_on_ours_never_opens_the_bundled_data(run, images, tmp_path):
    seen, script = tmp_path / "seen.npy", tmp_path / "mine.py"
    spy = f"__import__('numpy').save(open({str(seen)!r}, 'ab'), load_dataset().test_x)"  # training's is first
    script.write_text(f"from backprop import BackPropagation, load_dataset\n{spy}\n", encoding="utf-8")
    run(ONE, implementation=script, epochs=1, **SMALL)
    data = backprop.load_dataset(images)
    assert np.array_equal(np.load(seen), data.train_x[prepare(data, 1 / 6, 0).held])


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
@pytest.mark.parametrize(("name", "jobs"), [("SIGKILL", 1), ("SIGKILL", 2), ("SIGINT", 2)])
def test_a_stopped_sweep_leaves_no_copy_of_the_data(
    edited, images, tmp_path, monkeypatch, helpers, name, jobs
):
    scratch, began = tmp_path / "scratch", tmp_path / "began"
    scratch.mkdir()

    def copies():
        return [file for _, _, files in os.walk(scratch) for file in files if file.endswith(".gz")]

    script = edited("shown = 0", f"open({str(began)!r}, 'w').close()\n        while True: pass")
    flags = ["--vary=lr=0.1", "--jobs", jobs, "--implementation", script, "--data", images, "--out", tmp_path]
    monkeypatch.setenv("TMPDIR", str(scratch))
    sweep = helpers.sweep_command(*flags)
    try:
        helpers.wait_for(began.exists)
        assert copies()
        sweep.send_signal(getattr(signal, name))
        sweep.wait(60)
    finally:
        sweep.kill()
    helpers.wait_for(lambda: not copies())


def test_activations_that_the_file_lacks_are_supplied_and_divergence_is_recorded(run, edited):
    grid = [{"activation": ["relu", "tanh"], "lr": [0.1]}, {"lr": [1e9]}]
    relu, tanh, wild = run(grid, implementation=edited(), epochs=1, **SMALL).runs
    assert relu.curves != tanh.curves and tanh.final("val_accuracy") > 0.4
    assert wild.status == "diverged"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def loss(self, pred, y):", "def loss(self pred, y):", "syntax error"),
        ("shown = 0", "shown = 1 / 0", r"ZeroDivisionError.*line \d+"),
        ("shown = 0", "import os; os._exit(3)", "status 3"),
        ("range(epochs)", "range(1000)", "ignores its argument epochs"),
        ("shown = 0", "shown = 0; epochs = 5", "ignores its argument epochs"),
        ("shown = 0", "return epochs", "leaves w and b as they were"),
        ("self.L = ", "network_shape = [784, 20, 10]; self.L = ", "ignores network_shape"),
        ("self.phi(self.z[l])", "relu(self.z[l])", "does not call self.phi"),
        (
            "self.L = ",
            "self.testX, self.testY = self.trainX, self.trainY; self.L = ",
            "could see the test set",
        ),
    ],
)
def test_a_class_that_would_mislead_is_refused(run, edited, old, new, message):
    with pytest.raises(BackpropError, match=message):
        run(ONE, implementation=edited(old, new), activation="tanh", **SMALL)


def test_a_sweep_that_cannot_start_leaves_the_earlier_results(run, edited, tmp_path):
    earlier = run(ONE, out=tmp_path / "out")
    with pytest.raises(BackpropError, match="does not define BackPropagation"):
        run(ONE, out=tmp_path / "out", implementation=edited("class BackPropagation", "class Network"))
    assert load_results(tmp_path / "out") == earlier


def test_settings_and_data_that_the_class_cannot_take_are_refused(run, edited, tmp_path):
    with pytest.raises(BackpropError, match="has no optimizer"):
        run({"optimizer": ["sgd", "adam"]}, implementation=edited())
    with pytest.raises(BackpropError, match="images of bytes"):
        run(ONE, implementation=edited(), data=(np.eye(12), [0, 1] * 6))
    with pytest.raises(BackpropError, match="no file"):
        run(ONE, implementation=tmp_path / "missing.py")


def test_an_edit_to_a_helper_module_retrains_but_one_to_a_comment_does_not(run, edited, tmp_path, helpers):
    helper = tmp_path / "scaling.py"
    helper.write_text("def scaled(x):\n    return x / 255 - 0.5\n")
    script = edited("x / 255 - 0.5", "scaled(x)")
    helpers.edit(script, "import time", "import time\nfrom scaling import scaled")
    options = {**SMALL, "implementation": script, "epochs": 1, "out": tmp_path / "out"}
    first = run(ONE, **options)
    helpers.edit(helper, "    return", '    """To [-0.5, 0.5]."""\n    # Bytes come in.\n    return')
    assert run(ONE, **options) == first  # the seconds too
    helpers.edit(helper, "255 - 0.5", "255")
    assert run(ONE, **options).runs[0].curves != first.runs[0].curves


def test_extra_keywords_of_sgd_and_the_constructor_can_be_varied(run, edited, tmp_path, helpers):
    script = edited("epochs=1000):", "epochs=1000, boost=1):\n        epsilon *= boost * self.gain")
    helpers.edit(script, "20, 10)):", "20, 10), gain=1):\n        self.gain = gain")
    options = {**SMALL, "implementation": script, "epochs": 1, "out": tmp_path / "out"}
    results = run({"boost": "1,2", "gain": "1,2"}, lr=0.05, **options)
    plain, gained, boosted, both = (each.curves for each in results.runs)
    assert plain != gained == boosted != both
    assert load_results(tmp_path / "out") == results


@pytest.mark.parametrize("decay", ["0.5", "1 / epochs"])
def test_sgd_is_called_once_so_its_rate_goes_on_decaying(run, edited, tmp_path, decay):
    log = tmp_path / "rates.txt"
    step = f"print(epsilon, file=open({str(log)!r}, 'a'), flush=True); epsilon *= {decay}"
    script = edited("permutation = ", f"{step}; permutation = ")
    short, long = run({"epochs": [1, 2]}, lr=0.1, implementation=script, **SMALL).runs
    # A decay that depends on `epochs` makes each number of them a run of its own.
    assert log.read_text().split() == ["0.1"] * ("epochs" in decay) + ["0.1", "0.05"]
    assert len(long.curves["loss"]) == 2
    assert (short.curves["loss"] == long.curves["loss"][:1]) == ("epochs" not in decay)


STANDARDISE = """shown = 0
        mean, spread = self.trainX.mean(axis=0), self.trainX.std(axis=0) + 10
        self.trainX, self.testX = (self.trainX - mean) / spread, (self.testX - mean) / spread"""
DROPOUT = "self.phi(self.z[l]) * (2 * np.random.randint(2, size=len(self.z[l])) if self.training else 1)"


@pytest.mark.parametrize(
    "edits",
    [
        [("x / 255 - 0.5", "x"), ("shown = 0", STANDARDISE)],
        [
            ("self.phi(self.z[l])", DROPOUT),
            ("self.L = ", "self.training = True; self.L = "),
            ("        self.report()", "        self.training = False; self.report()"),
        ],
        [
            (
                "for l in range(1, self.L):\n                    self.w",
                "for l in [1]:\n                    self.w",
            )
        ],
    ],
    ids=["standardised in sgd", "dropout", "a frozen output layer"],
)
def test_the_score_is_what_the_class_itself_gives_once_sgd_returns(run, edited, helpers, tmp_path, edits):
    """The test rows are the validation rows here, so the two scores must agree as well."""
    own = "np.mean([self.predict(x) == y.argmax() for x, y in zip(self.testX, self.testY)])"
    log = f"open({str(tmp_path / 'own')!r}, 'a')"
    report = f"        self.report()\n\n    def report(self):\n        print({own}, file={log}, flush=True)"
    script = edited("\n\ndef main", f"{report}\n\n\ndef main")
    for old, new in edits:
        helpers.edit(script, old, new)
    data = backprop.load_dataset()
    x, y = data.train_x[:600], data.train_y[:600]
    held = Plan(ONE, data=(x, y)).prepared.held
    results = run(ONE, implementation=script, data=(x, y, x[held], y[held]), **SMALL)
    expected = float((tmp_path / "own").read_text().split()[0])
    assert results.runs[0].final("val_accuracy") == pytest.approx(expected) == results.test[0]["accuracy"]


@pytest.mark.parametrize(
    ("loop", "seen"),
    [
        ("for _ in range(1, epochs + 1):", [1, 2, 3]),
        ("for _ in __import__('tqdm').tqdm(range(epochs)):", [1, 2, 3]),
        ("[0 for l in range(self.L)]\n        for _ in range(epochs):", [1, 2, 3]),
        ("iter = 0\n        while (iter := iter + 1) <= epochs:", [3]),
    ],
)
def test_a_range_of_epochs_gives_a_curve_and_any_other_loop_its_final_score(
    run, edited, tmp_path, loop, seen
):
    expected = run({"epochs": [1, 3]}, implementation=edited(), **SMALL).runs
    script = edited("for _ in range(epochs):", loop)
    results = run({"epochs": [1, 3]}, implementation=script, out=tmp_path / "out", plots=True, **SMALL)
    assert [each.final("val_loss") for each in results.runs] == [each.final("val_loss") for each in expected]
    assert list(results.runs[1].epochs) == seen and load_results(tmp_path / "out") == results


def test_the_test_score_is_that_of_the_classes_own_predict(run, edited, images):
    script = edited("def predict(self, x):", "def predict(self, x):\n        return 3")
    results = run(ONE, implementation=script, epochs=1, **SMALL)
    assert results.test_score().mean == pytest.approx(np.mean(backprop.load_dataset(images).test_y == 3))


def test_data_that_main_scales_in_place_is_scaled_in_each_trial(run, edited, helpers):
    def curves(scaling):
        script = edited("x / 255 - 0.5", "x - 0.5")
        helpers.edit(
            script, "self.L = ", "self.trainX, self.testX = 1.0 * self.trainX, 1.0 * self.testX; self.L = "
        )
        helpers.edit(script, "bp.sgd(", f"{scaling}; bp.sgd(")
        return run(ONE, implementation=script, **SMALL).runs[0].curves

    assigned = curves("bp.trainX = bp.trainX / 255; bp.testX = bp.testX / 255")
    assert curves("bp.trainX /= 255; bp.testX /= 255") == assigned and assigned["val_accuracy"][-1] > 0.45


@pytest.mark.parametrize(("used", "seen"), [("getattr(self, 'kept', self.w)", [3]), ("self.w", [1, 2, 3])])
def test_a_shorter_trial_does_not_borrow_what_sgd_sets_after_its_loop(run, edited, helpers, used, seen):
    expected = run({"epochs": [1, 3]}, implementation=edited(), **SMALL).runs
    script = edited("\n\ndef main", "        self.kept = list(self.w)\n\n\ndef main")
    helpers.edit(script, "def predict(self, x):", f"def predict(self, x):\n        self.w = {used}")
    runs = run({"epochs": [1, 3]}, implementation=script, **SMALL).runs
    assert [each.final("val_loss") for each in runs] == [each.final("val_loss") for each in expected]
    assert list(runs[1].epochs) == seen
