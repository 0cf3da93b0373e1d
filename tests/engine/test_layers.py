import itertools
import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import backprop as nn
from backprop.engine.layers.activations import ELEMENTWISE
from backprop.engine.network import Pass
from backprop.engine.tuning import products

sizes = st.integers(1, 6)
pairs = st.tuples(st.integers(1, 3), st.integers(1, 3))
images = st.tuples(st.integers(3, 8), st.integers(3, 8), st.integers(1, 3))
paddings = st.sampled_from(["valid", "same"])

DEFINITIONS = {
    "relu": lambda z: max(z, 0),
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "tanh": math.tanh,
    "leaky_relu": lambda z: z if z > 0 else 0.2 * z,
    "elu": lambda z: z if z > 0 else math.exp(z) - 1,
    "softplus": lambda z: math.log(1 + math.exp(z)),
    "swish": lambda z: z / (1 + math.exp(-z)),
    "identity": lambda z: z,
}


def model_of(shape, *layers):
    """These layers with every weight random, so that no term hides behind a zero or a one."""
    model = nn.Sequential([nn.Input(shape), *layers], seed=0)
    rng = np.random.default_rng(1)
    model.set_weights(
        [
            rng.uniform(0.2, 1, w.shape) * (1 if w.ndim == 1 else rng.choice([-1, 1], w.shape))
            for w in model.get_weights()
        ]
    )
    return model


def assert_gradient(rows, shape, *layers):
    model = model_of(shape, *layers, nn.Flatten())
    model.compile("sgd", "mse")
    rng = np.random.default_rng(rows)
    x, y = rng.normal(size=(rows, *shape)), rng.normal(size=(rows, model.output_shape[1]))
    report = nn.gradient_check(model, x, y)
    assert report.ok, report
    assert report.checked > 0


def in_training(model, x):
    return Pass(model.network, len(x), rng=np.random.default_rng(0)).forward(x)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_activations_follow_their_definitions(name):
    z = np.array([[-30, -2.5, -0.1, 0, 0.1, 2.5, 30]])
    a = model_of((7,), nn.Activation(name)).predict(z)
    assert_allclose(a[0], [DEFINITIONS[name](value) for value in z[0]], rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [*ELEMENTWISE, "softmax"])
def test_activations_keep_the_dtype_and_stay_finite_at_extremes(name, dtype):
    model = model_of((2,), nn.Activation(name))
    x = np.array([[-1000, 1000]], dtype)
    run = Pass(model._weights.in_precision(dtype), 1, needs_dx=True)
    for result in (run.forward(x), run.backward(np.ones_like(x))):
        assert result.dtype == dtype
        assert np.isfinite(result).all()


@pytest.mark.parametrize("name", [*ELEMENTWISE, "softmax"])
@given(sizes, sizes, st.integers(2, 6))
def test_dense_and_activation_gradients(name, rows, inputs, units):
    assert_gradient(rows, (inputs,), nn.Dense(units, name), nn.Dense(2))


def test_softmax_of_a_row_does_not_depend_on_the_other_rows():
    model = model_of((3,), nn.Activation("softmax"))
    z = np.array([[0.3, 1.7, -2.2], [900, 899, 0], [-900, -901, -2000]], np.float32)
    together = model.predict(z)
    assert_array_equal(together[0], model.predict(np.repeat(z[:1], 3, axis=0))[0])
    assert_allclose(together[1:], [[1 / (1 + math.exp(-1)), 1 / (1 + math.e), 0]] * 2, rtol=1e-6)


