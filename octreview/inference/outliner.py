"""An outliner gives a segmenter's outlines of scans: from the cache if they are known, otherwise from the network."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from octreview.domain.outline import Outline, OutlineOutcome
from octreview.domain.prediction import OPTIC_DISC, UNFAMILIAR, stated_not_macula
from octreview.domain.scan import Scan
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.flat_retina import FlatRetina
from octreview.imaging.full_depth import full_depth
from octreview.imaging.optic_disc import DISC_FRAMING, crosses_optic_disc
from octreview.inference.model_in_use import ModelInUse
from octreview.inference.outlines.packed_outline import pack, unpack
from octreview.scans.decoding.digests import digests_of
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.parallel import giving_way

if TYPE_CHECKING:
    from octreview.inference.outlines.tracing import Tracing

# Part of every outline's cache key: raise it when outlines that are already cached should no longer be shown.
OUTLINE_VERSION = 3


class Outliner(ModelInUse[OutlineOutcome]):
    task = "Outlining"
    gpu_batch = 32  # tracing, on the CPU, sets the pace

    def predict(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[OutlineOutcome]:
        recalled = self.recall(folder, scans)
        unknown = [outcome.scan for outcome in recalled if not (outcome.outline or outcome.declined)]
        computed = iter(self._compute(folder, unknown))
        return [outcome if outcome.outline or outcome.declined else next(computed) for outcome in recalled]

    def recall(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[OutlineOutcome]:
        """Return what the cache holds, without decoding any scan. The other outcomes are empty."""
        digests = digests_of([folder.root / scan.path for scan in scans], self._cache)
        keys = [self._key(folder, scan, digest) for scan, digest in zip(scans, digests, strict=True)]
        outcomes = []
        for scan, digest, stored in zip(scans, digests, self._cache.get(keys), strict=True):
            if stored and not scan.problem:
                outcomes.append(_outcome(scan, digest, stored))
            else:
                outcomes.append(OutlineOutcome(scan, digest))
        return outcomes

    def _compute(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[OutlineOutcome]:
        readings = folder.read_all(scans)
        results = iter(self._outline([reading for reading in readings if not reading.problem]))
        outcomes = []
        fresh = {}
        for reading in readings:
            if reading.problem:
                outcomes.append(OutlineOutcome(reading.scan, reading.digest, problem=reading.problem))
                continue
            stored = pack(next(results))
            fresh[self._key(folder, reading.scan, reading.digest)] = stored
            outcomes.append(_outcome(reading.scan, reading.digest, stored))  # so it is the same now as when recalled
        if fresh:
            self._cache.put(fresh)
        return outcomes

    def _outline(self, readings: Sequence[Reading]) -> list[Outline | str]:
        """Return each scan's outline, or why it gets none."""
        framing = self.model.card.network.framing
        pictures, frames = [], []
        for reading in giving_way(readings):
            assert reading.pixels is not None
            pictures.append(reading.pixels)
            frames.append(FlatRetina.find(reading.pixels, framing.region(reading.pixels, reading.crop), *framing.size))
        tracings = self._trace(pictures, frames)
        return [
            self._finish(pixels, frame, tracing, is_cropped=reading.crop is not None)
            for reading, pixels, frame, tracing in giving_way(zip(readings, pictures, frames, tracings, strict=True))
        ]

    def _finish(self, pixels: Pixels, frame: FlatRetina, tracing: "Tracing", is_cropped: bool) -> Outline | str:
        if tracing.in_doubt:  # a large lesion may have pushed a line out of the frame
            (second_try,) = self._trace([pixels], [frame.taller()])
            if second_try.sure_share > tracing.sure_share:
                tracing, frame = second_try, frame.taller()
        if not tracing.is_retina:
            return UNFAMILIAR
        # The disc leaves a gap in the retina. Without one, the detector is spared, and cannot take a swelling for it.
        if not tracing.present.all() and crosses_optic_disc(DISC_FRAMING.framed(pixels, frame.box)):
            return OPTIC_DISC
        outline = tracing.in_picture(frame)
        return outline if is_cropped else replace(outline, rows=full_depth(pixels, frame.box))

    def _trace(self, pictures: Sequence[Pixels], frames: Sequence[FlatRetina]) -> list["Tracing"]:
        if not pictures:
            return []
        from octreview.inference.outlines.tracing import (  # it loads SciPy, which cached outlines do without
            Probabilities,
            trace,
        )

        framed = np.array([frame.framed(pixels) for pixels, frame in zip(pictures, frames, strict=True)])
        return trace(Probabilities.of(self.engine().run(framed)), self.model.card.calibration.bm_offset)

    def _key(self, folder: ScanFolder, scan: Scan, digest: str) -> str:
        model = f"{self.model.identity} {self.model.card.calibration.bm_offset} {self._exact}"
        return f"outline {OUTLINE_VERSION} {model} {folder.content_key(scan, digest)}"


def _outcome(scan: Scan, digest: str, stored: bytes) -> OutlineOutcome:
    """The pattern is not in the pixels, so it is not in the cache either."""
    result = stated_not_macula(scan) or unpack(stored)
    if isinstance(result, str):
        return OutlineOutcome(scan, digest, declined=result)
    return OutlineOutcome(scan, digest, result)
