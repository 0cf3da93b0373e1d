"""Starting the process that runs a student's code, and making sure that it ends."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# Our package is on the path only while it loads, so that it cannot shadow the student's own files.
_LAUNCH = (
    "import json, sys; sys.path[0] = sys.argv.pop(1); from {module} import main; "
    "del sys.path[0]; main(json.loads(sys.argv.pop()))"
)
_ENVIRONMENT = {
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8:replace",
    **{f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")},
}


@contextmanager
def host(module: str, job: Mapping[str, Any], folder: Path, stdin: int) -> Iterator[subprocess.Popen[bytes]]:
    """Run `module.main(job)` in `folder`, until the block ends. Its errors go to the file `log` there."""
    root = Path(__file__).resolve().parents[3]
    command = [sys.executable, "-c", _LAUNCH.format(module=module), str(root), json.dumps(job)]
    with open(folder / "log", "wb") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **_ENVIRONMENT},
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
    with process:
        try:
            yield process
        finally:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)  # with anything that the solution started
            process.kill()
            process.wait()


def last_words(folder: Path) -> str:
    """The end of the log, which is empty unless the process failed before it came to the student's code."""
    return " ".join((folder / "log").read_text(encoding="utf-8", errors="replace").split())[-300:]
