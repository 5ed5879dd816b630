"""A menu's actions are enabled only while their conditions hold."""

from collections.abc import Callable
from functools import cache

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from octreview.gui.review.tab import ReviewTab
from octreview.gui.shell.window import REVIEW_TAB, TRAINING_TAB, MainWindow
from octreview.gui.workspace import Workspace

Condition = Callable[[MainWindow], bool]


def folder_in_sight(window: MainWindow) -> bool:
    workspace = window.workspace
    return workspace is not None and workspace.isEnabled() and window.tabs.currentIndex() != TRAINING_TAB


def no_page(window: MainWindow) -> bool:
    """Tell whether the list is in sight, with no page such as the follow-up over it."""
    return window.workspace is None or window.workspace.page is None


def scan_in_sight(window: MainWindow) -> bool:
    return window.tabs.currentIndex() == REVIEW_TAB and no_page(window)


def unblinded(window: MainWindow) -> bool:
    return not window.role.blind


def named_if_blinded(window: MainWindow) -> bool:
    return window.role.confirmed or not window.role.blind


def marking(window: MainWindow) -> bool:
    return window.workspace is not None and window.workspace.review.marking.has_tool


def browsing(window: MainWindow) -> bool:
    """Tell whether Enter and Space are free, which a marking tool and the thumbnails both use."""
    return window.workspace is not None and not window.workspace.review.in_grid and not marking(window)


def outlining(window: MainWindow) -> bool:
    return window.in_use.outliner is not None


def has_recent_folders(window: MainWindow) -> bool:
    return bool(window.recent_folders())


class MenuBuilder:
    """It adds actions to one menu. An action's `keys` are its shortcuts, with spaces between them."""

    def __init__(self, window: MainWindow, menu: QMenu) -> None:
        self.window, self.menu = window, menu
        self._conditions: list[tuple[QAction, tuple[Condition, ...]]] = []
        self._ticks: list[tuple[QAction, Condition]] = []
        self._submenus: list[MenuBuilder] = []

    def add(self, text: str, keys: str, run: Callable[[], object], *conditions: Condition) -> QAction:
        action = self.menu.addAction(text)
        action.setMenuRole(QAction.MenuRole.NoRole)  # macOS would move every "About…" to the application's menu
        action.setShortcuts([QKeySequence(key) for key in keys.split()])
        action.triggered.connect(lambda: run())
        self._conditions.append((action, conditions))
        return action

    def for_folder(self, text: str, keys: str, run: Callable[[Workspace], object], *conditions: Condition) -> None:
        """Add an action on the open folder."""

        def run_on_workspace() -> None:
            if self.window.workspace:
                run(self.window.workspace)

        self.add(text, keys, run_on_workspace, folder_in_sight, *conditions)

    def for_scan(self, text: str, keys: str, run: Callable[[ReviewTab], object], *conditions: Condition) -> None:
        """Add an action on the Review tab."""
        self.for_folder(text, keys, lambda workspace: run(workspace.review), scan_in_sight, *conditions)

    def add_toggle(
        self, text: str, keys: str, run: Callable[[], object], is_ticked: Condition, *conditions: Condition
    ) -> None:
        """Add an action whose tick follows the window's state and not the click, which the user may yet cancel."""

        def toggle() -> None:
            self.refresh()
            run()

        action = self.add(text, keys, toggle, *conditions)
        action.setCheckable(True)
        self._ticks.append((action, is_ticked))

    def add_submenu(self, text: str, *conditions: Condition) -> "MenuBuilder":
        submenu = MenuBuilder(self.window, self.menu.addMenu(text))
        self._conditions.append((submenu.menu.menuAction(), conditions))
        self._submenus.append(submenu)
        return submenu

    def add_separator(self) -> None:
        self.menu.addSeparator()

    def refresh(self) -> None:
        holds = cache(lambda condition: condition(self.window))  # most actions share the same few
        for action, conditions in self._conditions:
            action.setEnabled(all(map(holds, conditions)))
        for action, is_ticked in self._ticks:
            action.setChecked(is_ticked(self.window))
        for submenu in self._submenus:
            submenu.refresh()
