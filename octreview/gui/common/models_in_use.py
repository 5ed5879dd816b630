"""This holds the models that the window runs, and lets the user change them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from octreview.cache import Cache
from octreview.domain.prediction import ModelId
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.preferences import Preferences
from octreview.gui.options import Options
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.models.saved import SEGMENTER, STARTERS, SavedModel


class ModelsInUse(QObject):
    """There is always a classifier, and at most one segmenter. Choosing one kind leaves the other as it is."""

    changed = Signal()

    def __init__(
        self, window: QWidget, options: Options, preferences: Preferences, cache: Cache, background: Background
    ) -> None:
        super().__init__(window)
        self._window = window
        self._preferences = preferences
        self._background = background
        self._new_predictor = partial(Predictor, cache=cache, device=options.device)
        self._new_outliner = partial(Outliner, cache=cache, device=options.device)
        self._last_segmenter: SavedModel | None = None  # while outlining is off
        self.lost = ""  # why others stand in for the models of last time, if they do
        classifiers, segmenter = _by_kind(options.models)
        if not classifiers:
            classifiers, self.lost = preferences.models()
        if not segmenter and preferences.outlining():
            segmenter, lost_segmenter = preferences.segmenter()
            self.lost = lost_segmenter or self.lost
        self._classifiers = [self._new_predictor(model) for model in classifiers]
        # Files of predictions, and models that are only tried out. They are never remembered.
        self._for_this_folder: dict[ModelId, Predictor] = {}
        self._root: Path | None = None  # of the folder that those are for
        self.outliner = self._new_outliner(segmenter) if segmenter else None

    @property
    def predictors(self) -> list[Predictor]:
        return [*self._classifiers, *self._for_this_folder.values()]

    @property
    def models(self) -> list[SavedModel]:
        """These are the classifiers that have a network."""
        return [predictor.model for predictor in self._classifiers]

    @property
    def segmenter(self) -> SavedModel | None:
        return self.outliner.model if self.outliner else None

    @property
    def all_models(self) -> list[SavedModel]:
        return [*self.models, self.segmenter] if self.segmenter else self.models

    @property
    def names(self) -> list[str]:
        models = [*self.all_models, *(predictor.model for predictor in self._for_this_folder.values())]
        return list({model.id: model.card.name for model in models}.values())

    @property
    def device_names(self) -> set[str]:
        """Name the devices of the models that have been loaded."""
        names = {predictor.device_name for predictor in self._classifiers}
        if self.outliner:
            names.add(self.outliner.device_name)
        return names - {""}

    def ask(self) -> None:
        dialogs.ask_folder(self._window, "Choose a run or model folder", Path.home(), self.use)

    def use(self, source: str | Path) -> None:
        """Put a model in the place of the one of its own kind, or else beside the others."""
        self._background.run(partial(_open_checked, source), self._add, self._complain)

    def use_beside(self, source: str | Path) -> None:
        """Put a classifier beside the others, even if one of them is of its kind."""
        self._background.run(partial(_open_checked, source), self._add_beside, self._complain)

    def use_predictions(self, predictor: Predictor, root: Path) -> None:
        """Put another tool's predictions beside the models. They hold only for the folder at `root`."""
        self.note_folder(root)
        self._for_this_folder[predictor.model.id] = predictor
        self.changed.emit()

    def try_out(self, model: SavedModel, root: Path) -> None:
        """Put a model beside the others for this folder alone, so that it has no say in later verdicts."""
        self.use_predictions(self._new_predictor(model), root)

    def note_folder(self, root: Path) -> None:
        """Drop the predictions and models that were for the last folder. Its file names may repeat in this one."""
        if root != self._root:
            self._root = root
            self._for_this_folder = {}

    def use_only(self, sources: Sequence[str | Path]) -> None:
        self._background.run(lambda: [_open_checked(source) for source in sources], self._replace, self._complain)

    def use_starters(self) -> None:
        """A user who has turned outlining off keeps it off. What was only for this folder is dropped."""
        self._for_this_folder = {}
        self.use_only([*STARTERS, SEGMENTER] if self.outliner else STARTERS)

    def toggle_outlining(self) -> None:
        """Stop the segmenter, or bring back the one that was last in use."""
        if self.outliner:
            self._last_segmenter = self.segmenter
            self.outliner = None
            self._preferences.set_outlining(False)
            self.changed.emit()
            return
        segmenter = self._last_segmenter
        if segmenter is None:
            segmenter, problem = self._preferences.segmenter()
            if problem:
                self._complain(problem)
        if segmenter:
            self._replace([segmenter])

    def _add(self, model: SavedModel) -> None:
        if model.card.is_segmenter:
            self._set_segmenter(model)
        else:
            predictors = self._classifiers.copy()
            kinds = [in_use.card.network.kind for in_use in self.models]
            if model.card.network.kind in kinds:
                predictors[kinds.index(model.card.network.kind)] = self._new_predictor(model)
            else:
                predictors.append(self._new_predictor(model))
            self._set_predictors(predictors)
        self.changed.emit()

    def _add_beside(self, model: SavedModel) -> None:
        if model.card.is_segmenter:
            self._set_segmenter(model)
        elif model.id not in [in_use.id for in_use in self.models]:
            self._set_predictors([*self._classifiers, self._new_predictor(model)])
        self.changed.emit()

    def _replace(self, models: list[SavedModel]) -> None:
        classifiers, segmenter = _by_kind(models)
        if classifiers:
            self._set_predictors([self._new_predictor(model) for model in classifiers])
        if segmenter:
            self._set_segmenter(segmenter)
        self.changed.emit()

    def _set_predictors(self, predictors: list[Predictor]) -> None:
        self._classifiers = predictors
        self._preferences.set_models(self.models)

    def _set_segmenter(self, model: SavedModel) -> None:
        self.outliner = self._new_outliner(model)
        self._preferences.set_segmenter(model)
        self._preferences.set_outlining(True)

    def _complain(self, message: str) -> None:
        dialogs.tell(self._window, "Cannot use this model", message)


def _by_kind(models: Sequence[SavedModel]) -> tuple[list[SavedModel], SavedModel | None]:
    """Return the classifiers, and the first segmenter."""
    classifiers = [model for model in models if not model.card.is_segmenter]
    return classifiers, next((model for model in models if model.card.is_segmenter), None)


def _open_checked(source: str | Path) -> SavedModel:
    model = SavedModel.open_any(source)
    model.check_files()
    return model
