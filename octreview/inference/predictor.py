"""A predictor gives a model's predictions for scans: from the cache if they are known, otherwise from the network."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np

from octreview.cache import Cache
from octreview.domain.prediction import Outcome, Prediction, TrainingMatch, stated_not_macula
from octreview.domain.scan import Scan
from octreview.imaging.retina import Floats
from octreview.inference.answers import BATCH, GPU_BATCH, prediction_of
from octreview.inference.preload import preload_torch
from octreview.models.pretrained import fetch_weights, find_weights
from octreview.models.saved import SavedModel
from octreview.models.seen import CopyMatcher
from octreview.scans.digests import digests_of
from octreview.scans.folder import Reading, ScanFolder
from octreview.scans.near_duplicates import read_fingerprints
from octreview.scans.pixel_cache import PixelCache
from octreview.support.parallel import Progress, in_parallel, no_progress, watched

if TYPE_CHECKING:
    from octreview.inference.engine import Engine

# Part of every answer's cache key: raise it when answers that are already cached should no longer be shown.
ANSWER_VERSION = 3
MATCHED = "match"


class Predictor:
    """It may be called from several threads. Torch is loaded only once a scan needs the network."""

    def __init__(self, model: SavedModel, cache: Cache, device: str = "auto", exact: bool = False) -> None:
        self.model = model
        self._cache = cache
        self._device = device
        self._exact = exact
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
        """Download any ImageNet weights that the model borrows, and return this predictor."""
        if self.model.card.borrowed_digest:
            fetch_weights(self.model.card.network.backbone, progress)
        return self

    def engine(self) -> "Engine":
        """Return the loaded model, loading it on the first call."""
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
        """Yield the outcomes in order, computing a few batches ahead in threads."""
        outcomes = chain.from_iterable(in_parallel(partial(self.predict, folder), self._batches(scans)))
        return watched(outcomes, "Classifying", len(scans), progress)

    def predict(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[Outcome]:
        """Return the outcomes of one batch."""
        recalled = self.recall(folder, scans)
        computed = iter(self._compute(folder, [outcome for outcome in recalled if outcome.prediction is None]))
        return [outcome if outcome.prediction else next(computed) for outcome in recalled]

    def activation(self, reading: Reading) -> Floats:
        """Return a map for each class of where in the whole picture the model finds it."""
        assert reading.pixels is not None
        framing = self.model.card.network.framing
        maps = self.engine().activation(framing.framed(reading.pixels, reading.crop))
        return framing.unframed(maps, reading.pixels, reading.crop)

    def recall(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[Outcome]:
        """Return what the cache holds, without decoding any scan. The other outcomes have no prediction."""
        digests = digests_of([folder.root / scan.path for scan in scans], self._cache)
        keys = [self._key(folder, scan, digest) for scan, digest in zip(scans, digests, strict=True)]
        outcomes = []
        for scan, digest, stored in zip(scans, digests, self._cache.get(keys), strict=True):
            prediction = None
            if stored and not scan.problem:
                answer, match = _unpack(stored)
                prediction = prediction_of(answer, self.model.card, match, stated_not_macula(scan))
            outcomes.append(Outcome(scan, digest, prediction))
        return outcomes

    def _batches(self, scans: Sequence[Scan]) -> Iterator[Sequence[Scan]]:
        start = 0
        while start < len(scans):
            end = start + self.batch_size  # which changes once a GPU is found
            yield scans[start:end]
            start = end

    def _compute(self, folder: ScanFolder, unknown: Sequence[Outcome]) -> list[Outcome]:
        pixel_cache = PixelCache(folder, self.model.card.network.framing, self._cache)
        scans = [outcome.scan for outcome in unknown]
        digests = [outcome.digest for outcome in unknown]
        # Only a GPU waits for decoding, so only there are the pixels worth their room on disk.
        readings = pixel_cache.read(scans, digests, keep=self.on_gpu)
        predictions = iter(self._run_network(folder, [reading for reading in readings if not reading.problem]))
        outcomes = []
        fresh = {}
        for reading in readings:
            prediction = None if reading.problem else next(predictions)
            if prediction:
                fresh[self._key(folder, reading.scan, reading.digest)] = _pack(prediction)
            outcomes.append(Outcome(reading.scan, reading.digest, prediction, reading.problem))
        if fresh:
            self._cache.put(fresh)
        return outcomes

    def _run_network(self, folder: ScanFolder, readings: Sequence[Reading]) -> list[Prediction]:
        if not readings:
            return []
        answers = self.engine().run(np.array([reading.pixels for reading in readings]))
        scans = [reading.scan for reading in readings]
        fingerprints = read_fingerprints(folder, scans, [reading.digest for reading in readings], self._cache)
        return [
            prediction_of(answer, self.model.card, self._matcher.match(fingerprint), stated_not_macula(scan))
            for scan, answer, fingerprint in zip(scans, answers, fingerprints, strict=True)
        ]

    @cached_property
    def _matcher(self) -> CopyMatcher:
        return CopyMatcher(self.model.card)

    def _key(self, folder: ScanFolder, scan: Scan, digest: str) -> str:
        model = f"{self.model.identity} {self._matcher.identity} {self._exact}"
        return f"answer {ANSWER_VERSION} {model} {folder.content_key(scan, digest)}"


def _pack(prediction: Prediction) -> bytes:
    """The match is cached on a line before the answer, so that a known scan need not be decoded or compared again."""
    words = [MATCHED, *prediction.match.source_keys] if prediction.match else []
    return " ".join(words).encode() + b"\n" + prediction.to_bytes()


def _unpack(stored: bytes) -> tuple[bytes, TrainingMatch | None]:
    line, _, answer = stored.partition(b"\n")
    if not line:
        return answer, None
    _, *source_keys = line.decode().split()
    return answer, TrainingMatch(tuple(source_keys))
