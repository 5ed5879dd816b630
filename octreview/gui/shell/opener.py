"""A folder is opened off the GUI thread. Of several requests, only the last is shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from octreview.domain.vocabulary import Vocabulary
from octreview.gui.common.background import Background
from octreview.review.open_folder.last_position import LastPosition, load_position
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.readers import known_spelling
from octreview.review.readers.blinding import causes_hidden
from octreview.review.readers.roles import Role
from octreview.scans.folder import ScanFolder
from octreview.support.storage import cache_folder, data_folder


@dataclass(frozen=True)
class Source:
    """This is a request to open a folder."""

    path: Path | None  # None is the synthetic scans
    project: Path | None
    remembered: bool = False  # nobody asked for it just now, so it may be missing without a word
    labelled: bool = False  # the synthetic scans are a data set, for analysis and training, in place of patients
    table: str = ""  # of labels, in place of the one that the project names


@dataclass(frozen=True)
class Opened:
    """This is what must be read from disk before a folder can be shown."""

    folder: ScanFolder
    project: Project
    readers: list[str]  # of the project
    vocabulary: Vocabulary
    position: LastPosition
    synthetic: bool


class Opener(QObject):
    opened = Signal(Opened)
    lost = Signal()  # the folder on screen could not be opened again
    failed = Signal(str)
    said = Signal(str)

    def __init__(
        self,
        parent: QObject,
        background: Background,
        role: Callable[[], Role],
        once_saved: Callable[[Callable[[], object]], object],
    ) -> None:
        super().__init__(parent)
        self._background = background
        self._role = role
        self._once_saved = once_saved
        self._shown: Source | None = None
        self._wanted: Source | None = None
        self._latest_request = 0
        self._is_stopped = False
        self._outdated = False  # whether what is on screen must go, even if the folder cannot be opened again

    def open(self, source: Source) -> None:
        self._wanted = source
        self._latest_request += 1
        self._once_saved(partial(self._start, source, self._latest_request))

    def reopen(self) -> None:
        """Open the folder again because its reader, models or corrections have changed."""
        self._outdated = self._wanted is not None
        self.refresh()

    def refresh(self) -> None:
        """Open the folder again. If that fails, what is on screen may stay."""
        if self._wanted:
            self.open(self._wanted)

    def close(self) -> None:
        """Give up the folder, so that nothing opens it again unasked."""
        self._latest_request += 1
        self._shown = self._wanted = None
        self._outdated = False
        self.lost.emit()

    def stop(self) -> None:
        """Open nothing more. Work that ends after the window has closed may still ask for that."""
        self._is_stopped = True

    def _start(self, source: Source, request: int) -> None:
        def end(outcome: Opened | str | None) -> None:
            self._once_saved(partial(self._end, source, request, outcome))

        if source.path is None and source != self._shown:
            self.said.emit("Drawing the synthetic scans…")
        self._background.run(partial(_load, source, self._role()), on_done=end, on_error=end)

    def _end(self, source: Source, request: int, outcome: Opened | str | None) -> None:
        """The outcome is the opened folder, an error's message, or None for a remembered folder that has gone."""
        if source.path is None and source != self._shown:
            self.said.emit("")
        if request != self._latest_request or self._is_stopped:
            return
        if isinstance(outcome, Opened):
            self._shown = self._wanted = replace(source, remembered=False)
            self._outdated = False
            self.opened.emit(outcome)
            return
        if source == self._shown and self._outdated:
            self._shown = None
            self.lost.emit()
        self._wanted = self._shown
        if self._outdated:
            self.reopen()
        if outcome:
            self.failed.emit(outcome)


def _load(source: Source, role: Role) -> Opened | None:
    path, project_path = source.path, source.project
    if path is None:
        path = _write_synthetic(source.labelled)
        project_path = project_path or data_folder() / "demo.octreview"
    elif source.remembered and not path.exists():
        return None
    project = Project(project_path)
    with causes_hidden(role.blind):
        folder = open_folder(path, project, source.table)
    readers = project.readers()
    position = load_position(folder.path, replace(role, reader=known_spelling(role.reader, readers)))
    return Opened(folder, project, readers, project.vocabulary(), position, synthetic=source.path is None)


def _write_synthetic(labelled: bool) -> Path:
    from octreview.imaging.drawn.synthetic import write_synthetic_folder
    from octreview.scans.demo.export import write_demo

    if labelled:
        return write_synthetic_folder(cache_folder() / "synthetic scans")
    return write_demo(cache_folder() / "synthetic patients")
