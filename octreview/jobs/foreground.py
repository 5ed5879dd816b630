"""Runs and studies as the terminal shows them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.jobs.slurm import check_slurm, why_no_slurm
from octreview.jobs.supervisor import supervise
from octreview.jobs.worker import attempt
from octreview.reports import figures
from octreview.reports.terminal import print_table, say, say_findings, say_left_out, showing_progress
from octreview.scans.corrections import ListingNotes
from octreview.training.runs.history import History
from octreview.training.runs.request import Request, command_line
from octreview.training.runs.run_folder import RunFolder
from octreview.training.runs.study import StudyFolder, runs_in


def start(request: Request) -> None:
    """What can be refused is refused before any folder is made."""
    recipes = request.runs().values()
    if request.sbatch is not None and (problem := why_no_slurm()):
        raise UserError(problem)

    from octreview.inference.devices import choose_device
    from octreview.models.weights import check_backbone

    if request.sbatch is None:
        choose_device(request.device)
    for recipe in recipes:
        check_backbone(recipe.network.backbone)
    with closing(Cache()) as cache, showing_progress() as progress:
        left_out = request.set_up(cache, progress, findings := ListingNotes())
    say_findings(findings)
    say_left_out(left_out)
    resume(request.out)


def resume(path: Path) -> None:
    for run in runs_in(path):
        if not run.resumable:
            raise UserError(f"{run.path} cannot be resumed. {run.state().cause}".strip())
        check_slurm(run)
        run.reopen()
        run.set_wish(None)
    with _saying_how_to_resume(path):
        if StudyFolder(path).exists:
            _study(StudyFolder(path.absolute()))
        else:
            _run(RunFolder(path))


@contextmanager
def _saying_how_to_resume(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say(f"Interrupted. To go on: {command_line(['octreview', 'resume', str(path)])}")
        raise


def _run(run: RunFolder) -> None:
    with showing_progress() as progress:
        finished, tables = attempt(run, run.job.device, progress, say)
    if finished.model:
        tables = [figures.subset_table(finished.model.card.subsets), figures.result_table(finished.model.card)]
        tables += [figures.robustness_table(finished.model.card)] * bool(finished.model.card.robustness)
    for table in tables:
        print_table(table)
    if finished.model and (few := figures.few_tested(finished.model.card)):
        print(few)
    if finished.patients_may_overlap:
        print(figures.PATIENTS_MAY_OVERLAP)
    say(f"The model is in {finished.model.folder}." if finished.model else f"The report is {run.report}.")


def _study(study: StudyFolder) -> None:
    from octreview.reports.study import write_study

    runs = study.runs()
    histories = {run: History() for run in runs}
    phases = {run: run.state().phase for run in runs}
    with showing_progress() as progress:

        def report() -> None:
            for run in runs:
                if phases[run] != "finished" and (state := run.state()).phase != phases[run]:
                    phases[run] = state.phase
                    say(f"{run.path.name}: {state.phase}. {state.cause}".strip())
                if phases[run] == "running" and histories[run].catch_up(run.events):
                    step = histories[run].latest.get("progress", {})
                    if step.get("total"):
                        progress(f"{run.path.name}: {step['task']}", step["done"], step["total"])

        supervise(lambda: runs, report)
    if unfinished := [run for run in runs if phases[run] != "finished"]:
        first = unfinished[0].state()
        raise UserError(
            f"{len(unfinished)} of {len(runs)} runs did not finish, so there are no tables yet. "
            f"{unfinished[0].path.name}: {first.cause or first.phase}"
        )
    for table in write_study(study):
        print(table.title)
        print_table(table.rows)
        print(f"{table.note}\n")
    say(f"The tables are in {study.path}, as results.md, results.tex and CSV files.")
