"""The sheet of shortcuts. It is read off the menus, so it cannot fall behind them."""

from html import escape
from itertools import chain

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from octreview.gui.page_dialog import PageDialog
from octreview.gui.theme import ACCENT, MUTED

Keys = list[tuple[str, str]]
OUTSIDE_MENUS = {
    "Grading": [
        ("1, 2, 3 …", "The class on that button, and move on"),
        ("O, U", "Other, ungradable"),
        ("Delete", "Clear the grade, or the selected mark"),
        ("Up, Down", "Previous and next scan"),
    ],
    "Mouse": [
        ("Wheel", "Through a volume; or else zoom"),
        ("Drag", "Pan"),
        ("Right drag", "Brightness and contrast"),
        ("Double click", "Fit"),
    ],
}
COLUMNS = (("Grading", "Review"), ("View", "Mouse"), ("Marks", "File", "Readers", "Help"))


def key_sheet(window: QMainWindow) -> PageDialog:
    sections = OUTSIDE_MENUS | {_plain(menu): _keys(menu) for menu in window.menuBar().actions()}

    def section(name: str) -> str:
        lines = (
            f"<tr><td style='color: {ACCENT}; white-space: pre'>{escape(keys)}  </td><td>{escape(text)}</td></tr>"
            for keys, text in sections[name]
        )
        return f"<tr><td colspan='2' style='color: {MUTED}; padding-top: 8px'><b>{name}</b></td></tr>{''.join(lines)}"

    columns = (f"<td><table cellspacing='1'>{''.join(map(section, names))}</table></td>" for names in COLUMNS)
    return PageDialog(window, "Keys", f"<table width='100%'><tr>{''.join(columns)}</tr></table>", (1160, 540))


def _keys(action: QAction) -> Keys:
    if isinstance(menu := action.menu(), QMenu):
        # A submenu's keys stand in its tip, as one line.
        return [(tip, _plain(action))] if (tip := menu.toolTip()) else list(chain(*map(_keys, menu.actions())))
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    return [(keys, _plain(action))] * bool(keys)


def _plain(action: QAction) -> str:
    return action.iconText().removesuffix("…")
