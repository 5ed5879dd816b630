"""While a drawing tool is in hand, a second row above the scan has all of them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from octreview.domain.outline import LINES
from octreview.gui.common.theme import label, narrow_combo, row, toggle_button
from octreview.gui.drawing.toolbox import TOOLS, Toolbox
from octreview.gui.drawing.tools import Brush
from octreview.review.drawing.store import MASK


def command_button(text: str, tip: str, on_click: Callable[[], object]) -> QToolButton:
    """Make a button that leaves the keyboard with the scans."""
    button = toggle_button(text, tip)
    button.setCheckable(False)
    button.clicked.connect(lambda: on_click())
    return button


class ToolRow(QWidget):
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self._toolbox = toolbox
        self.tools = {name: toggle_button(name, f"{entry.title} ({entry.key})") for name, entry in TOOLS.items()}
        for name, button in self.tools.items():
            button.clicked.connect(partial(self._choose, name))
        self.line = narrow_combo("Layer line", 3)
        self.line.addItems([name.upper() for name in LINES])
        self.line.setToolTip("The line to draw (Shift+T)")
        self.line.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.line.activated.connect(toolbox.choose_line)
        self._size = label(role="muted", wrap=False)
        commands = (
            command_button("Accept", "Make the outlines on this scan yours as they are (Shift+A)", toolbox.accept),
            command_button("Copy on", "Copy to the next slice (Shift+N)", toolbox.copy_to_next),
            command_button("Interpolate", "Fill the slices between two of yours (Shift+I)", toolbox.interpolate),
            command_button("Discard", "Take back your mask and lines on this scan (Shift+R)", toolbox.discard),
        )
        layout = row(*self.tools.values(), self.line, self._size, None, *commands)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        self.setLayout(layout)
        toolbox.changed.connect(self._refresh)
        self._refresh()

    def _choose(self, name: str, checked: bool = False) -> None:
        self._toolbox.choose(name)
        self._refresh()

    def _refresh(self) -> None:
        toolbox, tool = self._toolbox, self._toolbox.tool
        self.setHidden(tool is None)
        for name, button in self.tools.items():
            button.setChecked(name == toolbox.name)
        self.line.setHidden(toolbox.topic == MASK)
        self.line.setCurrentIndex(toolbox.settings.line)
        if tool and tool.sizes:
            unit = "rows" if isinstance(tool, Brush) else "columns"
            self._size.setText(f"{2 * tool.size:.0f} {unit}")
        else:
            self._size.clear()
