"""`keras.datasets`. Nothing is downloaded: Fashion-MNIST comes with the package, and MNIST is your file."""

import os
from pathlib import Path

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.io.array_files import read_npz
from backprop.io.idx_folders import load_idx_folder
from backprop.keras.lookup import other_names

__all__ = ["fashion_mnist", "mnist"]

type Parts = tuple[tuple[Array, Array], tuple[Array, Array]]  # (x_train, y_train), (x_test, y_test)


class fashion_mnist:
    @staticmethod
    def load_data() -> Parts:
        """60,000 and 10,000 images of 28 x 28 bytes, and their classes, as arrays of your own."""
        data = load_idx_folder()
        assert data.test_x is not None and data.test_y is not None
        train = data.train_x.reshape(-1, 28, 28).copy(), data.train_y.astype(np.uint8)
        return train, (data.test_x.reshape(-1, 28, 28).copy(), data.test_y.astype(np.uint8))


class mnist:
    @staticmethod
    def load_data(path: str | os.PathLike[str] = "mnist.npz") -> Parts:
        """Read Keras' own mnist.npz, from `path` or else from the folder where Keras keeps it."""
        cache = Path(os.environ.get("KERAS_HOME", "~/.keras")).expanduser() / "datasets"
        file = next((file for file in (Path(path).expanduser(), cache / path) if file.is_file()), None)
        if file is None:
            raise BackpropError(
                f"there is no {path} here or in {cache}, and nothing is downloaded; "
                "give the path of Keras' mnist.npz, or use fashion_mnist, which has the same shapes"
            )
        names = "x_train", "y_train", "x_test", "y_test"
        arrays = read_npz(file)
        if missing := [name for name in names if name not in arrays]:
            raise BackpropError(f"{file} has no {missing[0]}, so it is not Keras' mnist.npz")
        x_train, y_train, x_test, y_test = (arrays[name] for name in names)
        return (x_train, y_train), (x_test, y_test)


_NOT_HERE = "nothing is downloaded; use fashion_mnist, or backprop.load_dataset(path)"
_OTHERS = "boston_housing california_housing cifar10 cifar100 imdb reuters"
__getattr__ = other_names(globals(), {_NOT_HERE: _OTHERS})
