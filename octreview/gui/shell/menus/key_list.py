"""The list of keys is read off the menus, so it cannot fall behind them. The sheet and the manual both show it."""

from typing import NamedTuple

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

KEY_NAMES = {"Return": "Enter", "Left": "←", "Right": "→", "Up": "↑", "Down": "↓"}


class Key(NamedTuple):
    names: tuple[str, ...]  # any of them does it
    meaning: str


GRADING = [
    Key(("1", "2", "3", "…"), "The class or answer on that button"),
    Key(("O", "U"), "Other, ungradable"),
    Key(("Delete",), "Clear the grade, or the selected mark"),
    Key(("Tab", "Shift+Tab"), "Next and previous question of a form"),
    Key(("Enter",), "End a number, a text or several choices"),
    Key(("Alt+1", "…"), "An answer past the tenth"),
]
IN_THE_LIST = [
    Key(("↑", "↓"), "Previous and next row"),
    Key(("PgUp", "PgDown", "Home", "End"), "Further through the list"),
    Key(("Space",), "Unfold or fold an eye's slices"),
    Key(("Ctrl+Space",), "Select the row"),
    Key(("Shift+arrows", "Space"), "Select thumbnails, to grade them at once"),
    Key(("Ctrl+A",), "Select the thumbnails in view"),
]
SIGNING = [
    Key(("1", "2", "3", "…"), "Another conclusion"),
    Key(("N",), "Write a comment"),
    Key(("Enter",), "Sign, and go to the next unread eye"),
    Key(("Ctrl+P",), "Sign and print"),
]
FOLLOW_UP = [
    Key(("↑", "↓"), "Through the slices of both scans"),
    Key(("←", "→"), "Choose the earlier visit"),
    Key(("Ctrl+←", "Ctrl+→"), "Choose the later visit"),
    Key(("A",), "Enter a visual acuity"),
    Key(("I",), "Enter an injection"),
]
ANALYSIS = [
    Key(("Ctrl+Tab", "Ctrl+PgDown"), "Next page"),
    Key(("Ctrl+Shift+Tab", "Ctrl+PgUp"), "Previous page"),
    Key(("1 to 5", "Delete"), "Judge an error, or clear that"),
]
MOUSE = [
    Key(("Wheel",), "Through a volume, or zoom a lone scan"),
    Key(("Ctrl+wheel",), "Zoom"),
    Key(("Drag",), "Pan"),
    Key(("Right drag",), "Brightness and contrast"),
    Key(("Double click",), "Fit"),
    Key(("Click",), "On the localizer or the strip: go to that slice"),
    Key(("Wheel", "Shift+wheel"), "With a brush: its size, another slice"),
    Key(("Shift+drag",), "With a brush: erase"),
]


def keys_by_section(menus: list[QMenu]) -> dict[str, list[Key]]:
    sections = {"Grading": GRADING, "Signing": SIGNING, "In the list": IN_THE_LIST}
    for menu in menus:
        sections[f"{_title(menu.menuAction())} menu"] = _keys_of(menu)
    sections |= {"Follow-up": FOLLOW_UP, "Analysis": ANALYSIS, "Mouse": MOUSE}
    return {title: keys for title, keys in sections.items() if keys}


def _keys_of(menu: QMenu) -> list[Key]:
    """A submenu whose tool tip names its keys takes one line."""
    submenus = {submenu.menuAction(): submenu for submenu in menu.findChildren(QMenu)}
    keys = []
    for action in menu.actions():
        submenu = submenus.get(action)
        if submenu and submenu.toolTip():
            keys.append(Key((submenu.toolTip(),), _title(action)))
        elif submenu:
            keys += _keys_of(submenu)
        elif action.shortcuts():
            keys.append(Key(tuple(dict.fromkeys(map(_name_of, action.shortcuts()))), _title(action)))
    return keys


def _name_of(shortcut: QKeySequence) -> str:
    parts = shortcut.toString(QKeySequence.SequenceFormat.NativeText).split("+")
    return "+".join(KEY_NAMES.get(part, part) for part in parts)


def _title(action: QAction) -> str:
    return action.iconText().removesuffix("…")
