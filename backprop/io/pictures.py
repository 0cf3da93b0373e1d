"""PNG and JPEG pictures: a folder of them to train on, and any picture in the form that a model takes."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.tuning.threads import usable_threads
from backprop.errors import BackpropError, whole_number
from backprop.io import pixels

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".jpg", ".jpeg")
MAX_PIXELS = 80_000_000  # in one picture
MAX_BYTES = 1 << 30  # of all the pictures, once they are resized
LONGEST_SIDE = 64  # larger pictures are shrunk to SHRUNK_SIDE, unless a size is given
SHRUNK_SIDE = 32

_PAPER = 0.1  # how far a background's level may stray from the training images'


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def pictures_in(folder: Path) -> list[Path]:
    """The pictures in a folder and its sub-folders, less hidden ones, in order of name."""
    return [
        path
        for entry in _visible(folder)
        for path in (pictures_in(entry) if entry.is_dir() else filter(is_picture, [entry]))
    ]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def labelled_pictures(folder: Path) -> list[dict[Path, str]]:
    """Each picture's class, the name of its sub-folder: for training and, if there is one, a test set.

    It is empty if the folder has no such pictures.
    """
    subfolders = {path.name.lower(): path for path in _visible(folder) if path.is_dir()}
    parts = [folder]
    if training := subfolders.get("train") or subfolders.get("training"):
        tests = [
            subfolders[name]
            for name in ("test", "testing", "val", "valid", "validation")
            if name in subfolders
        ]
        parts = [training, *tests[:1]]
    found = [
        {picture: sub.name for sub in _visible(part) if sub.is_dir() for picture in pictures_in(sub)}
        for part in parts
    ]
    return list(filter(None, found)) if found[0] else []


def read_to_train(paths: Sequence[Path], side: int | None) -> Array:
    """(n, height, width), or with 3 channels if any has colour, in the pictures' commonest size, shrunk."""
    sizes, channels = zip(*map(_size_and_channels, paths), strict=True)
    width, height = Counter(sizes).most_common(1)[0][0]
    if side is not None or max(width, height) > LONGEST_SIDE:
        factor = whole_number("image_size", SHRUNK_SIDE if side is None else side) / max(width, height)
        width, height = max(1, round(width * factor)), max(1, round(height * factor))
    images = read_for_model(paths, (height, width, max(channels)), None)
    is_grey = all((images[..., 0] == images[..., n]).all() for n in range(1, images.shape[3]))
    return np.ascontiguousarray(images[..., 0]) if is_grey else images


def read_for_model(paths: Sequence[Path], shape: Shape, framing: pixels.Framing | None) -> Array:
    """(n, height, width, channels) bytes, in the form of training images of that `shape` and `framing`."""
    height, width, channels = pixels.with_channels(shape)
    if len(paths) * height * width * channels > MAX_BYTES:
        raise BackpropError(
            f"{len(paths):,} pictures of {width} x {height} x {channels} pass the limit of"
            f" {MAX_BYTES >> 30} GiB; use fewer, or a smaller --image-size"
        )
    images = np.empty((len(paths), height, width, channels), np.uint8)

    def read(rows: range) -> None:
        for row in rows:
            picture = _decoded(paths[row], "RGB" if channels == 3 else "L", max(width, height))
            images[row] = np.atleast_3d(np.asarray(_fitted(picture, width, height, framing)))

    threads = min(usable_threads(), 4)  # each may hold a large picture
    with ThreadPoolExecutor(threads) as pool:  # Pillow releases the GIL
        list(pool.map(read, (range(n, min(n + 16, len(paths))) for n in range(0, len(paths), 16))))
    return images


