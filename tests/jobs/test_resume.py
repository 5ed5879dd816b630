import json
import random
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from octreview.errors import UserError
from octreview.jobs.worker import attempt
from octreview.models.saved import SavedModel
from octreview.training.runs.history import read_history
from octreview.training.runs.run_folder import RunFolder

LONGER = ("schedule.cycles=3", "schedule.min_updates=24")


def curves(run):
    history = read_history(run.events)
    return [[event | {"seconds": 0} for event in own.values()] for own in (history.updates, history.cycles)]


def interrupting(task, at, action):
    def progress(name, done, total):
        if (name, done) == (task, at):
            action()

    return progress


def power_cut():
    raise KeyboardInterrupt


def test_a_run_killed_again_and_again_ends_with_the_weights_of_an_unbroken_one(
    synthetic, tmp_path, set_up, tiny, until, events, no_process_left
):
    whole = set_up(synthetic, tmp_path / "whole", "default", *tiny, *LONGER)
    broken = set_up(synthetic, tmp_path / "broken", "default", *tiny, *LONGER, "checkpoint_seconds=0.5")
    attempt(whole, "cpu")
    command = [sys.executable, "-m", "octreview", "resume", broken.path]
    for update in (6, 18):  # within a cycle, and at the end of one
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            until(lambda update=update: update in read_history(broken.events).updates)
            time.sleep(random.Random(update).uniform(0, 0.2))
            process.kill()
        assert broken.state().phase == "interrupted"
    with broken.events.open("a") as file:
        file.write('{"event": "upd')
    attempt(broken, "cpu")

    assert SavedModel.open(broken.path).identity == SavedModel.open(whole.path).identity
    assert broken.test_predictions.read_bytes() == whole.test_predictions.read_bytes()
    assert curves(broken) == curves(whole) and read_history(broken.events).latest["plan"]["done"] > 0
    assert not broken.checkpoints.exists() and not list(broken.path.rglob("*.part"))


def test_a_cascade_resumes_in_any_phase(synthetic, tmp_path, set_up, backbone, monkeypatch):
    small = (f"network.backbone={backbone('densenet121.tv_in1k')}", "network.input_size=64", "network.tuned_block=4")
    quick = ("autoencoder.epochs=1", "heads.epochs=2", "heads.augmented_copies=0", "schedule.cycles=1")
    settings = (*small, *quick, "schedule.min_updates=2", "precision=fp32", "checkpoint_seconds=0")
    whole, broken = (set_up(synthetic, tmp_path / name, "cascade", *settings) for name in ("whole", "broken"))
    expected = attempt(whole, "cpu")[0].model.identity
    monkeypatch.setenv("OCTREVIEW_HOME", str(tmp_path / "without the first run's cache"))
    for task in ("Training the autoencoder", "Training", "Extracting features", "Training the stage two MLP"):
        with pytest.raises(KeyboardInterrupt):
            attempt(broken, "cpu", interrupting(task, 1, power_cut))
    assert attempt(broken, "cpu")[0].model.identity == expected


def test_cross_validation_goes_on_with_the_fold_that_it_was_in(synthetic, tmp_path, set_up, backbone, events):
    settings = (f"network.backbone={backbone()}", "network.input_size=64", "heads.compare=[]", "heads.epochs=2")
    whole, broken = (set_up(synthetic, tmp_path / name, "cascade-cv-plain", *settings) for name in ("whole", "broken"))
    attempt(whole, "cpu")
    with pytest.raises(KeyboardInterrupt):
        attempt(broken, "cpu", say=lambda text: text == "Fold 3 of 5" and power_cut())
    attempt(broken, "cpu")
    assert [event["fold"] for event in events(broken.path, "fold")] == [1, 2, 3, 3, 4, 5]
    assert (broken.path / "results.csv").read_bytes() == (whole.path / "results.csv").read_bytes()


def test_stop_tests_and_keeps_the_best_so_far(synthetic, tmp_path, set_up, tiny, events):
    run = set_up(synthetic, tmp_path / "run", "default", *tiny, "schedule.min_updates=300")
    card = attempt(run, "cpu", interrupting("Training", 3, lambda: run.request_end("stop")))[0].model.card
    assert card.stopped_early and card.test and run.state().phase == "finished"
    assert [event["updates"] for event in events(run.path, "cycle")] == [4]


def test_a_stopped_autoencoder_still_gets_heads_and_is_not_cached_as_whole(synthetic, tmp_path, set_up, backbone, home):
    settings = (f"network.backbone={backbone()}", "network.input_size=64", "heads.epochs=2")
    run = set_up(synthetic, tmp_path / "run", "cascade-paper", *settings)
    finished, _ = attempt(run, "cpu", interrupting("Training the autoencoder", 1, lambda: run.request_end("stop")))
    epochs = {part: len(own) for part, own in read_history(run.events).epochs.items()}
    assert epochs == {"autoencoder": 1, "stage one MLP": 2, "stage two MLP": 2}
    assert finished.model.card.stopped_early and not (home / "cache" / "extractors").exists()


