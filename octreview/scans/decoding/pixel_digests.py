"""A digest of a frame's pixels outlasts a rewritten header, which a digest of the file does not."""

import hashlib
from pathlib import Path

import numpy as np

from octreview.cache import Cache
from octreview.scans.decoding.decode import BY_SUFFIX, PDF, PICTURES, read_values, suffix_of
from octreview.scans.decoding.digests import stamp_of
from octreview.scans.limits import UnreadableScan


def has_patient_header(path: str) -> bool:
    """Tell whether it is the kind of file that an anonymiser rewrites, and may rename."""
    return BY_SUFFIX.get(suffix_of(path)) not in (*PICTURES, PDF)


def pixel_digest(path: Path, frame: int) -> str:
    """It is empty if the frame cannot be read."""
    try:
        values = read_values(path, frame)
    except UnreadableScan:
        return ""
    digest = hashlib.sha256(f"{values.shape} {values.dtype.name}".encode())
    digest.update(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def cached_pixel_digest(path: Path, frame: int, cache: Cache) -> str:
    key = f"pixels of frame {frame} of {stamp_of(path)}"
    (known,) = cache.get([key])
    if known:
        return known.hex()
    digest = pixel_digest(path, frame)
    if digest:
        cache.put({key: bytes.fromhex(digest)})
    return digest
