"""A reader who has seen a scan in the open cannot grade it blind, so each such sighting is logged.

The log is kept in the data folder, since it holds for every project and since browsing never writes to a project. It
has a file for each reader, with a line of digits for each sighting, and names nobody.
"""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from octreview.review.project.readers import reader_key
from octreview.support.storage import data_folder

ANYONE = ""  # a sighting counts against every reader until the person at the window has said who they are


class Sightings:
    """Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._folder = data_folder() / "sightings"
        self._logged: dict[str, set[str]] = {}  # by reader: the lines that this window has written

    def log(self, reader: str, names: Iterable[str]) -> None:
        """Each of the `names` stands for a scan or a volume."""
        self._append(reader, {_digits(name) for name in names})

    def attribute_to(self, reader: str) -> None:
        """What this window has shown to an unnamed person was shown to this reader."""
        lines = self._logged.pop(ANYONE, set())
        if lines and self._append(reader, lines):
            kept = self._read(ANYONE)
            for line in lines:
                kept = kept.replace(f"{line}\n", "", 1)
            with suppress(OSError):
                self._file(ANYONE).write_text(kept, encoding="ascii")

    def were_seen(self, reader: str, scans: Sequence[Iterable[str]]) -> list[bool]:
        """Each scan is given by its names."""
        lines = {*self._read(reader).split(), *self._read(ANYONE).split(), *self._logged.get(reader, ())}
        return [any(_digits(name) in lines for name in names) for names in scans]

    def _append(self, reader: str, lines: set[str]) -> bool:
        logged = self._logged.setdefault(reader, set())
        new_lines = lines - logged
        logged |= new_lines
        if not new_lines:
            return True
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._file(reader).open("a", encoding="ascii") as file:
                file.writelines(f"{line}\n" for line in new_lines)
        except OSError:  # a full disk is reported by the next grade
            return False
        return True

    def _read(self, reader: str) -> str:
        try:
            return self._file(reader).read_text(encoding="ascii", errors="ignore")
        except FileNotFoundError:
            return ""

    def _file(self, reader: str) -> Path:
        return self._folder / f"{_digits(reader_key(reader))}.txt"


def _digits(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
