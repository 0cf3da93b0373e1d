"""Data and plots for the coursework. There is nothing to complete in this file."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CLASSES = ["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Boot"]
IMAGE = (28, 28)
FOLDER = "fashion"

Array = NDArray[Any]


def _read_bytes(file: Path) -> Array:
    print("Extracting", file)
    with gzip.open(file) as stream:
        content = stream.read()
    return np.frombuffer(content, dtype=np.uint8, offset=4 + 4 * content[3]).copy()  # after the header


def load_mnist(path: str | Path, kind: str = "train") -> tuple[Array, Array]:
    """Images (n, pixels) with values from 0 to 255, and labels (n,). `kind` is "train" or "t10k"."""
    images = _read_bytes(Path(path, f"{kind}-images-idx3-ubyte.gz"))
    labels = _read_bytes(Path(path, f"{kind}-labels-idx1-ubyte.gz"))
    return images.reshape(len(labels), -1), labels


def read_data() -> tuple[Array, Array, Array, Array]:
    """trainX, trainY, testX, testY from ./FOLDER/: uint8 images (n, pixels) and one-hot labels (n,
    classes).
    """
    try:
        train_images, train_labels = load_mnist(FOLDER, "train")
        test_images, test_labels = load_mnist(FOLDER, "t10k")
    except FileNotFoundError:
        raise FileNotFoundError(
            f"there is no {FOLDER}/ in {Path.cwd()}; run from the folder that holds it"
        ) from None
    one_hot = np.eye(1 + int(max(train_labels.max(), test_labels.max())))
    return train_images, one_hot[train_labels], test_images, one_hot[test_labels]


def _window(title: str, size: tuple[float, float]) -> Any:
    """The figure of that title, emptied, so that a long run keeps to one window for each kind of plot."""
    import matplotlib.pyplot as plt  # here, so that tasks 1 to 4 start quickly

    if not plt.fignum_exists(title):
        return plt.figure(title, figsize=size, layout="constrained")
    return plt.figure(title, clear=True)


def _refresh(figure: Any) -> None:
    import matplotlib.pyplot as plt

    if figure.canvas.required_interactive_framework:  # without a screen there is nothing to redraw
        plt.pause(0.001)


def plot_stats(
    a: Sequence[Array], loss: Sequence[float], test_acc_log: Sequence[float], train_acc_log: Sequence[float]
) -> None:
    """Accuracy by epoch, the spread of each layer's activations `a[l]`, and the loss by mini-batch."""
    figure = _window("Training", (12, 4))
    accuracy, activations, losses = figure.subplots(1, 3)
    accuracy.plot(train_acc_log, marker=".", label="train")
    accuracy.plot(test_acc_log, marker=".", label="test")
    accuracy.set(xlabel="epoch", ylabel="accuracy", ylim=(0, 1))
    accuracy.locator_params("x", integer=True)
    accuracy.legend(loc="lower right")
    for l, layer in enumerate(a):
        values = np.ravel(layer)
        if np.isfinite(values).all() and np.ptp(values) > 0:  # a violin needs some spread
            activations.violinplot(values, positions=[l], showmeans=True)
    activations.set(xlabel="layer", ylabel="activation", xticks=range(len(a)))
    losses.plot(loss, linewidth=0.6)
    losses.set(xlabel="mini-batch", ylabel="loss")
    _refresh(figure)


def display_predictions(network: Any, show_pct: bool = False) -> None:
    """Twenty-five random test images, each with its predicted class; the wrong ones are in red."""
    figure = _window("Predictions", (7, 7.5))
    chosen = np.random.default_rng().choice(len(network.testX), size=25)
    for axes, i in zip(figure.subplots(5, 5).flat, chosen, strict=True):
        predicted = int(network.predict(network.testX[i]))
        title = CLASSES[predicted]
        if show_pct:
            title += f" {float(network.predict_pct(predicted)):.0%}"
        correct = predicted == np.argmax(network.testY[i])
        axes.imshow(np.reshape(network.testX[i], IMAGE), cmap="gray_r")
        axes.set_title(title, color="black" if correct else "red", fontsize=10)
        axes.set_axis_off()
    _refresh(figure)
