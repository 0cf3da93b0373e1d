import gzip
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backprop.errors import BackpropError
from backprop.io.idx import read_idx, write_idx

PICTURES = b"\0\0\x08\x03" + struct.pack(">3I", 50, 4, 5) + bytes(range(250)) * 4


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, name="file"):
        (folder / name).write_bytes(content)
        return read_idx(folder / name)

    folder = tmp_path_factory.mktemp("idx")
    return read


@pytest.mark.parametrize(
    ("code", "letter", "dtype", "values"),
    [
        (0x08, "B", np.uint8, [0, 1, 2, 200, 254, 255]),
        (0x09, "b", np.int8, [0, 1, -2, 100, -128, 127]),
        (0x0B, "h", np.int16, [0, 1, -2, 258, -32768, 32767]),
        (0x0C, "i", np.int32, [0, 1, -2, 66051, -(2**31), 2**31 - 1]),
        (0x0D, "f", np.float32, [0, 1, -2, 0.5, 2.0**-100, 2.0**100]),
        (0x0E, "d", np.float64, [0, 1, -2, 0.1, 1e-300, 1e300]),
    ],
)
def test_every_type_is_read_and_written_big_endian(read, tmp_path, code, letter, dtype, values):
    content = struct.pack(f">4B2I6{letter}", 0, 0, code, 2, 2, 3, *values)
    array = read(content)
    assert array.dtype == dtype
    assert array.tolist() == [values[:3], values[3:]]
    write_idx(tmp_path / "plain", np.asfortranarray(array))
    write_idx(tmp_path / "packed.gz", array)
    assert (
        (tmp_path / "plain").read_bytes() == gzip.decompress((tmp_path / "packed.gz").read_bytes()) == content
    )


def test_a_type_that_idx_lacks_is_not_written(tmp_path):
    with pytest.raises(BackpropError, match="cannot hold int64"):
        write_idx(tmp_path / "file", np.zeros(3, np.int64))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (PICTURES, "unpacked.gz"),
        (gzip.compress(PICTURES), "packed"),
        (gzip.compress(PICTURES[:6]) + gzip.compress(PICTURES[6:]), "two-members.gz"),
        (gzip.compress(PICTURES) + bytes(512), "padded.gz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_first_bytes_decide_how_to_read(read, content, name):
    array = read(content, name)
    assert array.shape == (50, 4, 5)
    assert array.tobytes() == PICTURES[16:]


@pytest.mark.parametrize("kind", ["random", "zeros"])
def test_a_file_of_many_chunks(read, kind):
    body = np.random.default_rng(0).bytes(3 << 20) if kind == "random" else bytes(3 << 20)
    assert read(gzip.compress(b"\0\0\x08\x01" + struct.pack(">I", len(body)) + body, 1)).tobytes() == body


BROKEN = {
    "is empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:3aed\nsize 26421880\n",
    "HTML page": b"\n\n<!DOCTYPE html>\n<html>",
    "not an idx file": b"label,pixel1\n",
    "gzipped twice": gzip.compress(gzip.compress(PICTURES)),
    "8 bytes of a 16-byte header": PICTURES[:8],
    r"cut short.*1,000 bytes.* 990": PICTURES[:-10],
    r"cut short.*1,000 bytes.* 500": PICTURES[:516],
    r"cut short.*1,000 bytes.*breaks off after \d+": gzip.compress(PICTURES, 0)[:600],
    r"cut short.*breaks off after 1,000": gzip.compress(PICTURES)[:-3],
    r"1,000 bytes.*at least 1,002": PICTURES + b"\r\n",
    "checksum is wrong": gzip.compress(PICTURES)[:-8] + bytes(4) + struct.pack("<I", len(PICTURES)),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_the_cause(read, cause):
    with pytest.raises(BackpropError, match=f"broken.gz .*{cause}"):
        read(BROKEN[cause], "broken.gz")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("shape", [(2**31, 28, 28), (2**20, 28, 28), (0, 2**32 - 1, 2**32 - 1)])
def test_a_header_that_claims_too_much_allocates_nothing(read, pack, shape):
    tracemalloc.start()
    try:
        with pytest.raises(BackpropError, match="header promises"):
            read(pack(b"\0\0\x08\x03" + struct.pack(">3I", *shape) + bytes(100)))
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


@settings(max_examples=150)
@given(st.integers(0, 300), st.binary(max_size=3), st.integers(0, 3))
def test_damaged_gzip_gives_the_right_values_or_one_line(read, at, junk, removed):
    packed = gzip.compress(PICTURES, mtime=0)
    try:
        array = read(packed[:at] + junk + packed[at + removed :])
    except BackpropError as error:
        assert "\n" not in str(error)
    else:
        assert array.tobytes() == PICTURES[16:]
