"""The five experiments of task 6: which settings each tries, at each size, and what it draws."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from backprop.plots import Figure
from backprop.plots.sweeps import bands, error_bars, heat_map
from backprop.sweeps.results import Results
from backprop.workflows.settings import Settings, format_setting

type Setting = dict[str, Any]  # keywords of `Settings`
type Figures = dict[str, Figure]

RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0)
COARSE, MEDIUM, FINE = range(3)  # how many values a grid has


class Size(NamedTuple):
    detail: int
    rows: int  # training images
    epochs: int
    final_epochs: int  # on all the images
    hidden: tuple[int, ...] = Settings.hidden  # the assignment's

    @property
    def longest(self) -> int:
        """The epochs of the experiment on training time."""
        return self.epochs * (6 if self.detail == FINE else 4)

    def baseline(self, **changes: Any) -> Setting:
        """The coursework's defaults, but for `changes`."""
        names = "activation", "learning_rate", "batch_size"
        usual = {name: getattr(Settings, name) for name in names}
        return {"hidden": self.hidden, **usual, "epochs": self.epochs, **changes}

    def crossed(self, name: str, rates_by_value: Mapping[Any, tuple[float, ...]]) -> list[Setting]:
        """Each value of one setting, at each of its own learning rates."""
        pairs = ((value, rate) for value, rates in rates_by_value.items() for rate in rates)
        return [self.baseline(**{name: value, "learning_rate": rate}) for value, rate in pairs]


SEEDS = 3  # fewer give no useful interval
SIZES = (
    Size(COARSE, 2000, 3, 5),
    Size(COARSE, 6000, 4, 8),
    Size(MEDIUM, 12_000, 5, 12),
    Size(MEDIUM, 25_000, 8, 20),
    FULL := Size(FINE, 50_000, 10, 20),
)


class Design(NamedTuple):
    settings: Callable[[Size], list[Setting]]
    figures: Callable[[Results], Figures]


def between(low: float, high: float) -> tuple[float, ...]:
    return tuple(rate for rate in RATES if low <= rate <= high)


def time_settings(size: Size, stops: Sequence[int] = ()) -> list[Setting]:
    """One long run for each shape. A class that hides its epochs needs a run for each of `stops` too."""
    shapes = dict.fromkeys([size.hidden] if size.detail == COARSE else [(100,), size.hidden])
    lengths = sorted({*stops, size.longest})
    return [size.baseline(hidden=hidden, learning_rate=0.1, epochs=n) for hidden in shapes for n in lengths]


def time_figures(results: Results) -> Figures:
    lines = {format_setting(summary.values["hidden"]): summary for summary in results.best_by("hidden")}
    return {
        "training_time": bands(lines, "val_accuracy", title="layers", training=True),
        "training_time_loss": bands(lines, "val_loss", title="layers", training=True),
    }


def rate_settings(size: Size) -> list[Setting]:
    rates = [(0.01, 0.05, 0.2, 1.0), (0.002, 0.01, 0.05, 0.1, 0.2, 0.5, 1.0), RATES][size.detail]
    return [size.baseline(learning_rate=rate) for rate in rates]


def rate_figures(results: Results) -> Figures:
    by_rate = {summary.values["learning_rate"]: summary for summary in results.best_by("learning_rate")}
    best = results.ranked[0].values["learning_rate"]
    shown = sorted({min(by_rate), Settings.learning_rate, best, 1.0})
    lines = {f"{rate:g}": by_rate[rate] for rate in shown}
    return {
        "learning_rate": error_bars({"": by_rate}, "learning_rate"),
        "learning_rate_curves": bands(lines, "val_accuracy", title="learning rate"),
    }


def batch_settings(size: Size) -> list[Setting]:
    grids: list[dict[int, tuple[float, ...]]] = [
        {10: (0.01, 0.05), 50: (0.01, 0.2), 200: (0.01, 0.2)},
        {10: (0.01, 0.05, 0.1), 50: (0.01, 0.1, 0.2), 200: (0.01, 0.2, 0.5), 1000: (0.01, 0.2, 0.5)},
        {
            20: between(0.01, 0.2),
            50: between(0.01, 0.5),
            100: (0.01, *between(0.05, 0.5)),
            200: (0.01, *between(0.1, 1)),
            1000: (0.01, *between(0.1, 1)),
        },
    ]
    return size.crossed("batch_size", grids[size.detail])


