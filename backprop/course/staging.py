"""Copying a submission into a folder of its own, and finding the script and the report there."""

import re
import shutil
from pathlib import Path

from backprop.course.archives import HAND_IN_LIMITS, is_archive, unpack, write_placeholder
from backprop.course.hosting.source import Source
from backprop.course.rules import DATA_FILES, NOTEBOOK, REPORT, SCRIPT
from backprop.course.submissions import Submission, own_name, walk
from backprop.errors import BackpropError, listed

MAX_BYTES = {".py": 2**20, ".ipynb": 50 * 2**20}  # a notebook holds its pictures
MAX_ARCHIVES = 4  # in one hand-in, counting those inside others
_THE_CLASS = re.compile(rb'(?m)(^|"|\\n)[ \t]*class BackPropagation\b')  # in a script or a notebook


class Staged:
    """A submission's files in `folder`. `notes` are for the student, and `doubts` for the marker."""

    def __init__(self, submission: Submission, folder: Path, hand_in: str = "") -> None:
        self.folder = folder
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self._named = submission.script
        self._damage: BackpropError | None = None
        # A file that was handed in alone is an archive, whatever it is called.
        alone = submission.place.is_file() and submission.place.suffix.lower() not in (".py", ".ipynb")
        archives = {name: file for name, file in submission.files.items() if is_archive(name)}
        archives |= {submission.place.name: submission.place} if alone and not archives else {}
        self._copy({name: file for name, file in submission.files.items() if name not in archives})
        if not self._named and not any(map(_is_started, self._solutions())):
            self._unpack(list(archives.values()))
        elif not self.report():  # the code is loose, and the report may be in the archive beside it
            self._unpack([file for name, file in archives.items() if name.startswith(hand_in)])
        for file in [file for file in walk(folder) if file.suffix == ".py" and not self._named]:
            if not (restored := file.with_name(own_name(file.name))).exists():
                shutil.copyfile(file, restored)

    def script(self) -> Path:
        """The file to mark."""
        script = self.folder / self._named if self._named else self._choose_script()
        if not script.is_file() or not _is_code(script):
            most = MAX_BYTES[script.suffix.lower()] >> 20
            raise BackpropError(f"{script.name} is over {most} MB; keep data out of the code")
        if script.suffix.lower() == ".ipynb":
            Source(script)  # which refuses a damaged one
        return script

    def report(self) -> Path | None:
        """The PDF with the handout's name, or else with most claim to be the report."""

        def claim(file: Path) -> tuple[int, ...]:
            name = file.name.lower()
            return name == REPORT, "report" in name, -len(file.parts), file.stat().st_size

        return max((f for f in walk(self.folder) if f.suffix.lower() == ".pdf"), key=claim, default=None)

    def _copy(self, files: dict[str, Path]) -> None:
        """Code first, and the rest for as long as there is room."""
        room = HAND_IN_LIMITS.size
        for name in sorted(files, key=lambda name: not name.endswith(".py")):
            if (size := files[name].stat().st_size) > room:
                continue
            room -= size
            (target := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            if target.name in DATA_FILES:
                write_placeholder(target, size)
            else:
                shutil.copyfile(files[name], target)

    def _unpack(self, waiting: list[Path]) -> None:
        for number, archive in zip(range(MAX_ARCHIVES), waiting, strict=False):
            inside = self.folder / f"archive{number + 1}"
            inside.mkdir(exist_ok=True)
            try:
                self.notes += unpack(archive, inside)
            except BackpropError as error:
                self._damage = self._damage or error
                shutil.rmtree(inside)
                continue
            if not self._solutions():
                waiting += [file for file in walk(inside) if is_archive(file.name)]

    def _solutions(self) -> list[Path]:
        def defines_the_class(file: Path) -> bool:
            return _is_code(file) and bool(_THE_CLASS.search(file.read_bytes()))

        return [file for file in walk(self.folder) if file.name == SCRIPT or defines_the_class(file)]

    def _choose_script(self) -> Path:
        """The shallowest with the handout's name; but an untouched skeleton gives way to any other."""
        found = self._solutions()
        started = list(filter(_is_started, found))
        if not started and self._damage:
            raise self._damage
        if not found:
            raise BackpropError(f"there is no {SCRIPT} in it, nor a notebook that defines BackPropagation")
        found = started or found
        named = [f for f in found if f.name == SCRIPT] or [f for f in found if f.name == NOTEBOOK]
        found = [file for file in named if len(file.parts) == len(named[0].parts)] or found
        script = max(found, key=lambda file: ("final" in file.name.lower(), -len(file.parts), file))
        if len({file.read_bytes() for file in found}) > 1:
            names = [file.relative_to(self.folder).as_posix() for file in (script, *found)]
            self.doubts += [f"it holds several solutions ({listed(names[1:], 5)}), and {names[0]} was marked"]
        if script.name not in (SCRIPT, NOTEBOOK):
            self.notes.append(f"{script.name} was marked; the handout asks for your work in {SCRIPT}")
        return script


def _is_code(file: Path) -> bool:
    return file.stat().st_size <= MAX_BYTES.get(file.suffix.lower(), -1)


def _is_started(script: Path) -> bool:
    """Whether it is more than the skeleton that was handed out."""
    if not _is_code(script):
        return True
    source, blanks = Source(script), {"softmax", "loss", "backward", "predict"}
    return bool(source.tree.body) and not blanks <= source.unfinished.keys()
