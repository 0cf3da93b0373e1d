"""Pictures: a folder of them to train on, and any picture in the form that a model takes."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.tuning.threads import usable_threads
from backprop.errors import BackpropError, option, plural, whole_number
from backprop.io import pixels

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = ".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".gif"
MAX_PIXELS = 80_000_000  # in one picture
MAX_BYTES = 1 << 30  # of all the pictures, once they are resized
LONGEST_SIDE = 64  # larger pictures are shrunk to SHRUNK_SIDE, unless a size is given
SHRUNK_SIDE = 32

_WHITE = 2**16 - 1
_PAPER = 0.1  # how far a background's level may stray from the training images'


def files_in(folder: Path) -> list[Path]:
    """The files in a folder and its sub-folders, less hidden ones, in order of name."""
    return [path for entry in _visible(folder) for path in (files_in(entry) if entry.is_dir() else [entry])]


def pictures_in(folder: Path) -> list[Path]:
    return [path for path in files_in(folder) if path.suffix.lower() in SUFFIXES]


def _visible(folder: Path) -> list[Path]:
    hidden = ".", "__MACOSX", "Thumbs.db", "desktop.ini"
    return sorted(path for path in folder.iterdir() if not path.name.startswith(hidden))


def labelled_pictures(folder: Path) -> list[dict[Path, str]]:
    """Each picture's class, the name of its sub-folder: for training and, if there is one, a test set.

    A sub-folder that holds pictures is a class, whatever its name. It is empty if there are no classes.
    """
    deep = [sub for sub in _classes(folder) if all(path.parent != sub for path in pictures_in(sub))]
    training, test, validation = (
        [sub for sub in deep if re.search(rf"(?i)(?<![a-z])({word})(?![a-z])", sub.name)]
        for word in ("train|training", "test|testing", "val|valid|validation")
    )
    parts = [training[0], *(test + validation)[:1]] if training else [folder]
    found = [{picture: sub.name for sub in _classes(part) for picture in pictures_in(sub)} for part in parts]
    return list(filter(None, found)) if found[0] else []


def _classes(folder: Path) -> list[Path]:
    """Its sub-folders. One that only wraps more folders, as unpacking leaves it, is looked through."""
    inside = [path for path in _visible(folder) if path.is_dir()]
    is_wrapper = len(inside) == 1 and all(path.parent != inside[0] for path in pictures_in(inside[0]))
    return _classes(inside[0]) if is_wrapper else inside


def read_to_train(paths: Sequence[Path], side: int | None) -> tuple[Array, int]:
    """(n, height, width), or with 3 channels if any has colour, in the pictures' commonest size, shrunk.

    Also the level of white in those of 16 bits, which often use only 10 or 12 of them.
    """
    sizes, channels, brightest = zip(*map(_measures, paths), strict=True)
    width, height = Counter(sizes).most_common(1)[0][0]
    if side is not None or max(width, height) > LONGEST_SIDE:
        factor = whole_number("image_size", SHRUNK_SIDE if side is None else side) / max(width, height)
        width, height = max(1, round(width * factor)), max(1, round(height * factor))
    white = 2 ** max(max(brightest).bit_length(), 8) - 1 if any(brightest) else _WHITE
    images = read_for_model(paths, (height, width, max(channels)), None, white)
    is_grey = all((images[..., 0] == images[..., n]).all() for n in range(1, images.shape[3]))
    return np.ascontiguousarray(images[..., 0]) if is_grey else images, white


def read_for_model(
    paths: Sequence[Path], shape: Shape, framing: pixels.Framing | None, white: int | None
) -> Array:
    """(n, height, width, channels) bytes, in the form of training images of that `shape` and `framing`."""
    height, width, channels = pixels.with_channels(shape)
    if len(paths) * height * width * channels > MAX_BYTES:
        raise BackpropError(
            f"{len(paths):,} pictures of {width} x {height} x {channels} pass the limit of"
            f" {MAX_BYTES >> 30} GiB; use fewer, or a smaller {option('image_size')}"
        )
    images = np.empty((len(paths), height, width, channels), np.uint8)

    mode, changes = "RGB" if channels == 3 else "L", list[str]()

    def read(rows: range) -> None:
        for row in rows:
            picture = _decoded(paths[row], mode, max(width, height), white or _WHITE)
            images[row] = np.atleast_3d(np.asarray(_fitted(picture, width, height, framing, changes)))

    threads = min(usable_threads(), 4)  # each may hold a large picture
    with ThreadPoolExecutor(threads) as pool:  # Pillow releases the GIL
        list(pool.map(read, (range(n, min(n + 16, len(paths))) for n in range(0, len(paths), 16))))
    if said := [f"{plural(count, 'picture')} {change}" for change, count in sorted(Counter(changes).items())]:
        warnings.warn(f"to look like the training images: {'; '.join(said)}", stacklevel=2)
    return images


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """A picture whose size has been checked, and which is not decoded yet."""
    from PIL import Image

    try:
        with open(path, "rb") as file:
            picture = Image.open(file, formats=["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP"])
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError:
        raise BackpropError(f"{path} passes the limit of {MAX_PIXELS // 10**6} million pixels") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise BackpropError(f"cannot read {path} as a picture ({error}); replace or remove it") from None


def _measures(path: Path) -> tuple[tuple[int, int], int, int]:
    """Its size once it is upright, its channels, and if it has 16 bits its brightest level."""
    with _opened(path) as picture:
        is_deep = picture.mode.startswith("I")
        is_on_its_side = picture.getexif().get(0x0112, 1) in (5, 6, 7, 8)
        channels = 1 if is_deep or picture.mode in ("1", "L", "LA") else 3
        return picture.size[:: -1 if is_on_its_side else 1], channels, int(np.max(picture)) if is_deep else 0


def _decoded(path: Path, mode: str, side: int, white: int) -> Image:
    """The picture as it is shown: upright, with 8 bits a channel and no transparency."""
    from PIL import Image, ImageOps, ImageStat

    with _opened(path) as stored:
        stored.draft(None, (16 * side, 16 * side))  # a large JPEG is decoded small, which is much quicker
        picture = ImageOps.exif_transpose(stored) or stored
    if picture.mode.startswith("I"):
        levels = np.asarray(picture) // ((white + 1) // 256)
        picture = Image.fromarray(np.minimum(levels, 255).astype(np.uint8))
    if picture.mode.endswith("A") or "transparency" in picture.info:
        picture = picture.convert("RGBA")
        opacity = picture.getchannel("A")
        is_white_ink = opacity.getbbox() and ImageStat.Stat(picture.convert("L"), opacity).mean[0] > 230
        paper = Image.new("RGBA", picture.size, "black" if is_white_ink else "white")
        picture = Image.alpha_composite(paper, picture)
    return picture.convert(mode)


def _fitted(
    picture: Image, width: int, height: int, framing: pixels.Framing | None, changes: list[str]
) -> Image:
    """Resized and, where it differs from the training images, given their background and framing."""
    from PIL import Image

    if framing is None:
        return _resized(picture, width, height)
    picture = picture.reduce(max(1, min(picture.size) // (16 * max(width, height))))
    given = np.asarray(picture, np.float32) / 255
    if (levels := _on_background(given, framing.background)) is not given:
        changes.append("inverted, or given their background")
    picture = Image.fromarray(np.round(255 * levels).astype(np.uint8))
    box = None if picture.size == (width, height) else pixels.subject_box(levels)
    if framing.extent and box:
        extent, off_centre = pixels.placement(box, levels.shape)
        is_stretched = abs(picture.width * height / (picture.height * width) - 1) > 0.05
        if is_stretched or abs(extent - framing.extent) > 0.1 or off_centre > 0.15:
            changes.append("cropped and centred")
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