def batch_figures(results: Results) -> Figures:
    every, usual = results.best_by("batch_size", "learning_rate"), Settings.learning_rate
    at_usual = [summary for summary in every if summary.values["learning_rate"] == usual]
    series = {"best rate for each": results.best_by("batch_size"), f"rate {usual}": at_usual}
    lines = {label: {s.values["batch_size"]: s for s in summaries} for label, summaries in series.items()}
    return {
        "batch_size": error_bars(lines, "batch_size"),
        "batch_size_by_rate": heat_map(results, "learning_rate", "batch_size"),
    }


def topology_settings(size: Size) -> list[Setting]:
    widths = [(10, 20, 50), (10, 20, 100), (10, 20, 50, 100, 200)][size.detail]
    depths = [(2, 3), (2, 3, 6), (0, 2, 3, 4, 8)][size.detail]
    rates = [(0.05, 0.2), (0.05, 0.1, 0.2), between(0.05, 0.5)][size.detail]
    shapes = [*((width,) for width in reversed(widths)), *((20,) * depth for depth in depths), size.hidden]
    grid = dict.fromkeys(shapes, rates)
    if size.detail == FINE:  # the smallest networks like lower rates, and the largest are the dearest to try
        grid |= {shape: between(0.02, 0.2) for shape in ((), (10,))}
        grid |= {shape: between(0.1, 0.5) for shape in ((100,), (200,))}
    return size.crossed("hidden", grid)


def topology_figures(results: Results) -> Figures:
    tuned = {summary.values["hidden"]: summary for summary in results.best_by("hidden")}
    widths = {shape[0]: summary for shape, summary in tuned.items() if len(shape) == 1}
    depths = {len(shape): summary for shape, summary in tuned.items() if set(shape) <= {20}}
    title = "each at its best learning rate"
    return {
        "topology_width": error_bars({"": widths}, "units in one hidden layer", title),
        "topology_depth": error_bars({"": depths}, "hidden layers of 20 units", title),
    }


def activation_settings(size: Size) -> list[Setting]:
    grids: list[dict[str, tuple[float, ...]]] = [
        {"relu": (0.05, 0.2), "tanh": (0.05, 0.2), "sigmoid": (0.2, 2.0)},
        {"relu": (0.01, 0.1, 0.2), "tanh": (0.01, 0.1, 0.5), "sigmoid": (0.01, 0.5, 1.0, 2.0)},
        {
            **dict.fromkeys(("relu", "leaky_relu", "elu", "tanh"), between(0.05, 1)),
            "identity": between(0.02, 0.5),
            "sigmoid": (0.01, *between(0.2, 2)),
        },
    ]
    return size.crossed("activation", grids[size.detail])


def activation_figures(results: Results) -> Figures:
    tuned = {summary.values["activation"]: summary for summary in results.best_by("activation")}
    return {
        "activation": error_bars({"": tuned}, "activation", "each at its best learning rate"),
        "activation_by_rate": heat_map(results, "learning_rate", "activation"),
    }


DESIGNS = {
    "learning_rate": Design(rate_settings, rate_figures),
    "batch_size": Design(batch_settings, batch_figures),
    "activation": Design(activation_settings, activation_figures),
    "topology": Design(topology_settings, topology_figures),
    "training_time": Design(time_settings, time_figures),
}


def combined_settings(size: Size, best: Mapping[str, Setting]) -> list[Setting]:
    """The winners of the experiments together, from `best`, each experiment's best setting.

    Each won at a rate of its own, so the rate is tuned again. They may not suit each other, so the best
    shape also competes as it was.
    """
    shape, batch = best["topology"], best["batch_size"]
    together = size.baseline(
        hidden=shape["hidden"], activation=best["activation"]["activation"], batch_size=batch["batch_size"]
    )
    place = RATES.index(batch["learning_rate"])
    rates = RATES[place - 1 : place + 2]
    alone = size.baseline(hidden=shape["hidden"], learning_rate=shape["learning_rate"])
    settings = [{**together, "learning_rate": rate} for rate in rates]
    return settings if alone in settings else [*settings, alone]
