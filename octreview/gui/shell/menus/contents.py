"""This lists each menu's actions with their keys."""

import sys
from functools import partial
from importlib.metadata import version

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QMessageBox

from octreview.gui.actions.measurements_export import export_measurements
from octreview.gui.common.card_dialog import CardDialog
from octreview.gui.common.dialogs import present, tell
from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.theme import without_mnemonics
from octreview.gui.review.tab import ReviewTab
from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    has_recent_folders,
    marking,
    named_if_blinded,
    outlining,
    scan_in_sight,
    unblinded,
)
from octreview.gui.shell.menus.key_sheet import key_sheet
from octreview.gui.shell.window import ANALYSIS_TAB, REVIEW_TAB, TRAINING_TAB, MainWindow
from octreview.gui.viewer.tool_bar import TOOL_KEYS
from octreview.gui.workspace import Workspace
from octreview.models.card import Card
from octreview.reports.figures import NOT_A_DEVICE
from octreview.review.marks import Shape
from octreview.support.storage import data_folder

HISTORY_KEY = "Ctrl+Shift+H" if sys.platform == "darwin" else "Ctrl+H"  # Cmd+H hides the application
LEVEL_STEP = 0.05
CURSOR_STEP = 8  # screen pixels
GRID_STEP_MM = 0.05
LAYERS = {
    Layer.OUTLINES: ("Outlines: layers, fluid, drusen", "J"),
    Layer.SCANNER_LINES: ("Scanner's own lines", "Shift+J"),
    Layer.THICKNESS_MAP: ("Thickness map", "Ctrl+J"),
}
ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


def add_opening(menu: MenuBuilder) -> QMenu:
    """Fill the top of the File menu, and return its submenu of recent folders."""
    window = menu.window
    menu.add("&Open folder…", "Ctrl+O", window.ask_folder)
    recent = menu.add_submenu("Open re&cent", has_recent_folders)
    menu.add("Open &synthetic scans", "", window.open_demo)
    menu.for_folder("Read the folder a&gain", "F5", lambda _: window.opener.refresh())
    menu.for_folder("&About this folder…", "Ctrl+I", lambda _: window.folder_strip.show_details(), unblinded)
    menu.for_folder("Sca&nner protocol…", "", lambda _: window.folder_strip.ask_protocol(), unblinded)
    menu.add_separator()
    return recent.menu


def add_models_and_exports(menu: MenuBuilder) -> None:
    """Fill the rest of the File menu."""
    window = menu.window
    models = window.in_use.models
    menu.add("&Train a model…", "Ctrl+T", window.ask_training, unblinded)
    for model in models:
        text = f"Adapt {without_mnemonics(model.card.name)} to my grades…"
        menu.for_folder(text, "", partial(window.adapt, model.id), unblinded)
    menu.add("Use another &model…", "", window.in_use.ask, unblinded)
    menu.add("Use the starter models", "", window.in_use.use_starters, unblinded)
    menu.add_toggle("Out&line and measure the retina", "", window.in_use.toggle_outlining, outlining, unblinded)
    menu.add_separator()
    for model in models:
        text = f"Export {without_mnemonics(model.card.name)} predictions…"
        key = "Ctrl+E" if model is models[0] else ""
        menu.for_folder(text, key, partial(window.exports.predictions, model.id), unblinded)
    measurements = partial(export_measurements, window.exports)
    menu.for_folder("Export m&easurements…", "", measurements, unblinded, outlining)
    menu.for_folder("Export gra&des…", "Ctrl+Shift+E", window.exports.grades, named_if_blinded)
    menu.for_folder("Export mar&ks as COCO JSON…", "", window.exports.marks, unblinded)
    menu.add_separator()
    menu.for_folder("Error &report…", "Ctrl+R", window.exports.report, unblinded)
    menu.for_folder("&Print a summary of this patient…", "Ctrl+P", window.print_summary, unblinded)
    menu.for_folder("Export the key to the pseudonyms…", "", window.exports.key, unblinded)
    menu.add_separator()
    menu.add("&Quit", "Ctrl+Q", window.close).setMenuRole(QAction.MenuRole.QuitRole)


