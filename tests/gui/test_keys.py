"""No key does two things, and the sheet and the manual list every key."""

import re
from collections import Counter
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QMenu

from octreview.gui.shell.menus.key_list import keys_by_section
from octreview.gui.shell.menus.key_sheet import KeySheet

MANUAL = Path(__file__).parents[2] / "docs/keys.md"
KEYS_OF_0_3 = (
    "1 2 3 4 O U Del Ctrl+Z Ctrl+Y X N Left Right , . Ctrl+Left Ctrl+Right G C V B Y D M T K + - F Z A W S E Q I R H P "
    "Ctrl+F Ctrl+K Ctrl+L Ctrl+P Esc L F1 Shift+Left"
)
SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def live_keys(window):
    """Count the actions and shortcuts that Qt would offer each key to. It runs none of them if there are two."""
    actions = [action for action in window.menu_bar.findChildren(QAction) if action.isEnabled()]
    keys = [key for action in actions for key in action.shortcuts()]
    keys += [QKeySequence.mnemonic(action.text()) for action in window.menu_bar.actions()]
    for shortcut in window.findChildren(QShortcut):
        owner = shortcut.parent()
        reaches_window = shortcut.context() == Qt.ShortcutContext.WindowShortcut
        if shortcut.isEnabled() and owner.isVisible() and reaches_window:
            keys += shortcut.keys()
    return Counter(key.toString() for key in keys)


def clashes(counts):
    return [key for key, count in counts.items() if key and count > 1]


def test_no_key_does_two_things_in_any_view_and_the_keys_of_the_last_release_stay(launch, scans):
    app = launch(scans).listed()
    assert not QApplication.windowIcon().pixmap(32).isNull()
    assert set(KEYS_OF_0_3.split()) <= set(live_keys(app.window))
    views = [
        ("b",),
        ("B", SHIFT),
        ("g",),
        ("g",),
        ("c",),
        ("u", CONTROL),
        (Qt.Key.Key_Escape,),
        (Qt.Key.Key_F11,),
        ("2", CONTROL),
        ("3", CONTROL),
    ]
    for key in views:
        assert not clashes(live_keys(app.window)), key
        app.press(*key)
    assert not clashes(live_keys(app.window))
    for menu in app.window.menu_bar.findChildren(QMenu):
        assert not clashes(Counter(QKeySequence.mnemonic(action.text()).toString() for action in menu.actions()))
        assert menu.sizeHint().height() < 700, f"{menu.title()} is too tall for a small screen"


def test_the_manual_lists_the_keys_of_the_sheet_which_can_be_searched(launch):
    app = launch(models=[])
    listed = [key for keys in keys_by_section(app.menus.all).values() for key in keys]
    rows = re.findall(r"^\| (`.*`) \| (.*) \|$", MANUAL.read_text(encoding="utf-8"), re.MULTILINE)
    in_manual = [(tuple(re.findall("`(.+?)`", names)), meaning) for names, meaning in rows]
    assert in_manual == listed, "run scripts/write_keys_page.py"

    app.menu("Keys")
    sheet = app.dialog(KeySheet)
    assert all(key.meaning in sheet.page.toPlainText() for key in listed)
    app.qtbot.keyClicks(sheet.search, "w")
    assert "Brighter" in sheet.page.toPlainText() and "Worklist" not in sheet.page.toPlainText()
    app.qtbot.keyClicks(sheet.search, "orkl")
    assert "Worklist" in sheet.page.toPlainText() and "Brighter" not in sheet.page.toPlainText()
