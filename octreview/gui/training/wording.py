"""These functions put a run's or a study's state into words."""

from collections import Counter

import numpy as np

from octreview.evaluation.outlines import in_words
from octreview.evaluation.routing import collapse_notice
from octreview.jobs import starter_comparison
from octreview.jobs.watcher import Listed, RunView
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, duration, percent, span
from octreview.support.text import counted, joined
from octreview.training.runs.history import Event


def short_status(run: RunView) -> str:
    step = run.history.latest.get("progress", {})
    if run.state.pending and run.requested_end:
        return "stopping" if run.requested_end == "stop" else "cancelling"
    if run.state.phase == "running" and step.get("task") == "Training":
        return f"{step['done'] / step['total']:.0%}"
    return run.state.phase if run.recipe else "unreadable"


def short_study_status(study: Listed) -> str:
    if study.runs and study.finished_count == len(study.runs):
        return "finished"
    return f"{study.finished_count} of {len(study.runs)}"


def status(run: RunView, supervised: bool) -> str:
    match run.state.phase:
        case "finished":
            return _result(run)
        case "running":
            return _progress(run)
        case "waiting" if run.state.slurm_job:
            return f"Waiting in Slurm as job {run.state.slurm_job}."
        case "waiting":
            return "Queued." if supervised else "Not started. Resume starts it here."
        case "interrupted" if supervised:
            return "Interrupted. It resumes in its turn."
        case "interrupted":
            return "Interrupted. Resume goes on from its last checkpoint."
        case "cancelled":
            return "Cancelled. Resume goes on from its last checkpoint."
    return "Failed." if run.recipe else ""  # a folder that cannot be read has only its warning


def _progress(run: RunView) -> str:
    step = run.history.latest.get("progress", {"task": "Starting", "total": 0})
    parts = []
    if run.requested_end:
        parts.append("Stopping, to test and keep the best" if run.requested_end == "stop" else "Cancelling")
    if fold := run.history.latest.get("fold"):
        parts.append(f"Fold {fold['fold']} of {fold['folds']}")
    if step["total"]:
        parts.append(f"{step['task']}: {step['done']:,} of {step['total']:,}")
    else:
        parts.append(f"{step['task']}…")
    if step.get("scans_a_second"):
        parts.append(f"{step['scans_a_second']:,} scans a second")
    if step.get("seconds_left"):
        parts.append(f"{duration(step['seconds_left'])} left")
    return "  ·  ".join(parts)


def _result(run: RunView) -> str:
    if test := run.history.latest.get("test"):
        return _test_result(test)
    if test := run.history.latest.get("outline test"):
        return _outline_result(test)
    if not run.history.bytes_read:  # its events have not been read yet
        return ""
    return "Finished. Cross-validation keeps no model; its figures are in the report."


def _test_result(test: Event) -> str:
    text = "Stopped early." if test.get("stopped_early") else "Finished."
    text += f" Balanced accuracy {percent(test['balanced_accuracy'])}"
    bounds = test["intervals"]["balanced_accuracy"]
    if bounds and bounds[0] < bounds[1]:
        text += f" (95% interval {span(bounds, percent)})"
    text += f" and macro-F1 {percent(test['macro_f1'])} on {counted(test['scans'], 'test scan')}"
    if test.get("no_call"):
        text += f"; {test['no_call']:,} more got no class"
    return f"{text}."


def _outline_result(test: Event) -> str:
    text = "Stopped early." if test["stopped_early"] else "Finished."
    figures = {name: figure["value"] for name, figure in test["figures"].items()}
    text += f" On {counted(test['scans'], 'test scan')}: {in_words(figures)}"
    if test["declined"]:
        text += f"; {test['declined']:,} got no outline"
    return f"{text}."


def against_starter(run: RunView) -> str:
    comparison = run.history.latest.get(starter_comparison.EVENT)
    return starter_comparison.in_words(comparison) if comparison and run.state.phase == "finished" else ""


def warnings(run: RunView) -> str:
    cycle = run.history.latest.get("cycle", {})
    in_training = collapse_notice(np.array(cycle.get("expert_counts", [])))
    in_validation = collapse_notice(np.array(cycle.get("validation_expert_counts", [])))
    label_notice = run.history.latest.get("labels", {}).get("notice", "")
    return joined(run.state.cause, in_training or in_validation, _overlap_warning([run]), label_notice, by="\n")


def study_status(study: Listed) -> str:
    runs = counted(len(study.runs), "run")
    if study.tables:
        return f"{runs}. The folder has these tables as CSV, Markdown and LaTeX."
    phases = Counter(run.state.phase for run in study.runs)
    counts = ", ".join(f"{count} {phase}" for phase, count in phases.items())
    return f"{runs}: {counts}. The tables are written once all have finished."


def study_warnings(study: Listed) -> str:
    causes = (f"{run.name}: {run.state.cause}" for run in study.runs if run.state.cause)
    return joined(study.problem, next(causes, ""), _overlap_warning(study.runs), by="\n")


def _overlap_warning(runs: list[RunView]) -> str:
    may_overlap = any(run.history.latest.get("start", {}).get("patients_may_overlap") for run in runs)
    return PATIENTS_MAY_OVERLAP if may_overlap else ""
