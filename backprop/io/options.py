"""What a user can say about how to read their data. Each overrules one rule, and is a flag of `train`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from backprop.errors import BackpropError, option, unknown

TASKS = "classify", "regress"


@dataclass(frozen=True)
class Reading:
    """A column is given by its name, or its number from 1."""

    target: str | None = None
    task: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()
    group: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: Sequence[str] | None = None
    encoding: str | None = None
    pixels: bool | None = None
    image_size: int | None = None

    def __post_init__(self) -> None:
        if self.task is not None and self.task not in TASKS:
            raise unknown("task", self.task, TASKS)
        for name in ("ignore", "categorical", "keep", "missing"):
            if isinstance(given := getattr(self, name), (str, int, float)):
                object.__setattr__(self, name, str(given).split(",") if name == "missing" else [str(given)])

    def only(self, allowed: Sequence[str], data: str) -> None:
        """Refuse any other option, since it would do nothing for this kind of `data`."""
        for name in OPTIONS:
            if name not in allowed and getattr(self, name) not in (None, (), []):
                meant_for = "a folder of pictures" if name == "image_size" else "a table's file"
                raise BackpropError(f"{option(name)} is for {meant_for}, and this is {data}; drop it")


OPTIONS = tuple(field.name for field in fields(Reading))
