"""A scan's label and patient, as far as its path states them."""

import re
from collections.abc import Sequence
from pathlib import Path

from octreview.errors import UserError
from octreview.scans.scan import DEFAULT_CLASSES, Scan
from octreview.storage import read_text

KNOWN_CLASSES = frozenset({*DEFAULT_CLASSES, "AMD"})
CLASS_PATIENT_NUMBER = re.compile(r"([^\W\d_]\w*)-(\d+)-\d+\b.*")
DUKE_VOLUME = re.compile(r"(?:^|/)((AMD|DME|NORMAL)\d+)/TIFFS/8BITTIFFS/[^/]+$")


def describe(path: str, frame: int = 0, root_name: str = "") -> Scan:
    """The scan at a relative `path`. `root_name` is the opened folder's name, which may itself be a class."""
    whole = f"{root_name}/{path}".upper()
    *_, folder, name = whole.split("/")
    if folder == "8BITTIFFS" and (volume := DUKE_VOLUME.search(whole)):
        return Scan(path, frame, patient=volume[1], label=volume[2])
    label = folder if folder in KNOWN_CLASSES else ""
    match = CLASS_PATIENT_NUMBER.fullmatch(name)
    # Without this check IMG-20240131-1.png would become class IMG of patient 20240131.
    if match and (match[1] in KNOWN_CLASSES or match[1] == folder):
        # The folder wins, because people correct a label by moving the file.
        return Scan(path, frame, patient=match[2], label=label or match[1])
    return Scan(path, frame, label=label)


def read_name_list(path: Path) -> list[Scan]:
    """Scans from a text file with one path a line."""
    if path.suffix.lower() != ".txt":
        raise UserError(f"{path} is neither a folder nor a .txt file with one path a line.")
    names = dict.fromkeys(line.strip().replace("\\", "/") for line in read_text(path).splitlines())
    scans = [describe(name) for name in names if name]
    if not scans:
        raise UserError(f"{path} lists no scans.")
    return scans


def labelled(scans: Sequence[Scan]) -> list[Scan]:
    if found := [scan for scan in scans if scan.label]:
        return found
    raise UserError(
        "No readable scan has a label. Name files CLASS-PATIENT-NUMBER, "
        f"or put them in folders named {', '.join(sorted(KNOWN_CLASSES))}."
    )
