"""The Readers menu has the readers' roles, their history and their agreement."""

import sys
from functools import partial

from octreview.gui.actions.forms import edit_form, show_agreement
from octreview.gui.forms.panel import EYE_KEY
from octreview.gui.shell.menus.builder import MenuBuilder, scan_in_sight, unblinded

HISTORY_KEY = "Ctrl+Shift+H" if sys.platform == "darwin" else "Ctrl+H"  # Cmd+H hides the application


def fill(menu: MenuBuilder) -> None:
    window = menu.window
    menu.add("Change &reader…", "", window.reader.ask)
    menu.add_toggle("&Blinded reading", "", window.reader.toggle_blinding, lambda window: window.role.blind)
    menu.add_toggle("A&djudicate", "", window.reader.toggle_adjudicating, lambda window: window.role.adjudicating)
    menu.add_separator()
    switch = "Grade the &eye or the slice"
    menu.for_folder(switch, EYE_KEY, lambda space: space.state.answering.toggle_eye(), scan_in_sight)
    menu.for_folder("Grading f&orm…", "Ctrl+Shift+F", partial(edit_form, window.opener.reopen))
    menu.for_folder("&Grading classes…", "", window.edits.ask_vocabulary, unblinded)
    menu.for_folder("&Merge a grades file…", "", window.readers.merge, unblinded)
    adjudicate = partial(window.reader.change, adjudicating=True)
    menu.for_folder("&Agreement…", "", partial(show_agreement, window.exports, adjudicate), unblinded)
    menu.for_folder("&History of this scan…", HISTORY_KEY, window.readers.scan_history)
    menu.for_folder("History of the &folder…", "", window.readers.folder_history)
