"""The sheet of keys, which typing narrows down."""

from html import escape

from PySide6.QtWidgets import QLineEdit, QMenu, QVBoxLayout, QWidget

from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.common.theme import ACCENT, MUTED
from octreview.gui.shell.menus.key_list import Key, keys_by_section

COLUMNS = 3
SIZE_IN_LINES = (92, 60)


class KeySheet(PageDialog):
    def __init__(self, window: QWidget, menus: list[QMenu]) -> None:
        width, height = (lines * window.fontMetrics().height() for lines in SIZE_IN_LINES)
        super().__init__(window, "Keys", "", (width, height))
        self._sections = keys_by_section(menus)
        self.search = QLineEdit(placeholderText="Type a key, or a word such as “slice”")
        self.search.setAccessibleName("Find a key")
        layout = self.layout()
        assert isinstance(layout, QVBoxLayout)
        layout.insertWidget(0, self.search)
        self.search.textChanged.connect(self._show_matches)
        self.search.setFocus()
        self._show_matches("")

    def _show_matches(self, typed: str) -> None:
        columns: list[list[str]] = [[] for _ in range(COLUMNS)]
        for title, keys in self._sections.items():
            rows = [_key_row(key) for key in keys if _matches(key, typed.strip().lower())]
            if rows:
                min(columns, key=len).extend([_title_row(title), *rows])
        cells = "".join(f"<td><table cellspacing='1'>{''.join(rows)}</table></td>" for rows in columns)
        self.page.setHtml(f"<table width='100%'><tr>{cells}</tr></table>" if any(columns) else "No key matches.")


def _matches(key: Key, typed: str) -> bool:
    """One character is taken for a key, since nearly every meaning holds it."""
    names = [name.lower() for name in key.names]
    if len(typed) == 1:
        return any(name == typed or name.endswith(f"+{typed}") for name in names)
    return any(typed in text for text in (*names, key.meaning.lower()))


def _title_row(title: str) -> str:
    return f"<tr><td colspan='2' style='color: {MUTED}; padding-top: 8px'><b>{title}</b></td></tr>"


def _key_row(key: Key) -> str:
    names = escape("  ".join(key.names))
    return f"<tr><td style='color: {ACCENT}; white-space: pre'>{names}  </td><td>{escape(key.meaning)}</td></tr>"
