"""Hand-in archives that are odd, broken or dangerous."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backprop.course.archives import Limits, unpack
from backprop.errors import BackpropError


def member(name, size=0, **fields):
    info = tarfile.TarInfo(name)
    info.size = size
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def tar_bytes(*members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for info in members:
            tar.addfile(info, io.BytesIO(b"#" * info.size))
    return stream.getvalue()


def unpacked(folder, data, *limits):
    (folder / "in.tar.gz").write_bytes(data)
    (folder / "out").mkdir(exist_ok=True)
    notes = unpack(folder / "in.tar.gz", folder / "out", *limits)
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}
    return files - {"in.tar.gz"}, notes


SOUND = tar_bytes(member("cw/a.py", 600), member("cw/" + "long" * 40 + ".py", 5))


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, bz2.compress, bytes])
def test_macos_litter_is_dropped_and_the_first_bytes_decide_the_format(tmp_path, compress):
    data = tar_bytes(member("./cw/a.py", 3), member("./cw/._a.py", 3), member("__MACOSX/cw/a.py", 3))
    assert unpacked(tmp_path, compress(data)) == ({"out/cw/a.py"}, [])


def test_nothing_lands_outside_the_folder(tmp_path):
    data = tar_bytes(
        member("../up.py", 1),
        member("..\\up.py", 1),
        member("C:/drive.py", 1),
        member(str(tmp_path / "absolute.py"), 1),
        member("link", type=tarfile.SYMTYPE, linkname=".."),
        member("link/through.py", 1),
        member("hard", type=tarfile.LNKTYPE, linkname="../in.tar.gz"),
        member("pipe", type=tarfile.FIFOTYPE),
    )
    files, notes = unpacked(tmp_path, data)
    assert files == {"out/link/through.py"}
    assert "'../up.py'" in notes[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a sound"),
        (b"PK\x03\x04" + bytes(600), "not a sound"),
        (gzip.compress(SOUND)[:-20], "not a sound"),
        (gzip.compress(SOUND)[:-8] + bytes(8), "CRC"),
        (SOUND[:700], "not a sound"),
        (member("huge", 2**40).tobuf(), "unpacks to over 300 MB"),
        (member("x", 2**40, type=tarfile.GNUTYPE_LONGNAME).tobuf(tarfile.GNU_FORMAT), "impossibly long"),
        (member("x", 2**30, type=tarfile.XHDTYPE).tobuf(), "impossibly long"),
        (member("x", 0, type=tarfile.XHDTYPE).tobuf() * 2000, "not a sound"),
        (member("a").tobuf() + member("back", -1024).tobuf(tarfile.GNU_FORMAT), "not a sound"),
        (member("a").tobuf() + b"junk" * 128 + member("lost").tobuf(), "a header is damaged"),
        (member("d", type=tarfile.DIRTYPE).tobuf() * 5001, "over 5000 files"),
        (tar_bytes(member("a", 1), member("a/b", 1)), "not a sound"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused_in_one_line(tmp_path, data, cause):
    with pytest.raises(BackpropError, match=f"^in.tar.gz [^\n]*{cause}[^\n]*$"):
        unpacked(tmp_path, data)


def test_padding_after_the_last_file_counts_towards_the_limit(tmp_path):
    with pytest.raises(BackpropError, match="unpacks to over 1 MB"):
        unpacked(tmp_path, gzip.compress(SOUND + bytes(2**21)), Limits(10, 2**20))


def zip_bytes(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def test_a_zip_has_the_same_rules_and_limits(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    files, notes = unpacked(tmp_path, zip_bytes({"cw: final/a.py": "", "../up.py": "", link: "..", "d/": ""}))
    assert files == {"out/cw_ final/a.py"} and "'../up.py', 'link'" in notes[0]
    for contents, cause in [
        ({"big": bytes(2**21)}, "over 1 MB"),
        (dict.fromkeys("abcd", ""), "over 3 files"),
    ]:
        with pytest.raises(BackpropError, match=cause):
            unpacked(tmp_path, zip_bytes(contents), Limits(3, 2**20))


@given(st.integers(10, len(gzip.compress(SOUND)) - 1), st.integers(1, 255))
def test_damage_is_refused_or_harmless(tmp_path_factory, position, flip):
    folder = tmp_path_factory.mktemp("damaged")
    data = bytearray(gzip.compress(SOUND))
    data[position] ^= flip
    try:
        unpacked(folder, data)
    except BackpropError:
        return
    assert (folder / "out/cw/a.py").read_bytes() == b"#" * 600
