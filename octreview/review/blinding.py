"""A blinded reader gets a folder without anything that hints at a patient or a diagnosis."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from octreview.errors import UserError
from octreview.imaging.burnt_in_text import identifying_pixels
from octreview.review.entry import Entry
from octreview.scans.folder import FolderGone, Reading
from octreview.support.crash_log import as_user_error

# A library's own words for a bad file may quote the file's name or its header.
HIDDEN_CAUSE = "blinded reading hides the cause"


def blinded(entries: Sequence[Entry], reader: str, first_number: int = 1) -> list[Entry]:
    """Shuffle the entries for this reader, since folders list by class. A volume's slices stay together and in order.

    The path stays, to read the file by, and `alias` stands for it on screen.
    """

    def shuffle_key(entry: Entry) -> bytes:
        unit = entry.scan.volume or f"{entry.scan.path} {entry.scan.frame}"
        return hashlib.sha256(f"{reader} {unit}".encode(errors="replace")).digest()

    hidden = []
    for number, entry in enumerate(sorted(entries, key=shuffle_key), first_number):
        scan = replace(entry.scan, patient="", label="", source="", date=None)
        hidden.append(replace(entry, scan=scan, alias=f"Scan {number}"))
    return hidden


@contextmanager
def causes_hidden(blind: bool) -> Iterator[None]:
    """For a blinded reader, replace any error from reading the folder with one that names no file."""
    try:
        yield
    except Exception as error:
        if not blind or isinstance(error, FolderGone):
            raise
        cause = as_user_error(error)  # this logs an unexpected one
        raise UserError(f"A file or folder cannot be read; {HIDDEN_CAUSE}.") from cause


def without_text(reading: Reading) -> Reading:
    """Blank all that lies outside the B-scan's panel, and any text on it. The size stays, so marks keep their place."""
    if reading.problem:
        return replace(reading, problem=HIDDEN_CAUSE)
    if reading.pixels is None or reading.native is None:
        return reading
    hidden = identifying_pixels(reading.pixels, reading.crop)
    pixels, native = reading.pixels.copy(), reading.native.copy()
    pixels[hidden] = 0
    native[hidden] = reading.levels[0]
    return replace(reading, pixels=pixels, native=native)
