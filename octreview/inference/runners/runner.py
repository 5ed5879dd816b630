"""A runner holds a model on one device: its fastest proven backend, and the reference behind that."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Generic, TypeVar

import torch

from octreview.errors import cause_of, is_out_of_any_memory
from octreview.imaging.depth import Pixels
from octreview.inference.answers import Answers
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.candidates import prediction_backends
from octreview.inference.backends.proof import announce_fallback, first_proven, probe_scans
from octreview.inference.devices import CPU
from octreview.models.saved import SavedModel

OnBackend = TypeVar("OnBackend")  # the model, made ready for one backend


class Runner(ABC, Generic[OnBackend]):
    """For a GPU, make it and call it only on the GPU's thread."""

    def __init__(self, model: SavedModel, device: torch.device, exact: bool) -> None:
        self.device = device
        self._card = model.card
        on_backend = cache(self._load(model))

        def compare(backend: Backend) -> None:
            self._compare(on_backend(backend), on_backend(Backend(CPU)), probe_scans(model.card.network.framing))

        subject = f"prediction {model.identity}"
        self.backend = first_proven([Backend(device)], subject, compare)
        self._reference: OnBackend | None = on_backend(self.backend)
        self._fast: OnBackend | None = None
        if not exact:
            self.backend = first_proven(prediction_backends(model.card.network, device), subject, compare)
        if not self.backend.is_reference:
            self._fast = on_backend(self.backend)

    @abstractmethod
    def _load(self, model: SavedModel) -> Callable[[Backend], OnBackend]:
        """Read the weights, and return a function that makes them ready for a backend."""

    @abstractmethod
    def _compare(self, tried: OnBackend, reference: OnBackend, pixels: Pixels) -> None:
        """Raise `Mismatch` if the two answer differently."""

    @abstractmethod
    def answer(self, pixels: Pixels) -> Answers:
        """Return one record for each framed scan."""

    def save_memory(self) -> None:
        _empty_cache(self.device)

    def close(self) -> None:
        """Free the device's memory now, whichever threads still hold this object."""
        self._reference = self._fast = None
        _empty_cache(self.device)

    def _give_up_fast_path(self, error: Exception) -> None:
        """A kernel can fail at a batch size that the proof did not try."""
        if is_out_of_any_memory(error):
            raise error
        failed = self.backend
        self._fast = None
        self.backend = Backend(self.device)
        if not failed.is_reference:  # another thread may have been here first
            announce_fallback(failed, cause_of(error).rstrip("."), self.backend)

    def _open_reference(self) -> OnBackend:
        if self._reference is None:
            raise RuntimeError("the runner is closed")
        return self._reference


def _empty_cache(device: torch.device) -> None:
    """Hand the memory that torch keeps for reuse back to other programs, such as a training run."""
    if device.type in ("cuda", "mps"):
        with suppress(RuntimeError):  # after a fault in a kernel, every CUDA call fails
            torch.get_device_module(device).empty_cache()