def windows_by_hand(x, size, strides, padding, fill):
    """TensorFlow's rule: "same" gives ceil(n / stride) windows, with any odd padding at the end."""
    if padding == "same":
        totals = [
            max((math.ceil(n / s) - 1) * s + k - n, 0)
            for n, k, s in zip(x.shape[1:], size, strides, strict=False)
        ]
        x = np.pad(x, [(0, 0), *((t // 2, t - t // 2) for t in totals), (0, 0)], constant_values=fill)
    tops, lefts = (range(0, n - k + 1, s) for n, k, s in zip(x.shape[1:], size, strides, strict=False))
    return np.array([[x[:, i : i + size[0], j : j + size[1]] for j in lefts] for i in tops])


@given(sizes, images, pairs, pairs, paddings)
def test_convolution(rows, shape, size, strides, padding):
    model = model_of(shape, nn.Conv2D(2, size, strides, padding))
    x = np.random.default_rng(0).normal(size=(rows, *shape))
    kernel, bias = model.get_weights()
    expected = np.einsum("ijnhwc,hwcf->nijf", windows_by_hand(x, size, strides, padding, 0), kernel) + bias
    assert_allclose(model.predict(x), expected, atol=1e-12)
    assert_gradient(rows, shape, nn.Conv2D(2, size, strides, padding))


@given(sizes, images, pairs, pairs, paddings)
def test_max_pooling(rows, shape, size, strides, padding):
    x = np.random.default_rng(0).normal(size=(rows, *shape))
    expected = windows_by_hand(x, size, strides, padding, -np.inf).max(axis=(3, 4)).transpose(2, 0, 1, 3)
    assert_array_equal(model_of(shape, nn.MaxPooling2D(size, strides, padding)).predict(x), expected)
    assert_gradient(rows, shape, nn.MaxPooling2D(size, strides, padding))


@given(sizes, images, pairs, pairs, paddings)
def test_average_pooling(rows, shape, size, strides, padding):
    x = np.random.default_rng(0).normal(size=(rows, *shape))
    expected = np.nanmean(windows_by_hand(x, size, strides, padding, np.nan), axis=(3, 4)).transpose(
        2, 0, 1, 3
    )
    assert_allclose(
        model_of(shape, nn.AveragePooling2D(size, strides, padding)).predict(x), expected, atol=1e-12
    )
    assert_gradient(rows, shape, nn.AveragePooling2D(size, strides, padding))


def test_up_sampling_repeats_pixels():
    x = np.arange(12.0).reshape(1, 2, 3, 2)
    assert_array_equal(model_of((2, 3, 2), nn.UpSampling2D((2, 3))).predict(x), x.repeat(2, 1).repeat(3, 2))


def test_random_erasing_paints_one_rectangle_on_some_images_and_only_in_training():
    model, x = model_of((20, 20, 2), nn.RandomErasing(0.75, (0.1, 0.2), -3)), np.ones((400, 20, 20, 2))
    erased = in_training(model, x)
    assert np.unique(erased).tolist() == [-3, 1]
    masks = [mask for mask in (erased == -3).all(axis=3) if mask.any()]
    assert len(masks) == pytest.approx(300, abs=30)
    assert np.any(masks, axis=0).all()  # the edges too
    for rows, columns in map(np.nonzero, masks):
        assert 30 <= len(rows) == (np.ptp(rows) + 1) * (np.ptp(columns) + 1) <= 95
    assert_array_equal(model.predict(x), x)


def test_chunks_that_do_not_divide_the_batch(monkeypatch):
    monkeypatch.setattr("backprop.engine.tuning.chunks.CHUNK_BYTES", 500)
    first = nn.Conv2D(2, 3, padding="same", activation="tanh"), nn.BatchNormalization(), nn.MaxPooling2D()
    assert_gradient(7, (5, 5, 2), *first, nn.Conv2D(3, 2, use_bias=False))


def test_a_tie_in_pooling_sends_the_gradient_to_one_place():
    run = Pass(model_of((2, 2, 1), nn.MaxPooling2D()).network, 1, needs_dx=True)
    run.forward(np.ones((1, 2, 2, 1)))
    assert run.backward(np.full((1, 1, 1, 1), 3.0)).ravel().tolist() == [3, 0, 0, 0]


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Dropout(0.4),
        nn.BatchNormalization,
        nn.GlobalAveragePooling2D,
        nn.RandomFlip,
        nn.RandomErasing,
        nn.UpSampling2D,
        lambda: nn.RandomShift(2),
        lambda: nn.Rescaling(-1.5, 2),
        lambda: nn.Reshape((1, -1)),
    ],
)
@given(sizes, images)
def test_other_layers_gradients(make, rows, shape):
    assert_gradient(rows, shape, make())


@given(sizes, sizes)
def test_batch_norm_gradient_on_flat_rows(rows, width):
    assert_gradient(rows, (width,), nn.Dense(3), nn.BatchNormalization())


def test_batch_norm_uses_the_batch_in_training_and_its_averages_in_inference():
    model = nn.Sequential([nn.BatchNormalization(momentum=0.75, epsilon=1, input_shape=(1,))])
    model.set_weights([[2], [1], [0], [1]])
    x = np.array([[1.0], [7.0]])  # mean 4, variance 9
    assert_allclose(in_training(model, x), 2 * (x - 4) / math.sqrt(10) + 1)
    assert_allclose(model.get_weights()[2:], [[1], [3]])
    assert_allclose(model.predict(x), 2 * (x - 1) / 2 + 1)
    assert_allclose(model.get_weights()[2:], [[1], [3]])


def test_dropout_keeps_the_mean_in_training_and_does_nothing_in_inference():
    model, x = model_of((1001,), nn.Dropout(0.25)), np.ones((99, 1001))
    dropped = in_training(model, x)
    assert_allclose(np.unique(dropped), [0, 4 / 3])
    assert (dropped == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert_array_equal(model.predict(x), x)


def test_global_average_and_rescaling_by_feature():
    x = np.arange(8.0).reshape(1, 2, 2, 2)
    model = model_of((2, 2, 2), nn.GlobalAveragePooling2D(), nn.Rescaling([1, 10], [0.5, 0]))
    assert model.predict(x).tolist() == [[3.5, 40]]


@pytest.mark.parametrize(
    ("layer", "places"),
    [
        (nn.RandomFlip("horizontal"), {(1, 1), (1, 3)}),
        (nn.RandomFlip("vertical"), {(1, 1), (3, 1)}),
        (nn.RandomShift(1), set(itertools.product(range(3), repeat=2))),
        (nn.RandomShift(1, rate=0), {(1, 1)}),
    ],
)
def test_augmentation_moves_each_image_by_itself_and_only_in_training(layer, places):
    x = np.zeros((200, 5, 5, 1))
    x[:, 1, 1] = 1
    model = model_of((5, 5, 1), layer)
    assert {(row, column) for _, row, column, _ in np.argwhere(in_training(model, x))} == places
    assert_array_equal(model.predict(x), x)


@pytest.mark.parametrize(
    ("name", "deviation", "largest"),
    [
        ("glorot_uniform", math.sqrt(2 / 500), math.sqrt(6 / 500)),
        ("glorot_normal", math.sqrt(2 / 500), 2.28 * math.sqrt(2 / 500)),
        ("he_uniform", math.sqrt(2 / 200), math.sqrt(6 / 200)),
        ("he_normal", math.sqrt(2 / 200), 2.28 * math.sqrt(2 / 200)),
        ("uniform", 0.05 / math.sqrt(3), 0.05),
        ((-10, 10), 10 / math.sqrt(3), 10),
    ],
)
def test_initializers(name, deviation, largest):
    kernel, bias = nn.Sequential(
        [nn.Dense(300, input_dim=200, kernel_initializer=name)], seed=0
    ).get_weights()
    assert kernel.shape == (200, 300)
    assert kernel.std() == pytest.approx(deviation, rel=0.02)
    assert 0.95 * largest < np.abs(kernel).max() <= largest
    assert not bias.any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: model_of((3,), nn.Dense(1, "softmax")), "softmax over one unit"),
        (lambda: model_of((3,), nn.Conv2D(1, 2)), "Reshape"),
        (lambda: model_of((3, 3, 1), nn.Dense(2)), "Flatten"),
        (lambda: model_of((3, 3, 1), nn.Conv2D(1, 4)), "does not fit"),
        (lambda: model_of((6,), nn.Reshape((4, -1))), "cannot reshape"),
        (lambda: model_of((6,), nn.Dense(2, input_dim=5)), r"expects \(5,\) but gets \(6,\)"),
        (lambda: model_of((10**6,), nn.Dense(10**6)), "the limit is 200,000,000"),
        (lambda: nn.Dense(3, "rleu"), "did you mean 'relu'"),
        (lambda: nn.Dense(3, np.sin), "needs its derivative"),
        (lambda: nn.Dense(0), "units"),
        (lambda: nn.Dropout(1), "rate"),
        (lambda: nn.RandomErasing(scale=(0.5, 0.1)), "least and the greatest"),
    ],
)
def test_impossible_layers_are_refused(make, message):
    with pytest.raises(nn.BackpropError, match=message):
        make()


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 30), st.sampled_from([(), (3,)]))
def test_a_product_in_strips_is_the_product(rows, inner, columns, stack):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(rows, inner)), rng.normal(size=(*stack, inner, columns))
    with mock.patch.object(products, "SMALL", 500):
        result = products.in_strips(a, b, np.full((*stack, rows, columns), np.nan))
    assert_allclose(result, a @ b, atol=1e-12)
