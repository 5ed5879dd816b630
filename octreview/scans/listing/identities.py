"""A reader can state whose a scan is, of which eye and from which day. That takes the place of what its file says."""

import datetime
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from octreview.cache import Cache
from octreview.domain.scan import STACK, Laterality, Scan
from octreview.scans.corrections import Identity, StatedIdentity
from octreview.scans.decoding.digests import digests_of
from octreview.scans.decoding.pixel_digests import cached_pixel_digest, has_patient_header


def with_identity(scan: Scan, identity: Identity) -> Scan:
    if identity.patient is not None:
        scan = replace(scan, patient=identity.patient)
    if identity.eye is not None:
        scan = replace(scan, eye=Laterality(identity.eye))
    if identity.date is not None:
        scan = replace(scan, date=datetime.date.fromisoformat(identity.date) if identity.date else None)
    return scan


def volume_of_one_eye(scan: Scan) -> str:
    """Name the volume that cannot be parted between eyes or patients. The frames of a bare array can."""
    return "" if scan.source == STACK else scan.volume


class IdentityFinder:
    """It knows a scan by its file's digest or, if a header was rewritten, by its pixels."""

    def __init__(self, stated: Sequence[StatedIdentity], root: Path, cache: Cache) -> None:
        """`stated` runs from the oldest to the latest."""
        self._root, self._cache = root, cache
        self._pixels = {(one.digest, one.frame): one.pixels for one in stated}
        self._identities = {(one.pixels, one.frame): one.identity for one in stated}
        self._sizes = {one.size for one in stated}
        self._names = {one.path.rpartition("/")[2] for one in stated}
        self._any_has_header = any(map(has_patient_header, self._names))

    def identified(self, scans: Iterable[Scan]) -> Iterator[tuple[Scan, Identity | None]]:
        """A volume goes by its middle slices, so that it stays whole and few of its files are read."""
        for volume, run in groupby(scans, volume_of_one_eye):
            if volume:
                slices = list(run)
                middle = (len(slices) - 1) // 2
                identity = next(filter(None, map(self._identity_of, slices[middle : middle + 2])), None)
                yield from ((scan, identity) for scan in slices)
            else:
                yield from ((scan, self._identity_of(scan)) for scan in run)

    def _identity_of(self, scan: Scan) -> Identity | None:
        try:
            size = os.stat(f"{self._root}/{scan.path}").st_size  # noqa: PTH116 (a Path for each would double the time)
        except OSError:
            return None
        pixels = ""
        if size in self._sizes:
            (digest,) = digests_of([self._root / scan.path], self._cache)
            pixels = self._pixels.get((digest, scan.frame), "")
        if not pixels and self._may_be_rewritten(scan.path):
            pixels = cached_pixel_digest(self._root / scan.path, scan.frame, self._cache)
        return self._identities.get((pixels, scan.frame))

    def _may_be_rewritten(self, path: str) -> bool:
        """A picture is decoded only if it has a known name, so that a large folder still lists quickly."""
        return path.rpartition("/")[2] in self._names or (self._any_has_header and has_patient_header(path))
