"""Opening a folder off the GUI thread. Of several requests only the last is shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from octreview.domain.vocabulary import Vocabulary
from octreview.gui.common.background import Background
from octreview.review.last_position import LastPosition, load_position
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.readers import known_spelling
from octreview.review.roles import Role
from octreview.scans.folder import ScanFolder
from octreview.support.storage import cache_folder, data_folder


@dataclass(frozen=True)
class Source:
    path: Path | None  # None is the synthetic scans
    project: Path | None
    remembered: bool = False  # nobody asked for it just now, so it may be missing without a word


@dataclass(frozen=True)
class Opened:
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

    def __init__(
        self,
        parent: QObject,
        background: Background,
        role: Callable[[], Role],
        once_saved: Callable[[Callable[[], object]], object],
    ) -> None:
        super().__init__(parent)
        self._background, self._role, self._once_saved = background, role, once_saved
        self._shown: Source | None = None
        self._wanted: Source | None = None
        self._turn, self._outdated = 0, False

    def open(self, source: Source) -> None:
        self._wanted, self._turn = source, self._turn + 1
        self._once_saved(partial(self._start, source, self._turn))

    def reopen(self) -> None:
        """For another reader, model or layout."""
        self._outdated = self._wanted is not None
        self.refresh()

    def refresh(self) -> None:
        if self._wanted:
            self.open(self._wanted)

    def stop(self) -> None:
        self._turn += 1

    def _start(self, source: Source, turn: int) -> None:
        def end(outcome: Opened | str | None) -> None:
            self._once_saved(lambda: self._end(source, outcome) if turn == self._turn else None)

        self._background.run(partial(_load, source, self._role()), end, end)

    def _end(self, source: Source, outcome: Opened | str | None) -> None:
        if isinstance(outcome, Opened):
            self._shown = self._wanted = Source(source.path, source.project)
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
        from octreview.imaging.synthetic import write_synthetic_folder

        path = write_synthetic_folder(cache_folder() / "synthetic scans")
        project_path = project_path or data_folder() / "demo.octreview"
    elif source.remembered and not path.exists():
        return None
    project = Project(project_path)
    folder, readers = open_folder(path, project), project.readers()
    position = load_position(folder.path, replace(role, reader=known_spelling(role.reader, readers)))
    return Opened(folder, project, readers, project.vocabulary(), position, synthetic=source.path is None)
