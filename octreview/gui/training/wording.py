"""A run's or a study's state in words."""

import numpy as np

from octreview.evaluation.routing import collapse_notice
from octreview.jobs.watcher import Listed, RunView
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, counted, duration, joined, percent, span


def brief(run: RunView) -> str:
    step = run.history.latest.get("progress", {})
    if run.state.pending and run.wish:
        return {"stop": "stopping", "cancel": "cancelling"}[run.wish]
    if run.state.phase == "running" and step.get("task") == "Training":
        return f"{step['done'] / step['total']:.0%}"
    return run.state.phase if run.recipe else "unreadable"


def brief_study(study: Listed) -> str:
    done = sum(run.state.phase == "finished" for run in study.runs)
    return "finished" if study.runs and done == len(study.runs) else f"{done} of {len(study.runs)}"


def status(run: RunView, tended: bool) -> str:
    latest, phase = run.history.latest, run.state.phase
    if phase == "finished":
        return _result(run)
    if phase == "waiting" and run.state.slurm_job:
        return f"Waiting in Slurm as job {run.state.slurm_job}."
    if phase != "running":
        return {
            "waiting": "Queued." if tended else "Not started. Resume starts it here.",
            "interrupted": "Interrupted. "
            + ("It resumes in its turn." if tended else "Resume goes on from its last checkpoint."),
            "cancelled": "Cancelled. Resume goes on from its last checkpoint.",
            "failed": "Failed." * bool(run.recipe),
        }[phase]
    step, fold = latest.get("progress", {"task": "Starting", "total": 0}), latest.get("fold")
    parts = (
        run.wish and {"stop": "Stopping, to test and keep the best", "cancel": "Cancelling"}[run.wish],
        fold and f"Fold {fold['fold']} of {fold['folds']}",
        step["task"] + (f": {step['done']:,} of {step['total']:,}" if step["total"] else "…"),
        step.get("scans_a_second") and f"{step['scans_a_second']:,} scans a second",
        step.get("seconds_left") and f"{duration(step['seconds_left'])} left",
    )
    return joined(*parts, by="  ·  ")


def _result(run: RunView) -> str:
    if not (test := run.history.latest.get("test")):
        return "Finished. Cross-validation keeps no model; its figures are in the report." * bool(run.history.read)
    bounds = test["intervals"]["balanced_accuracy"]
    interval = f" (95% interval {span(bounds, percent)})" if bounds and bounds[0] < bounds[1] else ""
    return (
        f"{'Stopped early' if test.get('stopped_early') else 'Finished'}. "
        f"Balanced accuracy {percent(test['balanced_accuracy'])}{interval} and "
        f"macro-F1 {percent(test['macro_f1'])} on {counted(test['scans'], 'test scan')}"
        + (f"; {unfamiliar:,} more got no class." if (unfamiliar := test.get("no_call")) else ".")
    )


def warnings(run: RunView) -> str:
    cycle = run.history.latest.get("cycle", {})
    overlap = run.history.latest.get("start", {}).get("patients_may_overlap", False)
    notices = (collapse_notice(np.array(cycle.get(key, []))) for key in ("expert_counts", "validation_expert_counts"))
    collapse = next(filter(None, notices), "")
    return joined(run.state.cause, collapse, overlap and PATIENTS_MAY_OVERLAP, by="\n")


def study_status(study: Listed) -> str:
    phases = [run.state.phase for run in study.runs]
    counts = ", ".join(f"{phases.count(phase)} {phase}" for phase in dict.fromkeys(phases))
    if study.tables:
        return f"{counted(len(phases), 'run')}. The folder has these tables as CSV, Markdown and LaTeX."
    return f"{counted(len(phases), 'run')}: {counts}. The tables are written once all have finished."


def study_warnings(study: Listed) -> str:
    causes = (f"{run.name}: {run.state.cause}" for run in study.runs if run.state.cause)
    overlap = any(run.history.latest.get("start", {}).get("patients_may_overlap") for run in study.runs)
    return joined(study.problem, next(causes, ""), overlap and PATIENTS_MAY_OVERLAP, by="\n")
