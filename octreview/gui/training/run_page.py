"""This page shows one run or study: its state, the buttons that fit it, its charts and its log."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QProgressBar, QSizePolicy, QTextBrowser, QVBoxLayout, QWidget

from octreview.gui.common.dialogs import confirm, open_outside
from octreview.gui.common.models_in_use import ModelsInUse
from octreview.gui.common.theme import button, label, row
from octreview.gui.training import wording
from octreview.gui.training.chart_grid import ChartGrid, Legend
from octreview.gui.training.charts import ColouredRuns, charts_of, series_colour
from octreview.gui.training.monitor import Monitor
from octreview.jobs.watcher import Listed, RunView
from octreview.training.runs.labels import LabelsChanged
from octreview.training.runs.run_folder import RunFolder

USE = "Use th&is model"
MOST_MODELS = 4  # side by side in the Review tab
LOG_LINES = 4
PICTURE_LINES = 7  # its height, in lines of text


class RunPage(QWidget):
    button_used = Signal()
    errors_asked = Signal(Path)

    def __init__(self, monitor: Monitor, in_use: ModelsInUse) -> None:
        super().__init__()
        self._monitor = monitor
        self._in_use = in_use
        self._path = Path()
        self._first_seed_runs: list[Path] = []
        self._picture = b""
        self._tables = ""
        self._make_displays()
        self._make_buttons()
        self._lay_out()

    def _make_displays(self) -> None:
        self.title = label(role="title", wrap=False)
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.status = label()
        self.comparison = label()
        self.warnings = label(role="warning")
        self.warnings.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedHeight(6)
        self.legend = Legend()
        self.grid = ChartGrid()
        self.tables = QTextBrowser(openLinks=False)
        self.picture = QLabel()
        self.picture_caption = label("A scan, then its reconstructions from ½, ¼ and ⅛ size", "muted", wrap=False)
        self.log = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.log.setAccessibleName("Log")
        self.log.setMinimumHeight((LOG_LINES + 1) * self.fontMetrics().height())
        self.log.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)

    def _make_buttons(self) -> None:
        watcher, in_use = self._monitor.watcher, self._in_use
        self.use = button(USE, lambda: in_use.use(self._path), primary=True)
        self.errors = button("Show its &errors", lambda: self.errors_asked.emit(self._path))
        self.errors.setToolTip("Put it beside the models in use, and show its errors on the patients it has not seen.")
        self.use_all = button("Use these mo&dels", lambda: in_use.use_only(self._first_seed_runs), primary=True)
        self.use_all.setToolTip("Classify with each recipe's model from the first seed, to compare them scan by scan.")
        self.report = button("Open the repor&t", lambda: open_outside(RunFolder(self._path).report), primary=True)
        self.stop = button("&Stop and keep the best", partial(self._apply, watcher.stop))
        self.stop.setToolTip("End training now, then test and keep the best model so far.")
        self.cancel = button("&Cancel", partial(self._apply, watcher.cancel))
        self.cancel.setToolTip("End at once, with no model. You can resume later.")
        self.resume = button("Res&ume", self._resume, primary=True)
        self.remove = button("Remove from &list", partial(self._apply, watcher.queue.remove))
        self.remove.setToolTip("Its folder stays as it is.")
        self.folder = button("Sh&ow folder", lambda: open_outside(self._path))

    def _lay_out(self) -> None:
        pictures = QVBoxLayout()
        pictures.addWidget(self.picture_caption)
        pictures.addWidget(self.picture)
        bottom = row(self.log, stretched=self.log)
        bottom.addLayout(pictures)
        results = (self.use, self.errors, self.use_all, self.report)
        buttons = (*results, self.resume, self.stop, self.cancel, self.folder, self.remove)
        for by_state in (*results, self.resume, self.stop, self.cancel):
            by_state.hide()  # a run shows a few of these, and all together would not fit a small screen
        layout = QVBoxLayout(self)
        layout.addLayout(row(self.title, *buttons, stretched=self.title))
        for widget in (self.status, self.comparison, self.bar, self.warnings, self.legend):
            layout.addWidget(widget)
        layout.addWidget(self.grid, 1)
        layout.addWidget(self.tables, 1)
        layout.addLayout(bottom)

    def _apply(self, action: Callable[[Path], object]) -> None:
        self.button_used.emit()
        self._monitor.submit(partial(action, self._path))

    def _resume(self) -> None:
        """Ask first if the labels have changed since the run or study began."""
        resume = partial(self._monitor.watcher.resume, self._path)

        def try_to_resume() -> LabelsChanged | None:
            try:
                resume()
            except LabelsChanged as refusal:
                return refusal
            return None

        def ask_if_refused(refusal: LabelsChanged | None) -> None:
            if refusal:
                text = f"{refusal.cause} To use today's labels, train a new model."
                go_on = partial(self._monitor.submit, partial(resume, earlier_labels=True))
                confirm(self, "The labels have changed", text, "&Go on with the earlier labels", go_on)

        self.button_used.emit()
        self._monitor.submit(try_to_resume, ask_if_refused)

    def show_run(self, run: RunView, entry: Listed, overlaid: Sequence[RunView]) -> None:
        self._show_heading(run.path, run.name, wording.status(run, entry.supervised), wording.warnings(run))
        self._show_queue_buttons([run], entry)
        running = run.state.phase == "running"
        finished = run.state.phase == "finished"
        is_in_use = any(model.folder == RunFolder(run.path).model for model in self._in_use.all_models)
        self.use.setVisible(finished and run.keeps_model)
        self.use.setEnabled(not is_in_use)
        self.use.setText("In use" if is_in_use else USE)
        self.errors.setVisible(finished and run.keeps_model and run.resumable and not run.is_segmenter)
        self.comparison.setText(wording.against_starter(run))
        self.comparison.setVisible(bool(self.comparison.text()))
        self.use_all.hide()
        self.report.setVisible(finished and not run.keeps_model)
        # One run cut short would no longer have the budget of the others in its study.
        self.stop.setVisible(running and run.keeps_model and not entry.is_study)
        self.stop.setEnabled(run.requested_end is None)
        step = run.history.latest.get("progress", {}) if running else {}
        self._show_bar(step.get("done", 0), step.get("total", 0), running)
        plotted = [run, *(other for other in overlaid if other.path != run.path)]
        coloured = [(view, series_colour(index)) for index, view in enumerate(plotted)]
        self._show_charts(coloured, [view.name for view in plotted], run)
        self._show_log(run.history.notes, run.picture)

    def show_study(self, study: Listed) -> None:
        self._show_heading(study.path, study.title, wording.study_status(study), wording.study_warnings(study))
        self._show_queue_buttons(study.runs, study)
        for for_one_run in (self.use, self.errors, self.report, self.stop, self.comparison):
            for_one_run.hide()
        self._show_bar(study.finished_count, len(study.runs), any(run.state.pending for run in study.runs))
        finished = study.finished_count == len(study.runs)
        if study.problem or (finished and not study.queued and not study.tables):
            self.resume.show()  # it writes the tables
        rows = list(dict.fromkeys(run.row for run in study.runs))
        self._first_seed_runs = [run.path for run in study.runs[: len(rows)]]
        has_models = all(run.keeps_model for run in study.runs)
        self.use_all.setVisible(finished and has_models and 1 < len(rows) <= MOST_MODELS)
        if study.tables:
            self._show_tables(study.tables)
        else:
            self._show_charts([(run, series_colour(rows.index(run.row))) for run in study.runs], rows, None)
        running = [run for run in study.runs if run.state.phase == "running"]
        self._show_log([f"{run.name}: {wording.status(run, study.queued)}" for run in running], b"")
        self.log.setVisible(not study.tables)

    def _show_heading(self, path: Path, title: str, status: str, warnings: str) -> None:
        self._path = path
        self.title.setText(title)
        self.status.setText(status)
        self.warnings.setText(warnings)
        self.warnings.setVisible(bool(warnings))

    def _show_queue_buttons(self, runs: list[RunView], entry: Listed) -> None:
        pending = [run for run in runs if run.state.pending]
        supervised = entry.supervised and not self._monitor.problem
        self.resume.setVisible(any(_needs_resuming(run, supervised) for run in runs))
        self.cancel.setVisible(bool(pending))
        self.cancel.setEnabled(any(run.requested_end != "cancel" for run in pending))
        self.remove.setVisible(self._path == entry.path and not (pending and entry.queued))

    def _show_bar(self, done: int, total: int, visible: bool) -> None:
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(done)
        self.bar.setVisible(visible)

    def _show_charts(self, runs: ColouredRuns, names: list[str], detailed: RunView | None) -> None:
        self.tables.hide()
        self.grid.show()
        self.grid.show_charts(charts_of(runs, detailed))
        self.legend.show_names((f"━ {name}", series_colour(index)) for index, name in enumerate(names))
        self.legend.setVisible(len(names) > 1)

    def _show_tables(self, markdown: str) -> None:
        if markdown != self._tables:
            self._tables = markdown
            self.tables.setMarkdown(markdown.partition("\n")[2])  # without its title, which stands above
        self.tables.show()
        self.grid.hide()
        self.legend.hide()

    def _show_log(self, lines: list[str], picture: bytes) -> None:
        self.log.show()
        text = "\n".join(lines)
        if text != self.log.toPlainText():
            self.log.setPlainText(text)
            self.log.verticalScrollBar().setValue(self.log.verticalScrollBar().maximum())
        if picture != self._picture:
            self._picture = picture
            pixmap = QPixmap()
            if pixmap.loadFromData(picture):
                height = PICTURE_LINES * self.fontMetrics().height()
                self.picture.setPixmap(pixmap.scaledToHeight(height, Qt.TransformationMode.SmoothTransformation))
        self.picture.setVisible(bool(picture))
        self.picture_caption.setVisible(bool(picture))


def _needs_resuming(run: RunView, supervised: bool) -> bool:
    if not run.resumable or run.state.phase in ("running", "finished"):
        return False
    starts_by_itself = run.state.pending and (supervised or run.state.slurm_job)
    return not starts_by_itself
