"""The main window: opens folders, and owns what outlives any one of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QMimeData, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from octreview.cache import Cache
from octreview.gui import dialogs
from octreview.gui.adapting import Adapting
from octreview.gui.card_dialog import CardDialog
from octreview.gui.crop_dialog import CropDialog
from octreview.gui.exports import Exports
from octreview.gui.folder_strip import FolderStrip
from octreview.gui.held_keys import HeldKeys
from octreview.gui.menus import TABS, Menus
from octreview.gui.preferences import Preferences
from octreview.gui.readers_menu import ReadersMenu
from octreview.gui.startup import Options
from octreview.gui.theme import label, row
from octreview.gui.training.monitor import Monitor
from octreview.gui.training.tab import TrainingTab
from octreview.gui.welcome import Welcome
from octreview.gui.workers import Workers
from octreview.gui.workspace import Workspace
from octreview.inference.predictor import Predictor
from octreview.models.card import Card
from octreview.models.saved import STARTERS, SavedModel
from octreview.reports.figures import NOT_A_DEVICE
from octreview.review.layouts import open_folder, save_layout
from octreview.review.place import Place, load_place
from octreview.review.project import Project
from octreview.review.session import Role, Session
from octreview.review.worklists import DISPUTED
from octreview.scans.folder import ScanFolder
from octreview.scans.layout import Layout
from octreview.storage import cache_folder, data_folder

NOTICE_MS, WAIT_FOR_SAVE_MS = 10_000, 20
UNBLINDING = (
    "Labels, predictions and other readers' grades will show. A grade that you change afterwards is not recorded as "
    "blind."
)
TRAINING = TABS.index("Training")


class MainWindow(QMainWindow):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options, self._preferences = options, Preferences()
        reader = options.reader or self._preferences.reader()
        self.role = self._preferences.role(reader, options.blind or self._preferences.blind(reader))
        self.workspace: Workspace | None = None
        self._cache = Cache()
        models, lost = (options.models, "") if options.models else self._preferences.models()
        self._predictors = [Predictor(model, self._cache, options.device) for model in models]
        self._sessions: list[Session] = []  # closed ones stay until their threads have ended
        self._reopen: Callable[[], None] = lambda: None
        self._closed, self._project_path, self._failures = False, options.project, 0
        self._workers = Workers(self)
        self.exports = Exports(self, self._workers, self._say)
        self.readers = ReadersMenu(self, self._workers, partial(self.change_role, adjudicating=True))
        self._adapting = Adapting(self, self._workers, self.use_model)
        self._lay_out()
        self.menus = Menus(self)
        self._on_tab()
        self.winId()  # makes the native window now, for the filter to watch
        self.windowHandle().installEventFilter(HeldKeys(self))
        if lost:
            dialogs.tell(self, "The starter models are in use", lost)
        if options.demo:
            self.open_demo()
        elif path := options.path or self._preferences.folder(options.project):
            self.open_folder(path, asked_for=bool(options.path))

    def _lay_out(self) -> None:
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
        self.folder_strip = FolderStrip(self._workers.other)
        self.folder_strip.corrected.connect(self._correct)
        self.tabs = QTabBar(expanding=False, drawBase=False, usesScrollButtons=False)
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
        layout.addLayout(row(self.tabs, self.folder_strip, stretched=self.folder_strip))
        layout.addWidget(self._pages)

    @property
    def models(self) -> list[SavedModel]:
        return [predictor.model for predictor in self._predictors]

    def ask_folder(self) -> None:
        start = self.workspace.session.folder.root.parent if self.workspace else Path.home()
        dialogs.ask_folder(self, "Open a folder of B-scans", start, self.open_folder)

    def open_folder(self, path: Path, asked_for: bool = True) -> None:
        self._open(lambda: (path, self._options.project) if asked_for or path.exists() else None, synthetic=False)

    def open_demo(self) -> None:
        def prepare() -> tuple[Path, Path]:
            from octreview.scans.synthetic import write_synthetic_folder

            folder = write_synthetic_folder(cache_folder() / "synthetic scans")
            return folder, self._options.project or data_folder() / "demo.octreview"

        self._open(prepare, synthetic=True)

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
        self._refresh_menus()  # the tick follows the role, not the click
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
            self._reopen()

        self._once_saved(change)

    def ask_training(self) -> None:
        folder = self.workspace.session.folder.path if self.workspace else None
        self.tabs.setCurrentIndex(TRAINING)
        self._once_saved(partial(self.training.ask_new, folder, self._project_path, self.models))

    def adapt(self, model: int, space: Workspace) -> None:
        self._once_saved(partial(self._adapting.start, model, space))

    def ask_crop(self, space: Workspace) -> None:
        if shown := space.review.shown:
            session = space.session
            framing = session.cards[0].network.framing
            dialog = CropDialog(self, shown[1], session.folder.layout, framing, self._workers.pictures)
            dialog.corrected.connect(partial(self._correct, session))
            dialogs.present(dialog)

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
        self._preferences.set_models(models)
        self.menus = Menus(self)
        self._reopen()
        self.tabs.setCurrentIndex(0)
        self._on_tab()
        self._say(f"Models in use: {', '.join(model.card.name for model in models)}.")

    def show_card(self, card: Card) -> None:
        dialogs.present(CardDialog(card, self))

    def join(self) -> None:
        """After the window has closed: let grades and exports finish, and wait for the workers to stop."""
        self._workers.join()
        self.training.join()
        for session in self._sessions:
            session.join()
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
        return self.workspace is not None and self.workspace.grader.unsaved

    def _on_failure(self, title: str, message: str) -> None:
        self._failures += 1
        dialogs.tell(self, title, message)

    def _open(self, prepare: Callable[[], tuple[Path, Path | None] | None], synthetic: bool) -> None:
        def load(role: Role) -> Callable[[], None]:
            if (paths := prepare()) is None:
                return lambda: None
            folder = open_folder(paths[0], project := Project(paths[1]))
            return partial(self._show, folder, project, role, load_place(folder.path, role), synthetic)

        def start() -> None:
            if self.workspace:
                self.workspace.save_place()
            complain = partial(dialogs.tell, self, "Cannot open the folder")
            self._workers.saving.run(partial(load, self.role), self._once_saved, complain)

        self._once_saved(start)

    def _show(self, folder: ScanFolder, project: Project, role: Role, place: Place, synthetic: bool) -> None:
        if self._closed:
            return
        self._reopen = partial(self._open, lambda: (folder.path, project.path), synthetic)
        if role != self.role:  # it changed while the folder was opening
            self._reopen()
            return
        if self.workspace:
            self.workspace.stop()
            self.statusBar().removeWidget(self.workspace.progress)
            self.workspace.progress.deleteLater()
        if role.adjudicating:
            place = Place(worklist=DISPUTED.name)
        session = Session(folder, project, role, self._predictors, self._cache)
        self._sessions = [*(each for each in self._sessions if each.running), session]
        self.workspace = space = Workspace(session, place, synthetic, self._workers)
        space.failed.connect(self._on_failure)
        space.analysis.report_asked.connect(partial(self.exports.report, space))
        space.tabs.currentChanged.connect(self.tabs.setCurrentIndex)
        space.review.viewer.editor.changed.connect(self._refresh_menus)
        self.folder_strip.clear()
        if not role.blind:
            space.listed.connect(partial(self.folder_strip.show_session, session))
        self._pages.removeWidget(self._scans_page)
        self._scans_page.deleteLater()
        self._scans_page, self._project_path = space, project.path if synthetic else self._options.project
        self._pages.addWidget(space)
        self.statusBar().addWidget(space.progress, 1)
        self.tabs.setCurrentIndex(0)
        self._on_tab()
        self.setWindowTitle(f"{'Blinded reading' if role.blind else folder.path.name} – octreview")
        if not synthetic:
            self._preferences.set_folder(folder.path, self._options.project)

    def _correct(self, session: Session, layout: Layout) -> None:
        save = partial(save_layout, session.folder, session.project, layout)
        self._workers.saving.run(
            save, lambda _: self._reopen(), partial(dialogs.tell, self, "The correction was not saved")
        )

    def _on_tab(self) -> None:
        training = self.tabs.currentIndex() == TRAINING
        for place in range(1, len(TABS)):
            if self.tabs.isTabVisible(place) == self.role.blind:  # a needless call cancels Qt's pending layout
                self.tabs.setTabVisible(place, not self.role.blind)
        self.folder_strip.setVisible(not training and not self.role.blind)
        self._pages.setCurrentWidget(self.training if training else self._scans_page)
        if training:
            self.training.take_focus()
        elif self.workspace:
            self.workspace.tabs.setCurrentIndex(self.tabs.currentIndex())
            self.workspace.take_focus()
        self._refresh_menus()

    def _refresh_menus(self) -> None:
        self.menus.refresh()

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
        if self._has_unsaved_work():
            event.ignore()
            self._once_saved(self.close)
            return
        self._closed = True
        self.training.monitor.stop()
        self._workers.long.cancel()
        if self.workspace:
            self.workspace.stop()


def _dropped(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