@contextmanager
def _opened(path: Path) -> Iterator[Image]:
    """A picture whose size has been checked, and which is not decoded yet."""
    from PIL import JpegImagePlugin, PngImagePlugin

    try:
        with open(path, "rb") as file:
            # `Image.open` would put its own limit, and a warning, before ours.
            is_png = file.peek(4).startswith(b"\x89PNG")
            picture = PngImagePlugin.PngImageFile(file) if is_png else JpegImagePlugin.JpegImageFile(file)
            if picture.width * picture.height > MAX_PIXELS:
                raise BackpropError(
                    f"{path} has {picture.width} x {picture.height} pixels, and the limit is"
                    f" {MAX_PIXELS // 10**6} million; shrink it"
                )
            yield picture
    except BackpropError:
        raise
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise BackpropError(
            f"cannot read {path} as a PNG or JPEG picture ({error}); replace or remove it"
        ) from None


def _size_and_channels(path: Path) -> tuple[tuple[int, int], int]:
    with _opened(path) as picture:
        return picture.size, 1 if picture.mode in ("1", "L", "LA") or picture.mode.startswith("I") else 3


def _decoded(path: Path, mode: str, side: int) -> Image:
    """The picture as it is shown: upright, with 8 bits a channel and no transparency."""
    from PIL import Image, ImageOps, ImageStat

    with _opened(path) as stored:
        stored.draft(None, (16 * side, 16 * side))  # a large JPEG is decoded small, which is much quicker
        picture = ImageOps.exif_transpose(stored) or stored
    if picture.mode.startswith("I"):
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.mode.endswith("A") or "transparency" in picture.info:
        picture = picture.convert("RGBA")
        opacity = picture.getchannel("A")
        is_white_ink = opacity.getbbox() and ImageStat.Stat(picture.convert("L"), opacity).mean[0] > 230
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "black" if is_white_ink else "white"), picture
        )
    return picture.convert(mode)


def _fitted(picture: Image, width: int, height: int, framing: pixels.Framing | None) -> Image:
    """Resized and, where it differs from the training images, given their background and framing."""
    from PIL import Image

    if framing is None:
        return _resized(picture, width, height)
    picture = picture.reduce(max(1, min(picture.size) // (16 * max(width, height))))
    levels = _on_background(np.asarray(picture, np.float32) / 255, framing.background)
    picture = Image.fromarray(np.round(255 * levels).astype(np.uint8))
    box = None if picture.size == (width, height) else pixels.subject_box(levels)
    if framing.extent and box:
        extent, off_centre = pixels.placement(box, levels.shape)
        is_stretched = abs(picture.width * height / (picture.height * width) - 1) > 0.05
        if is_stretched or abs(extent - framing.extent) > 0.1 or off_centre > 0.15:
            return _centred(picture.crop(box), width, height, framing.background, framing.extent)
    return _resized(picture, width, height)


def _centred(subject: Image, width: int, height: int, background: float, extent: float) -> Image:
    from PIL import Image, ImageOps

    unit = max(subject.width / width, subject.height / height) / extent
    canvas = Image.new("L", (math.ceil(width * unit), math.ceil(height * unit)), round(255 * background))
    canvas.paste(subject, ((canvas.width - subject.width) // 2, (canvas.height - subject.height) // 2))
    small = _resized(canvas, width, height)
    is_grey = _PAPER < background < 1 - _PAPER
    return small if is_grey else ImageOps.autocontrast(small)  # shrinking fades a thin line


def _resized(picture: Image, width: int, height: int) -> Image:
    from PIL.Image import Resampling

    return picture.resize((width, height), Resampling.BOX if picture.width >= width else Resampling.BILINEAR)


def _on_background(levels: Array, background: float) -> Array:
    """A picture in [0, 1], inverted if need be, with paper as even and ink as strong as in a scanned set."""
    paper = pixels.background_of(levels)
    if abs(paper - background) <= _PAPER or _PAPER < background < 1 - _PAPER:
        return levels
    ink = levels - paper if levels.max() - paper > paper - levels.min() else paper - levels
    if _PAPER / 10 < paper < 1 - _PAPER / 10:  # a photograph, with grain and shade
        ink /= ink.max() or 1
        ink[ink < 1.5 * _PAPER] = 0
    on_background: Array = np.abs(round(background) - np.clip(ink, 0, 1))
    return on_background
