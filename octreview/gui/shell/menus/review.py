"""The Review menu moves through the scans and chooses which are listed."""

from functools import partial

from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    no_page,
    scan_in_sight,
    unblinded,
)
from octreview.gui.shell.menus.identity import ask_identity
from octreview.gui.workspace import Workspace


def fill(menu: MenuBuilder) -> None:
    add = menu.for_folder
    add("&Next scan", "Right", lambda space: space.state.scans.step(1), no_page)
    add("&Previous scan", "Left", lambda space: space.state.scans.step(-1), no_page)
    add("Next slice of this volume", ".", lambda space: space.state.scans.step_slices(1), scan_in_sight)
    add("Previous slice of this volume", ",", lambda space: space.state.scans.step_slices(-1), scan_in_sight)
    add("Next volume or patient", "Ctrl+Right", lambda space: space.state.scans.step_group(1), no_page)
    add("Previous volume or patient", "Ctrl+Left", lambda space: space.state.scans.step_group(-1), no_page)
    add("Next unread e&ye", "Ctrl+Down", lambda space: space.state.scans.next_unread(), no_page)
    add("Unfold or fol&d the slices (Space)", "", lambda space: space.state.scans.toggle_fold(), no_page)
    menu.add_separator()
    add("Fla&g", "X", lambda space: space.state.grader.toggle_flag(), scan_in_sight)
    add("Write a no&te", "N", lambda space: space.review.notes.note.setFocus(), scan_in_sight)
    add("Patient, eye and date…", "F2", partial(ask_identity, menu.window), no_page, unblinded)
    add("&Undo", "Ctrl+Z", Workspace.undo)
    add("&Redo", "Ctrl+Y Ctrl+Shift+Z", Workspace.redo)
    menu.add_separator()
    add("&Worklist", "Ctrl+L", lambda space: space.list_panel.controls.worklist.showPopup(), no_page)
    add("Filter by c&lass", "Ctrl+K", lambda space: space.list_panel.controls.ask_class(), no_page)
    add("&Find", "Ctrl+F", lambda space: space.list_panel.start_search(), no_page)
    add("Only this patient", "P", lambda space: space.state.scans.toggle_patient_filter(), no_page, unblinded)
    add("Most similar scans", "L", Workspace.show_similar, scan_in_sight, unblinded)
    add("B&ack, or clear the filters", "Esc", Workspace.back_out)
    add("&Cancel or resume the models", "Ctrl+.", lambda space: space.progress.cancel_or_resume())
