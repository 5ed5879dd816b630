"""One run or study: its state, the buttons that fit it, its charts and its log."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QProgressBar, QSizePolicy, QTextBrowser, QVBoxLayout, QWidget

from octreview.gui.common.dialogs import open_outside
from octreview.gui.common.models_in_use import ModelsInUse
from octreview.gui.common.theme import button, label, row
from octreview.gui.training import wording
from octreview.gui.training.chart_grid import ChartGrid, Legend
from octreview.gui.training.charts import charts_of, series_colour
from octreview.gui.training.monitor import Monitor
from octreview.jobs.watcher import Listed, RunView
from octreview.training.runs.run_folder import RunFolder

USE = "Use th&is model"
MOST_MODELS = 4  # side by side in the Review tab
LOG_LINES = 4
PICTURE_LINES = 7  # its height, in lines of text


class RunPage(QWidget):
    ordered = Signal()

    def __init__(self, monitor: Monitor, in_use: ModelsInUse) -> None:
        super().__init__()
        self._monitor, self._path, self._picture = monitor, Path(), b""
        self._in_use, self._first_seed, watcher = in_use, list[Path](), monitor.watcher
        self.title, self.status = label(role="title", wrap=False), label()
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.warnings = label(role="warning")
        self.warnings.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedHeight(6)
        self.use = button(USE, lambda: in_use.use(self._path), primary=True)
        self.use_all = button("Use these mo&dels", lambda: in_use.use_only(self._first_seed), primary=True)
        self.use_all.setToolTip("Classify with each recipe's model from the first seed, to compare them scan by scan.")
        self.report = button("Open the repor&t", lambda: open_outside(RunFolder(self._path).report), primary=True)
        self.stop = button("&Stop and keep the best", partial(self._order, watcher.stop))
        self.stop.setToolTip("End training now, then test and keep the best model so far.")
        self.cancel = button("&Cancel", partial(self._order, watcher.cancel))
        self.cancel.setToolTip("End at once, with no model. You can resume later.")
        self.resume = button("Res&ume", partial(self._order, watcher.resume), primary=True)
        self.remove = button("Remove from &list", partial(self._order, watcher.queue.remove))
        self.remove.setToolTip("Its folder stays as it is.")
        folder = button("Sh&ow folder", lambda: open_outside(self._path))
        self.legend, self.grid = Legend(), ChartGrid()
        self.tables = QTextBrowser(openLinks=False)
        self._tables = ""
        self.picture = QLabel()
        self.picture_caption = label("A scan, then its reconstructions from ½, ¼ and ⅛ size", "muted", wrap=False)
        self.log = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.log.setAccessibleName("Log")
        self.log.setMinimumHeight((LOG_LINES + 1) * self.fontMetrics().height())
        self.log.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)

        pictures = QVBoxLayout()
        pictures.addWidget(self.picture_caption)
        pictures.addWidget(self.picture)
        bottom = row(self.log, stretched=self.log)
        bottom.addLayout(pictures)
        layout = QVBoxLayout(self)
        buttons = (self.use, self.use_all, self.report, self.resume, self.stop, self.cancel, folder, self.remove)
        layout.addLayout(row(self.title, *buttons, stretched=self.title))
        for part in (self.status, self.bar, self.warnings, self.legend, self.grid, self.tables):
            layout.addWidget(part, int(part in (self.grid, self.tables)))
        layout.addLayout(bottom)

    def _order(self, action: Callable[[Path], object]) -> None:
        self.ordered.emit()
        self._monitor.order(partial(action, self._path))

    def show_run(self, run: RunView, within: Listed, overlaid: Sequence[RunView]) -> None:
        self._show(run.path, run.name, wording.status(run, within.tended), wording.warnings(run), [run], within)
        running, finished = run.state.phase == "running", run.state.phase == "finished"
        keeps_model = run.recipe is not None and run.recipe.split.protocol != "folds"
        self.use.setVisible(finished and keeps_model)
        used = any(model.folder == RunFolder(run.path).model for model in self._in_use.models)
        self.use.setEnabled(not used)
        self.use.setText("In use" if used else USE)
        self.use_all.hide()
        self.report.setVisible(finished and not keeps_model)
        # One run cut short would no longer have the budget of the others in its study.
        self.stop.setVisible(running and keeps_model and not within.title)
        self.stop.setEnabled(run.wish is None)
        step = run.history.latest.get("progress", {}) if running else {}
        self._show_bar(step.get("done", 0), step.get("total", 0), running)
        runs = [run, *(other for other in overlaid if other.path != run.path)]
        self._show_charts(
            [(each, series_colour(at)) for at, each in enumerate(runs)], [each.name for each in runs], run
        )
        self._show_log(run.history.notes, run.picture)

    def show_study(self, study: Listed) -> None:
        self._show(
            study.path, study.title, wording.study_status(study), wording.study_warnings(study), study.runs, study
        )
        for each in (self.use, self.report, self.stop):
            each.hide()
        done = sum(run.state.phase == "finished" for run in study.runs)
        self._show_bar(done, len(study.runs), any(run.state.pending for run in study.runs))
        if study.problem or (done == len(study.runs) and not (study.queued or study.tables)):
            self.resume.show()  # it writes the tables
        rows = list(dict.fromkeys(run.row for run in study.runs))
        self._first_seed = [run.path for run in study.runs[: len(rows)]]
        with_models = all(run.recipe and run.recipe.split.protocol != "folds" for run in study.runs)
        self.use_all.setVisible(done == len(study.runs) and with_models and 1 < len(rows) <= MOST_MODELS)
        if study.tables:
            self._show_tables(study.tables)
        else:
            self._show_charts([(run, series_colour(rows.index(run.row))) for run in study.runs], rows, None)
        running = [
            f"{run.name}: {wording.status(run, study.queued)}" for run in study.runs if run.state.phase == "running"
        ]
        self._show_log(running, b"")
        self.log.setVisible(not study.tables)

    def _show(self, path: Path, title: str, status: str, warnings: str, runs: list[RunView], within: Listed) -> None:
        self._path = path
        self.title.setText(title)
        self.status.setText(status)
        self.warnings.setText(warnings)
        self.warnings.setVisible(bool(warnings))
        pending = [run for run in runs if run.state.pending]
        tended = within.tended and not self._monitor.problem
        idle = [run for run in runs if run.resumable and run.state.phase not in ("running", "finished")]
        self.resume.setVisible(any(not (run.state.pending and (tended or run.state.slurm_job)) for run in idle))
        self.cancel.setVisible(bool(pending))
        self.cancel.setEnabled(any(run.wish != "cancel" for run in pending))
        self.remove.setVisible(path == within.path and not (pending and within.queued))

    def _show_bar(self, done: int, total: int, visible: bool) -> None:
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(done)
        self.bar.setVisible(visible)

    def _show_charts(self, runs: list[tuple[RunView, str]], names: list[str], detailed: RunView | None) -> None:
        self.tables.hide()
        self.grid.show()
        self.grid.show_charts(charts_of(runs, detailed))
        self.legend.show_names((f"━ {name}", series_colour(at)) for at, name in enumerate(names))
        self.legend.setVisible(len(names) > 1)

    def _show_tables(self, markdown: str) -> None:
        if markdown != self._tables:
            self._tables = markdown
            self.tables.setMarkdown(markdown.partition("\n")[2])  # less its title, which stands above
        self.tables.show()
        self.grid.hide()
        self.legend.hide()

    def _show_log(self, lines: list[str], picture: bytes) -> None:
        self.log.show()
        if (text := "\n".join(lines)) != self.log.toPlainText():
            self.log.setPlainText(text)
            self.log.verticalScrollBar().setValue(self.log.verticalScrollBar().maximum())
        if picture != self._picture:
            self._picture, pixmap = picture, QPixmap()
            if pixmap.loadFromData(picture):
                height = PICTURE_LINES * self.fontMetrics().height()
                self.picture.setPixmap(pixmap.scaledToHeight(height, Qt.TransformationMode.SmoothTransformation))
        for part in (self.picture, self.picture_caption):
            part.setVisible(bool(picture))
