"""These dialogs ask how outlines are to be exported or imported, and what a data set's masks mean."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFormLayout, QLineEdit, QVBoxLayout, QWidget

from octreview.gui.common.theme import button, label, row
from octreview.gui.drawing.legend_form import LegendForm
from octreview.review.outline_exchange.export import MarkFormat, MaskFormat
from octreview.review.outline_exchange.importing import Offer

MASK_FORMATS = {"Indexed PNG, a file for each scan": MaskFormat.PNG, "NIfTI, a file for each series": MaskFormat.NIFTI}
MARK_FORMATS = {"COCO JSON": MarkFormat.COCO, "labelme JSON, with the B-scans inside": MarkFormat.LABELME}
WIDTH = 460


class _Question(QDialog):
    def __init__(self, parent: QWidget, title: str, text: str, action: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(WIDTH)
        self.form = QFormLayout()
        self.confirm = button(action, self.accept, primary=True)
        self.confirm.setDefault(True)
        layout = QVBoxLayout(self)
        layout.addWidget(label(text))
        layout.addLayout(self.form)
        layout.addLayout(row(None, self.confirm, button("Cancel", self.reject)))

    def _add_choice(self, name: str, items: Sequence[str]) -> QComboBox:
        box = QComboBox()
        box.addItems(list(items))
        self.form.addRow(name, box)
        return box


class ExportDialog(_Question):
    def __init__(self, parent: QWidget, readers: Sequence[str], current_reader: str) -> None:
        text = "One reader's masks, layer lines (as CSV) and marks go into a new folder. No model's proposal does."
        super().__init__(parent, "Export outlines", text, "&Choose where…")
        self.reader = self._add_choice("&Reader", readers)
        self.reader.setCurrentText(current_reader)
        self.masks = self._add_choice("&Masks", list(MASK_FORMATS))
        self.marks = self._add_choice("Mar&ks", list(MARK_FORMATS))

    @property
    def choices(self) -> tuple[str, MaskFormat, MarkFormat]:
        return self.reader.currentText(), MASK_FORMATS[self.masks.currentText()], MARK_FORMATS[self.marks.currentText()]


class ImportDialog(_Question):
    def __init__(self, parent: QWidget, offer: Offer, legend: LegendForm | None, current_reader: str) -> None:
        super().__init__(parent, "Import outlines", f"Found {offer.in_words()} for these scans.", "&Import")
        self.legend = legend
        self._needs_reader = offer.needs_reader
        self.reader = QLineEdit(current_reader if offer.needs_reader else "")
        if not offer.needs_reader:
            self.reader.setPlaceholderText(offer.outlines.reader or "As the file says")
        self.replace = QCheckBox("Re&place what that reader has drawn otherwise")
        self.form.addRow("As the &work of", self.reader)
        if legend:
            self.form.addRow(label("What do the masks' numbers mean?"))
            self.form.addRow(legend)
            legend.changed.connect(self._refresh)
        self.form.addRow(self.replace)
        self.reader.textChanged.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        has_reader = bool(self.reader.text().strip()) or not self._needs_reader
        self.confirm.setEnabled(has_reader and (self.legend is None or self.legend.is_complete))


class DataSetDialog(_Question):
    def __init__(self, parent: QWidget, text: str, legend: LegendForm, on_answer: Callable[[], object]) -> None:
        super().__init__(parent, "The data set's outlines", text, "&Show them")
        self.legend = legend
        self.form.addRow(legend)
        self.accepted.connect(on_answer)
        legend.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.confirm.setEnabled(self.legend.is_complete)
