import gzip
import subprocess
import sys

import numpy as np
import pytest

from backprop.errors import BackpropError
from backprop.io.idx import write_idx
from backprop.io.idx_folders import bundled_folder, load_idx_folder
from backprop.io.loading import load_dataset

NAMES = [f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]
IMAGES = np.arange(6 * 3 * 4, dtype=np.uint8).reshape(6, 3, 4)
LABELS = np.array([2, 0, 1, 1, 0, 2], np.uint8)


def fill(folder, names=NAMES, images=IMAGES, labels=LABELS):
    for name, array in zip(names, (images, labels, images[:2], labels[:2]), strict=False):
        write_idx(folder / name, array)
    return folder


def test_the_bundled_data_is_fashion_mnist():
    data = load_idx_folder()
    assert (data.train_x.shape, data.test_x.shape) == ((60000, 784), (10000, 784))
    assert (data.train_x.dtype, data.image_shape) == (np.uint8, (28, 28))
    assert np.bincount(data.train_y).tolist() == [6000] * 10
    assert data.labels == tuple("0123456789")
    assert data.class_names[data.train_y[0]] == "Ankle boot"
    assert data.files == tuple(bundled_folder() / name for name in NAMES)
    assert data.test_x.tobytes() == gzip.decompress(data.files[2].read_bytes())[16:]


def test_the_bundled_data_is_read_once_and_cannot_be_edited():
    data = load_idx_folder()
    assert load_dataset() is data
    for array in (data.train_x, data.train_y, data.test_x, data.test_y):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True


def test_emnist_is_turned_upright(tmp_path):
    data = load_idx_folder(fill(tmp_path, [f"emnist-digits-{name}" for name in NAMES]))
    assert data.image_shape == (4, 3)
    assert np.array_equal(data.train_x[1].reshape(4, 3), IMAGES[1].T)


def test_a_users_folder_is_never_stale(tmp_path):
    load_idx_folder(fill(tmp_path))
    assert load_idx_folder(fill(tmp_path, images=IMAGES + 1)).train_x[0, 0] == 1


@pytest.mark.parametrize(
    "names",
    [
        NAMES,
        [name.replace("-idx", ".idx").removesuffix(".gz") for name in NAMES],
        [name.replace("t10k", "test") for name in NAMES],
        ["k49-" + name.replace("t10k", "test") for name in NAMES],
        ["qmnist-" + name.replace("idx1-ubyte", "idx2-int") for name in NAMES],
    ],
)
def test_files_are_found_under_their_usual_names(tmp_path, names):
    (tmp_path / f"._{names[0]}").write_bytes(b"left by macOS")
    (tmp_path / "train-labels.tsv.gz").write_bytes(b"")
    data = load_idx_folder(fill(tmp_path, names))
    assert [path.name for path in data.files] == names
    assert data.image_shape == (3, 4)
    assert data.train_x.tolist() == IMAGES.reshape(6, 12).tolist()
    assert data.test_y.tolist() == [2, 0]


def test_two_sets_in_a_folder_are_listed(tmp_path):
    for prefix in ("emnist-digits-", "emnist-letters-"):
        fill(tmp_path, [prefix + name for name in NAMES])
    with pytest.raises(BackpropError, match=r"2 data sets.*emnist-digits-.*emnist-letters-"):
        load_idx_folder(tmp_path)


def test_unpacked_copies_may_lie_beside_the_files_unless_they_differ(tmp_path):
    unpacked = [name.removesuffix(".gz") for name in NAMES]
    assert len(load_idx_folder(fill(fill(tmp_path), unpacked)).files) == 4
    with pytest.raises(BackpropError, match="two different data sets"):
        load_idx_folder(fill(tmp_path, unpacked, images=IMAGES + 1))


def test_the_test_pair_is_optional_but_not_half_of_it(tmp_path):
    assert load_idx_folder(fill(tmp_path, NAMES[:2])).test_x is None
    with pytest.raises(BackpropError, match="has no test labels"):
        load_idx_folder(fill(tmp_path, NAMES[:3]))


def test_a_missing_or_empty_folder(tmp_path):
    with pytest.raises(BackpropError, match="nowhere does not exist"):
        load_idx_folder(tmp_path / "nowhere")
    with pytest.raises(BackpropError, match="has no train images"):
        load_idx_folder(tmp_path)


@pytest.mark.parametrize(
    ("index", "array", "cause"),
    [
        (1, LABELS[:5], "has 6 images but .* has 5 labels"),
        (2, IMAGES[:2, :2], r"\(2, 4\) but .* \(3, 4\)"),
        (0, LABELS, "holds no images"),
        (0, IMAGES[:0], "holds no images"),
        (1, IMAGES, "holds no labels"),
        (0, np.where(IMAGES == 30, np.nan, IMAGES), "NaN or infinity in image 2"),
        (1, LABELS / 2, "not whole numbers"),
    ],
)
def test_files_that_do_not_fit_together(tmp_path, index, array, cause):
    write_idx(fill(tmp_path) / NAMES[index], array)
    with pytest.raises(BackpropError, match=cause):
        load_idx_folder(tmp_path)


def test_other_pictures_under_the_same_names_are_not_called_clothes(tmp_path):
    labels = load_idx_folder().train_y.astype(np.uint8)
    data = load_idx_folder(fill(tmp_path, images=np.zeros((60000, 2, 2), np.uint8), labels=labels))
    assert data.class_names == tuple("0123456789")


def test_labels_from_1_to_26_keep_their_values(tmp_path):
    labels = np.arange(26, 0, -1, dtype=np.uint8)
    data = load_idx_folder(fill(tmp_path, images=np.zeros((26, 2, 2), np.uint8), labels=labels))
    assert len(data.labels) == 26
    assert [int(data.labels[index]) for index in data.train_y] == labels.tolist()


@pytest.mark.parametrize(
    "labels", [np.column_stack([LABELS, np.full((6, 7), 300)]), np.eye(3)[LABELS]], ids=["QMNIST", "one-hot"]
)
def test_labels_in_rows(tmp_path, labels):
    assert load_idx_folder(fill(tmp_path, labels=labels.astype(np.int32))).train_y.tolist() == LABELS.tolist()


def test_labels_can_be_regressed_on(tmp_path):
    data = load_dataset(fill(tmp_path, labels=10 * LABELS), task="regress")
    assert (data.labels, data.test_y.tolist()) == (None, [20.0, 0.0])


def test_loading_needs_only_numpy():
    code = "import sys, backprop.io.datasets; print({'matplotlib', 'joblib', 'tqdm'} & set(sys.modules))"
    checkout = bundled_folder().parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=checkout, text=True).strip() == "set()"
