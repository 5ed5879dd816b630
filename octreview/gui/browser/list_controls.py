"""Above the list: the worklist, and the filters that narrow it."""

import re

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox, QVBoxLayout, QWidget

from octreview.gui.common.theme import label, narrow_combo, row
from octreview.reports.figures import joined
from octreview.review import filters
from octreview.review.last_position import Place
from octreview.review.session import Session
from octreview.review.worklists import AUDIT, EVERYTHING, Keeps, Worklist, audit_sample, worklists


class ListControls(QWidget):
    changed = Signal()
    chosen = Signal()  # from a menu, after which the keyboard belongs to the list again

    def __init__(self, session: Session, place: Place) -> None:
        super().__init__()
        self._session, blind = session, session.role.blind
        self._standard = self._worklists = worklists(session)
        self._classes: dict[str, Keeps] = {}
        self._routed = next((model for model, card in enumerate(session.cards) if card.network.kind == "moe"), None)
        self.search = QLineEdit(placeholderText="Find" if blind else "Find a name or patient", clearButtonEnabled=True)
        self.worklist, self.of_class = narrow_combo("Worklist", 16), narrow_combo("Class", 10)
        self.confidence, self.path = narrow_combo("Confidence", 9), QLineEdit(placeholderText="Path 2-*-1")
        self.sample_size, self.seed = QSpinBox(minimum=1, maximum=10**6), QSpinBox(maximum=10**6)
        self.worklist.addItems([each.name for each in self._standard])
        self.worklist.setCurrentIndex(max(0, self.worklist.findText(place.worklist)))
        self.of_class.addItem("Any class")
        self.confidence.addItems(["Any confidence", *filters.CONFIDENCES])
        self.confidence.setToolTip("Of the first model's call")
        self.path.setToolTip("The expert of each stage; * is any")
        self.path.setAccessibleName("Expert path")
        self.path.setMaximumWidth(self.fontMetrics().horizontalAdvance("Path 2-*-1") + 18)
        for box, value in zip((self.sample_size, self.seed), place.sample, strict=True):
            box.setValue(value)
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self.changed)
            box.lineEdit().returnPressed.connect(self.chosen)
        self.offer_classes()

        self._sample = QWidget()
        self._sample.setLayout(
            sample := row(self.sample_size, label("scans, drawn with seed", wrap=False), self.seed, None)
        )
        layout = QVBoxLayout(self)
        for each in (sample, layout):
            each.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(top := row(self.worklist, self.search))
        top.setStretch(0, 5)
        top.setStretch(1, 4)
        layout.addWidget(self._sample)
        layout.addLayout(row(self.of_class, self.confidence, self.path))
        self.confidence.setHidden(not session.cards)
        self.path.setHidden(self._routed is None)
        for line in (self.search, self.path):
            line.textChanged.connect(self.changed)
            line.returnPressed.connect(self.chosen)
        for combo in (self.worklist, self.of_class, self.confidence):
            combo.activated.connect(self.changed)
            combo.activated.connect(self.chosen)

    def offer_classes(self) -> None:
        """Again once all labels are known."""
        classes = filters.class_filters(self._session, self._session.labels)
        self.of_class.addItems([name for name in classes if name not in self._classes])
        self._classes = classes

    def choice(self) -> tuple[Worklist, Keeps]:
        worklist = self._worklists[self.worklist.currentIndex()]
        self._sample.setVisible(worklist is AUDIT)
        if worklist is AUDIT:
            entries = [] if self._session.finding else self._session.entries  # a sample of part would not be random
            worklist = audit_sample(entries, self.sample_size.value(), self.seed.value())
        return worklist, filters.all_of(worklist.keeps, *self.narrowing())

    def narrowing(self) -> list[Keeps | None]:
        return [
            self._classes.get(self.of_class.currentText()),
            filters.text_filter(self.search.text()),
            filters.confidence_filter(self.confidence.currentText()),
            filters.path_filter(self.path.text(), self._routed or 0),
        ]

    @property
    def passing(self) -> bool:
        return self.worklist.currentIndex() >= len(self._standard)

    def words(self, worklist: str = "") -> str:
        """Without what was typed in the search box, which may be a patient's name."""
        chosen = (box.currentText() for box in (self.of_class, self.confidence) if box.currentIndex())
        path = "-".join(re.findall(r"[0-9*?]", self.path.text()))
        searched = self.search.text().strip() and "one search by name or patient"
        return joined(worklist or self.worklist.currentText(), *chosen, path and f"path {path}", searched, by=", ")

    @property
    def narrowed(self) -> bool:
        boxes: tuple[QComboBox, ...] = (self.worklist, self.of_class, self.confidence)
        return any(box.currentIndex() for box in boxes) or bool(self.search.text() or self.path.text())

    def back_out(self) -> None:
        """A reader's worklist stays, so that one Esc too many cannot take them out of their sample."""
        self.show_only(EVERYTHING if self.passing else self._standard[self.worklist.currentIndex()])

    def show_only(self, worklist: Worklist) -> None:
        """With no filter. One that is not on offer, such as a cell of the confusion matrix, is until the next."""
        self._worklists = [*self._standard, *[worklist] * (worklist not in self._standard)]
        self.blockSignals(True)
        self.worklist.clear()
        self.worklist.addItems([each.name for each in self._worklists])
        self.worklist.setCurrentIndex(self._worklists.index(worklist))
        for box in (self.of_class, self.confidence):
            box.setCurrentIndex(0)
        for line in (self.search, self.path):
            line.clear()
        self.blockSignals(False)
        self.changed.emit()
        self.chosen.emit()
