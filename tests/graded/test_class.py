import copy
import math
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import backprop as nn
from backprop.engine.layers.activations import ELEMENTWISE
from backprop.graded import BackPropagation, backpropagation, relu, relu_d, sigmoid, sigmoid_d
from backprop.io.data_info import DataInfo

shapes = st.lists(st.integers(2, 6), min_size=2, max_size=5)


def small(shape=(4, 5, 3), rows=7, kind=BackPropagation, seed=0, **options):
    rng = np.random.default_rng(0)
    x, y = rng.random((rows, shape[0])), np.eye(shape[-1])[rng.integers(shape[-1], size=rows)]
    return kind(list(shape), data=(x, y, x, y), seed=seed, **options)


def assert_same_weights(one, other, rtol=1e-10):
    for a, b in zip(one.get_weights(), other.get_weights(), strict=True):
        assert_allclose(a, b, rtol=rtol, atol=1e-14)


def stepped_by_hand(bp, epsilon):
    """A copy, after one step on all the data made from its own per-example gradients."""
    bp, gradients = copy.deepcopy(bp), []
    for x, y in zip(bp.trainX, bp.trainY, strict=True):
        bp.forward(x)
        bp.backward(x, y)
        gradients.append(copy.deepcopy(bp.dw + bp.db))
    for tensor, each in zip(bp.w + bp.b, zip(*gradients, strict=True), strict=True):
        tensor -= epsilon * np.mean(each, axis=0)
    return bp


@pytest.mark.task5
def test_the_handouts_session(capsys):
    for _ in range(2):
        bp = BackPropagation()
        assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["Extracting"] * 4
    assert (bp.L, bp.phi, bp.phi_d) == (5, relu, relu_d)
    assert bp.crossings == [(1, 784), (784, 20), (20, 20), (20, 20), (20, 10)]
    assert [w.shape for w in bp.w] == [dw.shape for dw in bp.dw] == [(n, m) for m, n in bp.crossings]
    assert not any(array.any() for array in bp.dw + bp.db + bp.a + bp.z + bp.delta)
    assert 0.99 / 28 < np.abs(bp.w[1]).max() <= 1 / 28
    assert np.concatenate(bp.b[1:]).std() == pytest.approx(0.1, abs=0.05)
    assert (bp.trainX.shape, bp.trainX.dtype, bp.trainX.min(), bp.trainX.max()) == ((60000, 784), "f4", 0, 1)
    assert (bp.testX.shape, bp.testY.sum(axis=0).tolist()) == ((10000, 784), [1000] * 10)

    assert_allclose(bp.forward(bp.trainX[0]), 0.1, atol=0.07)
    assert bp.loss(bp.a[bp.L - 1], bp.trainY[0]) == pytest.approx(2.3, abs=0.7)
    assert bp.backward(bp.trainY[0]) is None
    assert bp.dw[1].any()

    bp.testX[0], bp.testY[0] = 7, 7
    other = BackPropagation()
    assert other.testX.max() == other.testY.max() == 1


@pytest.mark.task1
def test_softmax():
    assert_allclose(small().softmax(np.arange(10))[[0, 9]], [7.80134161e-05, 6.32149258e-01])
    assert_allclose(small().softmax(np.log([[1], [3]])), [[0.25], [0.75]])
    assert small().softmax([1000, 0]).tolist() == [1, 0]
    assert_allclose(small().softmax(np.array([255, 255], np.uint8)), [0.5, 0.5])


@pytest.mark.task2
def test_forward_worked_by_hand():
    bp = small((2, 2, 2))
    bp.w[1], bp.b[1] = np.array([[2, 4], [-2, 0]]), np.array([1, 0])
    bp.w[2][...], bp.b[2] = [[-1, 5], [0, 7]], [4, -math.log(3)]
    kept = bp.forward([1, 1])
    assert_equal([bp.a[0], bp.z[1], bp.a[1]], [[0.5, 0.5], [4, -1], [4, 0]])
    assert_allclose(bp.z[2], [0, -math.log(3)])
    assert (bp.predict([1, 1]), bp.predict_pct(1)) == (0, pytest.approx(0.25))
    bp.forward(np.array([255, 51], np.uint8))
    assert_allclose(bp.a[0], [0.5, -0.3])
    assert_allclose(kept, [0.75, 0.25])


