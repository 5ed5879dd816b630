"""Only its pixels tell how many B-scans a picture or a PDF holds. This looks, as cheaply as it can, and remembers."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from octreview.cache import Cache
from octreview.scans.decoding.decode import PREPROCESSING_VERSION, frames_of_printout, scans_in
from octreview.scans.decoding.digests import stamp_of
from octreview.scans.decoding.pages import HEADER_BYTES, is_bare_header
from octreview.scans.limits import NotAScan, UnreadableScan
from octreview.support.parallel import in_parallel

LOOKED_AT_ONCE = 32
QUICK_PATIENCE = 64  # pictures in a row without a further B-scan, after which a quick listing stops looking
OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)  # a pipe must not hold us


class PdfListing(NamedTuple):
    """This is what a PDF holds."""

    frames: int
    skipped: list[list[str]]  # pages, each with the reason
    refusal: str = ""  # why it holds no scan at all


class PageListing:
    """It serves one walk over a folder. A `quick` one leaves pictures unopened once they seem to be lone scans."""

    def __init__(self, cache: Cache, quick: bool = False) -> None:
        self.has_left_unopened = False
        self._cache = cache
        self._quick = quick
        self._lone_in_a_row = 0

    def printouts(self, folder: Path, names: Sequence[str]) -> dict[str, list[int]]:
        """Return the frames of those among a few pictures that show several B-scans on a page."""
        if names and self._quick and self._lone_in_a_row >= QUICK_PATIENCE:
            self.has_left_unopened = True
            return {}
        prefix = f"{folder}/"
        doubtful = [name for name in names if not _has_bare_header(prefix + name)]
        frames = self._look_into([folder / name for name in doubtful]) if doubtful else []
        printouts = {name: numbers for name, numbers in zip(doubtful, frames, strict=True) if numbers}
        self._lone_in_a_row = 0 if printouts else self._lone_in_a_row + len(names)
        return printouts

    def frames_of(self, path: Path) -> list[int]:
        """Return the frames of a file that shows several B-scans on a page, and none for any other."""
        return self._look_into([path])[0]

    def pdf(self, path: Path) -> PdfListing:
        key = _key(path)
        (stored,) = self._cache.get([key])
        if stored:
            return PdfListing(*json.loads(stored))
        try:
            contents = scans_in(path)
            listing = PdfListing(len(contents.scans), list(map(list, contents.skipped)))
        except NotAScan as error:
            listing = PdfListing(0, [], str(error))
        self._cache.put({key: json.dumps(listing).encode()})
        return listing

    def _look_into(self, paths: Sequence[Path]) -> list[list[int]]:
        keys = list(map(_key, paths))
        known = dict(zip(keys, self._cache.get(keys), strict=True))
        unknown = {key: path for key, path in zip(keys, paths, strict=True) if not known[key]}
        if unknown:
            results = zip(unknown, in_parallel(_frames_as_json, unknown.values()), strict=True)
            fresh = {key: value for key, value in results if value}
            self._cache.put(fresh)
            known.update(fresh)
        return [json.loads(known[key] or "[]") for key in keys]


def _key(path: Path) -> str:
    return f"frames {PREPROCESSING_VERSION} {stamp_of(path)}"


def _frames_as_json(path: Path) -> bytes | None:
    """A picture that cannot be read now is listed as one scan, which says why, and is tried again the next time."""
    with suppress(UnreadableScan):
        return json.dumps(frames_of_printout(path)).encode()
    return None


def _has_bare_header(path: str) -> bool:
    try:
        descriptor = os.open(path, OPEN_FLAGS)
        try:
            return is_bare_header(os.read(descriptor, HEADER_BYTES))
        finally:
            os.close(descriptor)
    except OSError:
        return False
