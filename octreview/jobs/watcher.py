"""What the window knows of the queue's runs, and its few orders to them. Every call here may touch the disk."""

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
from octreview.training.runs.run_folder import RunFolder, State, Wish
from octreview.training.runs.study import StudyFolder, runs_in


@dataclass(frozen=True)
class RunView:
    path: Path
    name: str
    state: State
    recipe: Recipe | None = None  # None where the folder cannot be read
    row: str = ""  # of its study
    resumable: bool = False
    wish: Wish | None = None
    history: History = field(default_factory=History)  # empty unless it runs or is on show
    picture: bytes = b""  # the autoencoder's reconstructions


@dataclass(frozen=True)
class Listed:
    """A run, or a study with its runs."""

    path: Path
    queued: bool
    runs: list[RunView]
    title: str = ""  # a study's
    tables: str = ""  # a study's, in Markdown, while it is on show
    problem: str = ""

    @property
    def tended(self) -> bool:
        """Whether its waiting runs will start: from our queue, or by the command that is training another of them."""
        return self.queued or any(run.state.phase == "running" for run in self.runs)


class Watcher:
    def __init__(self) -> None:
        self.queue = Queue()
        self._histories: dict[Path, History] = {}
        self._recipes: dict[Path, Recipe] = {}

    def look(self, shown: Collection[Path]) -> tuple[list[Listed], str]:
        """With any problem of the queue itself. It also takes up the runs that a restart cut short."""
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
            study = folder.study
            runs = [
                self._view(run, f"{row.name}, seed {seed}", row.name, path in shown or run.path in shown)
                for seed in study.seeds
                for row in study.rows
                for run in [folder.run(row, seed)]
            ]
            texts = (
                read_text(file) if path in shown and file.exists() else "" for file in (folder.report, folder.problem)
            )
            return Listed(path, queued, runs, study.title, *texts)
        except UserError as error:
            return Listed(path, queued, [], path.name, problem=str(error))

    def _view(self, run: RunFolder, name: str, row: str, shown: bool) -> RunView:
        try:
            if not run.path.is_dir():
                raise UserError(f"The folder {run.path} is gone.")
            state = run.state()
            recipe = self._recipes[run.path] = self._recipes.get(run.path) or run.recipe
        except UserError as error:
            self._forget(run.path)
            return RunView(run.path, name, State(phase="failed", cause=str(error)), row=row)
        history, picture = History(), b""
        if shown or state.phase == "running":
            history = self._histories.setdefault(run.path, history)
            history.catch_up(run.events)
        if shown:
            with suppress(OSError):
                picture = run.reconstructions.read_bytes()
        return RunView(run.path, name, state, recipe, row, run.resumable, run.wish(), history.copy(), picture)

    def _forget(self, path: Path) -> None:
        self._histories.pop(path, None)
        self._recipes.pop(path, None)

    def add(self, path: Path, queued: bool) -> Path:
        """Gives the run or study as it is listed."""
        path = (path.parent if path.name == "model" else path).absolute()
        for run in runs_in(path)[:1]:
            run.state()  # refuses any other folder
        if StudyFolder(path.parent).exists:
            path = path.parent
        for run in runs_in(path):
            self._forget(run.path)
        # It takes a supervisor to cancel a job in Slurm, or to learn that Slurm has ended it.
        in_slurm = any(is_pending(run) and run.state().slurm_job for run in runs_in(path)) and not why_no_slurm()
        self.queue.add(path, queued or in_slurm)
        return path

    def stop(self, path: Path) -> None:
        if is_pending(run := RunFolder(path)):
            run.set_wish("stop")

    def cancel(self, path: Path) -> None:
        # Last first, so that no waiting run starts in the place of one just cancelled.
        for run in filter(is_pending, reversed(runs_in(path))):
            state = run.state()
            if state.phase == "running" or state.slurm_job:
                run.set_wish("cancel")
            else:
                run.set_state(State(phase="cancelled"))

    def resume(self, path: Path) -> None:
        for run in runs_in(path):
            check_slurm(run)
            run.reopen()
        StudyFolder(path).problem.unlink(missing_ok=True)
        self.add(path, queued=True)
