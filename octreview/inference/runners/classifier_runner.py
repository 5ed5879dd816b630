"""A classifier's runner hands each close call to the reference, so that a fast path never changes a class."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from octreview.errors import UserError
from octreview.imaging.depth import Pixels
from octreview.inference.answers import Answers
from octreview.inference.backends.backend import Backend
from octreview.inference.calibration import tempered
from octreview.inference.runners.activation import class_activation
from octreview.inference.runners.answerer import Answerer
from octreview.inference.runners.rounding import close_calls, compare_answers
from octreview.inference.runners.runner import Runner
from octreview.models.network import as_input
from octreview.models.saved import SavedModel
from octreview.models.weights import load_gate, load_network


class ClassifierRunner(Runner[Answerer]):
    def _load(self, model: SavedModel) -> Callable[[Backend], Answerer]:
        return partial(Answerer, load_network(model), load_gate(model), model.card)

    def _compare(self, tried: Answerer, reference: Answerer, pixels: Pixels) -> None:
        expected, _ = reference.answer(pixels)
        found, variants = tried.answer(pixels)
        compare_answers(found, variants, expected, tried.margins)

    def answer(self, pixels: Pixels) -> Answers:
        """Return an answer for each framed scan, with calibrated probabilities."""
        card = self._card
        answers = self._raw_answers(pixels)
        if not np.isfinite(answers.view(np.float32)).all():
            raise UserError(f"The model {card.name} gives no valid probabilities. Its weights may be damaged.")
        answers["probabilities"] = tempered(answers["probabilities"], card.calibration.temperature, card)
        return answers

    @torch.no_grad()
    def activation(self, pixels: Pixels) -> NDArray[np.float32]:
        grey = as_input(torch.tensor(pixels)[None].to(self.device))
        maps = class_activation(self._open_reference().network, grey).cpu().numpy()
        return maps[[self._card.outputs.index(name) for name in self._card.classes]]

    def save_memory(self) -> None:
        if self._fast:
            self._fast.drop_graphs()
        super().save_memory()

    def _raw_answers(self, pixels: Pixels) -> Answers:
        fast = self._fast
        if fast is None:
            return self._reference_answers(pixels)
        try:
            answers, variants = fast.answer(pixels)
        except Exception as error:
            self._give_up_fast_path(error)
            return self._reference_answers(pixels)
        close = close_calls(answers, variants, self._card, fast.margins)
        if close.any():
            answers[close] = self._reference_answers(pixels[close])
        return answers

    def _reference_answers(self, pixels: Pixels) -> Answers:
        answers, _ = self._open_reference().answer(pixels)
        return answers