@pytest.mark.task3
def test_loss():
    bp = small((2, 2))
    assert bp.loss([0.2, 0.8], [1, 0]) == pytest.approx(math.log(5))
    assert bp.loss([1, 0], [0, 1]) == math.inf
    bp.w[1][...], bp.b[1] = 0, np.array([1000, 0])
    assert bp.loss(bp.forward([0, 0]), [0, 1]) == 1000
    bp.backward([0, 1])
    assert bp.delta[1].tolist() == [1, -1]


@pytest.mark.task4
@pytest.mark.parametrize("activation", ELEMENTWISE)
@given(shapes)
def test_backward_agrees_with_finite_differences(activation, shape):
    bp = small(shape, activation=activation)
    report = nn.gradient_check(bp, bp.trainX[0], bp.trainY[0])
    assert report.ok, report


@pytest.mark.task4
def test_backward_in_every_form_overwrites():
    bp, results = small(), []
    y = bp.trainY[0]
    p = bp.forward(bp.trainX[0])
    for args, keywords in [((y,), {}), (("junk", y), {}), ((), {"y": y}), ((), {"x": None, "y": y})]:
        bp.backward(*args, **keywords)
        results.append(copy.deepcopy(bp.dw))
    assert_equal(results[1:], results[:-1])
    assert_allclose(bp.delta[2], p - y)
    assert_allclose(bp.nabla_C_out, -y / p)
    assert_allclose(bp.delta[1], bp.w[2].T @ (p - y) * (bp.z[1] > 0))
    assert_allclose(bp.dw[1], np.outer(bp.delta[1], bp.a[0]))


@pytest.mark.task4
def test_the_gradient_check_names_a_students_fault():
    class Faulty(BackPropagation):
        def backward(self, y):
            super().backward(y)
            self.db[2][1] += 0.1

    bp = small(kind=Faulty)
    assert "layer 2, db[2], entry [1]" in repr(nn.gradient_check(bp, bp.trainX[0], bp.trainY[0]))


@pytest.mark.parametrize(
    "backward",
    [
        lambda self, y, x: BackPropagation.backward(self, y),
        lambda self, target, verbose=False: BackPropagation.backward(self, target),
        lambda self, image=None, label=None: BackPropagation.backward(self, label),
        lambda self, y=None: BackPropagation.backward(self, y),
        lambda self, *given: BackPropagation.backward(self, given[1]),
    ],
)
def test_a_students_backward_gets_the_target_wherever_it_expects_it(backward):
    bp = small(kind=type("Own", (BackPropagation,), {"backward": backward}))
    assert nn.gradient_check(bp, bp.trainX[0], bp.trainY[0])


@pytest.mark.task5
def test_activation_functions_take_scalars_and_arrays():
    assert (relu(-2), relu(3), relu_d(-2), relu_d(0.5), sigmoid(0), sigmoid_d(0)) == (0, 3, 0, 1, 0.5, 0.25)
    z = np.array([-1000.0, math.log(3), 1000.0])
    assert_allclose([sigmoid(z), sigmoid_d(z), relu_d(z)], [[0, 0.75, 1], [0, 3 / 16, 0], [0, 1, 1]])
    assert z[0] == -1000


@pytest.mark.task5
@pytest.mark.filterwarnings("ignore::backprop.DeadReLUWarning")
@given(shapes, st.integers(1, 9), st.sampled_from(list(ELEMENTWISE)))
def test_one_step_is_the_mean_of_the_per_example_gradients(shape, rows, activation):
    bp = small(shape, rows, activation=activation)
    expected = stepped_by_hand(bp, 0.3)
    activations = [(bp.forward(x), list(bp.a))[1] for x in bp.trainX]
    bp.sgd(rows, 0.3, 1)
    assert_same_weights(bp, expected)
    for mean, each in zip(bp.batch_a, zip(*activations, strict=True), strict=True):
        assert_allclose(mean, np.mean(each, axis=0), atol=1e-14)


