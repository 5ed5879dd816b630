"""The main window: opens folders, and owns what outlives any one of them."""

import getpass
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QSettings, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from octreview.cache import Cache
from octreview.gui import dialogs
from octreview.gui.background import Background
from octreview.gui.card_dialog import CardDialog
from octreview.gui.download import Downloader
from octreview.gui.exports import Exports
from octreview.gui.held_keys import HeldKeys
from octreview.gui.menus import add_menus
from octreview.gui.startup import Options
from octreview.gui.theme import label
from octreview.gui.welcome import Welcome
from octreview.gui.workspace import Workers, Workspace
from octreview.inference.predictor import Predictor
from octreview.models.card import Card
from octreview.models.saved import SavedModel
from octreview.reports.figures import NOT_A_DEVICE
from octreview.review.project import Project
from octreview.review.session import Session
from octreview.scans.folder import ScanFolder
from octreview.storage import cache_folder, data_folder

NOTICE_MS = 10_000


class MainWindow(QMainWindow):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options = options
        self._settings = QSettings(str(data_folder() / "settings.ini"), QSettings.Format.IniFormat)
        self.reader = options.reader or str(self._settings.value("reader", "")) or _login_name()
        self.workspace: Workspace | None = None
        self._cache = Cache()
        self._predictors = [Predictor(model, self._cache, options.device) for model in options.models]
        self._sessions: list[Session] = []  # closed ones stay until their threads have ended
        self._reopen: Callable[[], None] = lambda: None
        self._closed = False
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
        self.setCentralWidget(welcome)
        self._build_menus()
        self.winId()  # makes the native window now, for the filter to watch
        self.windowHandle().installEventFilter(HeldKeys(self))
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
        self._open(lambda: (ScanFolder(path), Project(self._options.project)), synthetic=False)

    def open_demo(self) -> None:
        def prepare() -> tuple[ScanFolder, Project]:
            from octreview.scans.synthetic import write_synthetic_folder

            folder = ScanFolder(write_synthetic_folder(cache_folder() / "synthetic scans"))
            return folder, Project(self._options.project or data_folder() / "demo.octreview")

        self._say("Drawing synthetic scans…")
        self._open(prepare, synthetic=True)

    def ask_reader(self) -> None:
        def change(name: str) -> None:
            if name.strip():
                self.reader = name.strip()
                self._settings.setValue("reader", self.reader)
                self._reopen()

        dialogs.ask_text(self, "Change reader", "Grade under the name:", self.reader, change)

    def ask_model(self) -> None:
        def load(path: Path) -> None:
            self._workers.other.run(
                partial(SavedModel.open, path), use, partial(dialogs.tell, self, "Cannot use this model")
            )

        def use(model: SavedModel) -> None:
            # It takes the place of the model of its own kind, or else joins the others.
            kinds = [each.card.network.kind for each in self.models]
            place = kinds.index(model.card.network.kind) if model.card.network.kind in kinds else len(kinds)
            self._predictors[place : place + 1] = [Predictor(model, self._cache, self._options.device)]
            self._build_menus()
            self._reopen()

        dialogs.ask_folder(self, "Choose a run or model folder", Path.home(), load)

    def show_card(self, card: Card) -> None:
        dialogs.present(CardDialog(card, self))

    def join(self) -> None:
        """After the window has closed: let grades and exports finish, and wait for the workers to stop."""
        self._workers.join()
        for session in self._sessions:
            session.join()
        self._cache.close()

    def _open(self, prepare: Callable[[], tuple[ScanFolder, Project]], synthetic: bool) -> None:
        # Behind any grade that is still being saved, so that the new list shows it.
        self._workers.saving.run(
            prepare,
            lambda opened: self._show(*opened, synthetic),
            partial(dialogs.tell, self, "Cannot open the folder"),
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
        self.setCentralWidget(self.workspace)
        self.statusBar().addWidget(self.workspace.progress, 1)
        self.workspace.show()  # now, or it could not take the focus
        self.workspace.scans.view.setFocus()
        self.setWindowTitle(f"{folder.path.name} – octreview")
        self.notice.clear()
        self._reopen = partial(self._open, lambda: (folder, project), synthetic)
        for action in self._folder_actions:
            action.setEnabled(True)

    def _build_menus(self) -> None:
        for action in self.menuBar().actions():
            action.menu().deleteLater()
        self._folder_actions = add_menus(self)
        for action in self._folder_actions:
            action.setEnabled(self.workspace is not None)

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
        if self.workspace:
            self.workspace.stop()


def _dropped(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # containers often run under a user id with no name
        return "reader"
