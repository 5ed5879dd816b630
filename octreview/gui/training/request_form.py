"""The dialog's left side turns the user's choices into a `Request`."""

import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QMenu, QPushButton, QVBoxLayout, QWidget

from octreview.errors import UserError
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.theme import button, label, link_button, narrow_combo, row
from octreview.gui.training import choices
from octreview.gui.training.choices import Method, MethodDetails
from octreview.gui.training.recipe_form import RecipeForm
from octreview.jobs.slurm import why_no_slurm
from octreview.models.saved import SavedModel
from octreview.review.project.references import reference_title
from octreview.training.config.recipe import Recipe
from octreview.training.runs.preview import References, references_of
from octreview.training.runs.request import Request, parse_seeds
from octreview.training.runs.run_folder import LABELS
from octreview.training.runs.study import study_names

Result = TypeVar("Result")
SLURM = "slurm"
IS_OUTLINES = Qt.ItemDataRole.UserRole + 1  # a reader can have both grades and outlines


class RequestForm(QWidget):
    changed = Signal()

    def __init__(self, background: Background, project: Path | None, models: list[str], save_in: Path) -> None:
        super().__init__()
        self._background = background
        self._project = project
        self._recipe: Recipe | None = None
        self._listed_folder = ""  # the one whose readers are offered
        self._table = ""
        self.preferred_reference = ""
        self.loading = 0  # answers that the fields still wait for
        self.folder = QLineEdit(placeholderText="A folder of labelled or graded scans")
        self.reference = narrow_combo("Labels", 20)
        self.method = narrow_combo("Recipe", 20)
        self.start = narrow_combo("Start from", 20)
        self.device = narrow_combo("Device", 20)
        self.description = label(role="muted")
        self.others = QPushButton(autoDefault=False)
        self.name = QLineEdit()
        self.save_in = QLineEdit(str(save_in))
        self.seeds = QLineEdit()
        self.seeds.setToolTip("Several seeds, such as 17, 29, 43, make a study with a mean ± SD.")
        self.sbatch = QLineEdit(placeholderText="partition=gpu time=4:00:00")
        self.advanced = RecipeForm()
        self.advanced_link = link_button()
        self.reset = link_button("Reset")
        self._fill()
        self._lay_out()
        self._connect()
        self._load_method()
        self._load(partial(choices.earlier_models, models), self._add_models)

    def _connect(self) -> None:
        self.folder.editingFinished.connect(self._load_references)
        self.method.currentIndexChanged.connect(self._load_method)
        self.start.currentIndexChanged.connect(self._fit_recipe_to_start)
        self.reference.currentIndexChanged.connect(self._fit_recipe_to_reference)
        self.advanced_link.clicked.connect(self._toggle_advanced)
        self.reset.clicked.connect(self._reset)
        for combo in (self.reference, self.start, self.device):
            combo.currentIndexChanged.connect(self.changed)
        for line in (self.folder, self.seeds, self.name, self.save_in, self.sbatch):
            line.textChanged.connect(self.changed)
        self.advanced.changed.connect(self.changed)
        self.changed.connect(self._show_state)

    def _fill(self) -> None:
        self.reference.addItem("The data set's labels", LABELS)
        menu = QMenu(self.others)
        for name in choices.offered_recipes():
            self.method.addItem(name, Method(name))
            if (
                not name.startswith(("cascade-", "binary-", "segmenter")) or name == "cascade-paper"
            ):  # the rest have other splits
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
        def with_choose_button(field: QWidget, ask: Callable[[], object]) -> QWidget:
            holder = QWidget()
            holder.setFocusProxy(field)
            line = row(field, button("Choose…", ask), stretched=field)
            line.setContentsMargins(0, 0, 0, 0)
            holder.setLayout(line)
            return holder

        form = QFormLayout()
        self._form = form
        form.setVerticalSpacing(5)
        form.addRow("&Folder", with_choose_button(self.folder, partial(self._ask_folder, self.folder, self.set_folder)))
        form.addRow("&Labels", with_choose_button(self.reference, self.ask_table))
        form.addRow("&Recipe", with_choose_button(self.method, self._ask_method))
        form.addRow("", self.description)
        form.addRow("Compare &with", self.others)
        form.addRow("Start fr&om", with_choose_button(self.start, self._ask_model))
        form.addRow("&Device", self.device)
        form.addRow("s&batch options", self.sbatch)
        form.addRow("S&eeds", self.seeds)
        form.addRow("&Name", self.name)
        ask_place = partial(self._ask_folder, self.save_in, lambda path: self.save_in.setText(str(path)))
        form.addRow("Save &in", with_choose_button(self.save_in, ask_place))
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
        out = self._out_folder()
        method = self.method.currentData()
        recipes = () if method.is_study else (method.source, *self._compared())
        seeds = parse_seeds(self.seeds.text())
        cluster, _, device = self.device.currentData().rpartition(" ")
        as_study = method.is_study or len(recipes) > 1 or len(seeds) > 1 or bool(cluster)
        if not as_study and self._recipe and seeds == (self._recipe.seed,):
            seeds = ()
        return Request(
            path=_path(self.folder),
            out=out,
            recipes=recipes,
            study=method.source if method.is_study else "",
            seeds=seeds,
            settings=self._settings(by_scan),
            reference=self.reference.currentData(),
            project=self._project,
            device=device,
            sbatch=self._sbatch_options() if cluster else None,
            as_study=as_study,
            table=self._table,
        )

    def _out_folder(self) -> Path:
        name = self.name.text().strip()
        if name in ("", "..", "model") or Path(name).name != name:
            raise UserError('The name becomes a folder\'s, so it cannot be empty, hold a slash, or be "model".')
        return _path(self.save_in) / name

    def _settings(self, by_scan: bool) -> tuple[str, ...]:
        settings = [f"{key}={text}" for key, text in self.advanced.edits.items()]
        settings += self._start_from()
        if by_scan:
            settings.append("split.by_scan=true")
        return tuple(settings)

    def _sbatch_options(self) -> tuple[str, ...]:
        try:
            return tuple(shlex.split(self.sbatch.text()))
        except ValueError as error:
            raise UserError(f"The sbatch options cannot be read: {str(error).lower()}.") from error

    def fill_from(self, request: Request) -> None:
        """Start from an earlier request's recipe and changes, so that a second try needs no retyping."""
        pairs = (setting.partition("=") for setting in request.settings)
        self.advanced.edits = {key: text for key, _, text in pairs}
        index = self.method.findText(f"Study: {request.study}" if request.study else request.recipes[0])
        self.method.setCurrentIndex(max(0, index))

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
        model = self.start.currentData()
        return (f"start_from={model.source}",) if model else ()

    def _compared(self) -> list[str]:
        if self._recipe and self._recipe.is_segmenter:
            return []
        ticked = [action.text() for action in self.others.menu().actions() if action.isChecked()]
        return [name for name in ticked if name != self.method.currentData().source]

    def _show_state(self) -> None:
        self.others.setText(", ".join(self._compared())[:48] or "No other recipe")
        is_segmenter = self._recipe is not None and self._recipe.is_segmenter
        self._form.setRowVisible(self.others, not (self.method.currentData().is_study or is_segmenter))
        self._form.setRowVisible(self.sbatch, self.device.currentData().startswith(SLURM))
        self.reference.setItemText(0, f"The table {Path(self._table).name}" if self._table else "The data set's labels")
        edits = len(self.advanced.edits)
        if not edits:
            changes = ""
        elif self.method.currentData().is_study or self._compared():
            changes = f" ({edits} changed, for every recipe)"
        else:
            changes = f" ({edits} changed)"
        self.advanced_link.setText(f"{'▸' if self.advanced.isHidden() else '▾'} &Advanced{changes}")
        self.reset.setVisible(bool(edits))

    def _toggle_advanced(self) -> None:
        self.advanced.setVisible(self.advanced.isHidden())
        self._show_state()

    def _reset(self) -> None:
        self.advanced.edits.clear()
        self._load_method()

    def _load(
        self, work: Callable[[], Result], on_done: Callable[[Result], object], title_if_it_fails: str = ""
    ) -> None:
        """Do `work` in the background. Without a title, a failure is left to the preview, which meets it too."""

        def succeed(result: Result) -> None:
            self.loading -= 1
            on_done(result)
            self.changed.emit()

        def fail(problem: str) -> None:
            self.loading -= 1
            if title_if_it_fails:
                dialogs.tell(self, title_if_it_fails, problem)
            self.changed.emit()

        self.loading += 1
        self._background.run(work, succeed, fail, self)
        self.changed.emit()

    def _load_references(self) -> None:
        # This also runs when a click on Start takes the focus, and then it must not disable Start.
        if self.folder.text().strip() and self.folder.text() != self._listed_folder:
            self._listed_folder = self.folder.text()
            self._table = ""
            self._load(partial(references_of, _path(self.folder), self._project), self._show_references)

    def _show_references(self, found: References) -> None:
        labelled_count, readers, outliners = found
        chosen = self.preferred_reference or self.reference.currentData()
        self.preferred_reference = ""
        while self.reference.count() > 1:
            self.reference.removeItem(1)
        for reader in readers:
            self.reference.addItem(reference_title(reader, readers), reader)
        for reader in outliners:
            self.reference.addItem(f"Outlines by {reader}", reader)
            self.reference.setItemData(self.reference.count() - 1, True, IS_OUTLINES)
        if self._recipe and self._recipe.is_segmenter:
            self.reference.setCurrentIndex(max(self.reference.findData(True, IS_OUTLINES), 0))
            return
        first_usable = 1 if (readers or outliners) and not labelled_count else 0
        self.reference.setCurrentIndex(max(self.reference.findData(chosen), first_usable))

    def _fit_recipe_to_reference(self) -> None:
        """Outlines teach a segmenter, and grades a classifier."""
        wants_segmenter = bool(self.reference.currentData(IS_OUTLINES))
        is_segmenter = self._recipe is not None and self._recipe.is_segmenter
        if self.reference.currentIndex() > 0 and wants_segmenter != is_segmenter:
            self.method.setCurrentText("segmenter" if wants_segmenter else "default")

    def _fit_reference_to_recipe(self, recipe: Recipe) -> None:
        """Take a reader's kind of work that the recipe learns from, if possible by the same reader."""
        box = self.reference
        if box.currentIndex() > 0 and bool(box.currentData(IS_OUTLINES)) != recipe.is_segmenter:
            fitting = [at for at in range(1, box.count()) if bool(box.itemData(at, IS_OUTLINES)) == recipe.is_segmenter]
            box.setCurrentIndex(next((at for at in fitting if box.itemData(at) == box.currentData()), 0))

    def _load_method(self) -> None:
        def show(details: MethodDetails) -> None:
            if method != self.method.currentData():
                return  # it would drop the edits that only the recipe chosen since has keys for
            self._recipe = details.recipe
            self._fit_reference_to_recipe(details.recipe)
            if not self.start.currentData():
                own_start = details.recipe.start_from
                self.start.setItemText(0, f"Fine-tune {own_start}, as the recipe says" if own_start else "ImageNet")
            self.description.setText(details.description.replace("`", ""))
            self.advanced.show_recipe(details.recipe)
            for line, text in ((self.seeds, ", ".join(map(str, details.seeds))), (self.name, details.free_name)):
                if not line.isModified():
                    line.setText(text)

        method = self.method.currentData()
        self._load(partial(choices.details_of, method, _path(self.save_in), self._start_from()), show)

    def _add_models(self, models: list[SavedModel], choose: bool = False) -> None:
        for model in models:
            place = model.folder.parent.parent.name if Path(model.source).is_absolute() else "starter"
            self.start.addItem(f"Fine-tune {model.card.name} ({place})", model)
        if choose:
            self.start.setCurrentIndex(self.start.count() - 1)

    def _fit_recipe_to_start(self) -> None:
        model = self.start.currentData()
        if model and self._recipe:
            network = model.card.network
            shape = network.model_dump(include={"backbone", "tuned_block", "resizer"})
            self.advanced.edits |= {f"network.{key}": str(value) for key, value in shape.items()}
            if network.kind != self._recipe.network.kind and not self.method.currentData().is_study:
                self.method.setCurrentText(choices.RECIPE_FOR_KIND.get(network.kind, "baseline"))
        self._load_method()

    def _ask_folder(self, line: QLineEdit, on_answer: Callable[[Path], object]) -> None:
        dialogs.ask_folder(self, "Choose a folder", _path(line) if line.text() else Path.home(), on_answer)

    def _ask_method(self) -> None:
        def add(method: Method) -> None:
            name = Path(method.source).name
            self.method.addItem(f"Study: {name}" if method.is_study else name, method)
            self.method.setCurrentIndex(self.method.count() - 1)

        def load(path: Path) -> None:
            self._load(partial(choices.method_in, path), add, "Cannot use this file")

        dialogs.ask_file(self, "Choose a recipe or study", Path.home(), "Recipes and studies (*.toml)", load)

    def _ask_model(self) -> None:
        def load(path: Path) -> None:
            self._load(
                lambda: [SavedModel.open_any(path)], partial(self._add_models, choose=True), "Cannot use this model"
            )

        dialogs.ask_folder(self, "Choose a run or model folder", Path.home(), load)


def _path(line: QLineEdit) -> Path:
    return Path(os.path.expanduser(line.text().strip())).absolute()  # noqa: PTH111 (pathlib's raises on an unknown user)
