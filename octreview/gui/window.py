"""The main window: opens folders, and owns what outlives any one of them."""

import getpass
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.gui import dialogs
from octreview.gui.background import Background
from octreview.gui.card_dialog import CardDialog
from octreview.gui.download import Downloader
from octreview.gui.exports import Exports
from octreview.gui.folder_strip import FolderStrip
from octreview.gui.held_keys import HeldKeys
from octreview.gui.menus import TABS, add_menus
from octreview.gui.startup import Options
from octreview.gui.theme import label, row
from octreview.gui.training.monitor import Monitor
from octreview.gui.training.tab import TrainingTab
from octreview.gui.welcome import Welcome
from octreview.gui.workspace import Workers, Workspace
from octreview.inference.predictor import Predictor
from octreview.models.card import Card
from octreview.models.saved import STARTERS, SavedModel
from octreview.reports.figures import NOT_A_DEVICE
from octreview.review.layouts import open_folder, save_layout
from octreview.review.project import Project
from octreview.review.session import Session
from octreview.scans.folder import ScanFolder
from octreview.scans.layout import Layout
from octreview.storage import cache_folder, data_folder

NOTICE_MS = 10_000
TRAINING = TABS.index("Training")


class MainWindow(QMainWindow):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options = options
        self._settings = QSettings(str(data_folder() / "settings.ini"), QSettings.Format.IniFormat)
        self.reader = options.reader or str(self._settings.value("reader", "")) or _login_name()
        self.workspace: Workspace | None = None
        self._cache = Cache()
        models, lost = (options.models, "") if options.models else self._remembered_models()
        self._predictors = [Predictor(model, self._cache, options.device) for model in models]
        self._sessions: list[Session] = []  # closed ones stay until their threads have ended
        self._reopen: Callable[[], None] = lambda: None
        self._closed, self._project_path = False, options.project
        self._workers = Workers(Background(self), Background(self), Background(self), Downloader(self))
        self.exports = Exports(self, self._workers.other, self._say)

        self.setWindowTitle("octreview")
        self.setAcceptDrops(True)
        self.notice = label(wrap=False)
        self._notice_timer = QTimer(self, singleShot=True, interval=NOTICE_MS)
        self._notice_timer.timeout.connect(self.notice.clear)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addPermanentWidget(self.notice)
        self.statusBar().addPermanentWidget(label(f"{NOT_A_DEVICE} ", "muted", wrap=False))
        welcome = Welcome()
        welcome.open_folder.clicked.connect(self.ask_folder)
        welcome.open_demo.clicked.connect(self.open_demo)
        self.training = TrainingTab(Monitor(self))
        self.training.new_asked.connect(self.ask_training)
        self.training.model_chosen.connect(self.use_model)
        self.tabs = QTabBar(expanding=False, drawBase=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in TABS:
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(self._on_tab)
        self._scans_page: QWidget = welcome
        self._pages = QStackedWidget()
        self._pages.addWidget(welcome)
        self._pages.addWidget(self.training)
        self.setCentralWidget(centre := QWidget())
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        self.folder_strip = FolderStrip(self._workers.other)
        self.folder_strip.corrected.connect(self._correct)
        layout.addLayout(row(self.tabs, self.folder_strip, stretched=self.folder_strip))
        layout.addWidget(self._pages)
        self._build_menus()
        self.winId()  # makes the native window now, for the filter to watch
        self.windowHandle().installEventFilter(HeldKeys(self))
        if lost:
            dialogs.tell(self, "The starter models are in use", lost)
        if options.demo:
            self.open_demo()
        elif options.path:
            self.open_folder(options.path)

    @property
    def models(self) -> list[SavedModel]:
        return [predictor.model for predictor in self._predictors]

    def ask_folder(self) -> None:
        start = self.workspace.session.folder.root.parent if self.workspace else Path.home()
        dialogs.ask_folder(self, "Open a folder of B-scans", start, self.open_folder)

    def open_folder(self, path: Path) -> None:
        self._open(lambda: (path, Project(self._options.project)), synthetic=False)

    def open_demo(self) -> None:
        def prepare() -> tuple[Path, Project]:
            from octreview.scans.synthetic import write_synthetic_folder

            folder = write_synthetic_folder(cache_folder() / "synthetic scans")
            return folder, Project(self._options.project or data_folder() / "demo.octreview")

        self._open(prepare, synthetic=True)

    def ask_reader(self) -> None:
        def change(name: str) -> None:
            if name.strip():
                self.reader = name.strip()
                self._settings.setValue("reader", self.reader)
                self._reopen()

        dialogs.ask_text(self, "Change reader", "Grade under the name:", self.reader, change)

    def ask_training(self) -> None:
        session = self.workspace.session if self.workspace else None
        self.tabs.setCurrentIndex(TRAINING)
        ask = partial(self.training.ask_new, session.folder.path if session else None, self._project_path, self.models)
        # Behind any grade that is still being saved, so that the run learns from it.
        self._workers.saving.run(lambda: None, lambda _: ask(), self._say)

    def ask_model(self) -> None:
        dialogs.ask_folder(self, "Choose a run or model folder", Path.home(), self.use_model)

    def use_model(self, path: Path) -> None:
        """It takes the place of the model of its own kind, or else joins the others."""

        def use(model: SavedModel) -> None:
            models, kinds = self.models, [each.card.network.kind for each in self.models]
            place = kinds.index(model.card.network.kind) if model.card.network.kind in kinds else len(kinds)
            models[place : place + 1] = [model]
            self._use(models)

        self._workers.other.run(
            partial(SavedModel.open, path), use, partial(dialogs.tell, self, "Cannot use this model")
        )

    def use_starters(self) -> None:
        self._workers.other.run(lambda: [SavedModel.open(name) for name in STARTERS], self._use, self._say)

    def _use(self, models: list[SavedModel]) -> None:
        loaded = {id(predictor.model): predictor for predictor in self._predictors}
        self._predictors = [
            loaded.get(id(each)) or Predictor(each, self._cache, self._options.device) for each in models
        ]
        self._settings.setValue("models", json.dumps([model.source for model in models]))
        self._build_menus()
        self._reopen()
        self.tabs.setCurrentIndex(0)
        self._say(f"Models in use: {', '.join(model.card.name for model in models)}.")

    def _remembered_models(self) -> tuple[list[SavedModel], str]:
        """With the cause, if they had to give way to the starters."""
        try:
            return [
                SavedModel.open(name) for name in json.loads(str(self._settings.value("models", "[]"))) or STARTERS
            ], ""
        except (UserError, ValueError):
            lost = "A model that you chose has been moved or damaged. File > Use another model finds it again."
            self._settings.remove("models")
            return [SavedModel.open(name) for name in STARTERS], lost

    def show_card(self, card: Card) -> None:
        dialogs.present(CardDialog(card, self))

    def join(self) -> None:
        """After the window has closed: let grades and exports finish, and wait for the workers to stop."""
        self._workers.join()
        self.training.join()
        for session in self._sessions:
            session.join()
        self._cache.close()

    def _open(self, prepare: Callable[[], tuple[Path, Project]], synthetic: bool) -> None:
        def load() -> tuple[ScanFolder, Project]:
            path, project = prepare()
            return open_folder(path, project), project

        # Behind any grade that is still being saved, so that the new list shows it.
        self._workers.saving.run(
            load, lambda opened: self._show(*opened, synthetic), partial(dialogs.tell, self, "Cannot open the folder")
        )

    def _show(self, folder: ScanFolder, project: Project, synthetic: bool) -> None:
        if self._closed:
            return
        if self.workspace:
            self.workspace.stop()
            self.statusBar().removeWidget(self.workspace.progress)
            self.workspace.progress.deleteLater()
        session = Session(folder, project, self.reader, self._predictors, self._cache)
        self._sessions = [*(each for each in self._sessions if each.running), session]
        self.workspace = Workspace(session, synthetic, self._workers)
        self.workspace.failed.connect(partial(dialogs.tell, self))
        self.folder_strip.clear()
        self.workspace.listed.connect(partial(self.folder_strip.show_session, session))
        self.workspace.tabs.currentChanged.connect(self.tabs.setCurrentIndex)
        self._pages.removeWidget(self._scans_page)
        self._scans_page.deleteLater()
        self._scans_page, self._project_path = self.workspace, project.path if synthetic else self._options.project
        self._pages.addWidget(self.workspace)
        self.statusBar().addWidget(self.workspace.progress, 1)
        self.tabs.setCurrentIndex(0)
        self._on_tab()
        self.setWindowTitle(f"{folder.path.name} – octreview")
        self._reopen = partial(self._open, lambda: (folder.path, project), synthetic)

    def _correct(self, session: Session, layout: Layout) -> None:
        save = partial(save_layout, session.folder, session.project, layout)
        self._workers.saving.run(
            save, lambda _: self._reopen(), partial(dialogs.tell, self, "The correction was not saved")
        )

    def _on_tab(self) -> None:
        training = self.tabs.currentIndex() == TRAINING
        self.folder_strip.setVisible(not training)
        self._pages.setCurrentWidget(self.training if training else self._scans_page)
        if training:
            self.training.take_focus()
        elif self.workspace:
            self.workspace.tabs.setCurrentIndex(self.tabs.currentIndex())
            self.workspace.take_focus()
        self._enable_actions()

    def _enable_actions(self) -> None:
        for action in self._folder_actions:
            action.setEnabled(self.workspace is not None and self.tabs.currentIndex() != TRAINING)

    def _build_menus(self) -> None:
        for action in self.menuBar().actions():
            action.menu().deleteLater()
        self._folder_actions = add_menus(self)
        self._enable_actions()

    def _say(self, text: str) -> None:
        self.notice.setText(f"{text}   ")
        self._notice_timer.start()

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
        self._closed = True
        self.training.monitor.stop()
        if self.workspace:
            self.workspace.stop()


def _dropped(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # containers often run under a user id with no name
        return "reader"
