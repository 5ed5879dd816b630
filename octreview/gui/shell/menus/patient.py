"""The Patient menu has what concerns a patient's record."""

from functools import partial

from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    unblinded,
)
from octreview.gui.shell.window import MainWindow
from octreview.gui.workspace import Workspace


def fill(menu: MenuBuilder) -> None:
    menu.for_folder("&Print a summary of this patient…", "Ctrl+P", partial(_print_summary, menu.window), unblinded)


def _print_summary(window: MainWindow, space: Workspace) -> None:
    window.once_saved(partial(window.exports.patient_summary, space))
