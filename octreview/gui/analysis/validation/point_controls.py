"""These controls choose an operating point on the open folder, or apply one that was chosen on another."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from octreview.analysis.validation.operating_point import SUFFIX, OperatingPoint
from octreview.analysis.validation.run import Wanted
from octreview.domain.classes import ABNORMAL
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.theme import label, link_button, narrow_combo, row

USUAL_SENSITIVITY = 95  # percent


class PointControls(QWidget):
    changed = Signal()

    def __init__(self, background: Background) -> None:
        super().__init__()
        self._background = background
        self._targets: Sequence[str] = ()
        self._loaded: dict[str, OperatingPoint] = {}  # by its text in the list
        self._in_use: OperatingPoint | None = None
        self.choice = narrow_combo("Operating point", 16)
        self.sensitivity = QDoubleSpinBox(minimum=1, maximum=100, decimals=1)
        self.sensitivity.setValue(USUAL_SENSITIVITY)
        self.sensitivity.setSuffix("% sensitivity")
        self.sensitivity.setAccessibleName("Wanted sensitivity")
        self.save = link_button("Save it…")
        self.load = link_button("Apply a saved one…")
        layout = row(label("Operating point", wrap=False), self.choice, self.sensitivity, self.save, self.load)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self._fill()
        self.choice.activated.connect(self._on_choice)
        self.sensitivity.valueChanged.connect(self._on_choice)
        self.save.clicked.connect(self._ask_where)
        self.load.clicked.connect(self._ask_which)

    @property
    def operating(self) -> OperatingPoint | Wanted | None:
        if target := self.choice.currentData():
            return Wanted(round(self.sensitivity.value() / 100, 3), target)
        return self._loaded.get(self.choice.currentText())

    def show_state(self, targets: Sequence[str], in_use: OperatingPoint | None) -> None:
        self._in_use = in_use
        if targets != self._targets:
            self._targets = targets
            self._fill()
        self._show_what_applies()

    def _fill(self) -> None:
        chosen = self.choice.currentText()
        self.choice.clear()
        self.choice.addItem("None")
        for target in self._targets:
            self.choice.addItem("For any disease" if target == ABNORMAL else f"For {target}", target)
        self.choice.addItems(list(self._loaded))
        self.choice.setCurrentText(chosen)
        self._show_what_applies()

    def _show_what_applies(self) -> None:
        is_chosen_here = bool(self.choice.currentData())
        self.sensitivity.setVisible(is_chosen_here)
        self.save.setVisible(is_chosen_here)
        self.save.setEnabled(self._in_use is not None)

    def _on_choice(self) -> None:
        """Nothing can be saved until the point for the new choice has been worked out."""
        self._in_use = None
        self._show_what_applies()
        self.changed.emit()

    def _ask_where(self) -> None:
        point = self._in_use
        complain = partial(dialogs.tell, self, "The operating point was not saved")

        def save(path: Path) -> None:
            assert point
            self._background.run(partial(point.save, path), on_error=complain, listener=self)

        dialogs.ask_file_name(self, "Save the operating point", Path.home() / "operating point", [SUFFIX], save)

    def _ask_which(self) -> None:
        complain = partial(dialogs.tell, self, "Cannot apply this file")

        def read(path: Path) -> None:
            self._background.run(partial(OperatingPoint.read, path), partial(self._apply, path), complain, self)

        dialogs.ask_file(self, "Choose an operating point", Path.home(), f"Operating points (*{SUFFIX})", read)

    def _apply(self, path: Path, point: OperatingPoint) -> None:
        text = f"From {path.name}"
        self._loaded = {text: point}
        self._fill()
        self.choice.setCurrentText(text)
        self._on_choice()
