"""What a blinded reader may know of a folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from octreview.domain.scan import Scan
from octreview.review.entry import Entry


def blinded(entries: Sequence[Entry], reader: str) -> list[Entry]:
    """Shuffled for each reader, since folders list by class, and stripped of all that hints at a diagnosis. A volume's
    slices stay together and in order. The path stays too, to read the file by, and `alias` stands for it on screen."""

    def lot(entry: Entry) -> bytes:
        unit = entry.scan.volume or f"{entry.scan.path} {entry.scan.frame}"
        return hashlib.sha256(f"{reader} {unit}".encode(errors="replace")).digest()

    hidden = []
    for number, entry in enumerate(sorted(entries, key=lot), 1):
        scan = entry.scan
        bare = Scan(scan.path, scan.frame, volume=scan.volume, eye=scan.eye, spacing=scan.spacing, problem=scan.problem)
        hidden.append(replace(entry, scan=bare, alias=f"Scan {number}"))
    return hidden
