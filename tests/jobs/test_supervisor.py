import os
import re
import signal

import pytest
from submitit.helpers import DelayedSubmission

from octreview.errors import UserError
from octreview.jobs import slurm, supervisor
from octreview.jobs.watcher import Watcher
from octreview.training.runs.history import read_history
from octreview.training.runs.run_folder import State

ENDLESS = "schedule.min_updates=100000"


def training(run):
    return read_history(run.events).latest.get("progress", {}).get("task") == "Training"


def trainer(processes):
    (process,) = [each for each in processes() if "spawn_main" in str(each.info["cmdline"])]
    return process


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_the_queue_records_a_kill_and_a_crash_and_goes_on(synthetic, tmp_path, set_up, tiny, until, no_process_left):
    runs = [set_up(synthetic, tmp_path / name, "default", *tiny, ENDLESS) for name in ("killed", "crashed", "dropped")]
    watcher = Watcher()
    for run in runs:
        watcher.add(run.path, queued=True)
    watcher.look([])
    watcher.cancel(runs[2].path)
    for run, ending in zip(runs, (signal.SIGKILL, signal.SIGSEGV), strict=False):
        until(lambda run=run: training(run))
        assert [each.state().phase for each in runs].count("running") == 1
        trainer(no_process_left).send_signal(ending)
        until(lambda run=run: run.state().phase == "failed")
    assert "memory" in runs[0].state().cause and "Segmentation fault" in runs[1].state().cause
    assert "Fatal Python error" in runs[1].errors.read_text("utf-8")
    assert runs[2].state().phase == "cancelled" and not runs[2].events.exists()


def test_a_run_dies_with_its_supervisor_and_the_next_watcher_resumes_it(
    synthetic, tmp_path, set_up, tiny, until, events, no_process_left
):
    run = set_up(synthetic, tmp_path / "run", "default", *tiny, ENDLESS)
    watcher = Watcher()
    watcher.add(run.path, queued=True)
    watcher.look([])
    until(lambda: training(run))
    trainer(no_process_left).parent().kill()
    until(lambda: not no_process_left() and run.state().phase == "interrupted")
    assert "The queue has stopped" in watcher.look([])[1]

    Watcher().look([])
    until(lambda: len(events(run.path, "plan")) == 2)
    watcher.cancel(run.path)
    until(lambda: run.state().phase == "cancelled")


def test_runs_spread_over_the_gpus_one_at_a_time_on_each(synthetic, tmp_path, set_up, tiny, monkeypatch):
    runs = [set_up(synthetic, tmp_path / name, "default", *tiny) for name in "abcde"]
    for run in runs:
        run.assign(run.job.model_copy(update={"device": "auto"}))
    live, seen = [], []

    class Attempt:
        def __init__(self, run, device):
            self.run, self.device = run, device
            live.append(device)
            seen.append(sorted(live))

        def ending(self):
            live.remove(self.device)
            self.run.set_state(State(phase="finished"))
            return ""

    monkeypatch.setattr(supervisor, "LocalAttempt", Attempt)
    monkeypatch.setattr("octreview.inference.devices.available_devices", lambda: ["cuda:0", "cuda:1", "cpu"])
    monkeypatch.setattr(supervisor, "devices_for", supervisor.devices_for.__wrapped__)
    supervisor.supervise(lambda: runs)
    assert seen == [["cuda:0"], ["cuda:0", "cuda:1"]] * 2 + [["cuda:0"]]


@pytest.fixture
def fake_slurm(tmp_path, monkeypatch):
    """sbatch keeps the script or refuses it, and squeue reports what the test writes."""
    folder = tmp_path / "bin"
    folder.mkdir()
    scripts = {
        "sbatch": f'grep -q nowhere "$1" && echo "invalid partition" >&2 && exit 1\n'
        f'cat "$1" >> {folder}/submitted; echo "Submitted batch job 7"',
        "squeue": f"cat {folder}/queue",
        "srun": "",
    }
    for name, text in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "ASK_EVERY_S", 0.1)
    return folder


@pytest.mark.skipif(os.name == "nt", reason="Slurm is not for Windows")
def test_slurm_gets_each_run_once_and_its_endings_are_named(synthetic, tmp_path, set_up, tiny, fake_slurm):
    run, refused = (set_up(synthetic, tmp_path / name, "default", *tiny) for name in "ab")
    run.assign(run.job.model_copy(update={"device": "auto", "sbatch": {"comment": "a b; c"}}))
    refused.assign(run.job.model_copy(update={"sbatch": {"partition": "nowhere"}}))
    slurm.SlurmAttempt(run)
    assert run.state() == State(phase="waiting", slurm_job="7")
    (fake_slurm / "queue").write_text("7 OUT_OF_MEMORY\n")
    supervisor.supervise(lambda: [run, refused])
    script = (fake_slurm / "submitted").read_text("utf-8")
    assert script.count("--gres=gpu:1") == 1 and "--comment='a b; c'" in script
    assert "out of memory" in run.state().cause and "invalid partition" in refused.state().cause


@pytest.mark.skipif(os.name == "nt", reason="Slurm is not for Windows")
@pytest.mark.parametrize(
    ("limit", "minutes"),
    [
        (None, 1440),
        ("90", 90),
        ("1:30", 2),
        ("4:00:00", 240),
        ("2-12", 3600),
        ("1-0:5", 1445),
        ("UNLIMITED", 0),
        ("", None),
    ],
)
def test_slurm_and_submitit_both_get_the_users_time_limit(
    synthetic, tmp_path, set_up, tiny, fake_slurm, limit, minutes
):
    run = set_up(synthetic, tmp_path / "run", "default", *tiny)
    options = {"job-name": "mine"} if limit is None else {"job-name": "mine", "time": limit}
    run.assign(run.job.model_copy(update={"sbatch": options}))
    slurm.SlurmAttempt(run)
    script = (fake_slurm / "submitted").read_text("utf-8")
    assert re.findall("--time=(.*)", script) == ([] if minutes is None else [str(minutes)])
    assert re.findall("--job-name=(.*)", script) == ["mine"]
    # By this, submitit tells a job that is pre-empted from one that is out of time.
    submitted = DelayedSubmission.load(run.path / "slurm" / "7_submitted.pkl")
    assert (submitted._timeout_min, submitted.function.has_time_limit) == (minutes, bool(minutes))


def test_a_time_limit_that_slurm_would_not_understand_is_refused():
    with pytest.raises(UserError, match="4:00:00"):
        slurm.minutes_of("4h")


@pytest.mark.skipif(not os.environ.get("OCTREVIEW_TEST_SLURM"), reason="set OCTREVIEW_TEST_SLURM=1 to submit real jobs")
def test_a_study_on_a_real_slurm(synthetic, tmp_path, tiny, octreview):
    settings = [word for setting in (*tiny, "schedule.cycles=1") for word in ("--set", setting)]
    small = ("--device", "cpu", "--sbatch", "cpus-per-task=1", "--sbatch", "mem=2G")
    printed = octreview(
        "study", synthetic, "--recipe", "default", "--seeds", "1,2", "--out", tmp_path / "s", *small, *settings
    )
    assert "over 2 seeds" in printed and len(list(tmp_path.glob("s/*/slurm/*.sh"))) == 2
