"""Which models the window runs, and changing them."""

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
        self._window, self._preferences, self._background = window, preferences, background
        self._new_predictor = partial(Predictor, cache=cache, device=options.device)
        models, self.lost = (options.models, "") if options.models else preferences.models()
        self.predictors = list(map(self._new_predictor, models))

    @property
    def models(self) -> list[SavedModel]:
        return [predictor.model for predictor in self.predictors]

    def ask(self) -> None:
        dialogs.ask_folder(self._window, "Choose a run or model folder", Path.home(), self.use)

    def use(self, path: Path) -> None:
        """It takes the place of the model of its own kind, or else joins the others."""

        def add(model: SavedModel) -> None:
            predictors, kinds = self.predictors.copy(), [each.card.network.kind for each in self.models]
            place = kinds.index(model.card.network.kind) if model.card.network.kind in kinds else len(kinds)
            predictors[place : place + 1] = [self._new_predictor(model)]
            self._set(predictors)

        self._background.run(partial(_sound, path), add, self._complain)

    def use_only(self, sources: Sequence[str | Path]) -> None:
        self._background.run(lambda: [self._new_predictor(_sound(each)) for each in sources], self._set, self._complain)

    def _set(self, predictors: list[Predictor]) -> None:
        self.predictors = predictors
        self._preferences.set_models(self.models)
        self.changed.emit()

    def _complain(self, message: str) -> None:
        dialogs.tell(self._window, "Cannot use this model", message)


def _sound(source: str | Path) -> SavedModel:
    (model := SavedModel.open(source)).check_files()
    return model
