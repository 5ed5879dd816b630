"""The main window opens folders, and owns what outlives any one of them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QMenuBar, QSizePolicy, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from octreview.cache import Cache
from octreview.domain.prediction import ModelId
from octreview.gui.actions.adapting import Adapting
from octreview.gui.actions.analysing import Analysing
from octreview.gui.actions.exports import Exports
from octreview.gui.actions.project_edits import ProjectEdits
from octreview.gui.actions.readers_menu import ReadersMenu
from octreview.gui.browser.folder_strip import FolderStrip
from octreview.gui.common import dialogs
from octreview.gui.common.models_in_use import ModelsInUse
from octreview.gui.common.preferences import Preferences
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.common.theme import label, row
from octreview.gui.common.workers import Workers
from octreview.gui.options import Options
from octreview.gui.shell.current_reader import CurrentReader
from octreview.gui.shell.device_status import DeviceStatus
from octreview.gui.shell.held_keys import HeldKeys
from octreview.gui.shell.notice import Notice
from octreview.gui.shell.opener import Opened, Opener, Source
from octreview.gui.shell.pending_work import PendingWork
from octreview.gui.shell.reader_button import ReaderButton
from octreview.gui.shell.run_errors import RunErrors
from octreview.gui.shell.self_test import start_self_test
from octreview.gui.shell.welcome import Welcome
from octreview.gui.training.monitor import Monitor
from octreview.gui.training.tab import TrainingTab
from octreview.gui.workspace import Workspace
from octreview.reports.figures import NOT_A_DEVICE
from octreview.review.lists.worklists import DISPUTED, RANDOM_SAMPLE
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.open_folder.session import Session
from octreview.review.project.record import ADJUDICATED
from octreview.review.readers.roles import Role
from octreview.review.readers.sightings import Sightings
from octreview.support.parallel import window_first

NO_BACKUP = "Your work is saved, but no copy of it can be kept."
LEAST_WIDTH = 800
NO_LIMIT = 2**24 - 1  # Qt's largest size for a widget
TABS = ("Review", "Analysis", "Training")
REVIEW_TAB, ANALYSIS_TAB, TRAINING_TAB = range(len(TABS))


class MainWindow(QMainWindow):
    """It knows nothing of its menus, which call its methods and follow its signals."""

    state_changed = Signal()
    folder_closed = Signal()  # also where none was open
    workspace_removed = Signal()

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.workspace: Workspace | None = None
        self._options = options
        self.preferences = Preferences()
        self._sightings = Sightings()
        self._cache = Cache()
        self.workers = Workers(self)
        self._pending = PendingWork(self)
        self._threads: list[Thread] = []  # of every session, since a closed one ends its batch first
        self._project_path = options.project
        self._make_controllers()
        self._make_widgets()
        self._lay_out()
        self._connect_own_parts()
        self._show_current_tab()
        self.winId()  # makes the native window now, for the filter to watch
        self.windowHandle().installEventFilter(HeldKeys(self))
        if self.in_use.lost:
            dialogs.tell(self, "Other models are in use", self.in_use.lost)
        self._open_first_folder()

    def _make_controllers(self) -> None:
        workers, once_saved = self.workers, self._pending.once_saved
        self.reader = CurrentReader(self, self._options, self.preferences, once_saved)
        # Opening takes its turn with saving, so that it reads back the reader's position.
        self.opener = Opener(self, workers.saving, lambda: self.role, once_saved)
        self.in_use = ModelsInUse(self, self._options, self.preferences, self._cache, workers.other)
        self.layers = ShownLayers(self.preferences, self)
        self.notice = Notice(self.statusBar())
        self.exports = Exports(self, workers, self.notice.say)
        self.readers = ReadersMenu(self, workers)
        self.edits = ProjectEdits(self, workers, self.opener.reopen)
        self.analysing = Analysing(self, workers, self.in_use, self.exports, self.edits)
        self._adapting = Adapting(self, workers, self.in_use.use)

    def _make_widgets(self) -> None:
        self.device = DeviceStatus(
            self._options.device, self.preferences, lambda: self.in_use.device_names, self._has_folder
        )
        self.welcome = Welcome()
        self._opening = label(wrap=False)
        self.training = TrainingTab(Monitor(self), self.in_use)
        self.folder_strip = FolderStrip(self.workers.other)
        self.reader_button = ReaderButton(self.reader.known_names)
        self.menu_bar = QMenuBar()  # it shares its row with the tabs, which leaves more height for the scan
        self.menu_bar.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self._top = QWidget()
        self._state_before = Qt.WindowState.WindowNoState  # before the scan took the whole screen
        self.tabs = QTabBar(expanding=False, drawBase=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in TABS:
            self.tabs.addTab(name)
        self._pages = QStackedWidget()
        self._pages.setMinimumWidth(LEAST_WIDTH)  # in place of what the widest page asks for, which may pass the screen
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.training)

    def _lay_out(self) -> None:
        self.setWindowTitle("octreview")
        self.setAcceptDrops(True)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setStyleSheet("QPushButton { padding: 0 4px }")  # which leaves the height to the scan
        self.statusBar().addPermanentWidget(self._opening)
        self._opening.hide()
        self.statusBar().addPermanentWidget(self.device.name)
        self.statusBar().addPermanentWidget(label(f"{NOT_A_DEVICE} ", "muted", wrap=False))
        self._banner_place = row()
        top = row(self.menu_bar, self.tabs)
        top.addLayout(self._banner_place)
        top.addWidget(self.folder_strip, 100)
        top.addStretch(1)  # for when the strip is hidden
        top.addWidget(self.reader_button)
        top.setContentsMargins(0, 0, 0, 0)
        top.setSpacing(10)
        self._top.setLayout(top)
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self._top)
        layout.addWidget(self._pages, 1)
        layout.addWidget(self.device)
        self.setCentralWidget(centre)

    def _connect_own_parts(self) -> None:
        self.reader.changed.connect(self._on_role)
        self.reader.confirmed.connect(self._show_reader)
        self.reader.said.connect(self.notice.say)
        self.opener.opened.connect(self._show_folder)
        self.opener.said.connect(self.notice.say)
        self.opener.lost.connect(self._close_folder)  # what is on screen may be another reader's or model's
        self.opener.failed.connect(partial(dialogs.tell, self, "Cannot open the folder"))
        for ended in (self.opener.opened, self.opener.failed, self.opener.lost):
            ended.connect(lambda *_: self._say_opening(""))
        self.in_use.changed.connect(self._on_models)
        self.layers.changed.connect(self.state_changed)
        self.welcome.recent_chosen.connect(self.open_folder)
        self.welcome.open_folder.clicked.connect(self.ask_folder)
        self.welcome.open_demo.clicked.connect(self.open_demo)
        self.training.new_asked.connect(self.ask_training)
        self._run_errors = RunErrors(self, self.opener, self.in_use, self.workers.other, lambda: self.workspace)
        self.training.page.errors_asked.connect(self._run_errors.show)
        self.folder_strip.corrected.connect(self.analysing.note_place)
        self.folder_strip.corrected.connect(self.edits.correct)
        self.reader_button.chosen.connect(self.reader.hand_over)
        self.reader_button.other_asked.connect(self.reader.ask)
        self.tabs.currentChanged.connect(self._show_current_tab)

    def _open_first_folder(self) -> None:
        options = self._options
        if options.demo:
            self.open_demo()
        elif options.path:
            self.open_folder(options.path)
        elif last_folder := self.preferences.folder(options.project):
            self.opener.open(Source(last_folder, options.project, remembered=True))

    @property
    def role(self) -> Role:
        return self.reader.role

    def _has_folder(self) -> bool:
        return self.workspace is not None

    def check_computer(self) -> None:
        start_self_test(self, self.workers.long, self._options.device)

    def ask_folder(self) -> None:
        start = Path.home()
        if self.workspace and not self.role.blind:
            start = self.workspace.session.folder.root.parent
        dialogs.ask_folder(self, "Open a folder of B-scans", start, self.open_folder)

    def open_folder(self, path: Path) -> None:
        self._open(path)

    def open_demo(self) -> None:
        self._open(None)

    def open_demo_data_set(self) -> None:
        self._open(None, labelled=True)

    def _open(self, path: Path | None, labelled: bool = False) -> None:
        self._say_opening("Opening the folder…" if path else "Drawing the synthetic scans…")
        self.opener.open(Source(path, self._options.project, labelled=labelled))
        if self.role.adjudicating:  # of one folder's disagreements
            self.reader.change(adjudicating=False)

    def _say_opening(self, text: str) -> None:
        """The demo is drawn when it is first opened, and a network drive can be as slow."""
        self.welcome.show_progress(text)
        self._opening.setText(text)
        self._opening.setVisible(bool(text and self.workspace))

    def recent_folders(self) -> list[Path]:
        """A blinded reader gets none, since a folder may be named for its disease."""
        return [] if self.role.blind else self.preferences.recent(self._options.project)

    def forget_folders(self) -> None:
        self.preferences.forget_folders()
        self._show_current_tab()

    def _show_reader(self) -> None:
        self.reader_button.show_role(self.role)

    def _on_role(self) -> None:
        self.notice.hide()  # it may name a patient, or give the last reader's conclusion
        self.tabs.setCurrentIndex(REVIEW_TAB)
        if self.workspace:
            # Until the folder has opened again, a key would still be recorded under the role before.
            self.workspace.setEnabled(False)
            self.workspace.setHidden(self.role.blind)
        self._show_current_tab()
        self.opener.reopen()

    def ask_training(self) -> None:
        folder = self.workspace.session.folder.path if self.workspace else None
        self.tabs.setCurrentIndex(TRAINING_TAB)
        reference = ADJUDICATED if self.role.adjudicating else ""
        self._pending.once_saved(partial(self.training.ask_new, folder, self._project_path, reference))

    def adapt(self, model: ModelId, space: Workspace) -> None:
        self._pending.once_saved(partial(self._adapting.start, model, space))

    def once_saved(self, action: Callable[[], object]) -> None:
        """Run the action once the reader's work is on disk."""
        self._pending.once_saved(action)

    def quit(self) -> None:
        self.workers.long.cancel()
        self.close()

    def _on_models(self) -> None:
        self.opener.reopen()
        self.tabs.setCurrentIndex(REVIEW_TAB)
        if not self.workspace:
            self._close_folder()
        self.notice.say(f"Models in use: {', '.join(self.in_use.names)}.")

    def join(self) -> None:
        """Once the window has closed, let grades and exports finish, and wait for the workers to stop."""
        self.workers.join()
        self.training.join()
        self.device.join()
        for thread in self._threads:
            thread.join()
        self._cache.close()

    def _on_failure(self, title: str, message: str) -> None:
        self._pending.note_failure()
        dialogs.tell(self, title, message)

    def _show_folder(self, opened: Opened) -> None:
        self.reader.spell_as_in(opened.readers)
        position = self._starting_position(opened)
        self._remove_workspace()
        in_use = self.in_use
        in_use.note_folder(opened.folder.root)
        session = Session(opened.folder, opened.project, self.role, in_use.predictors, self._cache, in_use.outliner)
        self._threads = [*filter(Thread.is_alive, self._threads), *session.threads]
        space = Workspace(
            session,
            opened.vocabulary,
            position,
            opened.synthetic,
            self.layers,
            self.workers,
            self._sightings,
            self._pages,
        )
        self._set_workspace(space)
        self._connect_workspace(space)
        self._pages.addWidget(space)
        self.statusBar().addWidget(space.progress, 1)
        self._banner_place.addWidget(space.banner)
        self.tabs.setCurrentIndex(REVIEW_TAB)
        name = "Blinded reading" if self.role.blind else opened.folder.path.name
        self.setWindowTitle(f"{name} – octreview")
        if opened.synthetic:
            self._project_path = opened.project.path
        else:
            self._project_path = self._options.project
            self.preferences.set_folder(opened.folder.path, self._options.project)
        self._show_current_tab()
        if self.role.blind and not self.role.confirmed:
            self.reader.ask()  # the order of the scans and the work that shows both depend on the answer

    def _set_workspace(self, space: Workspace | None) -> None:
        self.workspace = space
        self._pending.workspace = space
        self.reader.state = space.state if space else None

    def _starting_position(self, opened: Opened) -> LastPosition:
        if self.role.adjudicating:
            return LastPosition(worklist=DISPUTED.term)
        space = self.workspace
        if not space or space.session.folder.path != opened.folder.path:
            return opened.position
        if opened.position != LastPosition():
            return opened.position.model_copy(update={"was_on_screen": space.session.role == self.role})
        before = space.state.scans.position()
        if before.worklist == RANDOM_SAMPLE.term:  # the next reader most likely reads the same sample
            return LastPosition(worklist=before.worklist, sample=before.sample)
        return LastPosition(sample=before.sample)

    def _connect_workspace(self, space: Workspace) -> None:
        state = space.state
        state.folder_back.connect(self.opener.refresh)
        state.grader.reader_needed.connect(self.reader.ask)
        state.backup_failed.connect(lambda cause: dialogs.tell(self, "Backups are failing", f"{NO_BACKUP} {cause}"))
        if not self.role.blind:
            state.scans_changed.connect(partial(self.folder_strip.show_session, space.session))
        space.review.side.measurements.protocol_asked.connect(self.folder_strip.ask_protocol)
        space.scan_alone.connect(self._give_screen_to_scan)
        space.failed.connect(self._on_failure)
        self.analysing.attach(space, self.folder_strip.show_details)
        space.tabs.currentChanged.connect(self.tabs.setCurrentIndex)
        space.review.mode_changed.connect(self.state_changed)

    def _give_screen_to_scan(self, is_alone: bool) -> None:
        """The menu bar is flattened and not hidden, which would turn off its keys."""
        self._top.setMaximumHeight(0 if is_alone else NO_LIMIT)
        self.statusBar().setHidden(is_alone)
        if is_alone:
            self._state_before = self.windowState()
            self.showFullScreen()
        else:
            self.setWindowState(self._state_before)
        self.state_changed.emit()

    def _close_folder(self) -> None:
        self._remove_workspace()
        self._show_current_tab()

    def _remove_workspace(self) -> None:
        space = self.workspace
        self._set_workspace(None)
        if space:
            space.stop()
            self.statusBar().removeWidget(space.progress)
            self._pages.removeWidget(space)
            space.progress.deleteLater()
            space.banner.hide()
            space.banner.deleteLater()
            space.deleteLater()
            self.workspace_removed.emit()
        self.folder_strip.clear()
        self.setWindowTitle("octreview")
        self.folder_closed.emit()

    def _show_current_tab(self) -> None:
        training = self.tabs.currentIndex() == TRAINING_TAB
        unblinded = not self.role.blind
        for tab in (ANALYSIS_TAB, TRAINING_TAB):
            if self.tabs.isTabVisible(tab) != unblinded:  # a needless call cancels Qt's pending layout
                self.tabs.setTabVisible(tab, unblinded)
                self.tabs.updateGeometry()  # or the bar keeps its old width
        self.folder_strip.setVisible(unblinded and not training)
        if self.workspace:
            self.workspace.banner.setVisible(self.workspace.is_synthetic and not training)
        self._show_reader()
        self.welcome.show_recent(self.recent_folders())
        if training:
            if self.workspace:
                self.workspace.set_scan_alone(False)
            self._pages.setCurrentWidget(self.training)
            self.training.take_focus()
        elif self.workspace:
            self._pages.setCurrentWidget(self.workspace)
            self.workspace.tabs.setCurrentIndex(self.tabs.currentIndex())
            self.workspace.take_focus()
        else:
            self._pages.setCurrentWidget(self.welcome)
        self.state_changed.emit()

    def event(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.UpdateRequest:
            return super().event(event)
        with window_first():
            return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = _dropped(event.mimeData())
        if len(paths) == 1:
            self.open_folder(paths[0])
        else:
            dialogs.tell(self, "Drop one folder", "Drop a single folder or scan. To see several, drop their parent.")

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._pending.flush():
            event.ignore()
            self._pending.once_saved(self.close)
            return
        if running := self.workers.long.titles:
            event.ignore()
            warning = f"Not finished: {', '.join(running)}. Quitting cancels it."
            dialogs.confirm(self, "Quit now?", warning, "&Quit", self.quit)
            return
        self.opener.stop()
        self.training.monitor.stop()
        if self.workspace:
            self.workspace.stop()


def _dropped(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
