"""Through the watcher the window reads the queue's runs and controls them. Every call here may touch the disk."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from octreview.errors import UserError
from octreview.jobs.queue import Queue
from octreview.jobs.slurm import check_slurm, why_no_slurm
from octreview.jobs.supervisor import is_pending
from octreview.support.storage import read_text
from octreview.training.config.recipe import Recipe
from octreview.training.runs.history import History
from octreview.training.runs.labels import require_unchanged_labels
from octreview.training.runs.run_folder import EndRequest, RunFolder, State
from octreview.training.runs.study import StudyFolder, runs_in


@dataclass(frozen=True)
class RunView:
    """This is a snapshot of a run, which the GUI thread may read."""

    path: Path
    name: str
    state: State
    recipe: Recipe | None = None  # None where the folder cannot be read
    row: str = ""  # of its study
    resumable: bool = False
    requested_end: EndRequest | None = None
    history: History = field(default_factory=History)  # empty unless it runs or is on show
    picture: bytes = b""  # the autoencoder's reconstructions

    @property
    def keeps_model(self) -> bool:
        return self.recipe is not None and self.recipe.split.protocol != "folds"

    @property
    def is_segmenter(self) -> bool:
        return self.recipe is not None and self.recipe.is_segmenter


@dataclass(frozen=True)
class Listed:
    """An entry of the list is a run, or a study with its runs."""

    path: Path
    queued: bool
    runs: list[RunView]
    title: str = ""  # a study's
    tables: str = ""  # a study's, in Markdown, while it is on show
    problem: str = ""

    @property
    def is_study(self) -> bool:
        return bool(self.title)

    @property
    def finished_count(self) -> int:
        return sum(run.state.phase == "finished" for run in self.runs)

    @property
    def supervised(self) -> bool:
        """Say whether its waiting runs will be started, by the queue or by a command that is training another."""
        return self.queued or any(run.state.phase == "running" for run in self.runs)


class Watcher:
    def __init__(self) -> None:
        self.queue = Queue()
        self._histories: dict[Path, History] = {}
        self._recipes: dict[Path, Recipe] = {}

    def look(self, shown: Collection[Path]) -> tuple[list[Listed], str]:
        """Return the list and any problem of the queue itself. This also resumes the runs that a restart cut short."""
        problem = ""
        try:
            self.queue.keep_going()
        except UserError as error:
            problem = str(error)
        return [self._listed(path, queued, shown) for path, queued in self.queue.listed().items()], problem

    def _listed(self, path: Path, queued: bool, shown: Collection[Path]) -> Listed:
        folder = StudyFolder(path)
        if not folder.exists:
            return Listed(path, queued, [self._view(RunFolder(path), path.name, "", path in shown)])
        try:
            return self._study(folder, queued, shown)
        except UserError as error:
            return Listed(path, queued, [], path.name, problem=str(error))

    def _study(self, folder: StudyFolder, queued: bool, shown: Collection[Path]) -> Listed:
        is_shown = folder.path in shown
        runs = []
        for seed in folder.study.seeds:
            for row in folder.study.rows:
                run = folder.run(row, seed)
                runs.append(self._view(run, f"{row.name}, seed {seed}", row.name, is_shown or run.path in shown))
        tables = read_text(folder.report) if is_shown and folder.report.exists() else ""
        problem = read_text(folder.problem) if is_shown and folder.problem.exists() else ""
        return Listed(folder.path, queued, runs, folder.study.title, tables, problem)

    def _view(self, run: RunFolder, name: str, row: str, shown: bool) -> RunView:
        try:
            if not run.path.is_dir():
                raise UserError(f"The folder {run.path} is gone.")
            state = run.state()
            if run.path not in self._recipes:
                self._recipes[run.path] = run.recipe
        except UserError as error:
            self._forget(run.path)
            return RunView(run.path, name, State(phase="failed", cause=str(error)), row=row)
        history = History()
        picture = b""
        if shown or state.phase == "running":
            history = self._histories.setdefault(run.path, history)
            history.catch_up(run.events)
        if shown:
            with suppress(OSError):
                picture = run.reconstructions.read_bytes()
        recipe = self._recipes[run.path]
        return RunView(run.path, name, state, recipe, row, run.resumable, run.requested_end(), history.copy(), picture)

    def _forget(self, path: Path) -> None:
        self._histories.pop(path, None)
        self._recipes.pop(path, None)

    def add(self, path: Path, queued: bool) -> Path:
        """List the run or study that `path` belongs to, and return its folder."""
        if path.name == "model":
            path = path.parent
        path = path.absolute()
        runs_in(path)[0].state()  # refuses any other folder
        if StudyFolder(path.parent).exists:
            path = path.parent
        for run in runs_in(path):
            self._forget(run.path)
        # It takes a supervisor to cancel a job in Slurm, or to learn that Slurm has ended it.
        in_slurm = any(is_pending(run) and run.state().slurm_job for run in runs_in(path)) and not why_no_slurm()
        self.queue.add(path, queued or in_slurm)
        return path

    def stop(self, path: Path) -> None:
        run = RunFolder(path)
        if is_pending(run):
            run.request_end("stop")

    def cancel(self, path: Path) -> None:
        # Last first, so that no waiting run starts in the place of one just cancelled.
        for run in filter(is_pending, reversed(runs_in(path))):
            state = run.state()
            if state.phase == "running" or state.slurm_job:
                run.request_end("cancel")
            else:
                run.set_state(State(phase="cancelled"))

    def resume(self, path: Path, earlier_labels: bool = False) -> None:
        """Raise `LabelsChanged` if its labels are out of date, unless the user has chosen the `earlier_labels`."""
        runs = runs_in(path)
        if not earlier_labels:
            require_unchanged_labels(path, runs)
        for run in runs:
            check_slurm(run)
            run.reopen()
        StudyFolder(path).problem.unlink(missing_ok=True)
        self.add(path, queued=True)
