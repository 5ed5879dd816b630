"""This module finds scans that are one picture, though saved again, resized or brightened."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.imaging.fingerprint import Fingerprint, SketchIndex, fingerprint_of
from octreview.scans.decoding.decode import PREPROCESSING_VERSION
from octreview.scans.decoding.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, batches, in_parallel, no_progress, watched

READ_AT_ONCE = 32
COMPARED_BETWEEN_REPORTS = 256
UNREADABLE = -1  # the group of a scan that cannot be read


def fingerprint_key(digest: str, frame: int) -> str:
    """Return the key under which the cache holds a scan's fingerprint."""
    return f"fingerprint {PREPROCESSING_VERSION} {digest} {frame}"


def read_fingerprints(
    folder: ScanFolder, scans: Sequence[Scan], digests: Sequence[str], cache: Cache
) -> list[Fingerprint | None]:
    """Return a few scans' fingerprints, decoding only those that are not cached. None stands for an unreadable scan."""
    keys = [fingerprint_key(digest, scan.frame) for scan, digest in zip(scans, digests, strict=True)]
    stored = cache.get(keys)
    fresh = {}
    for scan, value in zip(scans, stored, strict=True):
        if value is None:
            reading = folder.read(scan)
            if reading.pixels is not None:
                fresh[fingerprint_key(reading.digest, scan.frame)] = fingerprint_of(reading.own_pixels)
    if fresh:
        cache.put(fresh)
    return [fresh.get(key) if value is None else Fingerprint(value) for key, value in zip(keys, stored, strict=True)]


def fingerprints_of(
    folder: ScanFolder, scans: Sequence[Scan], cache: Cache, progress: Progress = no_progress
) -> list[Fingerprint]:
    """Return a fingerprint for each scan, which is empty if the scan is unreadable or blank."""
    return [fingerprint or Fingerprint() for _, fingerprint in _read_all(folder, scans, cache, progress)]


def copy_groups(fingerprints: Sequence[Fingerprint], progress: Progress = no_progress) -> list[int]:
    """Give each fingerprint a number from 0 that it shares with its copies. An empty one has a number of its own."""
    from scipy.cluster.hierarchy import DisjointSet

    sketches = list(dict.fromkeys(fingerprint.sketch for fingerprint in fingerprints if fingerprint))
    index = SketchIndex(sketches)
    copies = DisjointSet(sketches)
    for position, sketch in enumerate(sketches):
        if position % COMPARED_BETWEEN_REPORTS == 0:
            progress("Comparing scans", position, len(sketches))
        for other in index.find(sketch, start=position + 1):
            copies.merge(sketch, sketches[other])
    numbers: dict[bytes | int, int] = {}
    groups = []
    for position, fingerprint in enumerate(fingerprints):
        name = copies[fingerprint.sketch] if fingerprint else position
        groups.append(numbers.setdefault(name, len(numbers)))
    return groups


def look_alikes(
    folder: ScanFolder, scans: Sequence[Scan], cache: Cache, progress: Progress
) -> tuple[list[str], list[int]]:
    """Return a name for each scan's content, empty if it is unreadable, and a number that it shares with its copies."""
    contents = []
    distinct = {}
    for scan, (digest, fingerprint) in zip(scans, _read_all(folder, scans, cache, progress), strict=True):
        if fingerprint is None:
            contents.append("")
        else:
            contents.append(fingerprint_key(digest, scan.frame))
            distinct[contents[-1]] = fingerprint
    groups = dict(zip(distinct, copy_groups(list(distinct.values()), progress), strict=True))
    return contents, [groups.get(content, UNREADABLE) for content in contents]


def _read_all(
    folder: ScanFolder, scans: Sequence[Scan], cache: Cache, progress: Progress
) -> list[tuple[str, Fingerprint | None]]:
    results = in_parallel(partial(_read_batch, folder, cache), batches(scans, READ_AT_ONCE))
    return list(watched(chain.from_iterable(results), "Reading scans", len(scans), progress))


def _read_batch(folder: ScanFolder, cache: Cache, scans: Sequence[Scan]) -> list[tuple[str, Fingerprint | None]]:
    digests = digests_of([folder.root / scan.path for scan in scans], cache)
    return list(zip(digests, read_fingerprints(folder, scans, digests, cache), strict=True))
