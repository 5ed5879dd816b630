"""Framed scans are decoded once and then read from disk, so that memory does not grow with the folder."""

from collections.abc import Sequence

import numpy as np

from octreview.array_store import ArrayStore
from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.imaging.fingerprint import fingerprint_of
from octreview.imaging.frames.framing import Framing
from octreview.scans.folder import Reading, ScanFolder
from octreview.scans.near_duplicates import fingerprint_key
from octreview.support.parallel import giving_way, in_process

WORTH_A_PROCESS = 32  # scans


class PixelCache:
    """It reads scans as a model sees them. Each scan that it decodes also leaves its fingerprint in the cache."""

    def __init__(self, folder: ScanFolder, framing: Framing, cache: Cache) -> None:
        self.framing = framing
        self._folder = folder
        self._cache = cache
        self._store = ArrayStore(cache, f"pixels {tuple(framing)}", framing.size, np.uint8)

    def read(self, scans: Sequence[Scan], digests: Sequence[str], keep: bool) -> list[Reading]:
        """Read the scans, and with `keep` store those that had to be decoded.

        A file that no longer has its digest gives its new one, unless its old pixels are still stored.
        """
        keys = [self._folder.content_key(scan, digest) for scan, digest in zip(scans, digests, strict=True)]
        readings = {}
        for position, pixels in enumerate(self._store.get(keys)):
            if pixels is not None and not scans[position].problem:
                readings[position] = Reading(scans[position], digests[position], pixels=pixels)
        missing = [position for position in range(len(scans)) if position not in readings]
        decoded = self._decode([scans[position] for position in missing])
        if keep:
            self._keep(decoded)
        readings.update(zip(missing, decoded, strict=True))
        return [readings[position] for position in range(len(scans))]

    def _decode(self, scans: Sequence[Scan]) -> list[Reading]:
        if len(scans) >= WORTH_A_PROCESS:
            readings, fingerprints = in_process(_frame_and_fingerprint, self._folder, scans, self.framing)
        else:
            readings, fingerprints = _frame_and_fingerprint(self._folder, scans, self.framing)
        if fingerprints:
            self._cache.put(fingerprints)
        return readings

    def _keep(self, readings: Sequence[Reading]) -> None:
        arrays = {
            self._folder.content_key(reading.scan, reading.digest): reading.pixels
            for reading in readings
            if reading.pixels is not None
        }
        if arrays:
            self._store.put(arrays)


def _frame_and_fingerprint(
    folder: ScanFolder, scans: Sequence[Scan], framing: Framing
) -> tuple[list[Reading], dict[str, bytes]]:
    """Return the framed readings, and the fingerprints by their cache keys. One whole picture is held at a time."""
    readings = []
    fingerprints: dict[str, bytes] = {}
    for scan in giving_way(scans):
        whole = folder.read(scan)
        if whole.pixels is None:
            readings.append(whole)
            continue
        fingerprints[fingerprint_key(whole.digest, scan.frame)] = fingerprint_of(whole.own_pixels)
        readings.append(Reading(scan, whole.digest, whole.size, framing.framed(whole.pixels, whole.crop)))
    if any(reading.problem for reading in readings):
        folder.check_present()
    return readings, fingerprints