@pytest.mark.parametrize("damaged", [False, True])
def test_cancel_tests_nothing_and_the_same_command_resumes(
    synthetic, tmp_path, set_up, tiny, octreview, events, damaged
):
    data = shutil.copytree(synthetic, tmp_path / "data")
    settings = (*tiny, "schedule.cycles=2")
    run = set_up(data, tmp_path / "run", "default", *settings)
    with pytest.raises(UserError, match="cancelled"):
        attempt(run, "cpu", interrupting("Training", 3, lambda: run.request_end("cancel")))
    assert run.state().phase == "cancelled" and not run.test_predictions.exists()
    if damaged:
        (run.checkpoints / "last.safetensors").write_bytes(b"torn")
    shutil.copy(next(data.glob("CNV/*")), data / "CNV" / "CNV-7-1.png")  # too late to join

    command = ["train", data, "--out", run.path, *(word for setting in settings for word in ("--set", setting))]
    assert "already in use" in octreview(*command, "--set", "seed=1", fails=True)
    assert "Balanced accuracy" in octreview(*command)
    assert events(run.path, "plan")[1]["done"] in ([0] if damaged else range(3, 7))
    assert sum(sum(each.scans.values()) for each in SavedModel.open(run.path).card.subsets.values()) == 40
    assert "already in use" in octreview(*command, fails=True)


def test_a_scan_that_changed_since_the_run_began_is_named(synthetic, tmp_path, set_up, tiny):
    data = shutil.copytree(synthetic, tmp_path / "data")
    run = set_up(data, tmp_path / "run", "default", *tiny)
    first, second, *_ = sorted(data.glob("DME/*"))
    shutil.copy(second, first)
    with pytest.raises(UserError, match=f"{first.name} was changed"):
        attempt(run, "cpu")
    assert first.name in run.state().cause


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "The computer ran out of memory"),
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), "The GPU ran out of memory"),
        (OSError(28, "No space left on device"), "no space left on device"),
        (KeyError("lost"), "Unexpected KeyError"),
    ],
)
def test_a_failure_leaves_its_cause(synthetic, tmp_path, set_up, tiny, error, cause):
    def fail():
        raise error

    run = set_up(synthetic, tmp_path / "run", "default", *tiny)
    with pytest.raises(UserError, match=cause):
        attempt(run, "cpu", interrupting("Reading scans", 0, fail))
    assert run.state().phase == "failed" and cause in run.state().cause


def test_a_checkpoint_that_meets_a_full_disk_leaves_the_last_one_to_resume_from(
    synthetic, tmp_path, set_up, tiny, full_disk, events
):
    run = set_up(synthetic, tmp_path / "run", "default", *tiny, "schedule.cycles=1", "checkpoint_seconds=0")
    with ExitStack() as disk, pytest.raises(UserError, match=r"Cannot write .*last\.safetensors"):
        attempt(run, "cpu", interrupting("Training", 1, lambda: disk.enter_context(full_disk(10**6))))
    assert "Cannot write" in run.state().cause and not list(run.path.rglob("*.part"))
    run.reopen()
    assert attempt(run, "cpu")[0].model.card.test and events(run.path, "plan")[1]["done"] == 1


def test_a_run_whose_folder_goes_says_so_and_resumes_once_it_is_back(synthetic, tmp_path, set_up, tiny):
    run, away = set_up(synthetic, tmp_path / "run", "default", *tiny, "schedule.cycles=1"), tmp_path / "away"
    with pytest.raises(UserError, match=r"is gone\. Put it back"):
        attempt(run, "cpu", interrupting("Training", 1, lambda: run.path.rename(away)))
    assert not run.path.exists()
    away.rename(run.path)
    assert attempt(run, "cpu")[0].model.card.test


@pytest.mark.parametrize("file", ["state.json", "job.json", "recipe.json", "scans.json"])
def test_a_damaged_run_names_the_file_and_is_left_as_it_is(synthetic, tmp_path, set_up, tiny, octreview, file):
    run = set_up(synthetic, tmp_path / "run", "default", *tiny)
    sound = (run.path / file).read_bytes()
    (run.path / file).write_bytes(sound[:20])
    assert f"{file} is damaged" in octreview("resume", run.path, fails=True)
    assert (run.path / file).read_bytes() == sound[:20] and (run.path / "split.csv").exists()


def test_one_run_is_never_trained_twice_at_once(synthetic, tmp_path, set_up, tiny):
    run = set_up(synthetic, tmp_path / "run", "default", *tiny)
    with run.locked(), pytest.raises(UserError, match="another process"):
        attempt(run, "cpu")


@pytest.mark.parametrize("release", [1, 2, 3])
def test_a_run_of_an_earlier_release_opens_whole(release):
    run = RunFolder(Path(__file__).parents[1] / "samples" / f"run-0.{release}")
    history, card = read_history(run.events), SavedModel.open(run.path).card
    assert (run.state().phase, run.recipe.schedule.cycles, len(history.cycles)) == ("finished", 2, 2)
    stored = json.loads((run.model / "card.json").read_text("utf-8"))
    assert card.model_dump(mode="json", exclude_unset=True) == stored and card.format == release
    assert card.network.view == run.recipe.network.view == ("whole" if release < 3 else "retina")
