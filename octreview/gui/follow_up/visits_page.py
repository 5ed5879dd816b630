"""The follow-up page shows two visits of one eye, its time line, and a map of the change in thickness."""

import datetime
from functools import partial

from octreview.gui.common.background import BoundBackground
from octreview.gui.common.dialogs import present
from octreview.gui.common.theme import button
from octreview.gui.follow_up.care_dialog import CareDialog
from octreview.gui.follow_up.map_view import MapView
from octreview.gui.follow_up.pair_page import PairPage
from octreview.gui.follow_up.time_line_chart import TimeLineChart
from octreview.gui.workspace import Workspace
from octreview.reports.eye.change_in_words import change_in_words
from octreview.reports.eye.map_colours import CHANGE
from octreview.review.project.record import Kind
from octreview.review.readers.sign_off import EYE_NAMES
from octreview.review.state.follow_up import FollowUp
from octreview.review.state.side_by_side import LEFT, RIGHT
from octreview.support.text import joined

ONLY_VISIT = "This folder has no other visit of this eye. Open a folder that holds the earlier ones too."
KEYS = "Left, Right or a click: the earlier visit · with Ctrl, or a right click: the later"
BROKEN_LINE = "The time line is broken between visits that cannot be compared."


class VisitsPage(PairPage):
    def __init__(self, space: Workspace) -> None:
        self.follow_up = FollowUp(space.state, BoundBackground(space.workers.analysis, space))
        super().__init__(space, self.follow_up, ONLY_VISIT, KEYS)
        self._space = space
        self._eye = ""
        self.chart = TimeLineChart()
        self.change_map = MapView(self.follow_up, RIGHT, CHANGE)
        for widget in (self.chart, *self.maps, self.change_map):
            self.below.addWidget(widget)
        self.keys |= {"A": partial(self._ask, Kind.ACUITY), "I": partial(self._ask, Kind.INJECTION)}
        for arrow, step in {"Left": -1, "Right": 1}.items():
            self.keys[arrow] = partial(self.follow_up.step_visit, LEFT, step)
            self.keys[f"Ctrl+{arrow}"] = partial(self.follow_up.step_visit, RIGHT, step)
        self.top.insertWidget(1, button("Acuity (A)", self.keys["A"]))
        self.top.insertWidget(2, button("Injection (I)", self.keys["I"]))
        self.chart.visit_clicked.connect(self._on_visit_clicked)
        space.state.grader.said.connect(self._on_work_changed)

    def open(self, index: int) -> None:
        scan = self._space.session.entries[index].scan
        self._eye = f"{scan.patient} · {EYE_NAMES[scan.eye]}"
        self.title.setText(f"Follow-up · {self._eye}")
        self.follow_up.open(index)
        self.panes.fit()

    def refresh(self) -> None:
        super().refresh()
        follow_up, comparison = self.follow_up, self.follow_up.comparison
        time_line = follow_up.time_line()
        self.chart.show_time_line(time_line, follow_up.shown_dates)
        self.show_finding(change_in_words(comparison) if comparison else "")
        if time_line.has_breaks:
            self.warning.setText(joined(self.warning.text(), BROKEN_LINE))
            self.warning.show()
        self.change_map.setVisible(bool(follow_up.sides[LEFT].members))
        if comparison:
            self.change_map.show_map("Change, µm", comparison.change_map, comparison.change_grid, "Not comparable")
        else:
            self.change_map.show_map("Change, µm", None, None, self.waiting_message)

    def _on_work_changed(self, message: str) -> None:
        if self.isVisible():
            self.refresh()

    def _on_visit_clicked(self, date: datetime.date, on_the_right: bool) -> None:
        self.follow_up.choose_visit(RIGHT if on_the_right else LEFT, date)

    def _ask(self, kind: Kind) -> None:
        def ask() -> None:
            follow_up = self.follow_up
            dialog = CareDialog(self, self._eye, kind, follow_up.events(kind), follow_up.shown_dates[-1])
            dialog.entered.connect(follow_up.enter)
            present(dialog)

        self._space.state.grader.once_reader_is_known(ask)
