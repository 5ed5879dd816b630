"""A run's pixels: held on a GPU that has room for them, and otherwise streamed from the cache."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from octreview.array_store import STORED_AT_ONCE
from octreview.cache import Cache
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.imaging.depth import Pixels
from octreview.imaging.framing import Framing
from octreview.scans.pixel_cache import PixelCache
from octreview.support.parallel import Progress, batches, in_parallel
from octreview.training.data.dataset import TrainingData

GPU_SHARE = 1 / 3  # of its free memory; the rest is for the network, and for prediction beside it


class RunPixels:
    def __init__(self, data: TrainingData, framing: Framing, cache: Cache, device: torch.device) -> None:
        self._data, self._device = data, device
        self._cache = PixelCache(data.folder, framing, cache)
        self._held: Tensor | None = None

    def load(self, progress: Progress) -> None:
        count, (_, height, width) = len(self._data.scans), self._cache.framing
        if (
            self._device.type == "cuda"
            and count * height * width < GPU_SHARE * torch.cuda.mem_get_info(self._device)[0]
        ):
            self._held = torch.empty(count, height, width, dtype=torch.uint8, device=self._device)
        done = 0
        progress("Reading scans", done, count)
        for pixels in in_parallel(self._read, batches(range(count), STORED_AT_ONCE)):
            if self._held is not None:
                self._held[done : done + len(pixels)] = torch.from_numpy(pixels)
            progress("Reading scans", done := done + len(pixels), count)

    def __getitem__(self, scans: Integers) -> Tensor:
        if self._held is not None:
            return self._held[to_device(scans, self._device)]
        return to_device(self._read(scans.tolist()), self._device)

    def _read(self, indices: Sequence[int]) -> Pixels:
        scans, digests = [self._data.scans[at] for at in indices], [self._data.digests[at] for at in indices]
        pixels = []
        for index, reading in zip(indices, self._cache.read(scans, digests, keep=True), strict=True):
            self._data.check_unchanged(index, reading.digest)
            if reading.pixels is None:
                raise UserError(f"{reading.scan.path} can no longer be read: {reading.problem}.")
            pixels.append(reading.pixels)
        return np.stack(pixels)


def to_device(values: np.ndarray, device: torch.device) -> Tensor:
    """From pinned memory, or the copy would wait for the step before it."""
    tensor = torch.from_numpy(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
