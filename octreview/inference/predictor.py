"""A predictor gives a model's predictions for scans: from the cache if they are known, otherwise from the network."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from octreview.domain.prediction import OPTIC_DISC, Outcome, Prediction, TrainingMatch, stated_not_macula
from octreview.domain.scan import Scan
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.retina import Floats
from octreview.imaging.optic_disc import DISC_FRAMING, crosses_optic_disc
from octreview.inference.answers import prediction_of
from octreview.inference.model_in_use import ModelInUse
from octreview.models.pretrained import fetch_weights
from octreview.models.seen import CopyMatcher
from octreview.scans.decoding.digests import digests_of
from octreview.scans.folder import Reading, ScanFolder
from octreview.scans.near_duplicates import read_fingerprints
from octreview.scans.pixel_cache import PixelCache
from octreview.support.parallel import Progress, giving_way

# Part of every answer's cache key: raise it when answers that are already cached should no longer be shown.
ANSWER_VERSION = 4
MATCHED = "match"


class _Result(NamedTuple):
    """This is what a scan's pixels give, whatever its file says. It is cached, so that they are not decoded again."""

    answer: bytes
    match: TrainingMatch | None
    crosses_disc: bool

    def pack(self) -> bytes:
        words = [MATCHED, *self.match.source_keys] if self.match else []
        return bytes([self.crosses_disc]) + " ".join(words).encode() + b"\n" + self.answer

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        line, _, answer = stored[1:].partition(b"\n")
        match = TrainingMatch(tuple(line.decode().split()[1:])) if line else None
        return cls(answer, match, bool(stored[0]))


class Predictor(ModelInUse[Outcome]):
    """It is a classifier in use."""

    task = "Classifying"

    def fetched(self, progress: Progress) -> Self:
        """Download any ImageNet weights that the model borrows, and return this predictor."""
        if self.model.card.borrowed_digest:
            fetch_weights(self.model.card.network.backbone, progress)
        return self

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
                prediction = self._prediction(scan, _Result.unpack(stored))
            outcomes.append(Outcome(scan, digest, prediction))
        return outcomes

    def _compute(self, folder: ScanFolder, unknown: Sequence[Outcome]) -> list[Outcome]:
        pixel_cache = PixelCache(folder, self.model.card.network.framing, self._cache)
        scans = [outcome.scan for outcome in unknown]
        digests = [outcome.digest for outcome in unknown]
        # Only a GPU waits for decoding, so only there are the pixels worth their room on disk.
        readings = pixel_cache.read(scans, digests, keep=self.on_gpu)
        results = iter(self._run_network(folder, [reading for reading in readings if not reading.problem]))
        outcomes = []
        fresh = {}
        for reading in readings:
            prediction = None
            if not reading.problem:
                result = next(results)
                fresh[self._key(folder, reading.scan, reading.digest)] = result.pack()
                prediction = self._prediction(reading.scan, result)
            outcomes.append(Outcome(reading.scan, reading.digest, prediction, reading.problem))
        if fresh:
            self._cache.put(fresh)
        return outcomes

    def _run_network(self, folder: ScanFolder, readings: Sequence[Reading]) -> list[_Result]:
        if not readings:
            return []
        frames = np.array([reading.pixels for reading in readings])
        answers = self.engine().run(frames)
        scans = [reading.scan for reading in readings]
        fingerprints = read_fingerprints(folder, scans, [reading.digest for reading in readings], self._cache)
        return [
            _Result(answer.tobytes(), self._matcher.match(fingerprint), self._crosses_disc(frame))
            for answer, fingerprint, frame in giving_way(zip(answers, fingerprints, frames, strict=True))
        ]

    def _crosses_disc(self, frame: Pixels) -> bool:
        if self.model.card.network.framing.view == "whole":
            frame = DISC_FRAMING.framed(frame)
        return crosses_optic_disc(frame)

    def _prediction(self, scan: Scan, result: _Result) -> Prediction:
        not_macula = stated_not_macula(scan)
        if result.crosses_disc and not not_macula:
            not_macula = OPTIC_DISC
        return prediction_of(result.answer, self.model.card, result.match, not_macula)

    @cached_property
    def _matcher(self) -> CopyMatcher:
        return CopyMatcher(self.model.card)

    def _key(self, folder: ScanFolder, scan: Scan, digest: str) -> str:
        model = f"{self.model.identity} {self._matcher.identity} {self._exact}"
        return f"answer {ANSWER_VERSION} {model} {folder.content_key(scan, digest)}"
