"""A second scan stands beside the current one. It is a pinned scan, or the same eye at another visit."""

from octreview.gui.common.background import Background
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.viewer.scan_pane import ScanPane
from octreview.gui.viewer.scan_viewer import Look
from octreview.review.state.review_state import ReviewState
from octreview.support.text import joined

NO_OTHER_VISIT = "No other visit of this eye is known, or none has a slice at this place.\nPress Esc for one scan."


class SecondScan(ScanPane):
    def __init__(self, state: ReviewState, look: Look, layers: ShownLayers, background: Background) -> None:
        super().__init__(state, look, layers, background)
        self.following = False  # the other visit of whichever scan is current
        self.caption.setProperty("role", "warning")
        self.hide()

    def toggle(self, current: int | None, following: bool) -> None:
        """Show the second scan, or hide it if it shows in this way already."""
        shows_already = not self.isHidden() and following == self.following
        self.setVisible(current is not None and not shows_already)
        self.following = following
        self._show(None if self.isHidden() else current, current)

    def follow(self, current: int | None) -> None:
        if not self.isHidden():
            self._show(self.index, current)

    def _show(self, pinned: int | None, current: int | None) -> None:
        session = self._state.session
        index = pinned
        if self.following and not self.isHidden():
            index = None if current is None else session.groups.at_other_visit(current)
        if index is None:
            self.show_entry(None, NO_OTHER_VISIT)
            return
        entry = session.entries[index]
        scan = entry.scan
        heading = "Other visit:" if self.following else "Pinned:"
        name = entry.title.rpartition("/")[2]
        self.show_entry(index, caption=joined(heading, scan.patient, scan.iso_date, scan.eye, name))
