"""`backprop experiments` and `backprop report`, on a few hundred images."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pypdf
import pytest

import backprop
from backprop.cli import main
from backprop.studies import experiments
from backprop.studies.designs import COARSE, DESIGNS, SIZES, Size, time_settings
from backprop.studies.lab import Lab
from backprop.sweeps.plan import retrain

ROOT = Path(__file__).resolve().parents[2]
TINY = Size(COARSE, 500, 2, 8)

pytestmark = pytest.mark.task6


def read(file):
    return json.loads(file.read_bytes())


def text_of(pdf):
    return " ".join(" ".join(page.extract_text() for page in pypdf.PdfReader(pdf).pages).split())


@pytest.fixture(scope="module")
def data():
    whole = backprop.load_dataset()
    return replace(
        whole, **{name: getattr(whole, name)[:600] for name in ("train_x", "train_y", "test_x", "test_y")}
    )


@pytest.fixture(scope="module")
def run(data):
    """The experiments at a tiny size, so that no clock decides what runs."""

    def run(out, minutes=100, implementation=None):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(experiments, "SIZES", (TINY,))
            experiments.run_experiments(out, implementation, minutes, jobs=1, data=data)

    return run


@pytest.fixture(scope="module")
def results(run, tmp_path_factory):
    """Of a run that was interrupted in its third experiment, and resumed."""
    out, sweep, calls = tmp_path_factory.mktemp("results"), Lab.sweep, []

    def interrupted(*args):
        calls.append(args)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return sweep(*args)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt, match="carries on"):
        patch.setattr(Lab, "sweep", interrupted)
        run(out)
    assert main(["report", str(out)]) == 1
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Lab, "estimate")  # the size that was chosen is kept
        run(out)
    return out


@pytest.fixture
def folder(results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(results, "results")
    return tmp_path


def test_resuming_trains_each_run_once_and_only_the_final_one_sees_the_test_set(results):
    for name, design in DESIGNS.items():
        record = read(results / f"{name}.json")
        journal = (results / "sweeps" / name / "trials.jsonl").read_text().splitlines()
        assert record["runs"] == len(journal) == 3 * len(design.settings(TINY))
        assert record["rows"]["test"] == 0
    final, chosen = read(results / "final.json"), read(results / "combined.json")["settings"][0]
    assert all(
        final[name] == chosen[name] for name in ("hidden", "activation", "batch_size", "learning_rate")
    )
    assert (final["trained_on"], final["scored_on"]) == (600, 600)
    assert final["accuracy"] == pytest.approx(sum(final["confusion"][i][i] for i in range(10)) / 600)
    assert final["accuracy"] > 0.5


@pytest.mark.parametrize("size", SIZES)
def test_every_size_can_answer_the_drafts_questions(size):
    def tried(experiment, name):
        return {setting[name] for setting in DESIGNS[experiment].settings(size)}

    shapes = tried("topology", "hidden")
    widths, depths = {s for s in shapes if len(s) == 1}, {s for s in shapes if set(s) <= {20}}
    factors = [tried(name, name) for name in ("learning_rate", "batch_size", "activation")]
    assert min(map(len, [*factors, widths, depths])) >= 3 and size.final_epochs >= 5


def test_runs_of_several_lengths_make_a_curve_for_a_class_that_hides_its_epochs(data, tmp_path):
    right = (ROOT / "tests" / "course" / "solutions" / "textbook.py").read_text()
    hidden = right.replace("for _ in range(epochs):", "while (epochs := epochs - 1) >= 0:")
    (tmp_path / "mine.py").write_text(hidden)
    lab = Lab(tmp_path, data, 1, tmp_path / "mine.py")
    lab.draw(DESIGNS["training_time"], lab.sweep("training_time", time_settings(TINY, (1, 2)), 200, 1))
    (setting,) = read(tmp_path / "training_time.json")["settings"]
    assert setting["stops"] == [1, 2, 8] and len(setting["curves"]["val_loss"]) == 3


def test_finished_experiments_run_again_only_for_other_code(run, folder, monkeypatch, capsys):
    monkeypatch.setattr(Lab, "sweep", lambda *_: sys.exit())
    run(Path("results"))
    assert "already finished" in capsys.readouterr().out
    monkeypatch.setattr(experiments, "code_key", lambda _: "edited")
    with pytest.raises(SystemExit):
        run(Path("results"))
    assert "code has changed" in capsys.readouterr().out
    assert not Path("results/final.json").exists()


def test_a_final_run_that_diverges_is_tried_at_half_the_rate(data, tmp_path, monkeypatch):
    def fragile(setting, *others):
        return None if setting["learning_rate"] > 0.06 else retrain(setting, *others)

    monkeypatch.setattr("backprop.studies.lab.retrain", fragile)
    assert Lab(tmp_path, data).final_run({"learning_rate": 0.2, "epochs": 1})["learning_rate"] == 0.05


def test_a_wrong_class_is_named_before_any_training(run, tmp_path, monkeypatch, capsys):
    right = (ROOT / "tests" / "course" / "solutions" / "textbook.py").read_text()
    (tmp_path / "mine.py").write_text(right.replace("-np.log(pred[", "np.log(pred["))
    monkeypatch.setattr(Lab, "estimate", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        run(tmp_path / "results", implementation=tmp_path / "mine.py")
    assert "This class is not right yet: it gets 14" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["final.json", "progress.json", "figures/activation.png"])
def test_experiments_keep_someones_own_file(name, tmp_path, capsys):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("[1]")
    assert main(["experiments", "--out", str(tmp_path)]) == 1
    assert "not replaced" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "[1]"


@pytest.mark.usefixtures("typst")
def test_rebuilding_refreshes_the_numbers_and_keeps_the_prose(folder, capsys):
    assert main(["report", "results"]) == 0
    assert len(pypdf.PdfReader("report.pdf").pages) <= 5
    assert text_of("report.pdf").count("TO ANSWER:") == 8
    assert "Still to do" in capsys.readouterr().out

    mine = Path("report.typ").read_text(encoding="utf-8").replace("#ask[", "#[") + "\nMy own words."
    Path("report.typ").write_text(mine, encoding="utf-8")
    rates = read(Path("results/learning_rate.json"))
    rates["settings"][0]["val_accuracy"] = [0.90, 0.91, 0.92]  # s = 1 point, and t = 4.303
    Path("results/learning_rate.json").write_text(json.dumps(rates))
    assert main(["report", "results"]) == 0
    assert Path("report.typ").read_text(encoding="utf-8") == mine
    text = text_of("report.pdf")
    assert "My own words." in text and "91.0 ± 2.5%" in text and "TO ANSWER:" not in text
    assert "backprop submit" in capsys.readouterr().out


@pytest.mark.usefixtures("typst")
def test_a_draft_builds_when_settings_diverged(folder):
    for name in DESIGNS:
        record = read(Path(f"results/{name}.json"))
        for setting in record["settings"][1:]:
            setting.update(diverged=3, val_accuracy=[], accuracy=[], val_loss=[])
        Path(f"results/{name}.json").write_text(json.dumps(record))
    assert main(["report", "results"]) == 0
    assert "(diverged)" in text_of("report.pdf")


@pytest.mark.usefixtures("typst")
def test_a_pdf_that_we_did_not_make_is_kept(folder, capsys):
    Path("report.pdf").write_bytes(b"%PDF from a word processor")
    assert main(["report", "results"]) == 1
    assert "report.pdf was not made by this command" in capsys.readouterr().err
    assert sorted(path.name for path in folder.iterdir()) == ["report.pdf", "results"]
    assert Path("report.pdf").read_bytes() == b"%PDF from a word processor"


@pytest.mark.usefixtures("typst")
def test_a_slip_in_the_draft_is_located_and_the_last_pdf_stays(folder, capsys):
    assert main(["report", "results"]) == 0
    before = Path("report.pdf").read_bytes()
    Path("report.typ").write_text("Fine.\n#nonsense\n")
    assert main(["report", "results"]) == 1
    assert "report.typ:2" in capsys.readouterr().err
    assert Path("report.pdf").read_bytes() == before


def test_the_scripts_write_every_record_that_our_report_reads(tmp_path):
    script = ROOT / "experiments" / "run_all.py"
    subprocess.run([sys.executable, script, "--quick", "--jobs", "1", "--out", tmp_path], check=True)
    for pattern in "*.json", "figures/*":
        written, committed = (
            {f.name for f in (r / "results").glob(pattern)} for r in (tmp_path, ROOT / "report")
        )
        assert written == committed - {"published.json"}
