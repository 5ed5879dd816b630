"""The Readers menu has the readers' roles, their history and their agreement."""

import sys

from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    unblinded,
)

HISTORY_KEY = "Ctrl+Shift+H" if sys.platform == "darwin" else "Ctrl+H"  # Cmd+H hides the application


def fill(menu: MenuBuilder) -> None:
    window = menu.window
    menu.add("Change &reader…", "", window.reader.ask)
    menu.add_toggle("&Blinded reading", "", window.reader.toggle_blinding, lambda window: window.role.blind)
    menu.add_toggle("A&djudicate", "", window.reader.toggle_adjudicating, lambda window: window.role.adjudicating)
    menu.add_separator()
    menu.for_folder("&Grading classes…", "", window.edits.ask_vocabulary, unblinded)
    menu.for_folder("&Merge a grades file…", "", window.readers.merge, unblinded)
    menu.for_folder("&Agreement…", "", window.readers.agreement, unblinded)
    menu.for_folder("&History of this scan…", HISTORY_KEY, window.readers.scan_history)
    menu.for_folder("History of the &folder…", "", window.readers.folder_history)
