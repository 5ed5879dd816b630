"""A runner holds a classifier on one device: its fastest proven backend, and the reference for close calls."""

from contextlib import suppress
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

from octreview.errors import UserError, cause_of, is_out_of_any_memory
from octreview.imaging.depth import Pixels
from octreview.inference.activation import class_activation
from octreview.inference.answerer import Answerer
from octreview.inference.answers import Answers
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.candidates import prediction_backends
from octreview.inference.backends.proof import announce_fallback, first_proven, probe_scans
from octreview.inference.calibration import tempered
from octreview.inference.devices import CPU
from octreview.inference.rounding import close_calls, compare_answers
from octreview.models.network import as_input
from octreview.models.saved import SavedModel
from octreview.models.weights import load_gate, load_network


class Runner:
    """For a GPU, make it and call it only on the GPU's thread."""

    def __init__(self, model: SavedModel, device: torch.device, exact: bool) -> None:
        self.device = device
        self._card = model.card
        network = load_network(model)
        gate = load_gate(model)

        @cache
        def answerer_on(backend: Backend) -> Answerer:
            return Answerer(network, gate, model.card, backend)

        def compare(backend: Backend) -> None:
            pixels = probe_scans(model.card.network.framing)
            expected, _ = answerer_on(Backend(CPU)).answer(pixels)
            found, variants = answerer_on(backend).answer(pixels)
            compare_answers(found, variants, expected, answerer_on(backend).margins)

        subject = f"prediction {model.identity}"
        self.backend = first_proven([Backend(device)], subject, compare)
        self._reference: Answerer | None = answerer_on(self.backend)
        self._fast: Answerer | None = None
        if not exact:
            self.backend = first_proven(prediction_backends(model.card.network, device), subject, compare)
        if not self.backend.is_reference:
            self._fast = answerer_on(self.backend)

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
        return class_activation(self._open_reference().network, grey).cpu().numpy()

    def save_memory(self) -> None:
        if self._fast:
            self._fast.drop_graphs()
        _empty_cache(self.device)

    def close(self) -> None:
        """Free the device's memory now, whichever threads still hold this object."""
        self._reference = self._fast = None
        _empty_cache(self.device)

    def _raw_answers(self, pixels: Pixels) -> Answers:
        fast = self._fast
        if fast is None:
            return self._reference_answers(pixels)
        try:
            answers, variants = fast.answer(pixels)
        except Exception as error:  # A kernel can fail at a batch size that the proof did not try.
            if is_out_of_any_memory(error):
                raise
            self._fast = None
            self.backend = Backend(self.device)
            announce_fallback(fast.backend, cause_of(error).rstrip("."), self.backend)
            return self._reference_answers(pixels)
        close = close_calls(answers, variants, self._card, fast.margins)
        if close.any():
            answers[close] = self._reference_answers(pixels[close])
        return answers

    def _reference_answers(self, pixels: Pixels) -> Answers:
        answers, _ = self._open_reference().answer(pixels)
        return answers

    def _open_reference(self) -> Answerer:
        if self._reference is None:
            raise RuntimeError("the runner is closed")
        return self._reference


def _empty_cache(device: torch.device) -> None:
    """Hand the memory that torch keeps for reuse back to other programs, such as a training run."""
    if device.type in ("cuda", "mps"):
        with suppress(RuntimeError):  # after a fault in a kernel, every CUDA call fails
            torch.get_device_module(device).empty_cache()
