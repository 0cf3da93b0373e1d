"""Finding each student's submission, and its files, among what a marker has downloaded."""

import itertools
import os
import re
import tempfile
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from backprop.course.archives import CLASS_LIMITS, HAND_IN_LIMITS, is_archive, unpack
from backprop.course.assignment import read_assignment
from backprop.course.hosting.source import local_sources
from backprop.course.rules import ASSIGNMENT, GRADES, NOTEBOOK, SCRIPT, solution_in
from backprop.errors import BackpropError, listed
from backprop.io.writing import writing_to

# Canvas adds "-1" to a name that it has seen before. Moodle gives each student a folder, or a prefix.
_CANVAS = re.compile(
    r"(?:(?P<anon_late>late_)?anon_(?P<anon>[a-z\d]+)|(?P<student>\D+?)_(?P<late>late_)?(?P<id>\d+))"
    r"_(?P<upload>\d+)_(?P<name>.+?)(-\d\d?)?(?P<suffix>(\.tar)?\.\w+)",
    re.I,
)
_MOODLE = re.compile(
    r"(?P<student>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<name>.*)(?P<suffix>)(?P<upload>)"
)


@dataclass(frozen=True)
class Submission:
    """One student's hand-in."""

    name: str  # its path, as it was given
    place: Path  # the same in full, to know it by when it is marked again
    files: dict[str, Path]  # by the relative paths that the student gave them
    script: str | None = None  # the one to mark, if it was named
    account: tuple[str, ...] = ()  # "canvas" or "moodle", then the student's name and number there
    is_late: bool = False


def submission_at(path: str | os.PathLike[str]) -> Submission:
    """A Python file, an archive or a folder, as one submission."""
    name, path = os.fspath(path), Path(path)
    if not path.exists():
        raise BackpropError(f"{name} does not exist; give a Python file, a hand-in archive or a folder")
    if _download(path.name) and path in (downloads := _downloads(sorted(path.parent.iterdir()))):
        return _group(os.path.dirname(name.rstrip("/")), _student(downloads[path]), downloads)
    if path.is_dir():
        return Submission(name, path.resolve(), _by_name(path, walk(path)))
    files = [path, *filter(Path.is_file, [path.with_name(f"{path.name.partition('.')[0]}.pdf")])]
    if path.suffix.lower() not in (".py", ".ipynb"):
        return Submission(name, path.resolve(), _by_name(path.parent, files))
    with_companions = itertools.chain(files, _companions(path))
    return Submission(name, path.resolve(), _by_name(path.parent, with_companions), path.name)


def find_submissions(paths: Sequence[str], scratch: Path, out: Path | None = None) -> list[Submission]:
    """A submission for each path, except that a class becomes its members. `scratch` is for its zip."""
    found: list[Submission] = []
    for given in paths:
        path = Path(given)
        if _is_class_zip(path):
            found += _unzipped_class(given, scratch)
        elif path.is_dir() and not is_one_students(path):
            found += _class(given, out)
        else:
            found.append(submission_at(given))
            others = filter(_is_another_hand_in, sorted(path.iterdir())) if (path / SCRIPT).is_file() else ()
            _warn(list(others), f"{given} holds {SCRIPT}, so it is one submission", "name them as paths too")
    return list({submission.place: submission for submission in found}.values())


def walk(folder: Path, enter: Callable[[Path], bool] = lambda _: True) -> Iterator[Path]:
    """The files under `folder`, shallowest first, without hidden ones, caches and virtual environments."""
    queue = deque([folder])
    while queue:
        for entry in sorted(queue.popleft().iterdir()):
            if _is_clutter(entry):
                continue
            if entry.is_file():
                yield entry
            elif entry.is_dir() and not entry.is_symlink() and enter(entry):
                queue.append(entry)


def _is_clutter(entry: Path) -> bool:
    if entry.name.startswith((".", "__pycache__", "__MACOSX")) or not os.access(entry, os.R_OK):
        return True
    holds_marks = os.path.exists(entry / GRADES) and any(entry.glob("*/feedback.txt"))
    return holds_marks or any(os.path.exists(entry / name) for name in ("pyvenv.cfg", "conda-meta"))


def _by_name(root: Path, files: Iterable[Path]) -> dict[str, Path]:
    return {file.relative_to(root).as_posix(): file for file in itertools.islice(files, HAND_IN_LIMITS.files)}


def _companions(script: Path) -> Iterator[Path]:
    """What a lone file brings: `data/`, and each module, file or folder beside it that its code names."""
    texts = []
    with suppress(BackpropError):  # it is too large, as staging will say
        texts = [source.text for source in local_sources(script).values()]
    words = {"data", *re.findall(r"[\w-]+", " ".join(texts))}

    def wanted(entry: Path) -> bool:
        return entry.parent != script.parent or entry.name.partition(".")[0] in words

    return filter(wanted, walk(script.parent, wanted))


