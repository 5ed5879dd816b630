"""A reader who has seen a scan in the open cannot grade it blind, so each such sighting is logged.

The log is kept in the data folder, since it holds for every project and since browsing never writes to a project. It
has a file for each reader, with a line of digits for each sighting, and names nobody.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.review.project.readers import reader_key
from octreview.scans.decoding.pixel_digests import cached_pixel_digest, has_patient_header
from octreview.support.storage import data_folder, write_text

ANYONE = ""  # a sighting counts against every reader until the person at the window has said who they are


@dataclass(frozen=True)
class ScanIdentity:
    """It gives the names under which a scan's sighting is logged. A match on any one of them counts.

    A slice that is seen in the open gives away its whole volume, whose calls and label show beside it. So the path and
    the frame are those of a volume's first slice.
    """

    digest: str  # of the scan's own file
    path: Path
    frame: int
    is_volume: bool

    def file_names(self) -> list[str]:
        names = [f"{self.digest} {self.frame}"]
        if self.is_volume:
            names.append(f"{self.path} {self.frame}")
        return names

    def pixel_names(self, cache: Cache) -> list[str]:
        """These still hold once an anonymiser has rewritten the header, or a folder of slices has been renamed."""
        if not (self.is_volume or has_patient_header(self.path.name)):
            return []
        pixels = cached_pixel_digest(self.path, self.frame, cache)
        return [pixels] if pixels else []


class Sightings:
    """This is the log of sightings. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._folder = data_folder() / "sightings"
        self._logged: dict[str, set[str]] = {}  # by reader: the lines that this window has logged
        self._unwritten: dict[str, set[str]] = {}  # those that met a full disk, and go out with the next

    def log(self, reader: str, names: Iterable[str]) -> None:
        """Note that the reader has seen the scans or volumes with these names."""
        self._append(reader, {_digits(name) for name in names})

    def attribute_to(self, reader: str) -> None:
        """What this window has shown to an unnamed person was shown to this reader."""
        lines = self._logged.pop(ANYONE, set())
        self._unwritten.pop(ANYONE, None)
        if lines and self._append(reader, lines):
            # Another window may have logged the same scan for another unnamed person, and that line stays.
            kept = Counter(self._read(ANYONE).split()) - Counter(lines)
            with suppress(UserError):
                write_text(self._file(ANYONE), _as_text(kept.elements()))

    def were_seen(self, reader: str, scans: Sequence[Iterable[str]]) -> list[bool]:
        """Tell for each scan, given by its names, whether the reader may have seen it."""
        lines = {*self._read(reader).split(), *self._read(ANYONE).split(), *self._logged.get(reader, ())}
        return [any(_digits(name) in lines for name in names) for names in scans]

    def _append(self, reader: str, lines: set[str]) -> bool:
        logged = self._logged.setdefault(reader, set())
        unwritten = self._unwritten.setdefault(reader, set())
        unwritten |= lines - logged
        logged |= lines
        if not unwritten:
            return True
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._file(reader).open("a", encoding="ascii") as file:
                file.write(_as_text(unwritten))
        except OSError:  # a full disk is reported by the next grade
            return False
        unwritten.clear()
        return True

    def _read(self, reader: str) -> str:
        try:
            return self._file(reader).read_text(encoding="ascii", errors="ignore")
        except FileNotFoundError:
            return ""

    def _file(self, reader: str) -> Path:
        return self._folder / f"{_digits(reader_key(reader))}.txt"


def _as_text(lines: Iterable[str]) -> str:
    """Each break comes before its line, since a kill or a full disk may have cut the line before short."""
    return "".join(f"\n{line}" for line in lines)


def _digits(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
