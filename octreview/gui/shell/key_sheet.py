"""The sheet of shortcuts. It is read off the menus, so it cannot fall behind them."""

from html import escape

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.common.theme import ACCENT, MUTED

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


def key_sheet(window: QWidget, menus: list[QMenu]) -> PageDialog:
    sections = OUTSIDE_MENUS | {_plain(menu.menuAction()): _keys(menu) for menu in menus}

    def section(name: str) -> str:
        lines = (
            f"<tr><td style='color: {ACCENT}; white-space: pre'>{escape(keys)}  </td><td>{escape(text)}</td></tr>"
            for keys, text in sections[name]
        )
        return f"<tr><td colspan='2' style='color: {MUTED}; padding-top: 8px'><b>{name}</b></td></tr>{''.join(lines)}"

    columns = (f"<td><table cellspacing='1'>{''.join(map(section, names))}</table></td>" for names in COLUMNS)
    return PageDialog(window, "Keys", f"<table width='100%'><tr>{''.join(columns)}</tr></table>", (1160, 540))


def _keys(menu: QMenu) -> Keys:
    """A submenu's keys stand in its tip, as one line."""
    own = [(each.shortcut().toString(QKeySequence.SequenceFormat.NativeText), _plain(each)) for each in menu.actions()]
    inner = [(each.toolTip(), _plain(each.menuAction())) for each in menu.findChildren(QMenu)]
    return [line for line in own + inner if line[0]]


def _plain(action: QAction) -> str:
    return action.iconText().removesuffix("…")
