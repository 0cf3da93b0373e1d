"""Make a class of hand-ins and time `backprop grade` on it, then on one of them that has changed.

    python benchmarks/grading.py [--size 100] [--jobs 2] [--keep DIR]

The class cycles through the tests' solutions, right and wrong (endless loops included), packed as tarballs.
Each brings a `fnn_utils.py` that imports Matplotlib at the top, as students' copies do.
"""

import argparse
import csv
import io
import itertools
import os
import runpy
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOLUTIONS = ROOT / "tests" / "course" / "solutions"


def make_class(folder: Path, size: int) -> list[float]:
    """Write the tarballs, and return the total that each should get."""
    faults = [
        *runpy.run_path(str(SOLUTIONS / "faults.py"))["FAULTS"].values(),
        *runpy.run_path(str(SOLUTIONS / "real_class.py"))["CASES"].values(),
    ]
    kinds = [(source, 15 - sum(lost.values())) for source, lost, _ in faults]
    right = ("textbook.py", "accumulating.py", "matrices.py")
    kinds += [((SOLUTIONS / name).read_text(encoding="utf-8"), 15) for name in right * 2]
    helper = (ROOT / "backprop" / "course" / "kit" / "fnn_utils.py").read_text(encoding="utf-8")
    helper = helper.replace("import numpy as np", "import matplotlib.pyplot\nimport numpy as np")
    students = list(itertools.islice(itertools.cycle(kinds), size))
    folder.mkdir(parents=True)
    for number, (source, _) in enumerate(students):
        with tarfile.open(folder / f"student{number:04}.tar.gz", "w:gz") as tar:
            for name, text in {"backprop-softmax.py": source, "fnn_utils.py": helper}.items():
                member = tarfile.TarInfo(f"cw1-2020-files/{name}")
                member.size = len(text.encode())
                tar.addfile(member, io.BytesIO(text.encode()))
    return [total for _, total in students]


def timed_grading(hand_ins: Path, out: Path, jobs: int) -> float:
    command = [
        sys.executable,
        "-m",
        "backprop",
        "grade",
        str(hand_ins),
        "--out",
        str(out),
        "--jobs",
        str(jobs),
    ]
    start = time.perf_counter()
    subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Time backprop grade on a made-up class.")
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", metavar="DIR", type=Path, help="leave the class and its marks here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        expected = make_class(folder / "class", args.size)
        before = os.times()
        seconds = timed_grading(folder / "class", folder / "marks", args.jobs)
        processor = sum(os.times()[2:4]) - sum(
            before[2:4]
        )  # of child processes, which Windows does not report
        with open(folder / "marks" / "grades.csv", encoding="utf-8", newline="") as file:
            totals = [float(row["total"]) for row in csv.DictReader(file)]
        print(f"{args.size} hand-ins, {args.jobs} jobs: {seconds:.0f} s, {processor:.0f} CPU-s")
        print(
            f"{sum(got == total for got, total in zip(totals, expected, strict=True))} got the expected total"
        )
        first, *_, last = sorted((folder / "class").iterdir())
        first.write_bytes(last.read_bytes())
        print(
            f"again, with one changed: {timed_grading(folder / 'class', folder / 'marks', args.jobs):.1f} s"
        )


if __name__ == "__main__":
    main()
