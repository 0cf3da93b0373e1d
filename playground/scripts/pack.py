"""Run by assets.ts inside Pyodide: writes stdlib.zip, libraries.zip and fashion.npz to /tmp.

Compiling would take half of a cold start, so the modules that the page imports ship with their bytecode.
"""

import gzip
import importlib
import importlib.util
import py_compile
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

SITE, OUT = Path("/site"), Path("/tmp")
PICTURES = {"train": 3000, "t10k": 1000}
UNUSED_FOLDERS = {"tests", "f2py", "include", "__pycache__"}
UNUSED_ENDINGS = {".pyi", ".a", ".pxd"}


def imported_files() -> set[str]:
    """The source files behind a first run."""
    sys.path.append(str(SITE))
    api = importlib.import_module("glue.api")
    data = {"kind": "toy", "name": "moons", "points": 20, "noise": 0.1}
    api.start("points", data, layers=[2], activation="tanh", rate=0.1, batch=10, seed=0)
    api.train("points", seconds=0)
    return {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}


def bytecode(source: bytes, path: str) -> bytes:
    scratch = OUT / "module.py"
    scratch.write_bytes(source)
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH  # unpacking changes the files' times
    py_compile.compile(str(scratch), f"{scratch}c", path, doraise=True, invalidation_mode=unchecked)
    return Path(f"{scratch}c").read_bytes()


def write_zip(name: str, files: dict[str, bytes]) -> None:
    with ZipFile(OUT / name, "w") as archive:
        for path, content in sorted(files.items()):
            archive.writestr(ZipInfo(path), content, ZIP_DEFLATED)  # undated, so that builds are alike


def pack_stdlib(imported: set[str]) -> None:
    path = next(entry for entry in sys.path if entry.endswith(".zip"))
    with ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    used = [name for name in files if f"{path}/{name}" in imported]
    write_zip("stdlib.zip", files | {f"{name}c": bytecode(files[name], f"{path}/{name}") for name in used})


def pack_libraries(imported: set[str]) -> None:
    files = {}
    for path in SITE.rglob("*"):
        if path.is_dir() or path.suffix in UNUSED_ENDINGS or UNUSED_FOLDERS.intersection(path.parts):
            continue
        name = str(path.relative_to(SITE))
        files[name] = path.read_bytes()
        if path.suffix == ".py" and str(path) in imported:
            files[importlib.util.cache_from_source(name)] = bytecode(files[name], str(path))
    write_zip("libraries.zip", files)


def pack_pictures() -> None:
    import numpy as np  # only now is it on the path

    def first(file: str, header: int, count: int) -> np.ndarray:
        with gzip.open(f"/fashion/{file}-ubyte.gz") as idx:
            return np.frombuffer(idx.read(header + count), np.uint8, offset=header)

    arrays = {}
    for part, count in PICTURES.items():
        arrays[f"{part}_x"] = first(f"{part}-images-idx3", 16, count * 784).reshape(count, 784)
        arrays[f"{part}_y"] = first(f"{part}-labels-idx1", 8, count)
    np.savez_compressed(OUT / "fashion.npz", **arrays)


imported = imported_files()
pack_stdlib(imported)
pack_libraries(imported)
pack_pictures()