def fill_review(menu: MenuBuilder) -> None:
    add = menu.for_folder
    add("&Next scan", "Right", lambda space: space.state.scans.step(1))
    add("&Previous scan", "Left", lambda space: space.state.scans.step(-1))
    add("Next slice of this volume", ".", lambda space: space.state.scans.step_slices(1), scan_in_sight)
    add("Previous slice of this volume", ",", lambda space: space.state.scans.step_slices(-1), scan_in_sight)
    add("Next volume or patient", "Ctrl+Right", lambda space: space.state.scans.step_group(1))
    add("Previous volume or patient", "Ctrl+Left", lambda space: space.state.scans.step_group(-1))
    menu.add_separator()
    add("Fla&g", "X", lambda space: space.state.grader.toggle_flag(), scan_in_sight)
    add("Write a no&te", "N", lambda space: space.review.notes.note.setFocus(), scan_in_sight)
    add("&Undo", "Ctrl+Z", Workspace.undo)
    add("&Redo", "Ctrl+Y Ctrl+Shift+Z", Workspace.redo, scan_in_sight)
    menu.add_separator()
    add("&Worklist", "Ctrl+L", lambda space: space.list_panel.controls.worklist.showPopup())
    add("Filter by c&lass", "Ctrl+K", lambda space: space.list_panel.controls.of_class.showPopup())
    add("&Find", "Ctrl+F", lambda space: space.list_panel.start_search())
    add("Only this patient", "P", lambda space: space.state.scans.toggle_patient_filter(), unblinded)
    add("Most similar scans", "L", Workspace.show_similar, scan_in_sight, unblinded)
    add("B&ack, or clear the filters", "Esc", Workspace.back_out)
    add("&Cancel or resume the models", "Ctrl+.", lambda space: space.progress.cancel_or_resume())


def fill_marks(menu: MenuBuilder) -> None:
    for shape, key in TOOL_KEYS.items():
        menu.for_scan(shape.capitalize(), key, partial(_take_tool, shape))
    menu.for_scan("Next &finding", "T", lambda tab: tab.tools.next_finding())
    menu.add_separator()
    menu.for_scan("Place a point at the cursor", "Space", lambda tab: tab.viewer.editor.place(), marking)
    menu.for_scan("End the polygon", "Return Enter", lambda tab: tab.viewer.editor.finish(), marking)
    menu.for_scan("&Select the next mark", "K", lambda tab: tab.viewer.editor.select_next())


def fill_view(menu: MenuBuilder) -> None:
    window = menu.window
    menu.add("&Review", "Ctrl+1", partial(window.tabs.setCurrentIndex, REVIEW_TAB))
    menu.add("&Analysis", "Ctrl+2", partial(window.tabs.setCurrentIndex, ANALYSIS_TAB), unblinded)
    menu.add("&Training", "Ctrl+3", partial(window.tabs.setCurrentIndex, TRAINING_TAB), unblinded)
    menu.add_separator()
    menu.for_scan("Thumbnail &grid", "G", ReviewTab.toggle_grid)
    menu.for_scan("Pin this scan to &compare", "C", lambda tab: tab.compare(other_visit=False))
    menu.for_scan("Compare with another &visit", "V", lambda tab: tab.compare(other_visit=True), unblinded)
    menu.for_scan("Model's overlay", "H", lambda tab: tab.tools.toggle_overlay(), unblinded)
    menu.for_folder("Correct the &B-scan's crop…", "Ctrl+B", window.edits.ask_crop, scan_in_sight, unblinded)
    menu.add_separator()
    _add_layers(menu)
    menu.add_separator()
    menu.for_scan("Zoom &in", "+ =", lambda tab: tab.viewer.zoom(1))
    menu.for_scan("Zoom &out", "-", lambda tab: tab.viewer.zoom(-1))
    menu.for_scan("&Fit", "F", lambda tab: tab.viewer.fit())
    menu.for_scan("Actual size (1:1)", "Z", lambda tab: tab.viewer.actual_size())
    menu.for_scan("True or stretched aspect", "A", ReviewTab.toggle_aspect)
    menu.add_separator()
    menu.for_scan("Brighter", "W", lambda tab: tab.shift_levels(LEVEL_STEP, 0))
    menu.for_scan("Darker", "S", lambda tab: tab.shift_levels(-LEVEL_STEP, 0))
    menu.for_scan("More contrast", "E", lambda tab: tab.shift_levels(0, 2 * LEVEL_STEP))
    menu.for_scan("Less contrast", "Q", lambda tab: tab.shift_levels(0, -2 * LEVEL_STEP))
    menu.for_scan("Invert", "I", ReviewTab.toggle_inverted)
    menu.for_scan("Reset the display", "R", ReviewTab.reset_display)
    panning = menu.add_submenu("Pan, or move the marking cursor")
    panning.menu.setToolTip("Shift+arrows")
    for side, (right, down) in ARROWS.items():
        panning.for_scan(side, f"Shift+{side}", partial(_nudge, CURSOR_STEP * right, CURSOR_STEP * down))
        panning.for_scan(f"{side}, finely", f"Ctrl+Shift+{side}", partial(_nudge, right, down))


