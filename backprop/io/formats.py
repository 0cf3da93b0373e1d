"""Which of our formats a path is in. Others are refused by name."""

import enum
import os
from pathlib import Path

from backprop.errors import BackpropError
from backprop.io import pictures
from backprop.io.idx_folders import is_part_of_a_set

_AS_CSV = "save it as CSV"
_REFUSED = {
    **dict.fromkeys([".arff", ".json", ".jsonl", ".xml", ".html", ".parquet", ".feather", ".mat"], _AS_CSV),
    **dict.fromkeys([".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".sqlite", ".db", ".h5"], _AS_CSV),
    **dict.fromkeys([".pkl", ".pickle", ".pt", ".pdf", ".docx"], _AS_CSV),
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "save it as .xlsx or CSV"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz"], "unpack it"),
    **dict.fromkeys([".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".svg"], "save it as PNG or JPEG"),
    ".npy": "save x_train and y_train together with np.savez",
}
_NEVER_IDX = ".csv", ".tsv", ".txt", ".data", ".tar"  # before .gz


class Format(enum.Enum):
    TABLE = "a table"
    NPZ = "a .npz file"
    IDX_FILE = "an idx or gzip file"
    IDX_FOLDER = "a folder of idx files"
    PICTURE = "one picture"
    PICTURE_FOLDER = "a folder of pictures"

    def has_no_columns(self) -> BackpropError:
        return BackpropError(
            f"{self.value} has no named columns; give a table, or drop --target and its like"
        )


def format_of(source: str | os.PathLike[str] | None) -> Format:
    """None stands for the bundled Fashion-MNIST."""
    if source is None:
        return Format.IDX_FOLDER
    path = Path(source)
    if path.is_dir():
        is_idx = any(map(is_part_of_a_set, path.iterdir())) or not pictures.pictures_in(path)
        return Format.IDX_FOLDER if is_idx else Format.PICTURE_FOLDER
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise BackpropError(
            f"{path} {problem}; give a table, a .npz file, or a folder of pictures or idx files"
        )
    suffix = path.suffix.lower()
    if suffix in _REFUSED:
        raise BackpropError(f"{path}: we do not read {suffix[1:].upper()} files; {_REFUSED[suffix]}")
    with open(path, "rb") as file:
        start = file.read(3)
    if suffix in pictures.SUFFIXES or start in (b"\x89PN", b"\xff\xd8\xff"):
        return Format.PICTURE
    if start[:2] == b"\x1f\x8b" and Path(path.stem).suffix.lower() in _NEVER_IDX:
        raise BackpropError(f"{path} is a gzip file; unpack it")
    if start[:2] in (b"\0\0", b"\x1f\x8b"):  # as no text starts
        return Format.IDX_FILE
    return Format.NPZ if suffix == ".npz" else Format.TABLE
