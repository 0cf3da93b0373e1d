"""Backpropagation in plain NumPy."""

__version__ = "1.0.0"
