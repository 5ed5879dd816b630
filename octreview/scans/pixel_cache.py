"""Framed scans, decoded once and then read from disk, so that memory does not grow with the folder."""

from collections.abc import Sequence

import numpy as np

from octreview.array_store import ArrayStore
from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.imaging.framing import Framing
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.parallel import in_process

WORTH_A_PROCESS = 32  # scans


class PixelCache:
    def __init__(self, folder: ScanFolder, framing: Framing, cache: Cache) -> None:
        self.framing, self._folder = framing, folder
        self._store = ArrayStore(cache, f"pixels {tuple(framing)}", (framing.height, framing.width), np.uint8)

    def read(self, scans: Sequence[Scan], digests: Sequence[str], keep: bool) -> list[Reading]:
        """A file that no longer has its digest gives its new one, unless its old pixels are still stored."""
        stored = self._store.get(list(map(self._folder.content_key, scans, digests)))
        missing = [scan for scan, pixels in zip(scans, stored, strict=True) if pixels is None or scan.problem]
        if len(missing) >= WORTH_A_PROCESS:
            decoded = in_process(self._folder.read_all, missing, self.framing)
        else:
            decoded = self._folder.read_all(missing, self.framing)
        fresh = {self._folder.content_key(each.scan, each.digest): each.pixels for each in decoded}
        if keep and (readable := {key: pixels for key, pixels in fresh.items() if pixels is not None}):
            self._store.put(readable)
        rest = iter(decoded)
        return [
            next(rest) if pixels is None or scan.problem else Reading(scan, digest, pixels=pixels)
            for scan, digest, pixels in zip(scans, digests, stored, strict=True)
        ]
