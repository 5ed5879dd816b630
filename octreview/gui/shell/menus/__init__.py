"""The menus offer every command of the window, and are also the list of its keys."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from octreview.gui.shell.menus import exports, folders, help, marks, models, patient, readers, review, view
from octreview.gui.shell.menus.builder import MenuBuilder
from octreview.gui.shell.welcome import folder_text
from octreview.gui.shell.window import MainWindow


class Menus(QObject):
    """It builds the menu bar, and keeps its actions in step with the window."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._build()
        window.state_changed.connect(self.refresh)
        # The menus change only with the folder, so that an action never names one model and runs another.
        window.folder_closed.connect(self._follow_models)

    def refresh(self) -> None:
        for builder in self._builders:
            builder.refresh()

    def _build(self) -> None:
        window = self._window
        self._models = window.in_use.models
        titles = ("&File", "&Review", "&Patient", "&Marks", "&View", "R&eaders", "&Help")
        self._builders = [MenuBuilder(window, window.menu_bar.addMenu(title)) for title in titles]
        # They are kept here because, in some releases of PySide6, asking an action for its menu can delete the menu.
        self.all: list[QMenu] = [builder.menu for builder in self._builders]
        file_menu, review_menu, patient_menu, marks_menu, view_menu, readers_menu, help_menu = self._builders
        self._fill_file_menu(file_menu)
        review.fill(review_menu)
        patient.fill(patient_menu)
        marks.fill(marks_menu)
        view.fill(view_menu)
        readers.fill(readers_menu)
        help.fill(help_menu, self.all)
        self.refresh()

    def _fill_file_menu(self, menu: MenuBuilder) -> None:
        self.recent = folders.fill(menu)
        self.recent.aboutToShow.connect(self._offer_recent)
        for fill in (models.fill, exports.fill):
            menu.add_separator()
            fill(menu)
        menu.add_separator()
        menu.add("&Quit", "Ctrl+Q", self._window.close).setMenuRole(QAction.MenuRole.QuitRole)

    def _follow_models(self) -> None:
        if self._models != self._window.in_use.models:
            for menu in self.all:
                menu.deleteLater()
            self._build()

    def _offer_recent(self) -> None:
        self.recent.clear()
        for folder in self._window.recent_folders():
            self.recent.addAction(folder_text(folder, self.recent), partial(self._window.open_folder, folder))
        self.recent.addSeparator()
        self.recent.addAction("Clear the list", self._window.forget_folders)
