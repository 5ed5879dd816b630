"""The Marks menu has the tools that draw on a scan."""

from functools import partial

from octreview.gui.review.tab import ReviewTab
from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    marking,
)
from octreview.gui.viewer.tool_bar import TOOL_KEYS
from octreview.review.marks import Shape


def fill(menu: MenuBuilder) -> None:
    for shape, key in TOOL_KEYS.items():
        menu.for_scan(shape.capitalize(), key, partial(_take_tool, shape))
    menu.for_scan("Next &finding", "T", lambda tab: tab.tools.next_finding())
    menu.add_separator()
    menu.for_scan("Place a point at the cursor", "Space", lambda tab: tab.viewer.editor.place(), marking)
    menu.for_scan("End the polygon", "Return Enter", lambda tab: tab.viewer.editor.finish(), marking)
    menu.for_scan("&Select the next mark", "K", lambda tab: tab.viewer.editor.select_next())


def _take_tool(shape: Shape, tab: ReviewTab) -> None:
    if tab.in_grid:
        tab.toggle_grid()
    tab.tools.toggle_tool(shape)
