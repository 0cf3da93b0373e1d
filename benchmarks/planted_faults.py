"""Hold the grader to three properties, over hand-ins of every style with up to three planted faults.

python benchmarks/planted_faults.py [--seeds 1000] [--first-seed 0]

A right solution gets full marks; each fault that can show is named, and no other; mending one never lowers
the total. Each seed grades its hand-in, and that hand-in with each of its faults mended.
"""

import argparse
import runpy
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from backprop.course.grading import grade
from backprop.course.marks import Grade
from backprop.engine.tuning.threads import job_count

PLANTED = runpy.run_path(str(Path(__file__).resolve().parents[1] / "tests/course/solutions/planted.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    args, grades = parser.parse_args(), dict[str, Grade]()

    def mark(source: str) -> Grade:
        if source not in grades:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "backprop-softmax.py").write_text(source, encoding="utf-8")
                grades[source] = grade(folder)
        return grades[source]

    seeds, broken = range(args.first_seed, args.first_seed + args.seeds), 0
    with ThreadPoolExecutor(job_count(args.jobs)) as pool:
        for found in filter(None, pool.map(lambda seed: PLANTED["violations"](seed, mark), seeds)):
            print(*found, sep="\n", flush=True)
            broken += 1
    print(f"{len(grades):,} different hand-ins from {len(seeds):,} seeds; {broken} seeds broke a property")


if __name__ == "__main__":
    main()
