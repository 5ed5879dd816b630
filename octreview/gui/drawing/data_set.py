"""Masks and lines that lie beside a folder's scans are offered as the data set's outlines."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from octreview.domain.outline import NO_DRAWING, Drawing
from octreview.domain.scan import Scan
from octreview.gui.common.dialogs import present, tell, tell_still_finding
from octreview.gui.common.theme import link_button
from octreview.gui.common.workers import Workers
from octreview.gui.drawing.dialogs import DataSetDialog
from octreview.gui.drawing.legend_form import LegendForm
from octreview.review.drawing.findings import Findings, findings_of
from octreview.review.outline_exchange.legend import Legend, save_legend, saved_legend
from octreview.review.outline_exchange.outline_folder import OutlineFolder
from octreview.review.state.outline_comparison import DATA_SET, IN_USE, OutlineComparison
from octreview.review.state.review_state import ReviewState
from octreview.scans.listing.masks import MASKS
from octreview.support.parallel import Progress
from octreview.support.text import counted

TITLE = "The data set's outlines"
Found = tuple[OutlineFolder, list[int], Legend | None, Findings]


class DataSetOffer:
    """Its link shows once listing the folder has met masks. The files themselves are read only on request."""

    def __init__(self, state: ReviewState, comparison: OutlineComparison, parent: QWidget, workers: Workers) -> None:
        self.link = link_button("Data set's masks…")
        self.link.setToolTip("This folder has masks beside its scans. Show them as the data set's outlines.")
        self.link.clicked.connect(lambda: self.ask(always=False))
        self.link.hide()
        self._session = state.session
        self._comparison = comparison
        self._parent = parent
        self._workers = workers
        state.listed.connect(self._offer)

    def ask(self, always: bool = True) -> None:
        """The legend is asked for `always`, or else only if the project's is missing or lacks a number."""
        if self._session.finding:
            tell_still_finding(self._parent)
            return
        find = partial(self._find, [entry.scan for entry in self._session.entries])
        self._workers.long.run("Looking for outlines", find, partial(self._on_found, always), self._parent)

    def _offer(self) -> None:
        self.link.setVisible(not self._session.role.blind and MASKS in self._session.listing_notes.skipped)

    def _find(self, scans: Sequence[Scan], progress: Progress) -> Found:
        folder, project = self._session.folder, self._session.project
        outlines = OutlineFolder.beside_scans(folder, scans)
        return outlines, outlines.numbers(scans), saved_legend(project, folder.root), findings_of(project)

    def _on_found(self, always: bool, found: Found) -> None:
        outlines, numbers, legend, findings = found
        if not outlines.files:
            tell(self._parent, TITLE, "No mask or table of lines in this folder has the name of one of its scans.")
        elif not numbers or (legend and not always and legend.keys() >= set(numbers)):
            self._show(outlines, legend or {})
        else:
            form = LegendForm(numbers, findings, legend)
            text = f"This folder outlines {counted(len(outlines.files), 'scan')}. What do its masks' numbers mean?"
            present(DataSetDialog(self._parent, text, form, lambda: self._save_and_show(outlines, form.legend)))

    def _save_and_show(self, outlines: OutlineFolder, legend: Legend) -> None:
        self._workers.saving.run(partial(save_legend, self._session.project, outlines.root, legend))
        self._show(outlines, legend)

    def _show(self, outlines: OutlineFolder, legend: Legend) -> None:
        def read(scan: Scan) -> Drawing:
            pixels = outlines.folder.read(scan).pixels if (scan.path, scan.frame) in outlines.files else None
            return NO_DRAWING if pixels is None else outlines.drawing(scan, pixels.shape, legend)

        self._comparison.use_data_set(read)
        self._comparison.choose(IN_USE, DATA_SET)
