"""Writing the kit that a teacher hands out."""

import os
import shutil
from pathlib import Path

from backprop.course.rules import DATA_FILES, KIT, SCRIPT
from backprop.errors import BackpropError
from backprop.io.datasets import bundled_folder
from backprop.io.writing import atomically, check_folder


def write_starter(folder: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """Write each of the kit's files that `folder` lacks. Returns the names written, and the names kept."""
    folder = Path(folder)
    files = {name: KIT / name for name in (SCRIPT, "fnn_utils.py", "TASKS.md")}
    files |= {f"fashion/{name}": bundled_folder() / name for name in (*DATA_FILES, "LICENSE", "README.md")}
    for place in (folder, folder / "fashion"):
        if os.path.lexists(place) and not place.is_dir():
            raise BackpropError(f"{place} is a file, where the kit needs a folder; choose another folder")
    check_folder(folder)
    kept = [name for name in files if os.path.lexists(folder / name)]
    written = [name for name in files if name not in kept]
    for name in written:
        with atomically(folder / name) as temporary:
            shutil.copyfile(files[name], temporary)
    return written, kept
