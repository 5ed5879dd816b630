"""This dialog imports a timm network as a model."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QLineEdit, QVBoxLayout, QWidget

from octreview.errors import UserError
from octreview.gui.common import dialogs
from octreview.gui.common.theme import button, label, row
from octreview.gui.common.workers import Workers
from octreview.imaging.frames.centre_crop import CropMode, Interpolation
from octreview.inference.preload import preload_torch
from octreview.models.saved import SavedModel
from octreview.models.timm_config import (
    Description,
    parse_classes,
    parse_numbers,
    parse_share,
    parse_size,
    read_config,
    stated_in,
    weights_file,
)
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.support.crash_log import as_user_error
from octreview.support.parallel import Progress
from octreview.support.storage import data_folder

USUAL = "the architecture's usual"
FROM_CONFIG = "These settings come from the config.json beside the weights. Check them against your own pipeline."
WITHOUT_CONFIG = "There is no config.json beside the weights, so state how the network was built and fed."
SEEN_HINT = "Figures then leave out its training scans and their patients."


class _Request(NamedTuple):
    weights: Path
    description: Description
    name: str
    trained_on: str


def ask_network(window: QWidget, workers: Workers, use: Callable[[Path], object]) -> None:
    def read(path: Path) -> None:
        complain = partial(dialogs.tell, window, "Cannot import this network")
        workers.other.run(lambda: stated_in(read_config(weights_file(path))), partial(show, path), complain)

    def show(path: Path, stated: Description) -> None:
        dialogs.present(ImportDialog(window, path, stated, workers, use))

    dialogs.ask_file(window, "Choose a timm network's weights", Path.home(), "Weights (*.safetensors)", read)


class ImportDialog(QDialog):
    """It stays open until the network is imported, so that a wrong setting can be mended."""

    def __init__(
        self, parent: QWidget, weights: Path, stated: Description, workers: Workers, use: Callable[[Path], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import a timm network")
        self._weights = weights
        self._workers = workers
        self._use = use
        self._make_fields(stated)
        self.problem = label(role="warning")
        self.start = button("&Import and use", self._start, primary=True)
        self.start.setDefault(True)
        layout = QVBoxLayout(self)
        layout.addWidget(label(FROM_CONFIG if stated.architecture else WITHOUT_CONFIG, "muted"))
        layout.addLayout(self._form())
        layout.addWidget(self.problem)
        layout.addLayout(row(None, self.start, button("Cancel", self.reject)))
        self.setMinimumWidth(600)

    def _make_fields(self, stated: Description) -> None:
        name = self._weights.parent.name if self._weights.stem == "model" else self._weights.stem
        size = "×".join(map(str, stated.input_size)) if isinstance(stated.input_size, tuple) else ""
        self.name = QLineEdit(name)
        self.architecture = QLineEdit(stated.architecture, placeholderText="such as resnet50")
        self.classes = QLineEdit(", ".join(stated.classes), placeholderText="in the order of its outputs: CNV, DME, …")
        self.input_size = QLineEdit(size, placeholderText=USUAL)
        self.mean = QLineEdit(", ".join(map(str, stated.mean)), placeholderText=USUAL)
        self.std = QLineEdit(", ".join(map(str, stated.std)), placeholderText=USUAL)
        self.crop_pct = QLineEdit(str(stated.crop_pct or ""), placeholderText=USUAL)
        self.crop_mode = _choice(get_args(CropMode), stated.crop_mode)
        self.crop_mode.setToolTip("For a plain resize of the whole picture, choose squash and keep the share 1.")
        self.interpolation = _choice(get_args(Interpolation), stated.interpolation)
        self.trained_on = QLineEdit(placeholderText="optional")

    def _form(self) -> QFormLayout:
        choose = button("Choose…", self._ask_training_scans)
        choose.setAutoDefault(False)
        form = QFormLayout()
        form.addRow("&Name", self.name)
        form.addRow("&Architecture", self.architecture)
        form.addRow("&Classes", self.classes)
        form.addRow("Input si&ze, height × width", self.input_size)
        form.addRow("&Resizing", self.interpolation)
        form.addRow("Crop m&ode", self.crop_mode)
        form.addRow("Share &kept (crop_pct)", self.crop_pct)
        form.addRow("&Mean", self.mean)
        form.addRow("&Standard deviation", self.std)
        form.addRow("Folder that it learned from", row(self.trained_on, choose, stretched=self.trained_on))
        form.addRow("", label(SEEN_HINT, "muted"))
        return form

    def _ask_training_scans(self) -> None:
        title = "Choose its training scans"
        dialogs.ask_folder(self, title, Path.home(), lambda path: self.trained_on.setText(str(path)))

    def _request(self) -> _Request:
        description = Description(
            architecture=self.architecture.text().strip(),
            classes=parse_classes(self.classes.text()),
            input_size=parse_size(self.input_size.text()),
            mean=parse_numbers(self.mean.text(), "mean"),
            std=parse_numbers(self.std.text(), "standard deviation"),
            crop_pct=parse_share(self.crop_pct.text()),
            crop_mode=self.crop_mode.currentData(),
            interpolation=self.interpolation.currentData(),
        )
        return _Request(self._weights, description, self.name.text().strip(), self.trained_on.text().strip())

    def _start(self) -> None:
        try:
            request = self._request()
        except UserError as error:
            self.problem.setText(str(error))
            return
        self.start.setEnabled(False)
        self.problem.clear()
        self._workers.long.run("Importing the network", partial(_import, request), self._end, self)

    def _end(self, outcome: SavedModel | str) -> None:
        self.start.setEnabled(True)
        if isinstance(outcome, str):
            self.problem.setText(outcome)
            return
        self._use(outcome.folder)
        self.accept()


def _choice(names: tuple[str, ...], chosen: str) -> QComboBox:
    combo = QComboBox()
    combo.addItem(USUAL, "")
    for name in names:
        combo.addItem(name, name)
    combo.setCurrentIndex(max(0, combo.findData(chosen)))
    return combo


def _import(request: _Request, progress: Progress) -> SavedModel | str:
    """Return the model, or why there is none."""
    out = data_folder() / "models" / f"imported {datetime.now():%Y-%m-%d %H-%M-%S}"
    try:
        progress("Reading the weights", 0, 0)
        folder = open_folder(Path(request.trained_on), Project(None)) if request.trained_on else None
        preload_torch()
        from octreview.models.imported import import_network

        name = request.name or request.weights.stem
        return import_network(request.weights, out, request.description, name, folder, progress)
    except Exception as error:
        return str(as_user_error(error))
