"""Finding scans that are one picture, though saved again, resized or brightened."""

from collections.abc import Sequence
from functools import cache as once
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.imaging.framing import Framing
from octreview.scans.decode import PREPROCESSING_VERSION
from octreview.scans.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, batches, in_parallel, watched

SIDE, LENGTH = 96, 256
ALIKE = 0.8  # real scans kept 0.87 or more with their resized or recompressed copies; 99% had under 0.4 with any other
COMPARED_AT_ONCE = 256


@once
def _projection() -> NDArray[np.float32]:
    return np.random.RandomState(0).standard_normal((SIDE * (SIDE - 1), LENGTH)).astype(np.float32)  # a fixed stream


def fingerprints(pixels: NDArray) -> NDArray[np.float16]:
    """Of the speckle: whether each pixel is brighter than its neighbour along the row. Adjacent slices share their
    anatomy, but only copies share this."""
    steps = np.diff(pixels.astype(np.float32), axis=2).clip(-2, 2).reshape(len(pixels), -1) @ _projection()
    return (steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-6)).astype(np.float16)


def look_alikes(
    folder: ScanFolder, scans: Sequence[Scan], cache: Cache, progress: Progress
) -> tuple[list[str], list[int]]:
    """For each scan a name of its content, empty if it is unreadable, and a number that it shares with its copies."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    def prints(batch: Sequence[Scan]) -> list[tuple[str, bytes | None]]:
        digests = digests_of([folder.root / scan.path for scan in batch], cache)
        keys = [
            f"speckle {PREPROCESSING_VERSION} {digest} {scan.frame}"
            for scan, digest in zip(batch, digests, strict=True)
        ]
        found = dict(zip(keys, cache.get(keys), strict=True))
        read = {
            key: folder.read(scan, Framing("whole", SIDE, SIDE)).pixels
            for scan, key in zip(batch, keys, strict=True)
            if not found[key]
        }
        if read := {key: pixels for key, pixels in read.items() if pixels is not None}:
            cache.put(fresh := dict(zip(read, map(bytes, fingerprints(np.array(list(read.values())))), strict=True)))
            found |= fresh
        return [(key, found[key]) if found[key] else ("", None) for key in keys]

    pairs = list(
        watched(chain.from_iterable(in_parallel(prints, batches(scans, 32))), "Reading scans", len(scans), progress)
    )
    distinct = {key: value for key, value in pairs if value}
    vectors = np.frombuffer(b"".join(distinct.values()), np.float16).reshape(-1, LENGTH).astype(np.float32)
    links = [np.empty((2, 0), np.int64)]
    for start in range(0, len(vectors), COMPARED_AT_ONCE):
        progress("Comparing scans", start, len(vectors))
        links.append(
            np.array(np.nonzero(vectors[start : start + COMPARED_AT_ONCE] @ vectors[start:].T > ALIKE)) + start
        )
    joined = np.concatenate(links, 1)
    graph = coo_array((np.ones(joined.shape[1], bool), tuple(joined)), shape=(len(vectors) + 1,) * 2)
    family = dict(zip(distinct, connected_components(graph, directed=False)[1].tolist(), strict=False))
    return [key for key, _ in pairs], [family.get(key, -1) for key, _ in pairs]
