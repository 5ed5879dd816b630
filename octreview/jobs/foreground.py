"""This module starts and resumes runs and studies, and shows them in the terminal."""

from contextlib import closing
from pathlib import Path

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.jobs import starter_comparison
from octreview.jobs.slurm import check_slurm, require_slurm
from octreview.jobs.supervisor import supervise
from octreview.jobs.worker import attempt
from octreview.models.card import Card
from octreview.reports import figures
from octreview.reports.outline_figures import outline_table
from octreview.reports.terminal import print_table, say, say_findings, say_left_out, showing_progress
from octreview.scans.corrections import ListingNotes
from octreview.support.parallel import Progress
from octreview.training.runs.command import resume_command
from octreview.training.runs.history import History, read_history
from octreview.training.runs.labels import require_unchanged_labels
from octreview.training.runs.request import Request
from octreview.training.runs.run_folder import RunFolder
from octreview.training.runs.study import StudyFolder, runs_in


def start(request: Request) -> None:
    set_up(request)
    _train(request.out)


def set_up(request: Request) -> None:
    """Make the request's runs. What can be refused is refused before any folder is made."""
    recipes = request.runs().values()
    if request.sbatch is not None:
        require_slurm()

    from octreview.inference.devices import choose_device
    from octreview.models.weights import check_backbone

    if request.sbatch is None:
        choose_device(request.device)
    for recipe in recipes:
        check_backbone(recipe.network.backbone)
    notes = ListingNotes()
    with closing(Cache()) as cache, showing_progress() as progress:
        left_out = request.set_up(cache, progress, notes)
    say_findings(notes)
    say_left_out(left_out)


def train_quietly(path: Path) -> None:
    """Train a run that has been set up. Show its progress, but print no results."""
    run = RunFolder(path)
    run.clear_end_request()
    with showing_progress() as progress:
        attempt(run, run.job.device, progress, say)


def resume(path: Path, earlier_labels: bool = False) -> None:
    runs = runs_in(path)
    for run in runs:
        if not run.resumable:
            raise UserError(f"{run.path} cannot be resumed. {run.state().cause}".strip())
        check_slurm(run)
    if not earlier_labels:
        require_unchanged_labels(path, runs)
    _train(path)


def _train(path: Path) -> None:
    for run in runs_in(path):
        run.reopen()
        run.clear_end_request()
    try:
        if StudyFolder(path).exists:
            _train_study(StudyFolder(path.absolute()))
        else:
            _train_run(RunFolder(path))
    except KeyboardInterrupt:
        say(f"Interrupted. To go on: {resume_command(path)}")
        raise


def _train_run(run: RunFolder) -> None:
    with showing_progress() as progress:
        finished, tables = attempt(run, run.job.device, progress, say)
    for table in tables:
        print_table(table)
    if finished.model:
        _print_results(finished.model.card)
    if comparison := read_history(run.events).latest.get(starter_comparison.EVENT):
        print(starter_comparison.in_words(comparison))
    if finished.patients_may_overlap:
        print(figures.PATIENTS_MAY_OVERLAP)
    say(f"The model is in {finished.model.folder}." if finished.model else f"The report is {run.report}.")


def _print_results(card: Card) -> None:
    print_table(figures.subset_table(card.subsets))
    if card.is_segmenter:
        print_table(outline_table(card))
        return
    print_table(figures.result_table(card))
    if card.robustness:
        print_table(figures.robustness_table(card))
    if warning := figures.few_tested(card):
        print(warning)


class _StudyProgress:
    """This shows each change of a run's phase, and the progress of those that are running."""

    def __init__(self, runs: list[RunFolder], progress: Progress) -> None:
        self._progress = progress
        self._histories = {run: History() for run in runs}
        self._phases = {run: run.state().phase for run in runs}

    def unfinished(self) -> list[RunFolder]:
        return [run for run, phase in self._phases.items() if phase != "finished"]

    def show(self) -> None:
        for run in self.unfinished():
            state = run.state()
            if state.phase != self._phases[run]:
                self._phases[run] = state.phase
                say(f"{run.path.name}: {state.phase}. {state.cause}".strip())
            history = self._histories[run]
            if state.phase == "running" and history.catch_up(run.events):
                step = history.latest.get("progress", {})
                if step.get("total"):
                    self._progress(f"{run.path.name}: {step['task']}", step["done"], step["total"])


def _train_study(study: StudyFolder) -> None:
    from octreview.reports.studies.tables import write_study

    runs = study.runs()
    with showing_progress() as progress:
        study_progress = _StudyProgress(runs, progress)
        supervise(lambda: runs, study_progress.show)
    if unfinished := study_progress.unfinished():
        state = unfinished[0].state()
        raise UserError(
            f"{len(unfinished)} of {len(runs)} runs did not finish, so there are no tables yet. "
            f"{unfinished[0].path.name}: {state.cause or state.phase}"
        )
    for table in write_study(study):
        print(table.title)
        print_table(table.rows)
        print(f"{table.note}\n")
    say(f"The tables are in {study.path}, as results.md, results.tex and CSV files.")
