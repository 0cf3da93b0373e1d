"""What `--seed` and `--jobs` mean when they are left out."""

from __future__ import annotations

import secrets

from backprop.errors import whole_number


def new_seed() -> int:
    """A seed that is short enough to print and to type again."""
    return secrets.randbelow(1_000_000)


def job_count(jobs: int | None) -> int:
    """`jobs`, checked; or for None or -1, the number of cores that this process may use."""
    if jobs not in (None, -1):
        return whole_number("jobs", jobs)
    import joblib

    return int(joblib.cpu_count())
