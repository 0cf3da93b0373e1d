"""Loading a CSV file: time beside np.loadtxt, and how time and memory grow with the rows.

python benchmarks/tables.py [--rows 1000000] [--repeats 5]
"""

import argparse
import re
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from backprop.io.loading import load_dataset

KINDS = ("whole numbers", "decimals", "numbered classes", "named classes", "decimal commas", "gaps")


def write_table(path: Path, kind: str, rows: int) -> Callable[[], object]:
    """Write four features and a target; return the np.loadtxt call that reads the same values."""
    rng = np.random.default_rng(0)
    x = rng.integers(1, 101, (rows, 4)) if kind == "whole numbers" else rng.normal(size=(rows, 4)).round(5)
    y = x.sum(axis=1).round(5)
    if kind == "numbered classes":
        y = rng.integers(0, 3, rows)
    elif kind == "named classes":
        y = rng.choice(["setosa", "versicolor", "virginica"], rows)
    text = "a,b,c,d,y\n" + "".join(map("{},{},{},{},{}\n".format, *x.T.tolist(), y.tolist()))
    clean = path.with_suffix(".clean")
    clean.write_text(text, encoding="utf-8")
    # np.loadtxt cannot read decimal commas or gaps, so it is timed on the clean table.
    if kind == "decimal commas":
        text = text.replace(",", ";").replace(".", ",")
    elif kind == "gaps":  # in about 1% of the cells
        text = re.sub(r"[-.\d]*77,", "NA,", text)
    path.write_text(text, "utf-8")
    dtype = "f8,f8,f8,f8,U10" if kind == "named classes" else float
    return partial(np.loadtxt, clean, dtype, delimiter=",", skiprows=1)


def seconds(job: Callable[[], object]) -> float:
    """Processor time, which other programs disturb less than they do the clock."""
    start = time.process_time()
    job()
    return time.process_time() - start


def peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    print(
        f"{args.rows:,} rows; medians of {args.repeats} interleaved runs; growth is from a tenth of the rows"
    )
    print("| Table | Ours, s | np.loadtxt, s | Ratio | Peak, MB | Growth in time | Growth in memory |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.csv"), Path(folder, "small.csv")
        for kind in KINDS:
            peer = write_table(large, kind, args.rows)
            write_table(small, kind, args.rows // 10)
            load_large, load_small = partial(load_dataset, large), partial(load_dataset, small)
            runs = [(seconds(load_large), seconds(peer), seconds(load_small)) for _ in range(args.repeats)]
            ours, theirs, tenth = map(statistics.median, zip(*runs, strict=True))
            ratio = statistics.median(run[0] / run[1] for run in runs)
            peak = peak_megabytes(load_large)
            print(
                f"| {kind} | {ours:.2f} | {theirs:.2f} | {ratio:.2f} | {peak:.0f} | {ours / tenth:.1f}"
                f" | {peak / peak_megabytes(load_small):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
