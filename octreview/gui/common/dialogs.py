"""These ask questions and give messages. None of them stops the event loop."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QInputDialog,
    QLabel,
    QMessageBox,
    QWidget,
)

from octreview.gui.common.theme import without_mnemonics

QUESTION_WIDTH_IN_DIGITS = 56


def present(dialog: QDialog) -> None:
    """Show a dialog over its window, and delete it once it is closed."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    QDialog.open(dialog)  # the print dialog hides this method behind one of its own


def tell(parent: QWidget, title: str, text: str, icon: QMessageBox.Icon = QMessageBox.Icon.Warning) -> None:
    box = QMessageBox(icon, title, text, QMessageBox.StandardButton.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    present(box)


def tell_still_finding(parent: QWidget) -> None:
    tell(parent, "Not yet", "Scans are still being found. Try again once the list is whole.")


def confirm(parent: QWidget, title: str, text: str, action: str, on_yes: Callable[[], object]) -> None:
    box = QMessageBox(QMessageBox.Icon.Question, title, text, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.addButton(action, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: on_yes())
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    present(box)


def ask_text(
    parent: QWidget,
    title: str,
    question: str,
    current: str,
    on_answer: Callable[[str], object],
    offered: Sequence[str] = (),
    on_cancel: Callable[[], object] | None = None,
) -> None:
    dialog = QInputDialog(parent)
    dialog.setComboBoxEditable(True)
    dialog.setComboBoxItems(offered)
    field = dialog.findChild(QComboBox)
    assert field
    # A completer would take the first Enter for itself, and turn Ann into Anna.
    field.setCompleter(None)  # type: ignore[arg-type]
    dialog.setWindowTitle(title)
    dialog.setLabelText(question)
    dialog.resize(360, dialog.sizeHint().height())
    dialog.setTextValue(current)
    dialog.textValueSelected.connect(on_answer)
    if on_cancel:
        dialog.rejected.connect(on_cancel)
    present(dialog)


def ask_required_text(
    parent: QWidget,
    title: str,
    question: str,
    action: str,
    on_answer: Callable[[str], object],
    is_enough: Callable[[str], bool] = bool,
) -> None:
    """The action cannot be chosen until what is typed is enough."""
    dialog = QInputDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setLabelText(without_mnemonics(question))
    dialog.setOkButtonText(action)
    text, buttons = dialog.findChild(QLabel), dialog.findChild(QDialogButtonBox)
    assert text and buttons
    text.setTextFormat(Qt.TextFormat.PlainText)
    text.setWordWrap(True)
    text.setMinimumWidth(QUESTION_WIDTH_IN_DIGITS * text.fontMetrics().horizontalAdvance("0"))
    accept = buttons.button(QDialogButtonBox.StandardButton.Ok)
    accept.setEnabled(False)
    dialog.textValueChanged.connect(lambda typed: accept.setEnabled(is_enough(typed.strip())))
    dialog.textValueSelected.connect(on_answer)
    present(dialog)


def ask_folder(parent: QWidget, title: str, start: Path, on_answer: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent, title, str(start))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: on_answer(Path(name)))
    present(dialog)


def ask_file(parent: QWidget, title: str, start: Path, kinds: str, on_answer: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent, title, str(start), kinds)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda name: on_answer(Path(name)))
    present(dialog)


def ask_table(parent: QWidget, start: Path, on_answer: Callable[[Path], object]) -> None:
    ask_file(parent, "Choose a table of file, label and patient", start, "Tables (*.csv *.tsv *.txt *.xlsx)", on_answer)


def ask_file_name(
    parent: QWidget, title: str, suggestion: Path, suffixes: Sequence[str], on_answer: Callable[[Path], object]
) -> None:
    kinds = {f"{suffix[1:].upper()} (*{suffix})": suffix for suffix in suffixes}
    dialog = QFileDialog(parent, title, str(suggestion.parent), ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.selectFile(suggestion.name + suffixes[0])
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    dialog.fileSelected.connect(lambda name: on_answer(Path(name)))
    present(dialog)


def open_outside(path: Path) -> None:
    """Open a file in the program that the system has for it."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))
