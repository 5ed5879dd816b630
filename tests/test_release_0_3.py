"""Release 0.3.0 wrote these models and runs from synthetic scans, and these predictions with the made-up weights."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from made_up_weights import fill_in_weights

import octreview as api
from octreview.training.runs.run_folder import RunFolder
from octreview.training.runs.study import StudyFolder

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("name", ["adapted-moe", "cascade"])
def test_a_model_answers_as_it_did(tmp_path, monkeypatch, octreview, read_csv, name):
    folder = fill_in_weights(shutil.copytree(SAMPLES / "models-0.3", tmp_path / "sample"))
    monkeypatch.setenv("OCTREVIEW_WEIGHTS", str(folder / "weights"))
    octreview("predict", folder / "scans", "--model", folder / name, "--exact", "--out", tmp_path / "p.csv")
    results = api.classify(folder / "scans", folder / name, exact=True)
    for then, now, result in zip(read_csv(folder / f"{name}.csv"), read_csv(tmp_path / "p.csv"), results, strict=True):
        probabilities = {column[2:]: float(then.pop(column)) for column in list(then) if column.startswith("p_")}
        assert then.items() <= now.items()
        assert result.probabilities == pytest.approx(probabilities, abs=2e-4)


@pytest.fixture
def interrupted(tmp_path, synthetic):
    def copy(name):
        """The run is pointed at this computer's drawing of its scans."""
        folder = shutil.copytree(SAMPLES / "interrupted-0.3" / name, tmp_path / name)
        for path in folder.rglob("job.json"):
            path.write_text(json.dumps(json.loads(path.read_bytes()) | {"scans": str(synthetic)}))
        for path in folder.rglob("scans.json"):
            fields = json.loads(path.read_bytes())
            digests = [hashlib.sha256((synthetic / scan[0]).read_bytes()).hexdigest() for scan in fields["scans"]]
            path.write_text(json.dumps(fields | {"digests": digests}))
        return folder

    return copy


def test_a_killed_run_goes_on_from_its_checkpoint(interrupted, octreview, events, no_checkpoints):
    run = RunFolder(fill_in_weights(interrupted("moe")))
    assert run.state().phase == "interrupted"
    octreview("resume", run.path)
    assert [plan["done"] for plan in events(run.path, "plan")] == [0, 5]
    assert api.load_model(run.path).classes and api.Run(run.path).figures["scans"] == 8


def test_a_killed_cross_validation_keeps_its_finished_folds(interrupted, backbone, octreview, events):
    backbone()
    folder = interrupted("cross-validation")
    octreview("resume", folder)
    assert [event["fold"] for event in events(folder, "fold")] == [1, 2, 3, 3, 4, 5]
    assert (folder / "results.csv").exists()


def test_a_killed_study_knows_where_each_run_stands(interrupted):
    study = StudyFolder(interrupted("study"))
    assert [(run.recipe.seed, run.state().phase) for run in study.runs()] == [(1, "interrupted"), (2, "waiting")]
