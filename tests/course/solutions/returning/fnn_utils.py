"""An edited helper: it insists on a window, reads a folder of its own, and scales the pixels."""

import gzip

import matplotlib
import numpy as np

matplotlib.use("TkAgg")


def read_data():
    arrays = []
    for kind in ("train", "t10k"):
        with gzip.open(f"..\\datasets\\{kind}-images-idx3-ubyte.gz") as file:
            arrays.append(np.frombuffer(file.read()[16:], np.uint8).reshape(-1, 784) / 255)
        with gzip.open(f"../datasets/{kind}-labels-idx1-ubyte.gz") as file:
            arrays.append(np.eye(10, dtype=int)[list(file.read()[8:])])
    return arrays
