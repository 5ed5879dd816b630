"""This gives the digests of files, and remembers them so that no file is read twice."""

import hashlib
import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from octreview.cache import Cache
from octreview.scans.formats.metaimage_header import data_file_of
from octreview.scans.limits import MAX_FILE_BYTES

LARGE_BYTES = 2**22
SPLIT_SUFFIXES = (".mhd", ".mha")  # a MetaImage may be only a header, and then those of two volumes can be equal
_HASHING_LARGE = threading.Lock()  # every thread wants a new volume's digest at once, and one can work it out


def digests_of(paths: Sequence[Path], cache: Cache) -> list[str]:
    """Return the digest of each file's content, which is empty where it cannot be read."""
    stamps = {path: stamp_of(path) for path in dict.fromkeys(paths)}
    digests = {}
    new_entries = {}
    for (path, stamp), cached in zip(stamps.items(), cache.get(list(stamps.values())), strict=True):
        try:
            digests[path] = cached.hex() if cached else digest_of(path, stamp)
        except OSError:
            digests[path] = ""
        if digests[path] and not cached:
            new_entries[stamp] = bytes.fromhex(digests[path])
    if new_entries:
        cache.put(new_entries)
    return [digests[path] for path in paths]


def digest_of(path: Path, stamp: str) -> str:
    """Return an empty digest for what could never be a scan."""
    digests = [_digest_of_file(file, stamp) for file in _files_of(path)]
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(digests).encode()).hexdigest() if all(digests) else ""


def _files_of(path: Path) -> list[Path]:
    if path.name.lower().endswith(SPLIT_SUFFIXES) and path.is_file():
        data_file = data_file_of(path)
        if data_file and data_file != path:
            return [path, data_file]
    return [path]


def _digest_of_file(path: Path, stamp: str) -> str:
    size = path.stat().st_size if path.is_file() else 0
    if not 0 < size <= MAX_FILE_BYTES:
        return ""
    if size < LARGE_BYTES:
        return _digest(path, stamp)
    with _HASHING_LARGE:
        return _digest(path, stamp)


@lru_cache(1024)
def _digest(path: Path, stamp: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_of(path: Path) -> str:
    """Return a text that changes whenever the file does, even if a copy tool puts the old modification time back."""
    try:
        stamps = list(map(stamp_of_file, _files_of(path)))
    except OSError:
        return ""
    return " ".join(stamps) if all(stamps) else ""


def stamp_of_file(path: Path | str) -> str:
    """Unlike `stamp_of`, this leaves out any data file that the file refers to."""
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path takes longer than the call)
    except OSError:
        return ""
    return f"digest {path} {status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
