"""The window imports and exports the readers' masks, lines and marks."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtWidgets import QMessageBox, QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.workers import Workers
from octreview.gui.drawing.dialogs import ExportDialog, ImportDialog
from octreview.gui.drawing.legend_form import LegendForm
from octreview.gui.workspace import Workspace
from octreview.reports.colours import finding_colour_code
from octreview.review.outline_exchange.export import MarkFormat, MaskFormat, export_outlines, readers_with_work
from octreview.review.outline_exchange.importing import Imported, Offer, import_outlines, look_into
from octreview.review.outline_exchange.legend import Legend
from octreview.review.project.grade_book import GradeBook
from octreview.support.parallel import Progress

FILE_KINDS = "Masks, lines and marks (*.png *.nii *.nii.gz *.csv *.json)"


class OutlineExchange:
    """It is made for one command. Its caller has waited for the reader's work to reach the disk."""

    def __init__(self, parent: QWidget, space: Workspace, workers: Workers, say: Callable[..., object]) -> None:
        self._parent = parent
        self._space = space
        self._session = space.session
        self._scans = [entry.scan for entry in space.session.entries]
        self._workers = workers
        self._say = say

    def export(self) -> None:
        readers = readers_with_work([entry for entry in self._session.entries if entry.work.latest])
        if not readers:
            dialogs.tell(self._parent, "Nothing to export", "No reader has drawn, accepted or marked anything here.")
            return
        dialog = ExportDialog(self._parent, readers, self._session.role.reader)
        dialog.accepted.connect(lambda: self._ask_where(dialog.choices))
        dialogs.present(dialog)

    def import_folder(self) -> None:
        dialogs.ask_folder(self._parent, "Import a folder of outlines", Path.home(), lambda path: self._look(path))

    def import_file(self) -> None:
        dialogs.ask_file(self._parent, "Import outlines", Path.home(), FILE_KINDS, lambda path: self._look(path))

    def _book(self) -> GradeBook:
        return GradeBook(self._session.project, self._session.folder, self._session.cache)

    def _ask_where(self, choices: tuple[str, MaskFormat, MarkFormat]) -> None:
        def write(place: Path, progress: Progress) -> tuple[str, Path]:
            out = _free_folder(place)
            exported = export_outlines(self._book(), self._scans, out, finding_colour_code, *choices, progress)
            return f"Exported {exported.in_words()} to {out.name}.", out

        def start(place: Path) -> None:
            self._workers.long.run("Export", partial(write, place), lambda written: self._say(*written))

        dialogs.ask_folder(self._parent, "Where shall the new folder of outlines be?", Path.home(), start)

    def _look(self, path: Path) -> None:
        def look(progress: Progress) -> tuple[Offer, list[int]]:
            offer = look_into(path, self._book(), self._scans)
            return offer, offer.outlines.numbers(self._scans) if offer.needs_legend else []

        self._workers.long.run("Import", look, lambda found: self._ask_how(*found), self._space)

    def _ask_how(self, offer: Offer, numbers: list[int]) -> None:
        form = LegendForm(numbers, self._space.review.marking.findings) if offer.needs_legend else None
        role = self._session.role
        dialog = ImportDialog(self._parent, offer, form, role.reader if role.confirmed else "")

        def start() -> None:
            legend = form.legend if form else None
            work = partial(self._import, offer, dialog.reader.text(), legend, dialog.replace.isChecked())
            self._workers.long.run("Import", work, self._on_imported, self._space)

        dialog.accepted.connect(start)
        dialogs.present(dialog)

    def _import(
        self, offer: Offer, reader: str, legend: Legend | None, replacing: bool, progress: Progress
    ) -> Imported:
        return import_outlines(offer, self._book(), self._scans, reader, legend, replacing, progress)

    def _on_imported(self, imported: Imported) -> None:
        self._space.state.catch_up()
        self._space.review.marking.load_findings()
        dialogs.tell(self._parent, "Imported", imported.in_words(), QMessageBox.Icon.Information)


def _free_folder(place: Path) -> Path:
    names = (f"outlines-{number}" for number in count(1))
    return next(place / name for name in names if not (place / name).exists())
