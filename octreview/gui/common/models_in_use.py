"""This holds the models that the window runs, and lets the user change them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from octreview.cache import Cache
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.preferences import Preferences
from octreview.gui.options import Options
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel


class ModelsInUse(QObject):
    changed = Signal()

    def __init__(
        self, window: QWidget, options: Options, preferences: Preferences, cache: Cache, background: Background
    ) -> None:
        super().__init__(window)
        self._window = window
        self._preferences = preferences
        self._background = background
        self._new_predictor = partial(Predictor, cache=cache, device=options.device)
        self.lost = ""  # why the starters stand in for the models of last time, if they do
        models = options.models
        if not models:
            models, self.lost = preferences.models()
        self.predictors = [self._new_predictor(model) for model in models]

    @property
    def models(self) -> list[SavedModel]:
        return [predictor.model for predictor in self.predictors]

    def ask(self) -> None:
        dialogs.ask_folder(self._window, "Choose a run or model folder", Path.home(), self.use)

    def use(self, path: Path) -> None:
        """Put a model in the place of the one of its own kind, or else beside the others."""

        def add(model: SavedModel) -> None:
            predictors = self.predictors.copy()
            kinds = [in_use.card.network.kind for in_use in self.models]
            if model.card.network.kind in kinds:
                predictors[kinds.index(model.card.network.kind)] = self._new_predictor(model)
            else:
                predictors.append(self._new_predictor(model))
            self._set(predictors)

        self._background.run(partial(_open_checked, path), add, self._complain)

    def use_only(self, sources: Sequence[str | Path]) -> None:
        def load() -> list[Predictor]:
            return [self._new_predictor(_open_checked(source)) for source in sources]

        self._background.run(load, self._set, self._complain)

    def _set(self, predictors: list[Predictor]) -> None:
        self.predictors = predictors
        self._preferences.set_models(self.models)
        self.changed.emit()

    def _complain(self, message: str) -> None:
        dialogs.tell(self._window, "Cannot use this model", message)


def _open_checked(source: str | Path) -> SavedModel:
    model = SavedModel.open(source)
    model.check_files()
    return model
