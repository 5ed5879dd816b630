"""The main window: opens folders, and owns what outlives any one of them."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

from PySide6.QtCore import QEvent, QMimeData, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from octreview.cache import Cache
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
from octreview.gui.shell.device_status import DeviceStatus
from octreview.gui.shell.held_keys import HeldKeys
from octreview.gui.shell.notice import Notice
from octreview.gui.shell.opener import Opened, Opener, Source
from octreview.gui.shell.self_test import start_self_test
from octreview.gui.shell.welcome import Welcome
from octreview.gui.training.monitor import Monitor
from octreview.gui.training.tab import TrainingTab
from octreview.gui.viewer.crop_dialog import CropDialog
from octreview.gui.workspace import Workspace
from octreview.reports.figures import NOT_A_DEVICE
from octreview.review.last_position import Place
from octreview.review.project.corrections import save_corrections
from octreview.review.project.record import ADJUDICATED
from octreview.review.session import Session
from octreview.review.worklists import AUDIT, DISPUTED
from octreview.scans.corrections import Corrections
from octreview.support.parallel import window_first

WAIT_FOR_SAVE_MS = 20
UNBLINDING = (
    "Labels, predictions and other readers' grades will show. A grade that you change afterwards is not recorded as "
    "blind."
)
TABS = ("Review", "Analysis", "Training")
TRAINING = TABS.index("Training")


class MainWindow(QMainWindow):
    """It knows nothing of its menus, which call its methods and follow its signals."""

    state_changed = Signal()
    folder_closed = Signal()

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options, self._preferences = options, Preferences()
        reader = options.reader or self._preferences.reader()
        self.role = self._preferences.role(reader, options.blind or self._preferences.blind(reader))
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
        self.readers = ReadersMenu(self, self._workers, partial(self.change_role, adjudicating=True))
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
        layout.addLayout(row(self.tabs, self.folder_strip, stretched=self.folder_strip))
        layout.addWidget(self._pages, 1)
        layout.addWidget(self.device)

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
            self.change_role(adjudicating=False)

    def recent_folders(self) -> list[Path]:
        """None for a blinded reader, since a folder may be named for its disease."""
        return [] if self.role.blind else self._preferences.recent(self._options.project)

    def forget_folders(self) -> None:
        self._preferences.forget_folders()
        self._on_tab()

    def ask_reader(self) -> None:
        known = sorted({self.role.reader, *(self.workspace.session.readers if self.workspace else ())})

        def change(typed: str) -> None:
            # In another letter case, or with a stray space, it is the same person.
            if name := next((each for each in known if each.casefold() == typed.strip().casefold()), typed.strip()):
                self.change_role(
                    reader=name, blind=self.role.blind or self._preferences.blind(name), adjudicating=False
                )

        dialogs.ask_text(self, "Change reader", "Grade under the name:", self.role.reader, change, known)

    def toggle_blinding(self) -> None:
        self.state_changed.emit()  # the tick follows the role, not the click
        if self.role.blind:
            dialogs.confirm(self, "End blinded reading", UNBLINDING, "&Show all", lambda: self.change_role(blind=False))
        else:
            self.change_role(blind=True)

    def change_role(self, **changes: Any) -> None:
        def change() -> None:
            wanted = replace(self.role, **changes)
            self.role = self._preferences.role(wanted.reader, wanted.blind, wanted.adjudicating)
            if self.workspace and self.role.blind:
                self.workspace.hide()  # now, not once the folder has opened again
            self.tabs.setCurrentIndex(0)
            self._on_tab()
            self.opener.reopen()

        self._once_saved(change)

    def ask_training(self) -> None:
        folder = self.workspace.session.folder.path if self.workspace else None
        self.tabs.setCurrentIndex(TRAINING)
        self._once_saved(
            partial(self.training.ask_new, folder, self._project_path, ADJUDICATED * self.role.adjudicating)
        )

    def adapt(self, model: int, space: Workspace) -> None:
        self._once_saved(partial(self._adapting.start, model, space))

    def ask_crop(self, space: Workspace) -> None:
        if shown := space.review.shown:
            session = space.session
            framing = session.cards[0].network.framing
            dialog = CropDialog(self, shown[1], session.folder.corrections, framing, self._workers.pictures)
            dialog.corrected.connect(partial(self._correct, session))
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
        if self.workspace:
            self.workspace.review.notes.save_note()
            self.workspace.review.viewer.editor.finish()
            self.workspace.save_place()
        return self.workspace is not None and self.workspace.grader.unsaved

    def _on_failure(self, title: str, message: str) -> None:
        self._failures += 1
        dialogs.tell(self, title, message)

    def _show(self, opened: Opened) -> None:
        folder, project, place, synthetic = opened.folder, opened.project, opened.place, opened.synthetic
        role = self.role
        if self.workspace and self.workspace.session.folder.path == folder.path and place == Place():
            before = self.workspace.scans.place()  # the next reader most likely reads the same sample
            place = Place(worklist=before.worklist * (before.worklist == AUDIT.name), sample=before.sample)
        self._close_folder()
        if role.adjudicating:
            place = Place(worklist=DISPUTED.name)
        session = Session(folder, project, role, self.in_use.predictors, self._cache)
        self._threads = [*filter(Thread.is_alive, self._threads), *session.threads]
        with window_first():
            self.workspace = space = Workspace(session, place, synthetic, self._workers)
        space.folder_back.connect(self.opener.refresh)
        space.failed.connect(self._on_failure)
        space.analysis.report_asked.connect(partial(self.exports.report, space))
        space.tabs.currentChanged.connect(self.tabs.setCurrentIndex)
        space.review.viewer.editor.changed.connect(self.state_changed)
        if not role.blind:
            space.listed.connect(partial(self.folder_strip.show_session, session))
        self._project_path = project.path if synthetic else self._options.project
        self._pages.addWidget(space)
        self.statusBar().addWidget(space.progress, 1)
        self.tabs.setCurrentIndex(0)
        self.setWindowTitle(f"{'Blinded reading' if role.blind else folder.path.name} – octreview")
        if not synthetic:
            self._preferences.set_folder(folder.path, self._options.project)
        self._on_tab()

    def _close_folder(self) -> None:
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

    def _correct(self, session: Session, layout: Corrections) -> None:
        save = partial(save_corrections, session.folder, session.project, layout)
        self._workers.saving.run(
            save, lambda _: self.opener.reopen(), partial(dialogs.tell, self, "The correction was not saved")
        )

    def _on_tab(self) -> None:
        training = self.tabs.currentIndex() == TRAINING
        for place in range(1, len(TABS)):
            if self.tabs.isTabVisible(place) == self.role.blind:  # a needless call cancels Qt's pending layout
                self.tabs.setTabVisible(place, not self.role.blind)
        self.folder_strip.setVisible(not training and not self.role.blind)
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
