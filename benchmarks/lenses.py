"""Lenses: an epoch of 784-20-20-20-10 on Fashion-MNIST beside Sequential.fit, and time against chain length.

python benchmarks/lenses.py [--rows 60000] [--batch-size 50] [--repeats 7]
"""

import argparse
import functools
import operator
import statistics
import time
import timeit
from collections.abc import Callable

import numpy as np

import backprop as nn
from backprop import lenses

SIZES = (784, 20, 20, 20, 10)


def losses() -> dict[str, lenses.Para]:
    """The same loss three ways, each further from the form that the engine takes as it is."""
    logits = lenses.affine(784, 20) >> lenses.relu(20)
    for _ in range(2):
        logits = logits >> lenses.affine(20, 20) >> lenses.relu(20)
    logits = logits >> lenses.affine(20, 10)
    log_p = logits >> lenses.softmax(10) >> lenses.log(10)
    labels = lenses.identity(10)
    return {
        "loss_morphism": lenses.loss_morphism(784, SIZES[1:-1], 10, "softmax"),
        "by hand, with softmax_cross_entropy": logits @ labels >> lenses.softmax_cross_entropy(10),
        "by hand, from softmax, log, multiply and total": (
            log_p @ labels >> lenses.multiply(10) >> lenses.total(10) >> lenses.scale(1, -0.1)
        ),
    }


def seconds(job: Callable[[], object]) -> float:
    """Processor time, which other programs disturb less than they do the clock."""
    return timeit.timeit(job, number=1, timer=time.process_time)


def epochs(rows: int, batch_size: int, repeats: int) -> None:
    data = nn.load_dataset()
    x, y = data.train_x[:rows] / 255, np.eye(10)[data.train_y[:rows]]
    examples = np.hstack([x, y])
    layers = [nn.Dense(size, "relu") for size in SIZES[1:-1]]
    model = nn.Sequential([nn.Input([784]), *layers, nn.Dense(10, "softmax")], seed=0)
    start = model.get_weights()
    theta = np.concatenate([np.vstack(pair).T.ravel() for pair in zip(start[::2], start[1::2], strict=True)])

    def fit(make_optimizer: Callable[[], nn.Optimizer]) -> None:
        model.set_weights(start)
        model.compile(make_optimizer(), "categorical_crossentropy")
        model.fit(x, y, batch_size, verbose=0, shuffle=False)

    print(f"{len(x):,} rows in batches of {batch_size}, float64; medians of {repeats} interleaved runs")
    print("| Loss | Optimiser | put, s | Sequential.fit, s | Ratio | get, s | Making the lens, s |")
    print("|---|---|---|---|---|---|---|")
    for name, loss in losses().items():
        for rule, ours, theirs in (
            ("gradient descent", lenses.gradient_descent(0.5), lambda: nn.SGD(0.05)),
            ("Adam", lenses.adam(), nn.Adam),
        ):
            began = time.process_time()
            epoch = lenses.one_epoch_update(loss, ours, examples, batch_size)
            making, w = time.process_time() - began, ours.initial_state(theta)
            jobs = [functools.partial(*job) for job in ((epoch.put, w), (fit, theirs), (epoch.get, w))]
            runs = [[seconds(job) for job in jobs] for _ in range(repeats)]
            put, sequential, get = map(statistics.median, zip(*runs, strict=True))
            ratio = statistics.median(run[0] / run[1] for run in runs)
            times = f"{put:.3f} | {sequential:.3f} | {ratio:.2f} | {get:.3f} | {making:.3f}"
            print(f"| {name} | {rule} | {times} |", flush=True)


def chains(repeats: int) -> None:
    link = lenses.reverse_derivative(lenses.tanh(4))
    print("\n| Lenses in the chain | Composing, ms | put, ms | put, µs a lens |")
    print("|---|---|---|---|")
    for length in 10, 100, 1000, 10_000:
        compose = functools.partial(functools.reduce, operator.rshift, [link] * length)
        put = functools.partial(compose().put, np.ones(4), np.ones(4))
        composing, back = (statistics.median(seconds(job) for _ in range(repeats)) for job in (compose, put))
        print(f"| {length:,} | {composing * 1e3:.2f} | {back * 1e3:.2f} | {back / length * 1e6:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=60_000)
    parser.add_argument("--batch-size", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    epochs(args.rows, args.batch_size, args.repeats)
    chains(args.repeats)


if __name__ == "__main__":
    main()