class Doubled(BackPropagation):
    def backward(self, x, y):
        super().backward(x, y)
        self.dw = [2 * dw for dw in self.dw]


class Returning(BackPropagation):
    def backward(self, x, y):
        twin = copy.deepcopy(self)
        BackPropagation.backward(twin, y)
        return twin.db[1:], twin.dw[1:]


@pytest.mark.task4
def test_a_backward_that_returns_its_gradients_is_understood():
    bp = small(kind=Returning)
    assert nn.gradient_check(bp, bp.trainX[0], bp.trainY[0])


class Mirrored(BackPropagation):
    def forward(self, x):
        return super().forward(x[::-1])


def in_place_square(z):
    z **= 2
    return z


@pytest.mark.task5
@pytest.mark.parametrize(
    ("kind", "functions"),
    [
        (Doubled, (relu, relu_d)),
        (Mirrored, (relu, relu_d)),
        (BackPropagation, (sigmoid, sigmoid_d)),
        (BackPropagation, (sigmoid, relu_d)),
        (BackPropagation, (np.sin, np.cos)),
        (BackPropagation, (lambda z: z, lambda z: 1)),
        (BackPropagation, (in_place_square, lambda z: 2 * z)),
        (BackPropagation, (lambda z: [max(v, 0) for v in z], lambda z: [v > 0 for v in z])),
        (BackPropagation, (lambda z: z - z.mean(), np.ones_like)),
    ],
)
def test_sgd_and_evaluate_use_the_students_own_code(kind, functions):
    bp = small(kind=kind)
    bp.phi, bp.phi_d = functions
    expected = stepped_by_hand(bp, 0.3)
    loss = np.mean([bp.loss(bp.forward(x), y) for x, y in zip(bp.trainX, bp.trainY, strict=True)])
    assert bp.sgd(7, 0.3, 1)["loss"] == [pytest.approx(loss)]
    assert_same_weights(bp, expected)
    assert bp.predict_all(bp.testX).tolist() == [bp.predict(x) for x in bp.testX]


@pytest.mark.task5
def test_example_by_example_training_follows_the_batched_run():
    class Handout(BackPropagation):
        def backward(self, y, debug=False):
            super().backward(y)

    batched, single = small(), small(kind=Handout)
    assert_allclose(batched.sgd(3, 0.2, 4)["loss"], single.sgd(3, 0.2, 4)["loss"])
    assert_same_weights(batched, single)


@pytest.mark.task5
def test_sgd_trains_on_the_attributes_as_they_are_now():
    bp = small()
    bp.sgd(epochs=1)
    bp.trainX[0] = 3
    bp.trainY = bp.trainY[::-1]
    bp.w = [w * 2 for w in bp.w]
    bp.w[1][0, 0] = 1
    expected = stepped_by_hand(bp, 0.1)
    bp.sgd(50, 0.1, 1)
    assert_same_weights(bp, expected)


@pytest.mark.task5
def test_sgd_computes_in_the_datas_precision_and_scales_bytes():
    pixels = np.random.default_rng(0).integers(256, size=(7, 4), dtype=np.uint8)
    exact, single, raw = small(), small(), small()
    exact.trainX, single.trainX, raw.trainX = pixels / 255, (pixels / 255).astype(np.float32), pixels
    for bp in (exact, single, raw):
        bp.sgd(3, 0.1, 2)
        assert bp.w[1].dtype == np.float64
        assert (bp.w[1] == bp.w[1].astype(np.float32)).all() == (bp is not exact)
        assert_same_weights(bp, exact, rtol=1e-3)


@pytest.mark.task5
def test_seeds_copies_and_pickles_repeat_a_run():
    def run(seed):
        np.random.seed(seed)
        bp = small(seed=None)
        bp.sgd(2, 0.1, 2)
        return bp.get_weights(), bp.evaluate(bp.testX, bp.testY, 3)

    assert_equal(run(1), run(1))
    assert not np.array_equal(run(1)[0][0], run(2)[0][0])
    bp = small(activation="tanh")
    twins = [bp, copy.deepcopy(bp), pickle.loads(pickle.dumps(bp))]
    for twin in twins:
        twin.sgd(2, 0.1, 2)
    assert_equal(*(twin.get_weights() for twin in twins[:2]))
    assert_equal(*(twin.get_weights() for twin in twins[1:]))


