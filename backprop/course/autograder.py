"""The autograder for Gradescope: writing its zip, and what that runs for each upload."""

import json
import sys
import zipfile
from pathlib import Path

from backprop.course.assignment import read_assignment
from backprop.course.feedback import Feedback
from backprop.course.grading import Policy, grade
from backprop.course.marks import GRADER_FAILED
from backprop.course.rules import ASSIGNMENT
from backprop.course.starter import data_files
from backprop.course.submissions import walk
from backprop.errors import BackpropError
from backprop.io.writing import atomically, check_file, write_json

POLICY = "policy.json"
# Gradescope unpacks the zip in /autograder/source, runs setup.sh once, and run_autograder for each upload.
SCRIPTS = {
    "setup.sh": """#!/usr/bin/env bash
set -e
root="${AUTOGRADER_ROOT:-/autograder}"
# The image's python3 is too old for the grader, and Gradescope needs it as it is. So uv brings another.
python3 -m pip --version || { apt-get update && apt-get install -y python3-pip; }
python3 -m pip install --target "$root/uv" uv
export UV_PYTHON_INSTALL_DIR="$root/python" UV_NO_CACHE=1
"$root/uv/bin/uv" venv --python 3.14 "$root/venv"
"$root/uv/bin/uv" pip install --compile-bytecode --python "$root/venv" "numpy>=2.6" "matplotlib>=3.11" tqdm
""",
    "run_autograder": """#!/usr/bin/env bash
root="${AUTOGRADER_ROOT:-/autograder}"
mkdir -p "$root/results"
# This stands if Python fails. It has no score, as that is no fault of the student's.
echo '{"output": "The grader failed. Please tell your teacher.", "output_format": "text"}' \\
    > "$root/results/results.json"
cd "$root/source" && "${AUTOGRADER_PYTHON:-$root/venv/bin/python}" -m backprop.course.autograder "$root"
""",
}


def write_autograder(file: Path, policy: Policy) -> None:
    """Write the zip to upload: the two scripts, the policy, the assignment and its data, and this package."""
    if file.suffix.lower() != ".zip":
        raise BackpropError(f"Gradescope takes a zip file, so {file} should end in .zip")
    check_file(file, ours=lambda old: zipfile.is_zipfile(old) and zipfile.Path(old, POLICY).exists())
    package = Path(__file__).resolve().parents[1]
    sources = walk(package, lambda folder: folder.name != "fashion")
    files = {source.relative_to(package.parent).as_posix(): source for source in sources}
    flags = dict(vars(policy))
    assignment = flags.pop("assignment")
    toml = assignment.as_toml(data=assignment.data and "data", checks=assignment.checks and "checks.py")
    files |= {"checks.py": assignment.checks} if assignment.checks else {}
    with atomically(file) as temporary, zipfile.ZipFile(temporary, "w", strict_timestamps=False) as bundle:
        for name, text in {**SCRIPTS, POLICY: json.dumps(flags, default=list), ASSIGNMENT: toml}.items():
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = 3, 0o100755 << 16  # executable, even if made on Windows
            bundle.writestr(info, text)
        for name, source in files.items():
            bundle.write(source, name)
        for name, content in data_files(assignment).items():
            bundle.writestr(name if assignment.data else f"backprop/{name}", content)


def mark_upload(root: Path) -> None:
    flags = json.loads((root / "source" / POLICY).read_text(encoding="utf-8"))
    policy = Policy(**flags, assignment=read_assignment(root / "source" / ASSIGNMENT))
    result = grade(root / "submission", policy)
    # Gradescope needs a score. An upload with no code can be sent again, but our own failure must not be a 0.
    score: dict[str, object] = {} if result.status == GRADER_FAILED else {"score": result.total}
    shown = Feedback(result, policy.assignment.hints).gradescope()
    write_json(root / "results" / "results.json", score | shown)


if __name__ == "__main__":
    mark_upload(Path(sys.argv[1]))
