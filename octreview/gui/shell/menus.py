"""The menus, which are also the list of keys."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib.metadata import version

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox

from octreview.gui.common.card_dialog import CardDialog
from octreview.gui.common.dialogs import present, tell
from octreview.gui.review.tab import ReviewTab
from octreview.gui.shell.key_sheet import key_sheet
from octreview.gui.shell.welcome import folder_text
from octreview.gui.shell.window import TABS, MainWindow
from octreview.gui.viewer.scan_viewer import Look
from octreview.gui.viewer.tool_bar import TOOL_KEYS
from octreview.gui.workspace import Workspace
from octreview.models.card import Card
from octreview.models.saved import STARTERS
from octreview.reports.figures import NOT_A_DEVICE
from octreview.review.marks import Shape
from octreview.support.storage import data_folder

HISTORY_KEY = "Ctrl+Shift+H" if sys.platform == "darwin" else "Ctrl+H"  # Cmd+H hides the application
LEVEL_STEP = 0.05
CURSOR_STEP = 8  # screen pixels
ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


class Menus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._build()
        window.state_changed.connect(self.refresh)
        # Only then, so that a menu never names one model and runs another.
        window.folder_closed.connect(self._follow_models)

    def _build(self) -> None:
        window = self._window
        self.models = window.in_use.models
        self._conditions: list[tuple[QAction, Callable[[], bool]]] = []
        self.all: list[QMenu] = []  # in some releases of PySide6, asking an action for its menu can delete the menu
        for name, fill in {
            "&File": self._file,
            "&Review": self._review,
            "&Marks": self._marks,
            "&View": self._view,
            "R&eaders": self._readers,
            "&Help": self._help,
        }.items():
            self._menu: QMenu = window.menuBar().addMenu(name)
            self.all.append(self._menu)
            fill()
        self.refresh()

    def _follow_models(self) -> None:
        if self.models != self._window.in_use.models:
            for menu in self.all:
                menu.deleteLater()
            self._build()

    def refresh(self) -> None:
        for action, holds in self._conditions:
            action.setEnabled(holds())
        self.blind.setChecked(self._window.role.blind)
        self.adjudicating.setChecked(self._window.role.adjudicating)

    def _add(self, text: str, keys: str, run: Callable[[], object], *conditions: Callable[[], bool]) -> QAction:
        action = self._menu.addAction(text)
        action.setMenuRole(QAction.MenuRole.NoRole)  # macOS would move every "About…" to the application's menu
        action.setShortcuts([QKeySequence(key) for key in keys.split()])
        action.triggered.connect(lambda: run())
        self._conditions.append((action, lambda: all(holds() for holds in conditions)))
        return action

    def _for_folder(self, text: str, keys: str, run: Callable[[Workspace], object], *more: Callable[[], bool]) -> None:
        window = self._window
        self._add(text, keys, lambda: window.workspace and run(window.workspace), self._folder_in_sight, *more)

    def _for_scan(self, text: str, keys: str, run: Callable[[ReviewTab], object], *more: Callable[[], bool]) -> None:
        self._for_folder(text, keys, lambda space: run(space.review), self._scan_in_sight, *more)

    def _folder_in_sight(self) -> bool:
        return self._window.workspace is not None and TABS[self._window.tabs.currentIndex()] != "Training"

    def _scan_in_sight(self) -> bool:
        return self._window.tabs.currentIndex() == 0

    def _unblinded(self) -> bool:
        return not self._window.role.blind

    def _marking(self) -> bool:
        space = self._window.workspace
        return space is not None and space.review.viewer.editor.tool is not None

    def _file(self) -> None:
        window = self._window
        self._add("&Open folder…", "Ctrl+O", window.ask_folder)
        self.recent = self._menu.addMenu("Open re&cent")
        self.recent.aboutToShow.connect(self._offer_recent)
        self._conditions.append((self.recent.menuAction(), lambda: bool(window.recent_folders())))
        self._add("Open &synthetic scans", "", window.open_demo)
        self._for_folder("Read the folder a&gain", "F5", lambda _: window.opener.refresh())
        self._for_folder("&About this folder…", "Ctrl+I", lambda _: window.folder_strip.show_details(), self._unblinded)
        self._menu.addSeparator()
        self._add("&Train a model…", "Ctrl+T", window.ask_training, self._unblinded)
        for saved in self.models:
            text = f"Adapt {saved.card.name.replace('&', '&&')} to my grades…"
            self._for_folder(text, "", partial(window.adapt, saved.id), self._unblinded)
        self._add("Use another &model…", "", window.in_use.ask, self._unblinded)
        self._add("Use the starter models", "", partial(window.in_use.use_only, STARTERS), self._unblinded)
        self._menu.addSeparator()
        for saved in self.models:
            text = f"Export {saved.card.name.replace('&', '&&')} predictions…"
            key = "Ctrl+E" if saved is self.models[0] else ""
            self._for_folder(text, key, partial(window.exports.predictions, saved.id), self._unblinded)
        self._for_folder("Export gra&des…", "Ctrl+Shift+E", window.exports.grades)
        self._for_folder("Export mar&ks as COCO JSON…", "", window.exports.marks, self._unblinded)
        self._menu.addSeparator()
        self._for_folder("Error &report…", "Ctrl+R", window.exports.report, self._unblinded)
        self._for_folder("&Print a summary of this patient…", "Ctrl+P", window.print_summary, self._unblinded)
        self._for_folder("Export the key to the pseudonyms…", "", window.exports.key, self._unblinded)
        self._menu.addSeparator()
        self._add("&Quit", "Ctrl+Q", window.close).setMenuRole(QAction.MenuRole.QuitRole)

    def _offer_recent(self) -> None:
        self.recent.clear()
        for folder in self._window.recent_folders():
            self.recent.addAction(folder_text(folder, self.recent), partial(self._window.open_folder, folder))
        self.recent.addSeparator()
        self.recent.addAction("Clear the list", self._window.forget_folders)

    def _review(self) -> None:
        in_sight = self._scan_in_sight
        self._for_folder("&Next scan", "Right", lambda space: space.state.scans.step(1))
        self._for_folder("&Previous scan", "Left", lambda space: space.state.scans.step(-1))
        self._for_folder("Next slice of this volume", ".", lambda space: space.state.scans.step_slices(1), in_sight)
        self._for_folder(
            "Previous slice of this volume", ",", lambda space: space.state.scans.step_slices(-1), in_sight
        )
        self._for_folder("Next volume or patient", "Ctrl+Right", lambda space: space.state.scans.step_group(1))
        self._for_folder("Previous volume or patient", "Ctrl+Left", lambda space: space.state.scans.step_group(-1))
        self._menu.addSeparator()
        self._for_folder("Fla&g", "X", lambda space: space.state.grader.toggle_flag(), in_sight)
        self._for_scan("Write a no&te", "N", lambda tab: tab.notes.note.setFocus())
        self._for_folder("&Undo", "Ctrl+Z", Workspace.undo)
        self._for_folder("&Redo", "Ctrl+Y Ctrl+Shift+Z", Workspace.redo, in_sight)
        self._menu.addSeparator()
        self._for_folder("&Worklist", "Ctrl+L", lambda space: space.list_panel.controls.worklist.showPopup())
        self._for_folder("Filter by c&lass", "Ctrl+K", lambda space: space.list_panel.controls.of_class.showPopup())
        self._for_folder("&Find", "Ctrl+F", lambda space: space.list_panel.start_search())
        self._for_folder(
            "Only this patient", "P", lambda space: space.state.scans.toggle_patient_filter(), self._unblinded
        )
        self._for_folder("Most similar scans", "L", Workspace.show_similar, self._scan_in_sight, self._unblinded)
        self._for_folder("B&ack, or clear the filters", "Esc", Workspace.back_out)
        self._for_folder("&Cancel or resume classifying", "Ctrl+.", lambda space: space.progress.cancel_or_resume())

    def _marks(self) -> None:
        for shape, key in TOOL_KEYS.items():
            self._for_scan(shape.capitalize(), key, partial(_take_tool, shape))
        self._for_scan("Next &finding", "T", lambda tab: tab.tools.next_finding())
        self._menu.addSeparator()
        self._for_scan("Place a point at the cursor", "Space", lambda tab: tab.viewer.editor.place(), self._marking)
        self._for_scan("End the polygon", "Return Enter", lambda tab: tab.viewer.editor.finish(), self._marking)
        self._for_scan("&Select the next mark", "K", lambda tab: tab.viewer.editor.select_next())

    def _view(self) -> None:
        for place, name in enumerate(TABS):
            go = partial(self._window.tabs.setCurrentIndex, place)
            self._add(f"&{name}", f"Ctrl+{place + 1}", go, *[self._unblinded] * bool(place))
        self._menu.addSeparator()
        self._for_scan("Thumbnail &grid", "G", ReviewTab.toggle_grid)
        self._for_scan("Pin this scan to &compare", "C", lambda tab: tab.compare(other_visit=False))
        self._for_scan("Compare with another &visit", "V", lambda tab: tab.compare(other_visit=True), self._unblinded)
        self._for_scan("Model's overlay", "H", lambda tab: tab.tools.toggle_overlay(), self._unblinded)
        self._for_folder(
            "Correct the &B-scan's crop…", "Ctrl+B", self._window.ask_crop, self._scan_in_sight, self._unblinded
        )
        self._menu.addSeparator()
        self._for_scan("Zoom &in", "+ =", lambda tab: tab.viewer.zoom(1))
        self._for_scan("Zoom &out", "-", lambda tab: tab.viewer.zoom(-1))
        self._for_scan("&Fit", "F", lambda tab: tab.viewer.fit())
        self._for_scan("Actual size (1:1)", "Z", lambda tab: tab.viewer.actual_size())
        self._for_scan(
            "True or stretched aspect", "A", lambda tab: tab.change_look(true_aspect=not tab.look.true_aspect)
        )
        self._menu.addSeparator()
        self._for_scan("Brighter", "W", lambda tab: tab.shift_levels(LEVEL_STEP, 0))
        self._for_scan("Darker", "S", lambda tab: tab.shift_levels(-LEVEL_STEP, 0))
        self._for_scan("More contrast", "E", lambda tab: tab.shift_levels(0, 2 * LEVEL_STEP))
        self._for_scan("Less contrast", "Q", lambda tab: tab.shift_levels(0, -2 * LEVEL_STEP))
        self._for_scan("Invert", "I", lambda tab: tab.change_look(inverted=not tab.look.inverted))
        self._for_scan("Reset the display", "R", lambda tab: tab.change_look(**asdict(Look())))
        self._menu = self._menu.addMenu("Pan, or move the marking cursor")
        self._menu.setToolTip("Shift+arrows")
        for side, (right, down) in ARROWS.items():
            self._for_scan(side, f"Shift+{side}", partial(_nudge, CURSOR_STEP * right, CURSOR_STEP * down))
            self._for_scan(f"{side}, finely", f"Ctrl+Shift+{side}", partial(_nudge, right, down))

    def _readers(self) -> None:
        window, readers = self._window, self._window.readers
        self._add("Change &reader…", "", window.reader.ask)
        self.blind = self._add("&Blinded reading", "", window.toggle_blinding)
        self.adjudicating = self._add(
            "A&djudicate", "", lambda: window.reader.change(adjudicating=not window.role.adjudicating)
        )
        for action in (self.blind, self.adjudicating):
            action.setCheckable(True)
        self._menu.addSeparator()
        self._for_folder("&Grading classes…", "", window.ask_vocabulary, self._unblinded)
        self._for_folder("&Merge a grades file…", "", readers.merge, self._unblinded)
        self._for_folder("&Agreement…", "", readers.agreement, self._unblinded)
        self._for_folder("&History of this scan…", HISTORY_KEY, partial(readers.history, False))
        self._for_folder("History of the &folder…", "", partial(readers.history, True))

    def _help(self) -> None:
        window = self._window
        self._add("&Keys", "F1", lambda: present(key_sheet(window, self.all)))
        for saved in self.models:
            self._add(f"About {saved.card.name.replace('&', '&&')}", "", partial(_show_card, saved.card, window))
        self._add("&Check this computer…", "", window.check_computer)
        about = f"octreview {version('octreview')}\n{NOT_A_DEVICE}\n\nGrades, runs and settings are in {data_folder()}."
        self._add("About octreview", "", partial(tell, window, "About octreview", about, QMessageBox.Icon.NoIcon))


def _show_card(card: Card, window: MainWindow) -> None:
    present(CardDialog(card, window))


def _take_tool(shape: Shape, tab: ReviewTab) -> None:
    if tab.in_grid:
        tab.toggle_grid()
    tab.tools.toggle_tool(shape)


def _nudge(right: int, down: int, tab: ReviewTab) -> None:
    viewer, editor = tab.viewer, tab.viewer.editor
    if editor.tool:
        across, tall = viewer.box.viewPixelSize()
        editor.move((editor.cursor[0] + right * across, editor.cursor[1] + down * tall))
    else:
        viewer.pan(right / CURSOR_STEP, down / CURSOR_STEP)
