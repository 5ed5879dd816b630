"""File digests without reading a file twice."""

from collections.abc import Sequence
from pathlib import Path

from octreview.cache import Cache
from octreview.scans.decode import ScanFile, UnreadableScan


def digests_of(paths: Sequence[Path], cache: Cache) -> list[str]:
    """The digest of each file's content; empty where it cannot be read."""
    stamps = [_stamp(path) for path in paths]
    digests, learned = [], {}
    for path, stamp, known in zip(paths, stamps, cache.get(stamps), strict=True):
        try:
            digest = known.hex() if known else ScanFile.read(path).digest
        except UnreadableScan:
            digest = ""
        if stamp and digest and not known:
            learned[stamp] = bytes.fromhex(digest)
        digests.append(digest)
    if learned:
        cache.put(learned)
    return digests


def _stamp(path: Path) -> str:
    """Changes whenever the file does, even if a copy tool puts the old modification time back."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"digest {path} {status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
