"""A blinded reader gets a folder without anything that hints at a patient or a diagnosis."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from octreview.imaging.burnt_in_text import identifying_pixels
from octreview.review.entry import Entry
from octreview.scans.folder import Reading


def blinded(entries: Sequence[Entry], reader: str) -> list[Entry]:
    """Shuffle the entries for this reader, since folders list by class. A volume's slices stay together and in order.

    The path stays, to read the file by, and `alias` stands for it on screen.
    """

    def shuffle_key(entry: Entry) -> bytes:
        unit = entry.scan.volume or f"{entry.scan.path} {entry.scan.frame}"
        return hashlib.sha256(f"{reader} {unit}".encode(errors="replace")).digest()

    hidden = []
    for number, entry in enumerate(sorted(entries, key=shuffle_key), 1):
        scan = replace(entry.scan, patient="", label="", source="", date=None)
        hidden.append(replace(entry, scan=scan, alias=f"Scan {number}"))
    return hidden


def without_text(reading: Reading) -> Reading:
    """Blank all that lies outside the B-scan's panel, and any text on it. The size stays, so marks keep their place."""
    if reading.pixels is None or reading.native is None:
        return reading
    hidden = identifying_pixels(reading.pixels, reading.crop)
    pixels, native = reading.pixels.copy(), reading.native.copy()
    pixels[hidden] = 0
    native[hidden] = reading.levels[0]
    return replace(reading, pixels=pixels, native=native)
