"""The dialog's left side: the user's choices, as a `Request`."""

import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QMenu, QPushButton, QVBoxLayout, QWidget

from octreview.errors import UserError
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.theme import button, label, link_button, narrow_combo, row
from octreview.gui.training import choices
from octreview.gui.training.choices import About, Method
from octreview.gui.training.recipe_form import RecipeForm
from octreview.jobs.slurm import why_no_slurm
from octreview.models.saved import SavedModel
from octreview.review.project.record import ADJUDICATED
from octreview.training.config.recipe import Recipe
from octreview.training.runs.preview import references_of
from octreview.training.runs.request import LABELS, Request, parse_seeds
from octreview.training.runs.study import study_names

Result = TypeVar("Result")
SLURM = "slurm"


class RequestForm(QWidget):
    changed = Signal()

    def __init__(self, background: Background, project: Path | None, models: list[str], save_in: Path) -> None:
        super().__init__()
        self._background, self._project = background, project
        self._recipe: Recipe | None = None
        self._referenced = self._table = self.preferred_reference = ""
        self.loading = 0  # answers that the fields still wait for
        self.folder = QLineEdit(placeholderText="A folder of labelled or graded scans")
        self.reference, self.method, self.start, self.device = (
            narrow_combo(name, 20) for name in ("Labels", "Recipe", "Start from", "Device")
        )
        self.description = label(role="muted")
        self.others = QPushButton(autoDefault=False)
        self.seeds, self.name, self.save_in = QLineEdit(), QLineEdit(), QLineEdit(str(save_in))
        self.seeds.setToolTip("Several seeds, such as 17, 29, 43, make a study with a mean ± SD.")
        self.sbatch = QLineEdit(placeholderText="partition=gpu time=4:00:00")
        self.advanced, self.advanced_link, self.reset = RecipeForm(), link_button(), link_button("Reset")
        self._fill()
        self._lay_out()

        self.folder.editingFinished.connect(self._load_references)
        self.method.currentIndexChanged.connect(self._load_method)
        self.start.currentIndexChanged.connect(self._fit_recipe_to_start)
        self.advanced_link.clicked.connect(self._fold_or_unfold)
        self.reset.clicked.connect(self._reset)
        for combo in (self.reference, self.start, self.device):
            combo.currentIndexChanged.connect(self.changed)
        for line in (self.folder, self.seeds, self.name, self.save_in, self.sbatch):
            line.textChanged.connect(self.changed)
        self.advanced.changed.connect(self.changed)
        self.changed.connect(self._show_state)
        self._load_method()
        self._load(partial(choices.earlier_models, models), self._add_models)

    def _fill(self) -> None:
        self.reference.addItem("The data set's labels", LABELS)
        menu = QMenu(self.others)
        for name in choices.offered_recipes():
            self.method.addItem(name, Method(name))
            if not name.startswith(("cascade-", "binary-")) or name == "cascade-paper":  # the rest have other splits
                menu.addAction(name).setCheckable(True)
        menu.triggered.connect(self.changed)
        self.others.setMenu(menu)
        self.others.setStyleSheet("text-align: left")
        for name in study_names():
            self.method.addItem(f"Study: {name}", Method(name, is_study=True))
        self.start.addItem("ImageNet")
        self.device.addItem("Every GPU, or else the CPU", "auto")
        self.device.addItem("CPU", "cpu")
        if not why_no_slurm():
            self.device.addItem("Slurm, a GPU a run", f"{SLURM} auto")
            self.device.addItem("Slurm, CPUs only", f"{SLURM} cpu")

    def _lay_out(self) -> None:
        def browsing(field: QWidget, ask: Callable[[], object]) -> QWidget:
            holder = QWidget()
            holder.setFocusProxy(field)
            holder.setLayout(line := row(field, button("Choose…", ask), stretched=field))
            line.setContentsMargins(0, 0, 0, 0)
            return holder

        self._form = form = QFormLayout()
        form.setVerticalSpacing(5)
        form.addRow("&Folder", browsing(self.folder, partial(self._ask_folder, self.folder, self.set_folder)))
        form.addRow("&Labels", browsing(self.reference, self.ask_table))
        form.addRow("&Recipe", browsing(self.method, self._ask_method))
        form.addRow("", self.description)
        form.addRow("Compare &with", self.others)
        form.addRow("Start fr&om", browsing(self.start, self._ask_model))
        form.addRow("&Device", self.device)
        form.addRow("s&batch options", self.sbatch)
        form.addRow("S&eeds", self.seeds)
        form.addRow("&Name", self.name)
        ask_place = partial(self._ask_folder, self.save_in, lambda path: self.save_in.setText(str(path)))
        form.addRow("Save &in", browsing(self.save_in, ask_place))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(form)
        layout.addLayout(row(self.advanced_link, self.reset, None))
        layout.addWidget(self.advanced, 1000)
        layout.addStretch(1)
        self.advanced.hide()

    def request(self, by_scan: bool) -> Request:
        if not self.folder.text().strip():
            raise UserError("Choose a folder of scans.")
        name = self.name.text().strip()
        if name in ("", "..", "model") or Path(name).name != name:
            raise UserError('The name becomes a folder\'s, so it cannot be empty, hold a slash, or be "model".')
        method, seeds = self.method.currentData(), parse_seeds(self.seeds.text())
        recipes = () if method.is_study else (method.source, *self._compared())
        settings = [f"{key}={text}" for key, text in self.advanced.edits.items()]
        settings += self._start_from()
        settings += ["split.by_scan=true"] * by_scan
        cluster, _, device = self.device.currentData().rpartition(" ")
        try:
            sbatch = tuple(shlex.split(self.sbatch.text())) if cluster else None
        except ValueError as error:
            raise UserError(f"The sbatch options cannot be read: {str(error).lower()}.") from error
        as_study = method.is_study or len(recipes) > 1 or len(seeds) > 1 or bool(cluster)
        if not as_study and self._recipe and seeds == (self._recipe.seed,):
            seeds = ()
        what = (recipes, method.source if method.is_study else "", seeds, tuple(settings))
        where = (self.reference.currentData(), self._project, device, sbatch)
        return Request(_path(self.folder), _path(self.save_in) / name, *what, *where, as_study, self._table)

    def take_up(self, request: Request) -> None:
        """Start from an earlier request's recipe and changes, so that a second try needs no retyping."""
        self.advanced.edits = dict(setting.partition("=")[::2] for setting in request.settings)
        self.method.setCurrentIndex(
            max(0, self.method.findText(f"Study: {request.study}" if request.study else request.recipes[0]))
        )

    def set_folder(self, path: Path) -> None:
        self.folder.setText(str(path))
        self._load_references()

    def ask_table(self) -> None:
        def use(path: Path) -> None:
            self._table = str(path)
            self.changed.emit()

        dialogs.ask_table(self, _path(self.folder), use)

    def add_gpus(self, names: list[str]) -> None:
        for name in names:
            self.device.addItem(f"GPU {name}", name)

    def _start_from(self) -> tuple[str, ...]:
        return (f"start_from={model.source}",) if (model := self.start.currentData()) else ()

    def _compared(self) -> list[str]:
        ticked = [action.text() for action in self.others.menu().actions() if action.isChecked()]
        return [name for name in ticked if name != self.method.currentData().source]

    def _show_state(self) -> None:
        self.others.setText(", ".join(self._compared())[:48] or "No other recipe")
        self._form.setRowVisible(self.others, not self.method.currentData().is_study)
        self._form.setRowVisible(self.sbatch, self.device.currentData().startswith(SLURM))
        self.reference.setItemText(0, f"The table {Path(self._table).name}" if self._table else "The data set's labels")
        edits = len(self.advanced.edits)
        several = self.method.currentData().is_study or self._compared()
        changes = f" ({edits} changed{', for every recipe' * bool(several)})" * bool(edits)
        self.advanced_link.setText(f"{'▸' if self.advanced.isHidden() else '▾'} &Advanced{changes}")
        self.reset.setVisible(bool(edits))

    def _fold_or_unfold(self) -> None:
        self.advanced.setVisible(self.advanced.isHidden())
        self._show_state()

    def _reset(self) -> None:
        self.advanced.edits.clear()
        self._load_method()

    def _load(
        self, work: Callable[[], Result], on_done: Callable[[Result], object], title_if_it_fails: str = ""
    ) -> None:
        """Without a title a failure is left to the preview, which meets it too."""

        def end(action: Callable[[], object]) -> None:
            self.loading -= 1
            action()
            self.changed.emit()

        def complain(problem: str) -> None:
            if title_if_it_fails:
                dialogs.tell(self, title_if_it_fails, problem)

        self.loading += 1
        self._background.run(
            work, lambda got: end(partial(on_done, got)), lambda text: end(partial(complain, text)), self
        )
        self.changed.emit()

    def _load_references(self) -> None:
        def show(found: tuple[int, list[str]]) -> None:
            labelled, readers = found
            chosen, self.preferred_reference = self.preferred_reference or self.reference.currentData(), ""
            while self.reference.count() > 1:
                self.reference.removeItem(1)
            for reader in readers:
                self.reference.addItem(
                    "The adjudicated grades" if reader == ADJUDICATED else f"Grades by {reader}", reader
                )
            self.reference.setCurrentIndex(max(self.reference.findData(chosen), int(bool(readers) and not labelled)))

        # Only for a new folder: this also runs when a click on Start takes the focus, and must not disable Start.
        if self.folder.text().strip() and self.folder.text() != self._referenced:
            self._referenced, self._table = self.folder.text(), ""
            self._load(partial(references_of, _path(self.folder), self._project), show)

    def _load_method(self) -> None:
        def show(about: About) -> None:
            if method != self.method.currentData():
                return  # it would drop the edits that only the recipe chosen since has keys for
            self._recipe = about.recipe
            self.description.setText(about.description.replace("`", ""))
            self.advanced.show_recipe(about.recipe)
            for line, text in ((self.seeds, ", ".join(map(str, about.seeds))), (self.name, about.free_name)):
                if not line.isModified():
                    line.setText(text)

        method = self.method.currentData()
        self._load(partial(choices.about, method, _path(self.save_in), self._start_from()), show)

    def _add_models(self, models: list[SavedModel], choose: bool = False) -> None:
        for model in models:
            place = model.folder.parent.parent.name if Path(model.source).is_absolute() else "starter"
            self.start.addItem(f"Fine-tune {model.card.name} ({place})", model)
        if choose:
            self.start.setCurrentIndex(self.start.count() - 1)

    def _fit_recipe_to_start(self) -> None:
        if (model := self.start.currentData()) and self._recipe:
            theirs, ours = model.card.network, self._recipe.network
            shape = theirs.model_dump(include={"backbone", "tuned_block", "resizer"})
            self.advanced.edits |= {f"network.{key}": str(value) for key, value in shape.items()}
            if theirs.kind != ours.kind and not self.method.currentData().is_study:
                self.method.setCurrentText(choices.RECIPE_FOR_KIND[theirs.kind])
        self._load_method()

    def _ask_folder(self, line: QLineEdit, on_answer: Callable[[Path], object]) -> None:
        dialogs.ask_folder(self, "Choose a folder", _path(line) if line.text() else Path.home(), on_answer)

    def _ask_method(self) -> None:
        def add(method: Method) -> None:
            self.method.addItem("Study: " * method.is_study + Path(method.source).name, method)
            self.method.setCurrentIndex(self.method.count() - 1)

        def load(path: Path) -> None:
            self._load(partial(choices.method_in, path), add, "Cannot use this file")

        dialogs.ask_file(self, "Choose a recipe or study", Path.home(), "Recipes and studies (*.toml)", load)

    def _ask_model(self) -> None:
        def load(path: Path) -> None:
            self._load(lambda: [SavedModel.open(path)], partial(self._add_models, choose=True), "Cannot use this model")

        dialogs.ask_folder(self, "Choose a run or model folder", Path.home(), load)


def _path(line: QLineEdit) -> Path:
    return Path(os.path.expanduser(line.text().strip())).absolute()  # noqa: PTH111 (pathlib's raises on an unknown user)
