"""Time backprop beside JAX, PyTorch and scikit-learn, and print Markdown tables. Needs ".[peers]" and Unix.

    python benchmarks/run.py [SUITE ...] [--rounds 5] [--peers jax torch sklearn]

Each side lives in its own process and is warmed up; then the sides take turns, round after round.
"""

import argparse
import importlib
import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from statistics import median

import large_tables
import numpy as np
from cases import Case, Job
from threadpoolctl import threadpool_info

FIVE = [
    Case(epochs=5),
    Case(batch=10, epochs=2),
    Case((784, 100, 10), 32, epochs=3),
    Case((784, 256, 128, 10), 128, epochs=2),
    Case((784, 1024, 512, 10), 256),
]
SMALL = [
    Case((784, 32, 10), 64, epochs=5),
    Case((784, 17, 31, 10), 23, epochs=3, activation="tanh"),
    Case((784, 8, 10), 4),
    Case((784, 32, 32, 10), 16, epochs=2, rate=0.1, activation="sigmoid"),
    Case((784, *[16] * 11, 10), 32, epochs=3),
]
CORNERS = [
    Case(batch=1, rate=0.002, rows=20_000),
    Case(batch=4096, epochs=5, rate=0.1),
    Case(epochs=3, dtype="float64"),
    Case(rows=600_000),
]
EXAMPLES = [
    Case((2, 10, 1), 10_000, 1000, "adam", 0.1, data="saddle", dtype="float64"),
    Case((4, 1), 32, rate=0.001, data="sum", dtype="float64", rows=600_000),
]
RECIPES = [
    Case(network="dense 512-256 with batch norm", batch=256),
    Case(network="convnet 32-48-64-96", batch=128, rows=6400),
    Case(network="convnet 32-32-64-64", batch=64, rows=3200),
    Case(network="convnet 32-64, 5 x 5", batch=100, rows=6400),
    Case(network="convnet 32-64", batch=128, rows=6400),
    Case(network="convnet 32-64, stride 2", batch=64, rows=12_800),
    Case(network="convnet 6-16, 5 x 5", batch=32, rows=12_800),
]
PEERS = ("jax", "torch", "sklearn")
# name: (our functions, the peers' function, the peers that have it, cases)
SUITES = {
    "sgd": (("sgd", "train"), "train", PEERS, FIVE),
    "small": (("sgd", "train"), "train", PEERS, SMALL),
    "adam": (("train",), "train", PEERS, [case.with_adam() for case in FIVE]),
    "corners": (("train",), "train", PEERS, CORNERS),
    "examples": (("train",), "train", PEERS, EXAMPLES),
    "predict": (
        ("predict",),
        "predict",
        ("torch",),
        [Case(batch=1, epochs=5000), Case(batch=10_000, epochs=30)],
    ),
    "sweep": (("sweep",), "sweep", ("jax", "sklearn"), [Case(epochs=10)]),
    "process": (("sgd",), "train", PEERS, [Case(epochs=10)]),
    "recipes": (("recipe",), "recipe", ("torch",), RECIPES),
}
# These hold one side to older instructions than the other's.
NARROWING = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "NPY_DISABLE_CPU_FEATURES", "ATEN_CPU_CAPABILITY"
OUR_NAMES = {"sgd": "bp.sgd", "train": "fit"}
FAR_BEHIND = 2.5  # a peer this much slower than another stops after one round

_job: Job  # in a side's own process


