"""The View menu chooses the tab, and how the scan is shown."""

from functools import partial

from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.review.tab import ReviewTab
from octreview.gui.shell.menus.builder import MenuBuilder, folder_in_sight, scan_in_sight, unblinded
from octreview.gui.shell.window import ANALYSIS_TAB, REVIEW_TAB, TRAINING_TAB, MainWindow
from octreview.gui.workspace import Workspace

LEVEL_STEP = 0.05
CURSOR_STEP = 8  # screen pixels
GRID_STEP_MM = 0.05
SCROLL_STEP = 0.5  # of the side panel's height
LAYERS = {
    Layer.OUTLINES: ("Outlines: layers, fluid, drusen", "J"),
    Layer.SCANNER_LINES: ("Scanner's own lines", "Shift+J"),
    Layer.THICKNESS_MAP: ("Thickness map", "Ctrl+J"),
    Layer.FUNDUS: ("Fundus image or en-face view", "Ctrl+Shift+J"),
    Layer.SCANNER_GRID: ("Scanner's own grid", "Shift+M"),
    Layer.MODEL_DETAILS: ("The models' details", "Shift+H"),
}
ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


def fill(menu: MenuBuilder) -> None:
    window = menu.window
    menu.add("&Review", "Ctrl+1", partial(window.tabs.setCurrentIndex, REVIEW_TAB))
    menu.add("&Analysis", "Ctrl+2", partial(window.tabs.setCurrentIndex, ANALYSIS_TAB), unblinded)
    menu.add("&Training", "Ctrl+3", partial(window.tabs.setCurrentIndex, TRAINING_TAB), unblinded)
    menu.add_separator()
    menu.add_toggle(
        "The scan on the w&hole screen",
        "F11 Shift+F",
        partial(_toggle_scan_alone, window),
        _is_scan_alone,
        folder_in_sight,
        scan_in_sight,
    )
    menu.for_scan("Thumbnail &grid", "G", ReviewTab.toggle_grid)
    menu.for_scan("Pin this scan to &compare", "C", lambda tab: tab.compare(other_visit=False))
    menu.for_scan("Compare with another &visit", "V", lambda tab: tab.compare(other_visit=True), unblinded)
    menu.for_scan("Model's overlay", "H", lambda tab: tab.tools.toggle_overlay(), unblinded)
    menu.for_folder("Correct the &B-scan's crop…", "Ctrl+B", window.edits.ask_crop, scan_in_sight, unblinded)
    menu.add_separator()
    _add_layers(menu)
    menu.for_scan("Scroll the side panel down", "Alt+PgDown", lambda tab: tab.side.scroll_by(SCROLL_STEP))
    menu.for_scan("Scroll the side panel up", "Alt+PgUp", lambda tab: tab.side.scroll_by(-SCROLL_STEP))
    menu.add_separator()
    _add_zoom(menu.add_submenu("&Zoom"))
    _add_levels(menu.add_submenu("Brightness a&nd contrast"))
    menu.for_scan("Reset the display", "R", ReviewTab.reset_display)
    panning = menu.add_submenu("Pan, or move the marking cursor")
    panning.menu.setToolTip("Shift+arrows")
    for side, (right, down) in ARROWS.items():
        panning.for_scan(side, f"Shift+{side}", partial(_nudge, CURSOR_STEP * right, CURSOR_STEP * down))
        panning.for_scan(f"{side}, finely", f"Ctrl+Shift+{side}", partial(_nudge, right, down))


def _add_zoom(menu: MenuBuilder) -> None:
    menu.for_scan("Zoom &in", "+ =", lambda tab: tab.viewer.zoom(1))
    menu.for_scan("Zoom &out", "-", lambda tab: tab.viewer.zoom(-1))
    menu.for_scan("&Fit", "F", lambda tab: tab.viewer.fit())
    menu.for_scan("Actual size (1:1)", "Z", lambda tab: tab.viewer.actual_size())
    menu.for_scan("True or stretched aspect", "A", ReviewTab.toggle_aspect)


def _add_levels(menu: MenuBuilder) -> None:
    menu.for_scan("Brighter", "W", lambda tab: tab.shift_levels(LEVEL_STEP, 0))
    menu.for_scan("Darker", "S", lambda tab: tab.shift_levels(-LEVEL_STEP, 0))
    menu.for_scan("More contrast", "E", lambda tab: tab.shift_levels(0, 2 * LEVEL_STEP))
    menu.for_scan("Less contrast", "Q", lambda tab: tab.shift_levels(0, -2 * LEVEL_STEP))
    menu.for_scan("Invert", "I", ReviewTab.toggle_inverted)


def _add_layers(menu: MenuBuilder) -> None:
    layers = menu.window.layers
    for layer, (text, key) in LAYERS.items():
        menu.add_toggle(text, key, partial(layers.toggle, layer), partial(_is_shown, layer), scan_in_sight, unblinded)
    grid = menu.add_submenu("Move the ETDRS grid", unblinded)
    grid.menu.setToolTip("Alt+arrows")
    for side, (right, down) in ARROWS.items():
        grid.for_folder(side, f"Alt+{side}", partial(_nudge_grid, layers, right, down), scan_in_sight)
    reset = "Reset the grid's centre"
    menu.for_folder(reset, "Ctrl+0", lambda space: space.state.grid.reset(), scan_in_sight, unblinded)


def _toggle_scan_alone(window: MainWindow) -> None:
    if window.workspace:
        window.workspace.set_scan_alone(not _is_scan_alone(window))


def _is_scan_alone(window: MainWindow) -> bool:
    return window.workspace is not None and window.workspace.review.is_scan_alone


def _is_shown(layer: Layer, window: MainWindow) -> bool:
    return layer in window.layers


def _nudge_grid(layers: ShownLayers, right: int, down: int, space: Workspace) -> None:
    """A grid that is out of sight stays where it is, or the numbers would change for no visible reason."""
    if Layer.THICKNESS_MAP in layers:
        space.state.grid.nudge(right * GRID_STEP_MM, down * GRID_STEP_MM)


def _nudge(right: int, down: int, tab: ReviewTab) -> None:
    """Move the marking cursor by so many screen pixels, or pan if no tool is in hand."""
    if tab.marking.has_tool:
        tab.marking.nudge(right, down)
    else:
        tab.viewer.pan(right / CURSOR_STEP, down / CURSOR_STEP)
