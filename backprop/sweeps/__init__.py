"""Sweeps: compare training settings over several seeds, and choose between them on validation data."""

from backprop.sweeps.files import load_results
from backprop.sweeps.results import Results
from backprop.sweeps.space import LogRange

__all__ = ["LogRange", "Results", "load_results"]