def prepare(module: str, function: str, case: Case, warm: bool) -> None:
    """Load the data, warm up, and where a side has a choice of threads keep the faster."""
    global _job
    side = importlib.import_module(f"sides.{module}")
    if warm and hasattr(side, "set_threads") and function != "sweep":
        brief = replace(
            case, epochs=max(1, case.epochs // 10), rows=min(case.rows or 60_000, 100 * case.batch, 6400)
        )
        _job, seconds = getattr(side, function)(brief), {}
        for threads in (1, 2, 1, 2):
            side.set_threads(threads)
            seconds[threads] = run()[0]
        side.set_threads(min(seconds, key=seconds.get))
    _job = getattr(side, function)(case)
    if warm and not hasattr(side, "set_threads"):
        _job()


def run() -> tuple[float, float, float]:
    """Seconds, score and the process's peak megabytes."""
    started = time.perf_counter()
    scorer = _job()
    seconds = time.perf_counter() - started
    return (
        seconds,
        scorer(),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
    )


def close() -> None:
    if "joblib" in sys.modules:  # its idle workers would hold this process open
        importlib.import_module("joblib.externals.loky").get_reusable_executor().shutdown()


@dataclass
class Side:
    module: str
    function: str
    case: Case
    seconds: list[float] = field(default_factory=list)
    score: float = 0.0
    megabytes: float = 0.0

    def start(self, warm: bool) -> None:
        self.process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.process.submit(prepare, self.module, self.function, self.case, warm).result()

    def stop(self) -> None:
        self.process.submit(close).result()
        self.process.shutdown()

    def take_turn(self, whole_process: bool) -> None:
        time.sleep(0.15)  # until the last side's BLAS threads have stopped spinning
        started = time.perf_counter()
        if whole_process:
            self.start(warm=False)
        seconds, self.score, self.megabytes = self.process.submit(run).result()
        self.seconds.append(time.perf_counter() - started if whole_process else seconds)
        if whole_process:
            self.stop()

    def __str__(self) -> str:
        return f"{median(self.seconds):.3g} s ({self.score:.3g}, {self.megabytes:.0f} MB)"


def race(ours: list[Side], peers: list[Side], rounds: int, whole_process: bool) -> None:
    running = ours + peers
    for side in [] if whole_process else running:
        side.start(warm=True)
    for _ in range(rounds):
        for side in running:
            side.take_turn(whole_process)
        best = min(median(peer.seconds) for peer in peers)
        running = ours + [peer for peer in peers if median(peer.seconds) < FAR_BEHIND * best]
    for side in [] if whole_process else ours + peers:
        side.stop()


def product_rate() -> float:
    """GFLOP/s of a large float32 matrix product, on all cores."""
    a, times = np.ones((2000, 2000), np.float32), []
    for _ in range(5):
        started = time.perf_counter()
        a @ a
        times.append(time.perf_counter() - started)
    return 2 * len(a) ** 3 / median(times) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}, tables; by default, all"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    args = parser.parse_args()
    if unknown := set(args.suites) - {*SUITES, "tables"}:
        parser.error(f"unknown suite {unknown.pop()}")

    if [os.environ.pop(name) for name in NARROWING if name in os.environ]:  # NumPy has read them already
        os.execv(sys.executable, sys.orig_argv)
    kernels = {each["architecture"] for each in threadpool_info() if "architecture" in each}
    print(f"NumPy's kernels: {', '.join(kernels)}. A large product runs at {product_rate():.0f} GFLOP/s.")
    for suite in args.suites or [*SUITES, "tables"]:
        if suite == "tables":
            large_tables.race(rounds=args.rounds)
            continue
        functions, theirs, names, cases = SUITES[suite]
        if not (names := [name for name in names if name in args.peers]):
            continue
        labels = [OUR_NAMES.get(function, "ours") for function in functions]
        header = ["Work", "Repeats", *labels, *names, *(f"{label}: speed-up" for label in labels), "Of BLAS"]
        print(f"\n### {suite}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
        for case in cases:
            ours = [Side("ours", function, case) for function in functions]
            peers = [Side(f"with_{name}", theirs, case) for name in names]
            race(ours, peers, args.rounds, whole_process=suite == "process")
            fastest = min(peers, key=lambda peer: median(peer.seconds))
            ratios = [[p / s for p, s in zip(fastest.seconds, side.seconds, strict=True)] for side in ours]
            ups = [f"**{median(r):.2f}** ({min(r):.2f}-{max(r):.2f})" for r in ratios]
            dense = theirs == "train" and case.classify and suite != "process"
            share = f"{case.gigaflops() / median(ours[-1].seconds) / product_rate():.0%}" if dense else ""
            print(f"| {' | '.join(map(str, [case, case.epochs, *ours, *peers, *ups, share]))} |", flush=True)


if __name__ == "__main__":
    main()
