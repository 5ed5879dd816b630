"""A blinded reader gets a folder without anything that hints at a patient or a diagnosis."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from octreview.domain.form import Form
from octreview.domain.scan import STACK, Scan
from octreview.errors import UserError
from octreview.imaging.burnt_in_text import identifying_pixels
from octreview.review.entry import Entry
from octreview.scans.folder import FolderGone, Reading
from octreview.support.crash_log import as_user_error

# A library's own words for a bad file may quote the file's name or its header.
HIDDEN_CAUSE = "blinded reading hides the cause"


def shuffled(entries: Sequence[Entry], reader: str, form: Form) -> list[Entry]:
    """Shuffle the entries for this reader, since folders list by class. A visit's scans stay together and in order."""

    def shuffle_key(entry: Entry) -> str:
        scan = entry.scan
        return _visit_token(scan, reader, form) or _scrambled(scan.volume or f"{scan.path} {scan.frame}", reader)

    return sorted(entries, key=shuffle_key)


def hidden(entry: Entry, number: int, reader: str, form: Form) -> Entry:
    """The path stays, to read the file by, and `alias` stands for it on screen."""
    source = STACK if entry.scan.source == STACK else ""  # whose frames must not be taken for one eye's
    scan = replace(entry.scan, patient="", label="", source=source, date=None)
    return replace(entry, scan=scan, alias=f"Scan {number}", hidden_visit=_visit_token(entry.scan, reader, form))


def _visit_token(scan: Scan, reader: str, form: Form) -> str:
    """A patient's undated pictures are read apart, unless one answer of the form is for all of them."""
    shares_answers = form.asks_of_visit and not scan.volume
    if scan.patient and ((scan.eye and scan.date) or shares_answers):
        return _scrambled(f"{scan.patient} {scan.eye} {scan.date}", reader)
    return ""


def _scrambled(name: str, reader: str) -> str:
    return hashlib.sha256(f"{reader} {name}".encode(errors="replace")).hexdigest()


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
