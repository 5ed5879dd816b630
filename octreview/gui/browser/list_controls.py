"""The controls above the list choose its worklist and its filters."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox, QVBoxLayout, QWidget

from octreview.gui.common.theme import label, narrow_combo, row
from octreview.review.filters import Filter
from octreview.review.state.review_state import ReviewState
from octreview.review.worklists import RANDOM_SAMPLE

PATH_EXAMPLE = "Path 2-*-1"


class ListControls(QWidget):
    chosen = Signal()  # the keyboard belongs to the list again

    def __init__(self, state: ReviewState) -> None:
        super().__init__()
        choice = state.choice
        self._choice = choice
        self._class_filters: list[Filter] = []
        self.worklist = narrow_combo("Worklist", 16)
        self.search = QLineEdit(clearButtonEnabled=True)
        self.search.setPlaceholderText("Find" if state.session.role.blind else "Find a name or patient")
        self.sample_size = QSpinBox(minimum=1, maximum=10**6, value=choice.sample_size)
        self.seed = QSpinBox(maximum=10**6, value=choice.seed)
        self.of_class = narrow_combo("Class", 10)
        self.confidence = narrow_combo("Confidence", 9)
        self.confidence.setToolTip("Of the first model's call")
        self.path = QLineEdit(placeholderText=PATH_EXAMPLE)
        self.path.setToolTip("The expert of each stage; * is any")
        self.path.setAccessibleName("Expert path")
        self.path.setMaximumWidth(self.fontMetrics().horizontalAdvance(PATH_EXAMPLE) + 18)
        self._lay_out()
        self.confidence.setHidden(not state.session.cards)
        self.path.setHidden(not choice.routed_model)
        self._show_choice()
        self._connect()
        choice.changed.connect(self._show_choice)
        state.listed.connect(self._show_choice)  # now all labels are known

    def _lay_out(self) -> None:
        top = row(self.worklist, self.search)
        top.setStretch(0, 5)
        top.setStretch(1, 4)
        sample_row = row(self.sample_size, label("scans, drawn with seed", wrap=False), self.seed, None)
        sample_row.setContentsMargins(0, 0, 0, 0)
        self._sample = QWidget()
        self._sample.setLayout(sample_row)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(top)
        layout.addWidget(self._sample)
        layout.addLayout(row(self.of_class, self.confidence, self.path))

    def _connect(self) -> None:
        choice = self._choice
        self.worklist.activated.connect(lambda item: choice.choose(choice.worklists[item]))
        self.of_class.activated.connect(lambda item: choice.set_filters(of_class=_at(item, self._class_filters)))
        self.confidence.activated.connect(
            lambda item: choice.set_filters(confidence=_at(item, choice.confidence_filters))
        )
        self.search.textChanged.connect(lambda text: choice.set_filters(search=text))
        self.path.textChanged.connect(lambda text: choice.set_filters(expert_path=text))
        for combo in (self.worklist, self.of_class, self.confidence):
            combo.activated.connect(self.chosen)
        for box in (self.sample_size, self.seed):
            box.setKeyboardTracking(False)
            box.valueChanged.connect(lambda: choice.set_sample(self.sample_size.value(), self.seed.value()))
        for line in (self.search, self.path, self.sample_size.lineEdit(), self.seed.lineEdit()):
            line.returnPressed.connect(self.chosen)

    def _show_choice(self) -> None:
        choice, filters = self._choice, self._choice.filters
        self._class_filters = choice.class_filters
        worklists = choice.worklists
        _fill(self.worklist, [worklist.name for worklist in worklists], worklists.index(choice.worklist))
        _fill_filters(self.of_class, "Any class", self._class_filters, filters.of_class)
        _fill_filters(self.confidence, "Any confidence", choice.confidence_filters, filters.confidence)
        for line, text in ((self.search, filters.search), (self.path, filters.expert_path)):
            if line.text() != text:
                with QSignalBlocker(line):
                    line.setText(text)
        self._sample.setVisible(choice.worklist is RANDOM_SAMPLE)


def _at(item: int, filters: Sequence[Filter]) -> Filter | None:
    """The first item of a filter's box is no filter."""
    return filters[item - 1] if item else None


def _fill_filters(combo: QComboBox, no_filter: str, filters: Sequence[Filter], chosen: Filter | None) -> None:
    names = [no_filter, *(offered.name for offered in filters)]
    _fill(combo, names, names.index(chosen.name) if chosen else 0)


def _fill(combo: QComboBox, names: list[str], current: int) -> None:
    if names != [combo.itemText(item) for item in range(combo.count())]:
        combo.clear()
        combo.addItems(names)
    combo.setCurrentIndex(current)