@pytest.mark.task5
def test_ctrl_c_keeps_the_weights_so_far():
    class Interrupt(nn.Callback):
        def on_progress(self, fraction):
            if len(self.model.history.epoch) == 2:
                raise KeyboardInterrupt

    bp, expected = small(), small()
    with pytest.raises(KeyboardInterrupt):
        bp.sgd(7, 0.1, 99, callbacks=[Interrupt()])
    expected.sgd(7, 0.1, 3)
    assert_equal(bp.get_weights(), expected.get_weights())
    assert bp.sgd(epochs=1)["loss"][0] < expected.history["loss"][-1]


@pytest.mark.task5
def test_sgd_prints_little_and_returns_a_short_history(capsys):
    history = small().sgd()
    assert len(history["loss"]) == 1000
    assert len(capsys.readouterr().out.splitlines()) == 21
    assert len(repr(history)) < 100


@pytest.mark.task5
def test_evaluate_draws_without_replacement():
    bp = small((2, 2))
    bp.w[1], bp.b[1] = np.eye(2), np.zeros(2)
    x, y = np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[0, 0, 1, 0]]
    assert bp.evaluate(x, y, 4) == bp.evaluate(x, y, 1000) == 0.75
    assert {bp.evaluate(x, y, 3) for _ in range(40)} == {1, 2 / 3}


@pytest.mark.task5
def test_bad_calls_are_refused_and_change_nothing():
    bp = small()
    before = bp.get_weights()
    for call, message in [
        (lambda: bp.sgd(0), "batch_size"),
        (lambda: bp.sgd(epsilon=-1), "epsilon"),
        (lambda: bp.sgd(1, 1e6), "diverged in epoch 1"),
        (lambda: bp.forward(np.ones(5)), "one example of 4"),
        (lambda: bp.forward([0, 0, np.nan, 0]), r"x\[2\] is nan"),
        (lambda: bp.backward(bp.trainY[0]), r"call forward\(x\) first"),
        (lambda: (bp.forward(bp.trainX[0]), bp.backward(2)), "one-hot"),
        (lambda: (bp.forward(bp.trainX), bp.backward(bp.trainY[0])), r"shape of the probabilities, \(7, 3\)"),
        (lambda: bp.evaluate(bp.testX, bp.testY[:2], 5), "as many rows"),
        (lambda: small((4, 1)), "softmax over one unit"),
    ]:
        with pytest.raises(nn.BackpropError, match=message):
            call()
    bp.trainX[3, 1] = np.nan
    with pytest.raises(nn.BackpropError, match=r"trainX\[3, 1\] is nan"):
        bp.sgd()
    assert_equal(bp.get_weights(), before)


@pytest.mark.parametrize("activation", ["relu", "swish"])
def test_save_and_load(tmp_path, activation):
    bp = small(activation=activation)
    bp.data_info = DataInfo(labels=("x", "y", "z"))
    bp.save(tmp_path / "bp.npz")
    again = BackPropagation.load(tmp_path / "bp.npz", data=(bp.trainX, bp.trainY) * 2)
    assert again.data_info.labels == ("x", "y", "z")
    assert_array_equal(again.forward(bp.testX[0]), bp.forward(bp.testX[0]))
    assert_allclose(nn.load_model(tmp_path / "bp.npz").predict(bp.testX[:1])[0], bp.forward(bp.testX[0]))

    nn.Sequential([nn.Dense(3, "softmax", input_dim=4)]).save(tmp_path / "other.npz")
    with pytest.raises(nn.BackpropError, match="load_model"):
        BackPropagation.load(tmp_path / "other.npz")
    with pytest.raises(nn.BackpropError, match="your own forward"):
        small(kind=Mirrored).save(tmp_path / "bp.npz")


