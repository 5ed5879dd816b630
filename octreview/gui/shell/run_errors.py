"""One click leads from a finished run to its errors, in the Analysis tab of the folder that it learned from."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from octreview.errors import UserError
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.models_in_use import ModelsInUse
from octreview.gui.shell.opener import Opener, Source
from octreview.gui.workspace import Workspace
from octreview.models.saved import SavedModel
from octreview.training.runs.run_folder import LABELS, Job, RunFolder


class _Wanted(NamedTuple):
    model: SavedModel
    job: Job


class RunErrors:
    """The run's model is only tried out there. `workspace` gives the open folder's."""

    def __init__(
        self,
        window: QWidget,
        opener: Opener,
        in_use: ModelsInUse,
        background: Background,
        workspace: Callable[[], Workspace | None],
    ) -> None:
        self._window = window
        self._opener = opener
        self._in_use = in_use
        self._background = background
        self._workspace = workspace
        self._wanted: _Wanted | None = None
        opener.opened.connect(lambda _: self._on_opened())  # after the window, which has shown the folder by then
        opener.failed.connect(lambda _: self._forget())

    def show(self, run: Path) -> None:
        complain = partial(dialogs.tell, self._window, "Cannot show the errors")
        self._background.run(partial(_read_run, RunFolder(run)), self._open, complain)

    def _open(self, wanted: _Wanted) -> None:
        self._wanted = wanted
        job = wanted.job
        if _shows_scans_of(job, self._workspace()):
            self._opener.refresh()
        else:
            self._opener.open(Source(Path(job.scans), Path(job.project) if job.project else None, table=job.table))

    def _on_opened(self) -> None:
        """The folder opens once more when the models have changed, and this then comes again."""
        wanted, space = self._wanted, self._workspace()
        if wanted is None or space is None:
            return
        if space.session.folder.path != Path(wanted.job.scans):
            self._forget()
        elif wanted.model.id not in [predictor.model.id for predictor in self._in_use.predictors]:
            self._in_use.try_out(wanted.model, space.session.folder.root)
        elif wanted.model.id in space.session.cards:
            self._forget()
            space.tabs.setCurrentWidget(space.analysis)
            reference = wanted.job.reference
            space.analysis.show_errors(wanted.model.id, "" if reference == LABELS else reference)

    def _forget(self) -> None:
        self._wanted = None


def _shows_scans_of(job: Job, space: Workspace | None) -> bool:
    if space is None:
        return False
    folder = space.session.folder
    return folder.path == Path(job.scans) and job.table in ("", folder.corrections.table)


def _read_run(run: RunFolder) -> _Wanted:
    model = SavedModel.open(run.path)
    model.check_files()
    job = run.job
    if not Path(job.scans).exists():
        raise UserError(f"The run's scans were in {job.scans}. Open them where they are now, and use this model.")
    return _Wanted(model, job)
