"""The menus, which are also the list of keys."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox

from octreview.gui.dialogs import tell
from octreview.gui.workspace import Workspace

if TYPE_CHECKING:
    from octreview.gui.window import MainWindow

TABS = ("Review", "Analysis", "Training")
GRADING_KEYS = (
    "1, 2, 3 …  grade the scan as that class and move on\n"
    "O, U  grade it as other or ungradable and move on\n"
    "Delete  clear its grade\n"
    "↑ ↓ or ← →  previous and next scan\n"
    "Wheel, drag, double click  zoom, pan, fit\n\n"
    "The menus show the other keys."
)


def add_menus(window: "MainWindow") -> list[QAction]:
    """Gives the actions that need an open folder on screen."""
    needing_folder = []

    def add(menu: QMenu, text: str, keys: str, run: Callable[[], object]) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys.split()])
        action.triggered.connect(lambda: run())
        return action

    def add_for_folder(menu: QMenu, text: str, keys: str, run: Callable[[Workspace], object]) -> None:
        needing_folder.append(add(menu, text, keys, lambda: window.workspace and run(window.workspace)))

    file = window.menuBar().addMenu("&File")
    add(file, "&Open folder…", "Ctrl+O", window.ask_folder)
    add(file, "Open &synthetic scans", "", window.open_demo)
    add_for_folder(file, "&About this folder…", "Ctrl+I", lambda space: window.folder_strip.show_details())
    file.addSeparator()
    add(file, "&Train a model…", "Ctrl+T", window.ask_training)
    add(file, "Use another &model…", "", window.ask_model)
    add(file, "Use the starter models", "", window.use_starters)
    file.addSeparator()
    for model, saved in enumerate(window.models):
        text = f"Export {saved.card.name.replace('&', '&&')} predictions…"
        add_for_folder(file, text, "" if model else "Ctrl+E", partial(window.exports.predictions, model))
    add_for_folder(file, "Export &grades…", "Ctrl+Shift+E", window.exports.grades)
    file.addSeparator()
    add(file, "&Quit", "Ctrl+Q", window.close)

    review = window.menuBar().addMenu("&Review")
    add_for_folder(review, "&Next scan", "Right", lambda space: space.scans.step(1))
    add_for_folder(review, "&Previous scan", "Left", lambda space: space.scans.step(-1))
    add_for_folder(review, "&Undo grade", "Ctrl+Z", Workspace.undo)
    add(review, "Change &reader…", "", window.ask_reader)
    review.addSeparator()
    add_for_folder(review, "&Find", "Ctrl+F", lambda space: space.scans.start_search())
    add_for_folder(review, "Fi&lter", "Ctrl+L", lambda space: space.scans.filter.showPopup())
    add_for_folder(review, "Show &all scans", "Esc", lambda space: space.scans.clear_filter())
    add_for_folder(review, "&Cancel or resume classifying", "Ctrl+.", lambda space: space.progress.cancel_or_resume())

    view = window.menuBar().addMenu("&View")
    for place, name in enumerate(TABS):
        add(view, f"&{name}", f"Ctrl+{place + 1}", partial(window.tabs.setCurrentIndex, place))
    view.addSeparator()
    add_for_folder(view, "Zoom &in", "+ =", lambda space: space.review.viewer.zoom(1))
    add_for_folder(view, "Zoom &out", "-", lambda space: space.review.viewer.zoom(-1))
    add_for_folder(view, "&Fit", "F", lambda space: space.review.viewer.fit())
    for side, shift in {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}.items():
        add_for_folder(view, f"Pan {side.lower()}", f"Shift+{side}", partial(_pan, *shift))

    help_menu = window.menuBar().addMenu("&Help")
    add(help_menu, "&Keys", "F1", partial(tell, window, "Keys", GRADING_KEYS, QMessageBox.Icon.NoIcon))
    for saved in window.models:
        add(help_menu, f"About {saved.card.name.replace('&', '&&')}", "", partial(window.show_card, saved.card))
    return needing_folder


def _pan(right: int, down: int, space: Workspace) -> None:
    space.review.viewer.pan(right, down)
