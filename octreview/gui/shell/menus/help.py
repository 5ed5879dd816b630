"""The Help menu lists the keys, and describes the models and the program."""

from functools import partial
from importlib.metadata import version

from PySide6.QtWidgets import QMenu, QMessageBox

from octreview.gui.common.card_dialog import CardDialog
from octreview.gui.common.dialogs import present, tell
from octreview.gui.common.theme import without_mnemonics
from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    outlining,
)
from octreview.gui.shell.menus.key_sheet import KeySheet
from octreview.gui.shell.window import MainWindow
from octreview.models.card import Card
from octreview.reports.figures import NOT_A_DEVICE
from octreview.support.storage import data_folder


def fill(menu: MenuBuilder, all_menus: list[QMenu]) -> None:
    window = menu.window
    menu.add("&Keys", "F1", lambda: present(KeySheet(window, all_menus)))
    for model in window.in_use.models:
        menu.add(f"About {without_mnemonics(model.card.name)}", "", partial(_show_card, model.card, window))
    menu.add("About the segmenter", "", partial(_show_segmenter, window), outlining)
    menu.add("&Check this computer…", "", window.check_computer)
    about = f"octreview {version('octreview')}\n{NOT_A_DEVICE}\n\nGrades, runs and settings are in {data_folder()}."
    menu.add("About octreview", "", partial(tell, window, "About octreview", about, QMessageBox.Icon.NoIcon))


def _show_card(card: Card, window: MainWindow) -> None:
    present(CardDialog(card, window))


def _show_segmenter(window: MainWindow) -> None:
    if segmenter := window.in_use.segmenter:
        _show_card(segmenter.card, window)