def _add_layers(menu: MenuBuilder) -> None:
    layers = menu.window.layers
    for layer, (text, key) in LAYERS.items():
        menu.add_toggle(text, key, partial(layers.toggle, layer), partial(_is_shown, layer), scan_in_sight, unblinded)
    grid = menu.add_submenu("Move the ETDRS grid", unblinded)
    grid.menu.setToolTip("Alt+arrows")
    for side, (right, down) in ARROWS.items():
        grid.for_folder(side, f"Alt+{side}", partial(_nudge_grid, layers, right, down), scan_in_sight)
    reset = "Reset the grid's centre"
    menu.for_folder(reset, "Ctrl+0", lambda space: space.state.series.numbers.reset_grid(), scan_in_sight, unblinded)


def fill_readers(menu: MenuBuilder) -> None:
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


def fill_help(menu: MenuBuilder, all_menus: list[QMenu]) -> None:
    window = menu.window
    menu.add("&Keys", "F1", lambda: present(key_sheet(window, all_menus)))
    for model in window.in_use.models:
        menu.add(f"About {without_mnemonics(model.card.name)}", "", partial(_show_card, model.card, window))
    menu.add("About the segmenter", "", partial(_show_segmenter, window), outlining)
    menu.add("&Check this computer…", "", window.check_computer)
    about = f"octreview {version('octreview')}\n{NOT_A_DEVICE}\n\nGrades, runs and settings are in {data_folder()}."
    menu.add("About octreview", "", partial(tell, window, "About octreview", about, QMessageBox.Icon.NoIcon))


def _show_card(card: Card, window: MainWindow) -> None:
    present(CardDialog(card, window))


def _show_segmenter(window: MainWindow) -> None:
    if segmenter := window.in_use.segmenter:
        _show_card(segmenter.card, window)


def _take_tool(shape: Shape, tab: ReviewTab) -> None:
    if tab.in_grid:
        tab.toggle_grid()
    tab.tools.toggle_tool(shape)


def _is_shown(layer: Layer, window: MainWindow) -> bool:
    return layer in window.layers


def _nudge_grid(layers: ShownLayers, right: int, down: int, space: Workspace) -> None:
    """A grid that is out of sight stays where it is, or the numbers would change for no visible reason."""
    if Layer.THICKNESS_MAP in layers:
        space.state.series.numbers.nudge_grid(right * GRID_STEP_MM, down * GRID_STEP_MM)


def _nudge(right: int, down: int, tab: ReviewTab) -> None:
    """Move the marking cursor by so many screen pixels, or pan if no tool is in hand."""
    viewer, editor = tab.viewer, tab.viewer.editor
    if editor.tool:
        x, y = editor.cursor
        pixel_width, pixel_height = viewer.box.viewPixelSize()
        editor.move((x + right * pixel_width, y + down * pixel_height))
    else:
        viewer.pan(right / CURSOR_STEP, down / CURSOR_STEP)
