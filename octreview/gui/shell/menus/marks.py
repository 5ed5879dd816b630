"""The Marks menu has the tools that draw on a scan."""

from collections.abc import Callable
from functools import partial

from octreview.gui.actions.outline_exchange import OutlineExchange
from octreview.gui.drawing.toolbox import TOOLS
from octreview.gui.review.tab import ReviewTab
from octreview.gui.shell.menus.builder import MenuBuilder, marking, unblinded
from octreview.gui.shell.window import MainWindow
from octreview.gui.viewer.tool_bar import TOOL_KEYS
from octreview.gui.workspace import Workspace
from octreview.review.drawing.findings import KEYS
from octreview.review.marks import Shape


def fill(menu: MenuBuilder) -> None:
    for shape, key in TOOL_KEYS.items():
        menu.for_scan(shape.capitalize(), key, partial(_take_marking_tool, shape))
    menu.for_scan("&Select the next mark", "K", lambda tab: tab.viewer.editor.select_next())
    menu.add_separator()
    for name, entry in TOOLS.items():
        menu.for_scan(entry.title, entry.key, partial(_take_drawing_tool, name))
    _add_tool_keys(menu.add_submenu("With a &tool in hand"))
    menu.add_separator()
    _add_findings(menu)
    menu.add_separator()
    _add_outline_commands(menu)
    menu.add_separator()
    menu.for_scan("&Compare outlines", "Shift+O", lambda tab: tab.marking.toggle_comparison(), unblinded)
    menu.for_scan("The data set's outlines…", "", lambda tab: tab.marking.data_set.ask(), unblinded)
    _add_exchange(menu)


def _add_tool_keys(menu: MenuBuilder) -> None:
    menu.for_scan("Click at the cursor", "Space", lambda tab: tab.marking.place(), marking)
    menu.for_scan("End the polygon, line or stroke", "Return Enter", lambda tab: tab.marking.finish(), marking)
    menu.for_scan("Larger", "]", lambda tab: tab.marking.toolbox.resize(1), marking)
    menu.for_scan("Smaller", "[", lambda tab: tab.marking.toolbox.resize(-1), marking)
    menu.for_scan("Next layer line", "Shift+T", _next_line, marking)


def _add_findings(menu: MenuBuilder) -> None:
    menu.for_scan("Next &finding", "T", lambda tab: tab.tools.next_finding())
    by_key = menu.add_submenu("Finding by its &key")
    by_key.menu.setToolTip("Alt+1 to Alt+9")
    for key in KEYS:
        by_key.for_scan(f"Finding {key}", f"Alt+{key}", partial(_choose_finding, key))
    menu.for_scan("The project's fi&ndings…", "", lambda tab: tab.marking.edit_findings(), unblinded)


def _add_outline_commands(menu: MenuBuilder) -> None:
    menu.for_scan("&Accept this scan's outlines", "Shift+A", lambda tab: tab.marking.toolbox.accept(), _on_one_scan)
    menu.for_scan("Copy to the next slice", "Shift+N", lambda tab: tab.marking.toolbox.copy_to_next(), _on_one_scan)
    menu.for_scan(
        "Interpolate between two slices", "Shift+I", lambda tab: tab.marking.toolbox.interpolate(), _on_one_scan
    )
    menu.for_scan("Empty this scan's mask", "", lambda tab: tab.marking.toolbox.clear_mask(), _on_one_scan)
    menu.for_scan(
        "&Discard my outlines of this scan", "Shift+R", lambda tab: tab.marking.toolbox.discard(), _on_one_scan
    )


def _add_exchange(menu: MenuBuilder) -> None:
    commands = {
        "&Import a folder of outlines…": OutlineExchange.import_folder,
        "Import a file of outlines or marks…": OutlineExchange.import_file,
        "E&xport outlines and marks…": OutlineExchange.export,
    }
    for text, command in commands.items():
        menu.for_folder(text, "", partial(_exchange, menu.window, command), unblinded)


def _exchange(window: MainWindow, command: Callable[[OutlineExchange], None], space: Workspace) -> None:
    if space.is_listed():
        window.once_saved(partial(command, OutlineExchange(window, space, window.workers, window.notice.say)))


def _on_one_scan(window: MainWindow) -> bool:
    return window.workspace is not None and not window.workspace.review.in_grid


def _take_marking_tool(shape: Shape, tab: ReviewTab) -> None:
    if tab.in_grid:
        tab.toggle_grid()
    tab.tools.toggle_tool(shape)


def _take_drawing_tool(name: str, tab: ReviewTab) -> None:
    if tab.in_grid:
        tab.toggle_grid()
    tab.marking.toggle_tool(name)


def _next_line(tab: ReviewTab) -> None:
    toolbox = tab.marking.toolbox
    toolbox.choose_line(toolbox.settings.line + 1)


def _choose_finding(key: str, tab: ReviewTab) -> None:
    tab.marking.choose_finding_by_key(key)
