"""Two scans stand side by side, each under the choice of its series, and zoom together."""

from functools import partial

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from octreview.gui.common.theme import ElidedLabel, narrow_combo, row
from octreview.gui.viewer.scan_pane import ScanPane
from octreview.gui.workspace import Workspace
from octreview.reports.eye.change_in_words import numbers_in_brief
from octreview.review.follow_up.examination import Examination
from octreview.review.follow_up.same_place import Area
from octreview.review.state.side_by_side import LEFT, RIGHT, Members, SideBySide
from octreview.support.text import capitalised, counted, joined

NO_SLICE = "This scan has no slice at that place."


class LinkedPanes(QWidget):
    def __init__(self, space: Workspace, pair: SideBySide, nothing_to_show: str) -> None:
        super().__init__()
        self._pair = pair
        self._nothing_to_show = nothing_to_show
        self._zoom_leader = RIGHT
        self._is_following = False
        self._examinations: list[Examination | None] = [None, None]
        self.panes = [ScanPane(space.state, space.review.look, space.layers, space.workers.reading) for _ in pair.sides]
        self.choosers = [narrow_combo(name, 28) for name in ("Series on the left", "Series on the right")]
        self.numbers = [ElidedLabel() for _ in pair.sides]
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(2)
        for side, (pane, chooser, numbers) in enumerate(zip(self.panes, self.choosers, self.numbers, strict=True)):
            heading = row(chooser, numbers, stretched=numbers)
            heading.setSpacing(10)
            layout.addLayout(heading, 0, side)
            layout.addWidget(pane, 1, side)
            layout.setColumnStretch(side, 1)
            chooser.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            chooser.activated.connect(partial(self._on_chosen, side))
            pane.viewer.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the page takes the keys
            pane.viewer.canvas.slice_asked.connect(partial(pair.step, side))
            pane.viewer.area_changed.connect(partial(self._on_zoomed, side))
            pane.viewer.image.sigImageChanged.connect(self._follow_zoom, Qt.ConnectionType.QueuedConnection)
        layout.setRowStretch(1, 1)
        pair.changed.connect(self._refresh)
        pair.moved.connect(self._show_slices)

    def zoom(self, steps: int) -> None:
        self.panes[self._zoom_leader].viewer.zoom(steps)

    def pan(self, right: int, down: int) -> None:
        self.panes[self._zoom_leader].viewer.pan(right, down)

    def fit(self) -> None:
        self._zoom_leader = self._pair.leader
        viewer = self.panes[self._zoom_leader].viewer
        viewer.apply_look()
        viewer.fit()
        self._follow_zoom()

    def _refresh(self) -> None:
        for side, chooser in enumerate(self.choosers):
            self._offer_series(side, chooser)
            examination = self._pair.examination(side)
            self.numbers[side].setText(capitalised(numbers_in_brief(examination)) if examination else "")
            if examination is not self._examinations[side]:
                self._examinations[side] = examination
                self.panes[side].show_entry(None)  # it then fetches the outlines that measuring has cached
        self._show_slices()
        self._follow_zoom()

    def _offer_series(self, side: int, chooser: QComboBox) -> None:
        choices, shown = self._pair.choices[side], self._pair.sides[side].members
        names = [self._name(members) for members in choices]
        with QSignalBlocker(chooser):
            if names != [chooser.itemText(number) for number in range(chooser.count())]:
                chooser.clear()
                chooser.addItems(names)
            chooser.setCurrentIndex(choices.index(shown) if shown else -1)
        chooser.setVisible(len(choices) > 1 or bool(shown))

    def _name(self, members: Members) -> str:
        scan = self._pair.series(members).scans[0]
        size = counted(len(members), "slice") if scan.volume else scan.path.rpartition("/")[2]
        return joined(scan.eye, scan.iso_date, joined(scan.pattern, size, by=", "), by=" · ")

    def _show_slices(self) -> None:
        for pane, shown in zip(self.panes, self._pair.sides, strict=True):
            caption = " "
            if shown.number is not None and len(shown.members) > 1:
                caption = f"Slice {shown.number + 1} of {len(shown.members)}"
            pane.show_entry(shown.index, NO_SLICE if shown.members else self._nothing_to_show, caption)

    def _on_chosen(self, side: int, number: int) -> None:
        self._pair.choose(side, self._pair.choices[side][number])

    def _on_zoomed(self, side: int) -> None:
        """A pane also changes its view when it is resized or gets a scan, and only the reader makes it the leader."""
        if self.panes[side].viewer.canvas.underMouse():
            self._zoom_leader = side
        self._follow_zoom()

    def _follow_zoom(self) -> None:
        side = self._zoom_leader if self._pair.sides[self._zoom_leader].number is not None else self._pair.leader
        leading, following = self.panes[side].viewer, self.panes[LEFT + RIGHT - side].viewer
        if self._is_following or leading.image.image is None or following.image.image is None:
            return
        view = leading.area
        area = Area(view.left(), view.top(), view.width(), view.height())
        matching = self._pair.matching_area(side, area)
        if matching is None:  # without sizes, the same share of each picture is shown
            across = following.image.width() / leading.image.width()
            down = following.image.height() / leading.image.height()
            column, row_ = area.middle
            matching = area.scaled(across, down, (column * across, row_ * down))
        self._is_following = True
        following.show_area(QRectF(*matching))
        self._is_following = False
