"""Pictures and `.npz` files, to train on and to predict."""

import csv
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from backprop import load_dataset, load_examples, load_model
from backprop.cli import main
from backprop.io import pictures
from backprop.io.idx import write_idx

QUICK = ("--epochs", 15, "--hidden", 16, "--seed", 0, "--save", "model.npz")


def bars(count=60):
    """16 x 16 images, light on black: class 0 is an upright bar, and class 1 a level one."""
    rng, images = np.random.default_rng(0), np.zeros((count, 16, 16), np.uint8)
    for n, image in enumerate(images):
        (image.T if n % 2 else image)[2:14, 6:10] = rng.integers(180, 256, (12, 4))
    return images, np.arange(count, dtype=np.uint8) % 2


def save(picture, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)
    return path


def table(lines):
    return list(csv.DictReader(lines))


@pytest.fixture(scope="module")
def fashion_model(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("fashion"), load_dataset()
    np.savez(
        folder / "data.npz", x_train=data.train_x[:2000].reshape(-1, 28, 28), y_train=data.train_y[:2000]
    )
    main(
        [
            "train",
            str(folder / "data.npz"),
            "--epochs",
            "3",
            "--hidden",
            "32",
            "--seed",
            "0",
            "--save",
            str(folder / "m.npz"),
        ]
    )
    return load_model(folder / "m.npz")


def on_paper(picture):
    """Dark on grainy grey, off centre in a larger photograph."""
    page = Image.new("L", (400, 300))
    page.paste(picture.resize((168, 168), Image.Resampling.BILINEAR), (190, 40))
    grain = np.random.default_rng(0).normal(0, 3, (300, 400))
    return Image.fromarray((205 - 0.7 * np.asarray(page) + grain).astype(np.uint8)).convert("RGB")


def transparent(picture):
    ink = Image.new("RGBA", picture.size, "black")
    ink.putalpha(picture)
    return ink


def turned(picture):
    """As a phone stores it: on its side, with a note of which way is up."""
    stored = picture.transpose(Image.Transpose.ROTATE_90)
    stored.getexif()[0x0112] = 6
    return stored


FORMS = {  # the change, the file's suffix, and the share of predictions that must stay the same
    "as it is": (Image.Image.copy, "png", 1),
    "dark on white": (ImageOps.invert, "png", 1),
    "large, in colour": (lambda p: p.resize((280, 280), Image.Resampling.NEAREST).convert("RGB"), "png", 1),
    "16 bits": (lambda p: Image.fromarray(np.asarray(p).astype(np.uint16) * 257), "png", 1),
    "a palette": (lambda p: p.convert("P"), "png", 1),
    "transparent": (transparent, "png", 1),
    "turned": (turned, "JPG", 0.9),
    "on paper": (on_paper, "jpeg", 0.7),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.filterwarnings("ignore:to look like")
def test_a_picture_is_brought_to_the_form_of_the_training_images(fashion_model, tmp_path, form):
    (change, suffix, share), x = FORMS[form], load_dataset().test_x[:30]
    for n, image in enumerate(x):
        picture = change(Image.fromarray(image.reshape(28, 28)))
        save(picture, tmp_path / f"{n:02}.{suffix}", exif=picture.getexif(), quality=95)
    predicted = fashion_model.predict(load_examples(fashion_model, tmp_path, answers=False)[0])
    assert np.mean(predicted.argmax(axis=1) == fashion_model.predict(x).argmax(axis=1)) >= share


def test_a_folder_of_classes_in_colour_and_of_several_sizes(backprop):
    rng = np.random.default_rng(0)
    for n in range(24):
        colour = (200, rng.integers(90), 0) if n % 2 else (0, rng.integers(90), 200)
        picture = Image.new("RGB", (120, 90) if n % 3 else (50, 70), colour)
        part, kind, suffix = (
            "test" if n < 4 else "train",
            "red" if n % 2 else "=blue",
            "jpg" if n % 5 else "png",
        )
        save(picture, f"toys/{part}/{kind}/{n}.{suffix}")
    Path("toys/train/red/Thumbs.db").write_text("Windows")
    Path("toys/train/red/._1.jpg").write_text("macOS")
    lines = backprop("train", "toys", *QUICK)
    assert lines[1:3] == ["inputs: 24 x 32 x 3 pixels", "rows: 20 to train on, 0 to validate, 4 to test"]
    assert lines[-1] == backprop("evaluate", "model.npz", "toys")[-1] == "test accuracy: 1.0000"
    rows = table(backprop("predict", "model.npz", "toys/test/red/1.jpg", "toys/test/=blue/*"))
    assert [(row["prediction"], Path(row["file"]).name) for row in rows] == [
        ("red", "1.jpg"),
        ("'=blue", "0.png"),
        ("'=blue", "2.jpg"),
    ]
    assert load_dataset("toys", image_size=8).image_shape == (6, 8, 3)


def test_dark_pictures_are_read_for_predicting_as_they_were_for_training(backprop):
    for n, image in enumerate(bars(6)[0] // 3):
        save(Image.fromarray(image), f"dark/{n % 2}/{n}.png")
    backprop("train", "dark", *QUICK)
    model = load_model("model.npz")
    assert np.array_equal(load_examples(model, "dark")[0], model.inputs(load_dataset("dark").train_x))


def test_a_model_of_emnist_reads_upright_pictures(backprop):
    images, labels = bars()
    write_idx("emnist-digits-train-images-idx3-ubyte", images.swapaxes(1, 2))
    write_idx("emnist-digits-train-labels-idx1-ubyte", labels)
    backprop("train", ".", *QUICK)
    files = [save(Image.fromarray(images[n]), f"{n}.png") for n in (0, 1)]
    for sources in (files, ["emnist-digits-train-images-idx3-ubyte"]):
        assert [row["prediction"] for row in table(backprop("predict", "model.npz", *sources))[:2]] == [
            "0",
            "1",
        ]


@pytest.mark.parametrize("source", ["keras.npz", ".", "kmnist-train-imgs.npz"])
def test_npz_files_as_keras_and_kmnist_ship_them(backprop, source):
    x, y = bars()
    np.savez("keras.npz", x_train=x[:50], y_train=y[:50], x_test=x[50:], y_test=y[50:])
    for part, rows in (("train", slice(50)), ("test", slice(50, 60))):
        np.savez_compressed(f"kmnist-{part}-imgs.npz", x[rows])
        np.savez_compressed(f"kmnist-{part}-labels.npz", y[rows])
    lines = backprop("train", source, *QUICK)
    assert "inputs: 16 x 16 pixels" in lines
    assert lines[-1] == backprop("evaluate", "model.npz", source)[-1] == "test accuracy: 1.0000"
    rows = table(backprop("predict", "model.npz", "kmnist-test-imgs.npz"))
    assert [int(row["prediction"]) for row in rows] == y[50:].tolist()


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": np.ones(3)}, "holds a; it needs x_train"),
        ({"x": np.array([None]), "y": np.ones(1)}, "cannot load"),
    ],
)
def test_an_npz_of_other_things_is_refused(backprop, arrays, cause):
    np.savez("data.npz", **arrays)
    assert cause in backprop("train", "data.npz", fails=True)


def test_bad_pictures_are_refused_by_name_and_huge_ones_before_decoding(backprop, monkeypatch):
    for name in ("a/1.png", "b/2.png"):
        save(Image.fromarray(bars()[0][0]), name)
    whole = Path("b/2.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + whole[24:29]
    huge = whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    for content, cause in (
        (huge, "the limit of 80 million"),
        (whole[:60], "cannot read"),
        (b"<html>", "cannot read"),
    ):
        Path("b/2.png").write_bytes(content)
        message = backprop("train", ".", fails=True)
        assert cause in message and "2.png" in message
    assert "pictures but no classes" in backprop("train", "a", fails=True)
    Path("b/2.png").write_bytes(whole)
    monkeypatch.setattr(pictures, "MAX_BYTES", 500)
    assert "2 pictures of 16 x 16 x 1 pass the limit" in backprop("train", ".", fails=True)