def _class(given: str, out: Path | None = None) -> list[Submission]:
    skipped = ("fashion", "fnn_utils.py")
    entries = [e for e in sorted(Path(given).iterdir()) if not _is_clutter(e) and e.name not in skipped]
    entries = [entry for entry in entries if not (out and entry.resolve() == out.resolve())]
    downloads = _downloads(entries)
    members = [_group(given, student, downloads) for student in set(map(_student, downloads.values()))]
    others = [entry for entry in entries if entry not in downloads]
    members += [submission_at(os.path.join(given, entry.name)) for entry in others if _may_be_hand_in(entry)]
    if not members:
        raise BackpropError(f"{given} holds no {SCRIPT}, and no archives, folders or Python files to mark")
    used = {file for member in members for file in member.files.values()}
    unused = [entry for entry in others if entry.is_file() and entry not in used]
    _warn(unused, f"in {given}, only code, archives and folders count", "are they hand-ins?")
    return sorted(members, key=lambda member: member.name)


def is_one_students(folder: Path) -> bool:
    is_unpacked = folder.resolve().name == read_assignment().hand_in
    return solution_in(folder).is_file() or is_unpacked or bool(_MOODLE.match(folder.name))


def _may_be_hand_in(entry: Path) -> bool:
    return entry.is_dir() or entry.suffix.lower() in (".py", ".ipynb") or is_archive(entry.name)


def _download(name: str) -> re.Match[str] | None:
    return _MOODLE.fullmatch(name) or _CANVAS.fullmatch(name)


def _downloads(entries: Iterable[Path]) -> dict[Path, re.Match[str]]:
    """Those that Canvas or Moodle named. Canvas gives no two files one number, so such are not its own."""
    found = {entry: match for entry in entries if (match := _download(entry.name))}
    uploads = Counter((_student(match), match["upload"]) for match in found.values() if match["upload"])
    return {entry: match for entry, match in found.items() if uploads[_student(match), match["upload"]] < 2}


def own_name(name: str) -> str:
    """A file's name without what Canvas or Moodle added to it."""
    match = _download(name)
    return match["name"] + match["suffix"] if match and match["name"] else name


def _student(match: re.Match[str]) -> str:
    return f"anon_{anon}" if (anon := match.groupdict().get("anon")) else f"{match['student']}_{match['id']}"


def _group(folder: str, student: str, downloads: dict[Path, re.Match[str]]) -> Submission:
    """One student's downloads, under their own names again. A later upload replaces an earlier one."""
    own = [(match, entry) for entry, match in downloads.items() if _student(match) == student]
    files: dict[str, Path] = {}
    for _, entry in sorted(own, key=lambda pair: int(pair[0]["upload"] or 0)):
        files |= _by_name(entry, walk(entry)) if entry.is_dir() else {own_name(entry.name): entry}
    first, parts = own[0][0], [match.groupdict() for match, _ in own]
    system = "canvas" if first.re is _CANVAS else "moodle"
    account = (system, first["student"], first["id"]) if first["id"] else ()
    is_late = any(each.get("late") or each.get("anon_late") for each in parts)
    name = os.path.join(folder, student)
    return Submission(name, Path(folder).resolve() / student, files, None, account, is_late)


def _is_class_zip(path: Path) -> bool:
    """Whether it is a zip of several students' work, and not one student's."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [PurePosixPath(name).parts for name in archive.namelist() if not name.endswith("/")]
    except OSError, zipfile.BadZipFile:
        return False
    names = [parts for parts in names if parts and parts[0] != "__MACOSX" and not parts[-1].startswith(".")]
    while len({parts[0] for parts in names}) == 1 and len(names[0]) > 1 and not _download(names[0][0]):
        names = [parts[1:] for parts in names if parts[1:]]
    tops = {parts[0] for parts in names}
    hand_ins = {parts[0] for parts in names if parts[-1] in (SCRIPT, NOTEBOOK) or is_archive(parts[-1])}
    mostly_downloads = 2 * sum(bool(_download(top)) for top in tops) > len(tops)
    is_ones_own = {SCRIPT, NOTEBOOK} & tops or _download(path.name)
    return (mostly_downloads or len(hand_ins) > 1) and not is_ones_own


def _unzipped_class(given: str, scratch: Path) -> Iterator[Submission]:
    with writing_to(scratch):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for note in unpack(Path(given), folder, CLASS_LIMITS):
            warnings.warn(f"{given}: {note}", stacklevel=1)
    while len(inside := [e for e in folder.iterdir() if not _is_clutter(e)]) == 1 and inside[0].is_dir():
        if _download(inside[0].name):
            break
        folder = inside[0]
    for member in _class(str(folder)):
        name = os.path.basename(member.name)
        yield replace(member, name=os.path.join(given, name), place=Path(given).resolve() / name)


def _is_another_hand_in(entry: Path) -> bool:
    """Whether something beside a solution's script looks like someone else's."""
    if entry.name.startswith(read_assignment().hand_in) or _is_clutter(entry):
        return False
    kit = entry.with_name(ASSIGNMENT)  # which names the student's own archive
    is_own = kit.is_file() and entry.name.partition(".")[0].encode() in kit.read_bytes()
    is_renamed_script = own_name(entry.name) == SCRIPT != entry.name
    return (is_archive(entry.name) and not is_own) or os.path.exists(entry / SCRIPT) or is_renamed_script


def _warn(unmarked: Sequence[Path], reason: str, cure: str) -> None:
    if unmarked:
        names = listed([repr(path.name) for path in unmarked], 20)
        warnings.warn(f"{reason}; not marked: {names}; {cure}", stacklevel=3)
