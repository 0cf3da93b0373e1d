import numpy as np
import pytest

from backprop.io.datasets import Dataset
from backprop.io.scaling import quantile_bins

NOISE = np.random.default_rng(0).normal(size=(40_000, 2))


def scaled(x, scale, offset):
    return (x * scale + offset).astype(np.float32)


def input_scaling(x):
    return Dataset(x, np.zeros(len(x)), image_shape=(1, 2) if x.dtype == np.uint8 else None).scaling()


def test_pixels_become_x_over_255_less_a_half():
    x = np.array([[0, 51], [200, 0]], np.uint8)
    np.testing.assert_allclose(scaled(x, *input_scaling(x)), x / 255 - 0.5, rtol=1e-6)


def test_images_of_another_depth_get_the_same_range():
    x = np.array([[-1000, 0], [3000, 0]], np.int16)
    np.testing.assert_allclose(
        scaled(x, *Dataset(x, x[:, 0], image_shape=(1, 2)).scaling()), [[-0.5, -0.25], [0.5, -0.25]]
    )


@pytest.mark.parametrize(
    ("mean", "deviation"), [(3, 2), (1.7e9, 10), (1.7e18, 1e10), (0, 1e300), (0, 1e-200)]
)
def test_columns_of_any_size_are_standardised(mean, deviation):
    x = mean + deviation * NOISE
    result = scaled(x, *input_scaling(x))
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, (NOISE - NOISE.mean(axis=0)) / NOISE.std(axis=0), atol=1e-5)


@pytest.mark.parametrize("column", [[0.1] * 3, [0.0] * 3, [0.3, 0.1 + 0.2, 0.3], [5e-324, 0, 0]])
def test_a_constant_column_is_zero_even_when_it_later_changes(column):
    scaling = input_scaling(np.array(column * 10)[:, None])
    assert scaled(np.array([[column[0]], [1e6]]), *scaling).tolist() == [[0], [0]]


def test_each_ramp_rises_across_its_own_bin():
    z = np.array([[0.0, 1], [1, 0], [2, 0], [4, 1], [6, 1]], np.float32)
    binning = quantile_bins(z, np.array([False, True]), 2)
    assert (binning.columns, binning.starts, binning.stops) == ((0, 0), (0, 2), (2, 6))
    np.testing.assert_allclose(
        binning.apply(z)[:, 2:] * 4 + 0.5, [[0, 0], [0.5, 0], [1, 0], [1, 0.5], [1, 1]]
    )
