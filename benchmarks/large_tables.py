"""`train`, reading and `predict` on a large table, as whole processes, beside pandas with gradient boosting.

It is the suite `tables` of run.py. By itself: python benchmarks/large_tables.py [--rows 300000] [--rounds 3]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

MAKE = """
import sys, numpy as np, pandas as pd
rows, rng = int(sys.argv[1]), np.random.default_rng(0)
x, words = rng.normal(size=(rows, 14)), rng.integers(0, [4, 8, 20], (rows, 3))
signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + (x[:, 3] > 0.5) + x[:, 4:8].sum(axis=1) / 3
signal += np.cos(words).sum(axis=1) / 2
frame = pd.DataFrame(np.where(rng.random(x.shape) < 0.02, np.nan, x).round(3)).add_prefix("n")
for i, column in enumerate(words.T):
    frame[f"w{i}"] = np.array([f"kind {letter}" for letter in "abcdefghijklmnopqrst"])[column]
classes = np.digitize(signal + rng.normal(size=rows) / 2, [-0.3, 1.1])
frame["label"] = np.array(["low", "middle", "high"])[classes]
frame.to_csv("table.csv", index=False)
"""
READ = """
import pandas as pd
x = pd.read_csv("table.csv", dtype=dict.fromkeys(["w0", "w1", "w2"], "category"))
y = x.pop("label")
"""
TRAIN = f"""{READ}
import pickle
from sklearn.ensemble import HistGradientBoostingClassifier
held = len(x) // 10
model = HistGradientBoostingClassifier().fit(x[held:], y[held:])
pickle.dump(model, open("peer.pickle", "wb"))
print(f"accuracy: {{model.score(x[:held], y[:held]):.4f}}")
"""
PREDICT = f"""{READ}
import pickle, sys
model = pickle.load(open("peer.pickle", "rb"))
p = model.predict_proba(x)
answers = {{"prediction": model.classes_[p.argmax(axis=1)], "probability": p.max(axis=1).round(4)}}
pd.DataFrame(answers).to_csv(sys.stdout, index=False)
"""
OUR_FRAME = f"{READ}\nimport backprop\nbackprop.load_model('ours.npz').predict(x)"
PEER_FRAME = f"{READ}\nimport pickle\npickle.load(open('peer.pickle', 'rb')).predict_proba(x)"
COMMAND = "-m", "backprop"
PACKAGE = Path(__file__).resolve().parents[1] / "backprop"
JOBS = {
    "train": ([*COMMAND, "train", "table.csv", "--save", "ours.npz", "--seed", "0"], ["-c", TRAIN]),
    "read": (["-c", "import backprop; backprop.load_dataset('table.csv')"], ["-c", READ]),
    "predict": ([*COMMAND, "predict", "ours.npz", "table.csv"], ["-c", PREDICT]),
    "predict, from a DataFrame": (["-c", OUR_FRAME], ["-c", PEER_FRAME]),
}


def run(arguments: list[str], folder: str) -> tuple[float, float, str]:
    """Seconds, peak megabytes, and the accuracy if it prints one."""
    with Path(folder, "out.txt").open("w+") as out:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=out, stderr=out)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        last = (out.read().splitlines() or [""])[-1]
    if process.returncode:
        raise SystemExit(last)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return seconds, megabytes, f"{last.partition('accuracy: ')[2][:5]}, ".lstrip(", ")


def race(rows: int = 300_000, rounds: int = 3) -> None:
    print(
        f"\n### tables: {rows:,} rows\n\n| Work | ours | pandas and boosting | speed-up |\n|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        run(["-m", "compileall", "-q", str(PACKAGE)], folder)  # as pip has done for the peers
        run(["-c", MAKE, str(rows)], folder)
        for name, sides in JOBS.items():
            turns = [[run(side, folder) for side in sides] for _ in range(rounds)]
            cells = [
                f"{median(each[0] for each in side):.3g} s ({side[0][2]}{side[0][1]:.0f} MB)"
                for side in zip(*turns, strict=True)
            ]
            ratios = [peer[0] / ours[0] for ours, peer in turns]
            up = f"**{median(ratios):.2f}** ({min(ratios):.2f}-{max(ratios):.2f})"
            print(f"| {' | '.join([name, *cells, up])} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--rounds", type=int, default=3)
    race(**vars(parser.parse_args()))
