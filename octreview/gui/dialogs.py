"""Questions and messages. None of them stops the event loop."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog, QMessageBox, QWidget


def present(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def tell(parent: QWidget, title: str, text: str, icon: QMessageBox.Icon = QMessageBox.Icon.Warning) -> None:
    box = QMessageBox(icon, title, text, QMessageBox.StandardButton.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    present(box)


def ask_text(
    parent: QWidget,
    title: str,
    question: str,
    current: str,
    on_answer: Callable[[str], object],
    offered: Sequence[str] = (),
) -> None:
    dialog = QInputDialog(parent)
    dialog.setComboBoxEditable(True)
    dialog.setComboBoxItems(offered)
    dialog.setWindowTitle(title)
    dialog.setLabelText(question)
    dialog.setTextValue(current)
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


def ask_file_name(parent: QWidget, title: str, suggestion: Path, on_answer: Callable[[Path], object]) -> None:
    dialog = QFileDialog(
        parent, title, str(suggestion.parent), f"{suggestion.suffix[1:].upper()} files (*{suggestion.suffix})"
    )
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggestion.suffix)
    dialog.selectFile(suggestion.name)
    dialog.fileSelected.connect(lambda name: on_answer(Path(name)))
    present(dialog)
