"""The controls above the list choose its worklist and its filters."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox, QVBoxLayout, QWidget

from octreview.domain.question import Scope
from octreview.gui.common.theme import label, narrow_combo, row, toggle_button
from octreview.review.lists.filters import Filter
from octreview.review.lists.worklists import RANDOM_SAMPLE
from octreview.review.state.review_state import ReviewState

SAMPLED = {Scope.SCAN: " scans", Scope.SERIES: " series", Scope.VISIT: " visits"}
PATH_EXAMPLE = "Path 2-*-1"


class ListControls(QWidget):
    chosen = Signal()  # the keyboard belongs to the list again

    def __init__(self, state: ReviewState, parent: QWidget) -> None:
        super().__init__(parent)
        choice = state.choice
        self._choice = choice
        self._work = state.session.work
        self._class_filters: list[Filter] = []
        self.worklist = narrow_combo("Worklist", 8)
        self.search = QLineEdit(clearButtonEnabled=True)
        self.search.setPlaceholderText("Find" if state.session.role.blind else "Find a name or patient")
        self.sample_size = QSpinBox(minimum=1, maximum=10**6, value=choice.sample_size)
        self.sample_size.setAccessibleName("Size of the sample")
        self.seed = QSpinBox(maximum=10**6, value=choice.seed)
        self.seed.setAccessibleName("Seed")
        self.of_class = narrow_combo("Class", 4)
        self.confidence = narrow_combo("Confidence", 4)
        self.confidence.setToolTip("Of the first model's call")
        self.path = QLineEdit(placeholderText=PATH_EXAMPLE)
        self.path.setToolTip("The expert of each stage; * is any")
        self.path.setAccessibleName("Expert path")
        self.more = toggle_button("Filters", "By class, confidence or expert path (Ctrl+K)")
        self._lay_out()
        self.confidence.setHidden(not state.session.cards)
        self.path.setHidden(not choice.routed_model)
        self._show_choice()
        self._connect()
        choice.changed.connect(self._show_choice)
        choice.suited.connect(self._show_choice)
        state.scans_changed.connect(self._show_choice)  # now all labels are known

    def _lay_out(self) -> None:
        sample_row = row(self.sample_size, label("with seed", wrap=False), self.seed, None)
        sample_row.setContentsMargins(0, 0, 0, 0)
        self._sample = QWidget()
        self._sample.setLayout(sample_row)
        self._filters = QWidget()
        filters = _column(self._filters)
        filters.addWidget(self.of_class)
        second_line = row(self.confidence, self.path)
        second_line.setStretch(0, 3)
        second_line.setStretch(1, 2)
        filters.addLayout(second_line)
        layout = _column(self)
        layout.addWidget(self.worklist)
        layout.addWidget(self._sample)
        layout.addLayout(row(self.search, self.more, stretched=self.search))
        layout.addWidget(self._filters)

    def ask_class(self) -> None:
        self.more.setChecked(True)
        self.of_class.setFocus()
        QTimer.singleShot(0, self, self.of_class.showPopup)  # once the box has its place

    def _connect(self) -> None:
        choice = self._choice
        self.more.toggled.connect(self._show_choice)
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
        self.sample_size.setSuffix(SAMPLED[self._work.form.narrowest_scope])
        is_filtered = bool(filters.of_class or filters.confidence or filters.expert_path)
        self._filters.setVisible(self.more.isChecked() or is_filtered)  # a filter that is set is never out of sight


def _column(widget: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    return layout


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
