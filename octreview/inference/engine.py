"""A loaded model on its device: pixels in, probabilities out."""

import threading

import numpy as np
import torch
from numpy.typing import NDArray

from octreview.errors import UserError, is_out_of_memory
from octreview.inference.activation import class_activation
from octreview.inference.calibration import tempered
from octreview.inference.devices import choose_device, claim
from octreview.inference.prediction import GPU_BATCH
from octreview.inference.runner import Runner
from octreview.models.network import as_input
from octreview.models.saved import SavedModel
from octreview.scans.depth import Pixels

CPU = torch.device("cpu")
MOVED = "The GPU ran out of memory, so classifying goes on with the CPU."


class Engine:
    """Meant for one thread a core. Short of GPU memory it takes fewer scans at a time, then moves to the CPU."""

    def __init__(self, model: SavedModel, device: str = "auto", exact: bool = False) -> None:
        self._model, self._exact = model, exact
        self._most, self._moving = GPU_BATCH, threading.Lock()
        self.notice = ""
        try:
            self._runner = Runner(model, choose_device(device), exact)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            self._move_to_cpu()

    @property
    def on_gpu(self) -> bool:
        return self._runner.device != CPU

    def run(self, pixels: Pixels) -> NDArray[np.float32]:
        """A row a scan, as `Prediction` reads it."""
        card, rows = self._model.card, []
        while len(pixels):
            runner, count = self._runner, min(self._most, len(pixels))
            try:
                rows.append(runner.run(pixels[:count]))
                pixels = pixels[count:]
            except RuntimeError as error:
                if runner.device == CPU or not is_out_of_memory(error):
                    raise
                self._need_less(runner, count)
        result = np.concatenate(rows)
        if not np.isfinite(result).all():
            raise UserError(f"The model {card.name} gives no valid probabilities. Its weights may be damaged.")
        result[:, : len(card.classes)] = tempered(result[:, : len(card.classes)], card.calibration.temperature, card)
        return result

    @torch.inference_mode()
    def activation(self, pixels: Pixels) -> NDArray[np.float32]:
        """For one framed scan: (classes, height, width)."""
        runner = self._runner
        with claim(runner.device):
            return (
                class_activation(runner.precise, as_input(torch.tensor(pixels)[None].to(runner.device))).cpu().numpy()
            )

    def _need_less(self, runner: Runner, count: int) -> None:
        with self._moving:
            runner.forget_recordings()
            if count > 1:
                self._most = min(self._most, 1 << (count - 1).bit_length() - 1)
            elif runner is self._runner:
                self._move_to_cpu()

    def _move_to_cpu(self) -> None:
        self._runner, self._most, self.notice = Runner(self._model, CPU, self._exact), GPU_BATCH, MOVED
