"""Scans to predictions: from the cache where they are known, through the network where not."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np

from octreview.cache import Cache
from octreview.domain.prediction import Outcome
from octreview.domain.scan import Scan
from octreview.imaging.retina import Floats
from octreview.inference.answers import BATCH, GPU_BATCH, prediction_of
from octreview.inference.preload import preload_torch
from octreview.models.pretrained import fetch_weights, find_weights
from octreview.models.saved import SavedModel
from octreview.scans.digests import digests_of
from octreview.scans.folder import Reading, ScanFolder
from octreview.scans.pixel_cache import PixelCache
from octreview.support.parallel import Progress, in_parallel, no_progress, watched

if TYPE_CHECKING:
    from octreview.inference.engine import Engine

# Part of every answer's cache key: raise it when answers that are already cached should no longer be shown.
ANSWER_VERSION = 2


class Predictor:
    """Safe to call from several threads. Torch is loaded only once a scan needs the network."""

    def __init__(self, model: SavedModel, cache: Cache, device: str = "auto", exact: bool = False) -> None:
        self.model = model
        self._cache, self._device, self._exact = cache, device, exact
        self._engine: Engine | None = None
        self._loading = threading.Lock()

    @property
    def on_gpu(self) -> bool:
        """This is false until the network has been needed."""
        return self._engine is not None and self._engine.on_gpu

    @property
    def device_name(self) -> str:
        """This is empty until the network has been needed."""
        return self._engine.device_name if self._engine else ""

    @property
    def batch_size(self) -> int:
        return GPU_BATCH if self.on_gpu else BATCH

    def fetched(self, progress: Progress) -> Self:
        """With any ImageNet weights that the model borrows downloaded."""
        if self.model.card.borrowed_digest:
            fetch_weights(self.model.card.network.backbone, progress)
        return self

    def engine(self) -> "Engine":
        with self._loading:
            if self._engine is None:
                if self.model.card.borrowed_digest:
                    find_weights(self.model.card.network.backbone)  # fail before the slow import
                preload_torch()
                from octreview.inference.engine import Engine

                self._engine = Engine(self.model, self._device, self._exact)
            return self._engine

    def close(self) -> None:
        """Free any GPU memory now. The network is loaded again if it is needed."""
        with self._loading:
            if self._engine is not None:
                self._engine.close()
                self._engine = None

    def predict_all(
        self, folder: ScanFolder, scans: Sequence[Scan], progress: Progress = no_progress
    ) -> Iterator[Outcome]:
        def parts() -> Iterator[Sequence[Scan]]:
            end = 0
            while end < len(scans):  # the size changes once a GPU is found
                yield scans[end : (end := end + self.batch_size)]

        outcomes = chain.from_iterable(in_parallel(partial(self.predict, folder), parts()))
        return watched(outcomes, "Classifying", len(scans), progress)

    def predict(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[Outcome]:
        known = self.recall(folder, scans)
        computed = iter(self._compute(folder, [outcome for outcome in known if outcome.prediction is None]))
        return [outcome if outcome.prediction else next(computed) for outcome in known]

    def activation(self, reading: Reading) -> Floats:
        """For each class, where in the whole picture the model finds it."""
        assert reading.pixels is not None
        framing = self.model.card.network.framing
        maps = self.engine().activation(framing.framed(reading.pixels, reading.crop))
        return framing.unframed(maps, reading.pixels, reading.crop)

    def recall(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[Outcome]:
        """What the cache holds; the other outcomes have no prediction."""
        digests = digests_of([folder.root / scan.path for scan in scans], self._cache)
        stored = self._cache.get([self._key(folder, scan, digest) for scan, digest in zip(scans, digests, strict=True)])
        return [
            Outcome(
                scan,
                digest,
                prediction_of(values, self.model.card) if values and not scan.problem else None,
            )
            for scan, digest, values in zip(scans, digests, stored, strict=True)
        ]

    def _compute(self, folder: ScanFolder, unknown: Sequence[Outcome]) -> list[Outcome]:
        # Only a GPU waits for decoding, so only there are the pixels worth their room on disk.
        source, keep = PixelCache(folder, self.model.card.network.framing, self._cache), self.on_gpu
        readings = source.read([each.scan for each in unknown], [each.digest for each in unknown], keep)
        pixels = [reading.pixels for reading in readings if reading.pixels is not None]
        answers = iter(self.engine().run(np.stack(pixels)) if pixels else ())
        outcomes, learned = [], {}
        for reading in readings:
            prediction = None if reading.problem else prediction_of(next(answers), self.model.card)
            if prediction:
                learned[self._key(folder, reading.scan, reading.digest)] = prediction.to_bytes()
            outcomes.append(Outcome(reading.scan, reading.digest, prediction, reading.problem))
        if learned:
            self._cache.put(learned)
        return outcomes

    def _key(self, folder: ScanFolder, scan: Scan, digest: str) -> str:
        return f"answer {ANSWER_VERSION} {self.model.identity} {self._exact} {folder.content_key(scan, digest)}"
