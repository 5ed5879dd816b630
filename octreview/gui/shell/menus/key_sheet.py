"""The sheet of shortcuts is read off the menus, so it cannot fall behind them."""

from html import escape

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.common.theme import ACCENT, MUTED

Keys = list[tuple[str, str]]  # each shortcut with what it does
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
        ("On the localizer", "Click a slice; drag the grid's centre"),
    ],
}
COLUMNS = (("Grading", "Review", "Readers"), ("View", "Help"), ("Patient", "Marks", "Mouse", "File"))


def key_sheet(window: QWidget, menus: list[QMenu]) -> PageDialog:
    sections = OUTSIDE_MENUS | {_title(menu.menuAction()): _keys(menu) for menu in menus}
    columns = ""
    for names in COLUMNS:
        rows = "".join(_section_rows(name, sections[name]) for name in names)
        columns += f"<td><table cellspacing='1'>{rows}</table></td>"
    return PageDialog(window, "Keys", f"<table width='100%'><tr>{columns}</tr></table>", (1160, 560))


def _section_rows(name: str, keys: Keys) -> str:
    rows = f"<tr><td colspan='2' style='color: {MUTED}; padding-top: 8px'><b>{name}</b></td></tr>"
    for key, text in keys:
        rows += f"<tr><td style='color: {ACCENT}; white-space: pre'>{escape(key)}  </td><td>{escape(text)}</td></tr>"
    return rows


def _keys(menu: QMenu) -> Keys:
    """A submenu takes one line, with the keys that its tool tip names."""
    native = QKeySequence.SequenceFormat.NativeText
    lines = [(action.shortcut().toString(native), _title(action)) for action in menu.actions()]
    lines += [(submenu.toolTip(), _title(submenu.menuAction())) for submenu in menu.findChildren(QMenu)]
    return [(key, text) for key, text in lines if key]


def _title(action: QAction) -> str:
    return action.iconText().removesuffix("…")
