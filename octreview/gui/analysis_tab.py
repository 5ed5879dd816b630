"""The Analysis tab: a model's calls against the labels or the reader's grades."""

import time
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from octreview.evaluation.metrics import overall_metrics
from octreview.evaluation.routing import collapse_notice
from octreview.gui.background import Background
from octreview.gui.confusion_matrix import ConfusionMatrix
from octreview.gui.expert_grid import ExpertGrid
from octreview.gui.theme import label
from octreview.models.card import MoESpec
from octreview.reports.figures import counted, percent
from octreview.review.confusion import Confusion, tally
from octreview.review.record import ADJUDICATED
from octreview.review.session import Session
from octreview.review.worklists import Worklist

RECOUNT_EVERY_S = 0.5


class AnalysisTab(QWidget):
    cell_opened = Signal(Worklist)

    def __init__(self, session: Session, background: Background) -> None:
        super().__init__()
        self._session, self._background = session, background
        self.confusion: Confusion | None = None
        self._stale, self._counting, self._due = True, False, 0.0
        self._cell_name = ""
        self.model = _choice("Model", [card.name for card in session.cards])
        self.reference = _choice("Reference", [])
        for text, name in (
            ("the data set's labels", ""),
            ("my grades", session.role.reader),
            ("the adjudicated grades", ADJUDICATED),
        ):
            self.reference.addItem(text, name)
        self.shares = _choice("Show", ["counts", "row shares"])
        self.unseen_only = QCheckBox()
        self.unseen_only.setChecked(True)
        self.summary = label(role="heading")
        self.axes = label(role="muted")
        self.matrix = ConfusionMatrix()
        self.left_out = label(role="muted")
        self.routing_heading = label(role="heading")
        self.routing = ExpertGrid(as_path=False)
        self.routing.setMaximumWidth(460)
        self.collapse = label(role="warning")

        controls = QHBoxLayout()
        for widget in (self.model, label("against"), self.reference, label("as"), self.shares):
            controls.addWidget(widget)
        controls.addStretch()
        layout = QVBoxLayout(self)
        layout.addLayout(controls)
        above, below = (self.unseen_only, self.summary, self.axes), (self.routing_heading, self.routing, self.collapse)
        for part in (*above, self.matrix, self.left_out, *below):
            layout.addWidget(part, stretch=int(part is self.matrix))
        self.unseen_only.hide()

        for changed in (self.model.currentIndexChanged, self.reference.currentIndexChanged, self.unseen_only.toggled):
            changed.connect(self._recount_now)
        self.shares.currentIndexChanged.connect(self._draw)
        self.matrix.opened.connect(self._open_cell)

    @property
    def up_to_date(self) -> bool:
        return not (self._stale or self._counting)

    def refresh(self, changed: bool) -> None:
        """Called on every tick. Counts only while in sight, and off the GUI thread."""
        self._stale |= changed
        if self._stale and self.isVisible() and not self._counting and time.monotonic() >= self._due:
            self._stale, self._counting = False, True
            for reader in sorted(self._session.readers):
                if self.reference.findData(reader) < 0:
                    self.reference.addItem(f"{reader}'s grades", reader)
            model, reference = self.model.currentIndex(), self.reference.currentData()
            card, entries = self._session.cards[model], self._session.entries.copy()
            if isinstance(card.network, MoESpec):
                self.routing.kernels = card.network.kernels
            classes = self._session.class_maps[model]
            count = partial(tally, entries, model, card, classes, reference, self.unseen_only.isChecked())
            self._background.run(
                count, partial(self._on_counted, card.name, bool(reference)), self.summary.setText, self
            )

    def _recount_now(self) -> None:
        self._due = 0
        self.refresh(changed=True)

    def _on_counted(self, model: str, against_grades: bool, confusion: Confusion) -> None:
        self.confusion, self._counting = confusion, False
        self._due = 0 if self._stale and self._session.complete else time.monotonic() + RECOUNT_EVERY_S
        reference = "grade" if against_grades else "label"
        self._cell_name = reference.capitalize()
        self.axes.setText(f"Rows: the {reference}. Columns: what {model} says. Click a cell to list its scans.")
        self.summary.setText(_summary(confusion, against_grades))
        self.unseen_only.setText(f"Leave out the {counted(confusion.seen, 'scan')} that the model learned from")
        self.unseen_only.setVisible(confusion.seen > 0)
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in confusion.left_out.items())
        self.left_out.setText(f"Left out: {reasons}." if reasons else "")
        experts = confusion.expert_counts
        for part in (self.routing_heading, self.routing):
            part.setVisible(experts.size > 0)
        if experts.size:
            self.routing_heading.setText(f"Share of the {counted(experts[0].sum(), 'classified scan')} by expert")
            self.routing.show_values(experts / experts[0].sum())
        self.collapse.setText(collapse_notice(experts) if confusion.varied else "")
        self._draw()

    def _draw(self) -> None:
        if self.confusion:
            self.matrix.show_counts(self.confusion.classes, self.confusion.counts, self.shares.currentIndex() == 1)

    def _open_cell(self, row: int, column: int) -> None:
        if self.confusion:
            reference, call = self.confusion.classes[row], self.confusion.classes[column]
            if members := set(self.confusion.cells.get((reference, call), ())):
                self.cell_opened.emit(Worklist(f"{self._cell_name} {reference}, called {call}", members.__contains__))


def _choice(name: str, options: list[str]) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.addItems(options)
    return box


def _summary(confusion: Confusion, against_grades: bool) -> str:
    if scans := int(confusion.counts.sum()):
        figures = {name: percent(float(value)) for name, value in overall_metrics(confusion.counts).items()}
        return (
            f"{counted(scans, 'scan')}: accuracy {figures['accuracy']}, "
            f"balanced accuracy {figures['balanced_accuracy']}"
        )
    if confusion.seen:
        return "The model learned from every scan that could be compared. Clear the box above to count them."
    if against_grades:
        return "Nothing to compare yet. Grade some scans in the Review tab."
    return (
        "No classified scan has a label that the model knows. Map the labels in File > About this folder, "
        'or grade some scans and choose "my grades" above.'
    )
