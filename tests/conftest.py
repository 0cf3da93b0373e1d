import importlib
import os

import pytest
from hypothesis import settings

# Tests run side by side on small arrays, where a second BLAS thread only competes for a core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def typst():
    """Under Wine it is installed, but cannot load."""
    try:
        return importlib.import_module("typst")
    except ImportError:
        pytest.skip("typst does not load here")


def pytest_runtest_setup(item):
    """A test that is given the name of an .h5 file needs h5py."""
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if any(str(value).endswith(".h5") for value in values):
        pytest.importorskip("h5py")