@pytest.mark.task4
def test_a_subclasss_phi_is_used_and_its_transposed_gradient_is_refused():
    class Own(BackPropagation):
        def phi(self, z):
            return 2 * z

        def backward(self, x, y):
            super().backward(x, y)
            self.dw[1] = self.dw[1].T

    bp = small(kind=Own)
    bp.forward(bp.trainX[0])
    assert_allclose(bp.a[1], 2 * bp.z[1])
    for call in (bp.sgd, lambda: nn.gradient_check(bp, bp.trainX[0], bp.trainY[0])):
        with pytest.raises(nn.BackpropError, match=r"dw\[1\] has shape \(4, 5\)"):
            call()


@pytest.mark.task4
@given(shapes, st.integers(1, 6))
def test_a_batch_gives_each_rows_probabilities_and_the_mean_gradient(shape, rows):
    bp = small(shape, rows)
    each = [bp.forward(x) for x in bp.trainX]
    expected = stepped_by_hand(bp, 1)
    p = bp.forward(bp.trainX)
    bp.backward(bp.trainX, bp.trainY)
    assert_allclose(p, each)
    assert bp.loss(p, bp.trainY) == pytest.approx(-np.log(np.sum(p * bp.trainY, axis=1)).mean())
    assert_array_equal(bp.predict(bp.trainX), np.argmax(each, axis=1))
    for l in range(1, bp.L):
        assert_allclose(bp.dw[l], bp.w[l] - expected.w[l], atol=1e-14)
        assert_allclose(bp.db[l], bp.b[l] - expected.b[l], atol=1e-14)


@pytest.mark.task5
def test_editing_backward_in_the_source_changes_training(tmp_path):
    source = Path(backpropagation.__file__).read_text(encoding="utf-8")
    assert source.count("(a[last] - y.T)") == 1
    edited = tmp_path / "edited.py"
    edited.write_text(source.replace("(a[last] - y.T)", "2 * (a[last] - y.T)"), encoding="utf-8")
    doubled, same_rate, twice_the_rate = (
        small(kind=runpy.run_path(str(edited))["BackPropagation"]),
        small(),
        small(),
    )
    for bp, epsilon in ((doubled, 0.1), (same_rate, 0.1), (twice_the_rate, 0.2)):
        bp.sgd(3, epsilon, 2)
    assert_same_weights(doubled, twice_the_rate)
    assert not np.allclose(doubled.w[1], same_rate.w[1])


@pytest.mark.task5
@pytest.mark.parametrize("activation", ELEMENTWISE)
def test_the_class_and_sequential_are_equal_step_for_step(activation):
    bp = small((4, 6, 5, 3), activation=activation)
    x, y = bp.trainX, bp.trainY
    layers = [nn.Dense(6, activation), nn.Dense(5, activation), nn.Dense(3, "softmax")]
    model = nn.Sequential([nn.Input((4,)), nn.Rescaling(1, -0.5), *layers])
    model.compile(nn.SGD(0.3), "categorical_crossentropy", ["accuracy"])
    model.set_weights(bp.get_weights())
    for rows in [slice(0, 3), slice(3, 6), slice(6, 7)] * 3:
        bp.trainX, bp.trainY = x[rows], y[rows]
        ours, theirs = bp.sgd(3, 0.3, 1), model.fit(x[rows], y[rows], 3)
        assert_same_weights(bp, model)
        assert_allclose([ours["loss"], ours["accuracy"]], [theirs["loss"], theirs["accuracy"]])


@pytest.mark.task2
def test_whole_numbers_are_pixels_only_where_the_data_are_byte_images():
    bp = BackPropagation(seed=0)
    pixels = np.rint(bp.testX[0] * 255).astype(np.uint8)
    for form in (pixels, pixels.astype(np.int64), pixels.tolist(), pixels.reshape(28, 28)):
        bp.forward(form)
        assert_allclose(bp.a[0], pixels / 255 - 0.5)
    assert bp.predict_all([pixels.tolist()]).tolist() == [bp.predict(bp.testX[0])]

    for dtype in (np.int64, np.uint8, bool):
        x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], dtype), np.eye(2)[[0, 1, 1, 0]]
        xor = BackPropagation([2, 8, 2], seed=0, data=(x, [0, 1, 1, 0]) * 2)
        xor.sgd(4, 1.0, 200, verbose=0)
        assert (xor.evaluate(x, y, 4), xor.predict([0, 1]), xor.a[0].tolist()) == (1, 1, [-0.5, 0.5])


