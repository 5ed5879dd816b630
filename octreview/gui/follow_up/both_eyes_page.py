"""This page shows a patient's two eyes side by side, with their zones against each other."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from octreview.anatomy.slices import Quantity
from octreview.domain.acquisition import ZONES
from octreview.gui.common.background import BoundBackground
from octreview.gui.common.page_dialog import html_table
from octreview.gui.follow_up.pair_page import PairPage
from octreview.gui.workspace import Workspace
from octreview.reports.eye.amounts import amount
from octreview.review.follow_up.comparison import difference
from octreview.review.follow_up.examination import Examination
from octreview.review.state.follow_up import BothEyes
from octreview.review.state.side_by_side import LEFT, RIGHT

ONLY_EYE = "This folder has no scan of this patient's other eye."
HEADER = ["µm", "Central", *(f"{ring} {side}" for ring in ("Inner", "Outer") for side in "NSTI")]


class BothEyesPage(PairPage):
    def __init__(self, space: Workspace) -> None:
        self.both_eyes = BothEyes(space.state, BoundBackground(space.workers.analysis, space))
        super().__init__(space, self.both_eyes, ONLY_EYE)
        self._entries = space.session.entries
        self.zones = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.below.addWidget(self.maps[LEFT])
        self.below.addWidget(self.zones, 1)
        self.below.addWidget(self.maps[RIGHT])
        self.below.setSpacing(24)

    def open(self, index: int) -> None:
        self.title.setText(f"Both eyes · {self._entries[index].scan.patient}")
        self.both_eyes.open(index)
        self.panes.fit()

    def refresh(self) -> None:
        super().refresh()
        right_eye, left_eye = self.both_eyes.examination(LEFT), self.both_eyes.examination(RIGHT)
        right_zones, left_zones = _zones(right_eye), _zones(left_eye)
        rows = [HEADER, ["OD", *map(amount, right_zones)], ["OS", *map(amount, left_zones)]]
        comparison = self.both_eyes.comparison
        if comparison and not comparison.warning:
            pairs = zip(right_zones, left_zones, strict=True)
            differences = [difference(right, left) if right and left else None for right, left in pairs]
            rows.append(["OD less OS", *(amount(quantity, signed=True) for quantity in differences)])
        self.zones.setText(html_table(rows) if any(right_zones + left_zones) else "")
        are_of_other_days = comparison and comparison.first.date != comparison.second.date
        self.show_finding("The eyes were scanned on different days." if are_of_other_days else "")


def _zones(examination: Examination | None) -> list[Quantity | None]:
    zones = examination.grid.zones if examination and examination.grid else {}
    return [zones.get(zone) for zone in ZONES]
