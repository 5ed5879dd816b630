"""A pair page has two linked scans, with what is measured of them below."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QKeyEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from octreview.gui.common.shown_layers import Layer
from octreview.gui.common.theme import ElidedLabel, button, label, row
from octreview.gui.follow_up.linked_panes import LinkedPanes
from octreview.gui.follow_up.map_view import MapView
from octreview.gui.workspace import Workspace
from octreview.reports.eye.change_in_words import whose_grid, whose_outlines
from octreview.reports.eye.map_colours import THICKNESS
from octreview.review.follow_up.comparison import why_no_map
from octreview.review.state.side_by_side import LEFT, RIGHT, SideBySide
from octreview.support.text import joined

PROGRESS_MS = 300
SCANS_SHARE, BELOW_SHARE = 63, 37  # of the height
PANS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


class PairPage(QWidget):
    """A subclass fills `below`, adds its buttons to `top` and its commands to `keys`."""

    def __init__(self, space: Workspace, pair: SideBySide, nothing_to_show: str, more_keys: str = "") -> None:
        super().__init__()
        self._pair = pair
        self._is_outlined = space.session.outlining is not None
        self.title = ElidedLabel(role="title")
        self.panes = LinkedPanes(space, pair, nothing_to_show)
        self.maps = [MapView(pair, side, THICKNESS) for side in (LEFT, RIGHT)]
        self.finding = label(role="heading", wrap=False)
        self.basis = ElidedLabel(role="muted")
        self.warning = label(role="warning")
        self.top = row(self.title, button("Back (Esc)", space.close_page), stretched=self.title)
        self.below = QHBoxLayout()
        hint = joined("Up, Down or the wheel: slices", more_keys, "+ - F or Ctrl+wheel: zoom", "J: outlines", by=" · ")
        self._lay_out(hint)
        self.keys = self._viewing_keys(space)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._progress_timer = QTimer(self, interval=PROGRESS_MS)
        self._progress_timer.timeout.connect(self._show_basis)
        pair.changed.connect(self.refresh)

    def _lay_out(self, hint: str) -> None:
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 2)
        layout.setSpacing(4)
        layout.addLayout(self.top)
        self.panes.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        layout.addWidget(self.panes, SCANS_SHARE)
        findings = row(self.finding, self.basis, stretched=self.basis)
        findings.setSpacing(12)
        layout.addLayout(findings)
        layout.addWidget(self.warning)
        strip = QWidget()  # it gets its share of the page whatever it holds, and never widens the window
        strip.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        strip.setLayout(self.below)
        self.below.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(strip, BELOW_SHARE)
        layout.addWidget(ElidedLabel(hint, "muted"))

    def _viewing_keys(self, space: Workspace) -> dict[str, Callable[[], object]]:
        keys: dict[str, Callable[[], object]] = {"F": self.panes.fit, "J": partial(space.layers.toggle, Layer.OUTLINES)}
        for key, steps in {"Up": -1, ",": -1, "Down": 1, ".": 1}.items():
            keys[key] = partial(self._step, steps)
        for key, steps in {"+": 1, "Shift++": 1, "=": 1, "-": -1}.items():
            keys[key] = partial(self.panes.zoom, steps)
        for arrow, direction in PANS.items():
            keys[f"Shift+{arrow}"] = partial(self.panes.pan, *direction)
        return keys

    def _step(self, steps: int) -> None:
        self._pair.step(self._pair.leader, steps)

    def refresh(self) -> None:
        for side, view in enumerate(self.maps):
            members, examination = self._pair.sides[side].members, self._pair.examination(side)
            scan = self._pair.series(members).scans[0] if members else None
            title = f"{joined(scan.eye, scan.date)}, µm" if scan else ""
            view.setVisible(bool(members))
            if examination:
                no_map = f"No map: the scan {why_no_map(examination)}."
                view.show_map(title, examination.thickness_map, examination.grid, no_map)
            else:
                view.show_map(title, None, None, self.waiting_message)
        comparison = self._pair.comparison
        warning = self._pair.failure or (comparison.warning if comparison else "")
        self.warning.setText(warning)
        self.warning.setVisible(bool(warning))
        self._show_basis()

    def show_finding(self, text: str) -> None:
        self.finding.setText(text)
        self.finding.setVisible(bool(text))

    @property
    def waiting_message(self) -> str:
        return "Not measured" if self._pair.failure else "Measuring…"

    def _show_basis(self) -> None:
        pair = self._pair
        examinations = [examination for side in (LEFT, RIGHT) if (examination := pair.examination(side))]
        whose = whose_outlines(*examinations)
        if not self._is_outlined:
            whose = "File > Outline and measure the retina gives the numbers."
        done, total = pair.progress
        progress = "" if pair.settled else f"Measuring: slice {done} of {total}…"
        aligned_by = pair.comparison.aligned_by if pair.comparison else ""
        self.basis.setText(joined(aligned_by, whose_grid(*examinations), whose, progress))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        pressed = QKeySequence(event.keyCombination()).toString().replace("Num+", "")
        if command := self.keys.get(pressed):
            command()
        else:
            super().keyPressEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        self._progress_timer.start()
        if self._pair.settled:
            self._pair.resume()

    def hideEvent(self, event: QHideEvent) -> None:
        self._progress_timer.stop()
        self._pair.pause()