@pytest.mark.task5
def test_sgd_keeps_the_last_examples_values_and_logs_the_students_own_loss():
    class Own(BackPropagation):
        def loss(self, pred, y):
            return 7.0 + pred.ndim

    bp = small(kind=Own)
    p = bp.forward(bp.trainX[0])
    assert bp.sgd(3, 0.1, 1)["loss"] == [8]
    assert (bp.predict_pct(1), bp.dw[1].dtype) == (p[1], np.float64)


@pytest.mark.task5
def test_a_dead_layer_and_a_run_at_chance_are_named():
    bp = small((4, 5, 5, 3), rows=60)
    bp.b[2][...] = -99
    with pytest.warns(UserWarning) as caught:
        bp.sgd(5, 0.1, 10, verbose=0)
    dead, chance = (str(warning.message) for warning in caught)
    assert "every ReLU of layer 2 is dead" in dead
    assert "no better than chance" in chance
    assert "diagnose" in chance


@pytest.mark.parametrize("x", [np.array([[0, 0], [0, 1], [1, 0], [1, 1]], dtype) for dtype in (int, float)])
def test_xor_means_the_same_after_saving_and_loading(tmp_path, x):
    bp = BackPropagation([2, 8, 2], seed=0, data=(x, [0, 1, 1, 0]) * 2)
    bp.sgd(4, 1.0, 200, verbose=0)
    bp.save(tmp_path / "first.npz")
    again = BackPropagation.load(tmp_path / "first.npz")
    again.save(tmp_path / "second.npz")
    whole = x.astype(int).tolist()
    assert again.predict(whole) == [0, 1, 1, 0]
    assert nn.load_model(tmp_path / "second.npz").predict(whole).argmax(axis=1).tolist() == [0, 1, 1, 0]


def test_xor_saved_in_format_1_still_takes_whole_numbers_as_they_are():
    model = nn.load_model(Path(__file__).parents[1] / "fixtures" / "format-1-xor.npz")
    assert model.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).argmax(axis=1).tolist() == [0, 1, 1, 0]


@pytest.mark.task2
def test_other_integers_are_not_taken_for_fashion_mnists_pixels():
    narrow, binarised = BackPropagation([2, 2]), BackPropagation()
    narrow.forward([0, 1])
    binarised.trainX = (binarised.testX[:100] > 0.5).astype(int)
    assert isinstance(binarised.predict(binarised.trainX[:1]), int)
    assert (narrow.a[0].max(), binarised.a[0].max()) == (0.5, 0.5)


@pytest.mark.task2
def test_a_batch_is_not_given_to_a_softmax_written_for_one_vector():
    bp = small()
    bp.softmax = lambda z: np.exp(z) / np.exp(z).sum()
    with pytest.raises(nn.BackpropError, match="for each row"):
        bp.forward(bp.trainX)


@pytest.mark.task5
@pytest.mark.parametrize("kind", [BackPropagation, Doubled])
def test_a_finite_explosion_is_undone_with_your_own_methods_too(kind):
    bp = small((4, 5, 5, 3), rows=30, kind=kind, activation="identity")
    before = bp.get_weights()
    with pytest.raises(nn.DivergenceError):
        bp.sgd(10, 100, 3)
    assert_equal(bp.get_weights(), before)


@pytest.mark.task3
def test_a_loss_that_reads_the_last_layer_is_logged_rightly():
    class Own(BackPropagation):
        def loss(self, pred, y):
            return -np.log(self.a[self.L - 1][y.argmax()])

    assert_allclose(small(kind=Own).sgd(3, 0.1, 2)["loss"], small().sgd(3, 0.1, 2)["loss"])
