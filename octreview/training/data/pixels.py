"""A run's pixels are held on a GPU that has room for them, and are otherwise streamed from the cache."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from octreview.array_store import STORED_AT_ONCE
from octreview.cache import Cache
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.framing import Framing
from octreview.scans.pixel_cache import PixelCache
from octreview.support.parallel import Progress, batches, in_parallel
from octreview.training.data.dataset import TrainingData

GPU_SHARE = 1 / 3  # of its free memory; the rest is for the network, and for prediction beside it


class RunPixels:
    def __init__(self, data: TrainingData, framing: Framing, cache: Cache, device: torch.device) -> None:
        self._data = data
        self._device = device
        self._cache = PixelCache(data.folder, framing, cache)
        self._on_gpu: Tensor | None = None

    def load(self, progress: Progress) -> None:
        """Decode every scan that the cache lacks."""
        count = len(self._data.scans)
        height, width = self._cache.framing.size
        if self._fits_on_gpu(count * height * width):
            self._on_gpu = torch.empty(count, height, width, dtype=torch.uint8, device=self._device)
        done = 0
        progress("Reading scans", done, count)
        for pixels in in_parallel(self._read, batches(range(count), STORED_AT_ONCE)):
            if self._on_gpu is not None:
                self._on_gpu[done : done + len(pixels)] = torch.from_numpy(pixels)
            done += len(pixels)
            progress("Reading scans", done, count)

    def _fits_on_gpu(self, byte_count: int) -> bool:
        if self._device.type != "cuda":
            return False
        free_bytes, _ = torch.cuda.mem_get_info(self._device)
        return byte_count < GPU_SHARE * free_bytes

    def __getitem__(self, scans: Integers) -> Tensor:
        if self._on_gpu is not None:
            return self._on_gpu[to_device(scans, self._device)]
        return to_device(self._read(scans.tolist()), self._device)

    def _read(self, indices: Sequence[int]) -> Pixels:
        scans = [self._data.scans[index] for index in indices]
        digests = [self._data.digests[index] for index in indices]
        pixels = []
        for index, reading in zip(indices, self._cache.read(scans, digests, keep=True), strict=True):
            self._data.check_unchanged(index, reading.digest)
            if reading.pixels is None:
                raise UserError(f"{reading.scan.path} can no longer be read: {reading.problem}.")
            pixels.append(reading.pixels)
        return np.stack(pixels)


def to_device(values: np.ndarray, device: torch.device) -> Tensor:
    """Copy to a GPU from pinned memory, since otherwise the copy would wait for the step before it."""
    tensor = torch.from_numpy(values)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
