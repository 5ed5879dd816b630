"""The main window: opens folders, and owns what outlives any one of them."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from threading import Thread

from PySide6.QtCore import QEvent, QMimeData, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from octreview.cache import Cache
from octreview.domain.prediction import ModelId
from octreview.domain.scan import Scan
from octreview.domain.vocabulary import Vocabulary
from octreview.gui.actions.adapting import Adapting
from octreview.gui.actions.exports import Exports
from octreview.gui.actions.readers_menu import ReadersMenu
from octreview.gui.browser.folder_strip import FolderStrip
from octreview.gui.common import dialogs
from octreview.gui.common.models_in_use import ModelsInUse
from octreview.gui.common.preferences import Preferences
from octreview.gui.common.theme import label, row
from octreview.gui.common.workers import Workers
from octreview.gui.options import Options
from octreview.gui.shell.current_reader import CurrentReader
from octreview.gui.shell.device_status import DeviceStatus
from octreview.gui.shell.held_keys import HeldKeys
from octreview.gui.shell.notice import Notice
from octreview.gui.shell.opener import Opened, Opener, Source
from octreview.gui.shell.reader_button import ReaderButton
from octreview.gui.shell.self_test import start_self_test
from octreview.gui.shell.welcome import Welcome
from octreview.gui.training.monitor import Monitor
from octreview.gui.training.tab import TrainingTab
from octreview.gui.viewer.crop_dialog import CropDialog
from octreview.gui.workspace import Workspace
from octreview.reports.figures import NOT_A_DEVICE
from octreview.review.last_position import LastPosition
from octreview.review.project.corrections import save_corrections
from octreview.review.project.record import ADJUDICATED
from octreview.review.roles import Role
from octreview.review.session import Session
from octreview.review.sightings import Sightings
from octreview.review.worklists import DISPUTED, RANDOM_SAMPLE
from octreview.scans.corrections import Corrections
from octreview.support.parallel import window_first

WAIT_FOR_SAVE_MS = 20
NO_BACKUP = "Your work is saved, but no copy of it can be kept."
ASK_CLASSES = "The classes that readers of this project grade with, in the order of their keys:"
TABS = ("Review", "Analysis", "Training")
TRAINING = TABS.index("Training")


class MainWindow(QMainWindow):
    """It knows nothing of its menus, which call its methods and follow its signals."""

    state_changed = Signal()
    folder_closed = Signal()

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options, self._preferences = options, Preferences()
        self.reader = CurrentReader(self, options, self._preferences, self._once_saved)
        self.reader.changed.connect(self._on_role)
        self.reader.confirmed.connect(self._show_reader)
        self._sightings = Sightings()
        self.workspace: Workspace | None = None
        self._cache = Cache()
        self._threads: list[Thread] = []  # of every session, since a closed one ends its batch first
        self._project_path, self._failures = options.project, 0
        self._workers = Workers(self)
        # In turn with saving, so that it reads back the reader's place.
        self.opener = Opener(self, self._workers.saving, lambda: self.role, self._once_saved)
        self.opener.opened.connect(self._show)
        self.opener.lost.connect(self._close_folder)  # what is on screen may be another reader's or model's
        self.opener.failed.connect(partial(dialogs.tell, self, "Cannot open the folder"))
        self.in_use = ModelsInUse(self, options, self._preferences, self._cache, self._workers.other)
        self.in_use.changed.connect(self._on_models)
        self.notice = Notice(self.statusBar())
        self.device = DeviceStatus(options.device, self._preferences, lambda: self.in_use.predictors, self._is_listing)
        self.exports = Exports(self, self._workers, self.notice.say)
        self.readers = ReadersMenu(self, self._workers, partial(self.reader.change, adjudicating=True))
        self._adapting = Adapting(self, self._workers, self.in_use.use)
        self._lay_out()
        self._on_tab()
        self.winId()  # makes the native window now, for the filter to watch
        self.windowHandle().installEventFilter(HeldKeys(self))
        if self.in_use.lost:
            dialogs.tell(self, "The starter models are in use", self.in_use.lost)
        if options.demo:
            self.open_demo()
        elif path := options.path or self._preferences.folder(options.project):
            self.opener.open(Source(path, options.project, remembered=not options.path))

    def _lay_out(self) -> None:
        self.setWindowTitle("octreview")
        self.setAcceptDrops(True)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addPermanentWidget(self.device.name)
        self.statusBar().addPermanentWidget(label(f"{NOT_A_DEVICE} ", "muted", wrap=False))
        self.welcome = welcome = Welcome()
        welcome.recent_chosen.connect(self.open_folder)
        welcome.open_folder.clicked.connect(self.ask_folder)
        welcome.open_demo.clicked.connect(self.open_demo)
        self.training = TrainingTab(Monitor(self), self.in_use)
        self.training.new_asked.connect(self.ask_training)
        self.folder_strip = FolderStrip(self._workers.other)
        self.folder_strip.corrected.connect(self._correct)
        self.reader_button = ReaderButton(self.reader.known_names)
        self.reader_button.chosen.connect(self.reader.hand_over)
        self.reader_button.other_asked.connect(self.reader.ask)
        self.tabs = QTabBar(expanding=False, drawBase=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in TABS:
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(self._on_tab)
        self._pages = QStackedWidget()
        self._pages.addWidget(welcome)
        self._pages.addWidget(self.training)
        self.setCentralWidget(centre := QWidget())
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        top = row(self.tabs, self.folder_strip, stretched=self.folder_strip)
        top.addStretch()  # for when the strip is hidden
        top.addWidget(self.reader_button)
        layout.addLayout(top)
        layout.addWidget(self._pages, 1)
        layout.addWidget(self.device)

    @property
    def role(self) -> Role:
        return self.reader.role

    def _is_listing(self) -> bool:
        return self.workspace is not None and self.workspace.session.finding

    def check_computer(self) -> None:
        start_self_test(self, self._workers.long, self._options.device)

    def ask_folder(self) -> None:
        start = self.workspace.session.folder.root.parent if self.workspace else Path.home()
        dialogs.ask_folder(self, "Open a folder of B-scans", start, self.open_folder)

    def open_folder(self, path: Path) -> None:
        self._open(path)

    def open_demo(self) -> None:
        self._open(None)

    def _open(self, path: Path | None) -> None:
        self.opener.open(Source(path, self._options.project))
        if self.role.adjudicating:  # of one folder's disagreements
            self.reader.change(adjudicating=False)

    def recent_folders(self) -> list[Path]:
        """None for a blinded reader, since a folder may be named for its disease."""
        return [] if self.role.blind else self._preferences.recent(self._options.project)

    def forget_folders(self) -> None:
        self._preferences.forget_folders()
        self._on_tab()

    def toggle_blinding(self) -> None:
        self.state_changed.emit()  # the menu's tick follows the role, not the click
        self.reader.toggle_blinding()

    def ask_vocabulary(self, space: Workspace) -> None:
        def save(text: str) -> None:
            space.session.project.set_vocabulary(Vocabulary.parse(text))

        def on_answer(text: str) -> None:
            self._save_and_reopen(partial(save, text), "The classes were not changed")

        dialogs.ask_text(self, "Grading classes", ASK_CLASSES, ", ".join(space.state.vocabulary.classes), on_answer)

    def _show_reader(self) -> None:
        self.reader_button.show_role(self.role)

    def _on_role(self) -> None:
        if self.workspace and self.role.blind:
            self.workspace.hide()  # now, not once the folder has opened again
        self.tabs.setCurrentIndex(0)
        self._on_tab()
        self.opener.reopen()

    def ask_training(self) -> None:
        folder = self.workspace.session.folder.path if self.workspace else None
        self.tabs.setCurrentIndex(TRAINING)
        reference = ADJUDICATED if self.role.adjudicating else ""
        self._once_saved(partial(self.training.ask_new, folder, self._project_path, reference))

    def adapt(self, model: ModelId, space: Workspace) -> None:
        self._once_saved(partial(self._adapting.start, model, space))

    def ask_crop(self, space: Workspace) -> None:
        if shown := space.state.on_screen.scan:
            session, (_, reading) = space.session, shown
            framing = session.cards[session.first_model].network.framing
            dialog = CropDialog(self, reading, session.folder.corrections, framing, self._workers.pictures)
            dialog.corrected.connect(lambda corrections: self._correct(session, corrections, reading.scan))
            dialogs.present(dialog)

    def print_summary(self, space: Workspace) -> None:
        self._once_saved(partial(self.exports.patient_summary, space))

    def quit(self) -> None:
        self._workers.long.cancel()
        self.close()

    def _on_models(self) -> None:
        self.opener.reopen()
        self.tabs.setCurrentIndex(0)
        if not self.workspace:
            self._close_folder()
        self.notice.say(f"Models in use: {', '.join(model.card.name for model in self.in_use.models)}.")

    def join(self) -> None:
        """After the window has closed: let grades and exports finish, and wait for the workers to stop."""
        self._workers.join()
        self.training.join()
        self.device.join()
        for thread in self._threads:
            thread.join()
        self._cache.close()

    def _once_saved(self, action: Callable[[], object], failures: int | None = None) -> None:
        """After all of the reader's work is on disk, and never if some of it could not be saved."""
        failures = self._failures if failures is None else failures
        if self._has_unsaved_work():
            QTimer.singleShot(WAIT_FOR_SAVE_MS, self, partial(self._once_saved, action, failures))
        elif failures == self._failures:
            action()

    def _has_unsaved_work(self) -> bool:
        if self.workspace is None:
            return False
        self.workspace.save_what_is_in_hand()
        return self.workspace.state.grader.unsaved

    def _on_failure(self, title: str, message: str) -> None:
        self._failures += 1
        dialogs.tell(self, title, message)

    def _show(self, opened: Opened) -> None:
        folder, project, synthetic = opened.folder, opened.project, opened.synthetic
        self.reader.spell_as_in(opened.readers)
        role, position = self.role, self._starting_position(opened)
        self._close_folder()
        session = Session(folder, project, role, self.in_use.predictors, self._cache)
        self._threads = [*filter(Thread.is_alive, self._threads), *session.threads]
        with window_first():
            space = Workspace(session, opened.vocabulary, position, synthetic, self._workers, self._sightings)
        self.workspace, self.reader.state = space, space.state
        self._connect(space)
        self._project_path = project.path if synthetic else self._options.project
        self._pages.addWidget(space)
        self.statusBar().addWidget(space.progress, 1)
        self.tabs.setCurrentIndex(0)
        self.setWindowTitle(f"{'Blinded reading' if role.blind else folder.path.name} – octreview")
        if not synthetic:
            self._preferences.set_folder(folder.path, self._options.project)
        self._on_tab()

    def _starting_position(self, opened: Opened) -> LastPosition:
        if self.role.adjudicating:
            return LastPosition(worklist=DISPUTED.term)
        space = self.workspace
        if opened.position != LastPosition() or not space or space.session.folder.path != opened.folder.path:
            return opened.position
        before = space.state.scans.position()
        if before.worklist == RANDOM_SAMPLE.term:  # the next reader most likely reads the same sample
            return LastPosition(worklist=before.worklist, sample=before.sample)
        return LastPosition(sample=before.sample)

    def _connect(self, space: Workspace) -> None:
        state = space.state
        state.folder_back.connect(self.opener.refresh)
        state.grader.reader_needed.connect(self.reader.ask)
        state.backup_failed.connect(lambda cause: dialogs.tell(self, "Backups are failing", f"{NO_BACKUP} {cause}"))
        if not self.role.blind:
            state.listed.connect(partial(self.folder_strip.show_session, space.session))
        space.failed.connect(self._on_failure)
        space.analysis.report_asked.connect(partial(self.exports.report, space))
        space.tabs.currentChanged.connect(self.tabs.setCurrentIndex)
        space.review.viewer.editor.changed.connect(self.state_changed)

    def _close_folder(self) -> None:
        self.reader.state = None
        space, self.workspace = self.workspace, None
        if space:
            space.stop()
            self.statusBar().removeWidget(space.progress)
            self._pages.removeWidget(space)
            for part in (space.progress, space):
                part.deleteLater()
        self.folder_strip.clear()
        self.setWindowTitle("octreview")
        self.folder_closed.emit()
        self._on_tab()

    def _correct(self, session: Session, corrections: Corrections, cropped: Scan | None = None) -> None:
        entries = session.entries.copy()

        def save() -> None:
            save_corrections(session.folder, session.project, corrections, [entry.scan for entry in entries], cropped)

        self._save_and_reopen(save, "The correction was not saved")

    def _save_and_reopen(self, save: Callable[[], None], title_on_failure: str) -> None:
        self._workers.saving.run(save, lambda _: self.opener.reopen(), partial(dialogs.tell, self, title_on_failure))

    def _on_tab(self) -> None:
        training = self.tabs.currentIndex() == TRAINING
        for place in range(1, len(TABS)):
            if self.tabs.isTabVisible(place) == self.role.blind:  # a needless call cancels Qt's pending layout
                self.tabs.setTabVisible(place, not self.role.blind)
        self.folder_strip.setVisible(not training and not self.role.blind)
        self._show_reader()
        self.welcome.show_recent(self.recent_folders())
        self._pages.setCurrentWidget(self.training if training else self.workspace or self.welcome)
        if training:
            self.training.take_focus()
        elif self.workspace:
            self.workspace.tabs.setCurrentIndex(self.tabs.currentIndex())
            self.workspace.take_focus()
        self.state_changed.emit()

    def event(self, event: QEvent) -> bool:
        with window_first() if event.type() == QEvent.Type.UpdateRequest else nullcontext():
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
        if self._has_unsaved_work():
            event.ignore()
            self._once_saved(self.close)
            return
        if running := self._workers.long.titles:
            event.ignore()
            dialogs.confirm(
                self, "Quit now?", f"Not finished: {', '.join(running)}. Quitting cancels it.", "&Quit", self.quit
            )
            return
        self.opener.stop()
        self.training.monitor.stop()
        if self.workspace:
            self.workspace.stop()


def _dropped(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
