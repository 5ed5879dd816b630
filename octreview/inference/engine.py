"""An engine is a loaded model that any thread may call. It deals with devices, whatever the kind of model."""

import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

import numpy as np
import torch
from numpy.typing import NDArray

from octreview.errors import UserError, cause_of, is_out_of_memory
from octreview.imaging.depth import Pixels
from octreview.inference.answers import GPU_BATCH, Answers
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.proof import DeviceFailed
from octreview.inference.devices import CPU, choose_device, device_name
from octreview.inference.notices import announce
from octreview.inference.runners.classifier_runner import ClassifierRunner
from octreview.inference.runners.runner import Runner
from octreview.inference.runners.threads import GPU_THREAD, run_on
from octreview.models.saved import SavedModel

Result = TypeVar("Result")


class Engine:
    """Short of GPU memory, it takes fewer scans at a time. If the GPU still fails, it moves to the CPU."""

    def __init__(self, model: SavedModel, device: str = "auto", exact: bool = False) -> None:
        self._model = model
        self._exact = exact
        self._largest_batch = GPU_BATCH
        self._recovering = threading.Lock()
        chosen = choose_device(device)
        try:
            self._load(chosen)
        except Exception as error:
            if not _is_gpu_failure(chosen, error):
                raise
            self._move_to_cpu(error)

    @property
    def backend(self) -> Backend:
        return self._runner.backend

    @property
    def on_gpu(self) -> bool:
        return self._runner.device != CPU

    def run(self, pixels: Pixels) -> Answers:
        """Return an answer for each framed scan."""
        return self._surviving_gpu_failures(partial(self._answer_in_batches, pixels), len(pixels))

    def activation(self, pixels: Pixels) -> NDArray[np.float32]:
        """Return the overlay for one framed scan, as (classes, height, width)."""
        return self._surviving_gpu_failures(lambda runner: cast(ClassifierRunner, runner).activation(pixels), scans=1)

    def close(self) -> None:
        """Free the GPU's memory, and wait for that. An engine that is merely dropped frees it a little later."""
        if self.on_gpu:
            run_on(self._runner.device, self._runner.close)

    def _load(self, device: torch.device) -> None:
        kind: type[Runner] = ClassifierRunner
        if self._model.card.is_segmenter:
            from octreview.inference.runners.segmenter_runner import SegmenterRunner  # it loads SciPy

            kind = SegmenterRunner
        self._runner: Runner = run_on(device, partial(kind, self._model, device, self._exact))
        self.device_name = device_name(device)
        if device != CPU:
            weakref.finalize(self, GPU_THREAD.run_later, self._runner.close)

    def _answer_in_batches(self, pixels: Pixels, runner: Runner) -> Answers:
        size = self._largest_batch
        return np.concatenate([runner.answer(pixels[start : start + size]) for start in range(0, len(pixels), size)])

    def _surviving_gpu_failures(self, work: Callable[[Runner], Result], scans: int) -> Result:
        while True:
            runner = self._runner
            batch = min(scans, self._largest_batch)
            try:
                return run_on(runner.device, partial(work, runner))
            except Exception as error:
                if not _is_gpu_failure(runner.device, error):
                    raise
                self._recover(runner, batch, error)

    def _recover(self, runner: Runner, batch: int, error: Exception) -> None:
        with self._recovering:
            if runner is not self._runner:  # another thread has already moved to the CPU
                return
            if is_out_of_memory(error) and batch > 1:
                while self._largest_batch >= batch:
                    self._largest_batch //= 2
                run_on(runner.device, runner.save_memory)
                return
            self._move_to_cpu(error)
            run_on(runner.device, runner.close)

    def _move_to_cpu(self, error: Exception) -> None:
        self._load(CPU)
        self._largest_batch = GPU_BATCH
        if is_out_of_memory(error):
            announce("The GPU ran out of memory, so classifying goes on with the CPU.")
        elif isinstance(error, DeviceFailed):
            announce(f"{error} Classifying goes on with the CPU.")
        else:
            announce(f"The GPU failed ({cause_of(error).rstrip('.')}), so classifying goes on with the CPU.")


def _is_gpu_failure(device: torch.device, error: Exception) -> bool:
    """Other user errors, such as damaged weights, would be the same on the CPU."""
    if device == CPU:
        return False
    return isinstance(error, DeviceFailed) or not isinstance(error, UserError)
