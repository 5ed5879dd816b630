"""A project's records name no patient. What is theirs is told by their scans' pixels and places."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from octreview.review.entry import Entry
from octreview.review.project.folders import recognise_folder
from octreview.review.project.grade_book import GradeBook
from octreview.scans.decoding.digests import digests_of
from octreview.scans.decoding.pixel_digests import cached_pixel_digest
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, watched
from octreview.support.storage import storable

Frame = tuple[str, int]  # a digest, of a file or of pixels, with the number of the frame


@dataclass(frozen=True)
class Traces:
    patient: str  # empty for scans that name nobody
    frames: frozenset[Frame]
    spared: frozenset[tuple[str, str, int]]  # the origin, digest and frame of others' records, whose file may be equal
    places: frozenset[Path]  # of their files
    own_folders: frozenset[Path]  # these hold no other patient's scan
    titles: frozenset[str]  # as the pseudonyms know their scans
    roots: frozenset[Path]  # the open folder, under its present and its first name
    elsewhere: frozenset[Path] = frozenset()  # other files that have records of theirs, such as copies

    def is_named_in(self, text: str) -> bool:
        """The id must stand as a word of its own, so that `12` is not found in `3124`."""
        if not self.patient or self.patient not in text:
            return False
        return bool(re.search(rf"(?<![^\W_]){re.escape(self.patient)}(?![^\W_])", text))

    def held_their_scan(self, path: str) -> bool:
        """Tell whether a file that has since changed or gone was theirs.

        Its place alone does not show it, since a scanner's outbox uses the same names for one patient after another.
        """
        if not self.is_named_in(path):
            return False
        place = Path(path)
        if place in self.places and self.is_named_in(place.name):
            return True
        return any(folder in self.own_folders and self.is_named_in(folder.name) for folder in place.parents)


def find_traces(book: GradeBook, theirs: Sequence[Entry], everything: Sequence[Entry], progress: Progress) -> Traces:
    folder = book.folder
    folder.check_present()
    scans = {entry.scan for entry in theirs}
    others = [entry.scan for entry in everything if entry.scan not in scans]
    frames = set()
    for entry in watched(theirs, "Reading scans", len(theirs), progress):
        path, frame = folder.root / entry.scan.path, entry.scan.frame
        digests = (entry.digest, *digests_of([path], book.cache), cached_pixel_digest(path, frame, book.cache))
        frames |= {(digest, frame) for digest in digests if digest}
    histories = (found.history for found in book.look_up(others))
    spared = {(record.origin, record.digest, record.frame) for history in histories for record in history}
    places = _places(folder, (scan.path for scan in scans))
    first_path, _ = recognise_folder(book.project, ScanFolder(folder.root))
    return Traces(
        theirs[0].scan.patient,
        frozenset(frames),
        frozenset(spared),
        frozenset(places),
        frozenset(_up_to(folder, places) - _up_to(folder, _places(folder, (scan.path for scan in others)))),
        frozenset(storable(entry.title) for entry in theirs),
        frozenset({Path(storable(folder.root)), Path(first_path)}),
    )


def _places(folder: ScanFolder, paths: Iterable[str]) -> set[Path]:
    return {Path(storable(folder.root / path)) for path in set(paths)}


def _up_to(folder: ScanFolder, places: set[Path]) -> set[Path]:
    """Return the files with the folders that they are in, as far up as is open. One file can be opened as a folder."""
    opened = Path(storable(folder.path))
    above = {parent for directory in {place.parent for place in places} for parent in (directory, *directory.parents)}
    return places | {parent for parent in above if parent.is_relative_to(opened)}
