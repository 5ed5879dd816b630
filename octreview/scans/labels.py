"""A scan's label and patient, as far as its path states them."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from octreview.domain.classes import DEFAULT_CLASSES, NORMAL
from octreview.domain.scan import Laterality, Scan
from octreview.errors import UserError
from octreview.support.storage import read_text

KERMANY, DUKE, NEH, OCTDL, CLASS_FOLDERS = "Kermany-style names", "Duke", "NEH", "OCTDL", "Class folders"
SURE_CLASSES = frozenset({*DEFAULT_CLASSES, "AMD"})
# Alone these could be someone's initials, or any other folder.
LIKELY_CLASSES = frozenset(
    {"CSR", "CSC", "DR", "MH", "ERM", "RAO", "RVO", "VID", "NO", "GA", "ABNORMAL", "HEALTHY", "GLAUCOMA"}
)
SUBSET_FOLDERS = {"TRAIN": "train", "TRAINING": "train", "TEST": "test", "TESTING": "test"}
SUBSET_FOLDERS |= dict.fromkeys(("VAL", "VALID", "VALIDATION"), "validation")
NEVER_CLASSES = SUBSET_FOLDERS.keys() | {
    "UNLABELLED",
    "UNLABELED",
    "UNSORTED",
    "UNKNOWN",
    "NEW",
    "MISC",
    "TODO",
    "IMAGES",
    "MASKS",
    "ALL",
    "RAW",
    "DATA",
    "OD",
    "OS",
}
KERMANY_NAME = re.compile(r"([^\W\d_]\w*)-(\d+)-\d+\b.*", re.DOTALL)
OCTDL_NAME = re.compile(r"(AMD|DME|ERM|NO|RAO|RVO|VID)_(\d{1,7})_\d+\b.*", re.DOTALL)
DUKE_PATH = re.compile(r"(?:^|/)((AMD|DME|NORMAL)\d+)/TIFFS/8BITTIFFS/[^/]+$")
NEH_PATH = re.compile(r"(?:^|/)(CNV|DRUSEN|NORMAL)/(\d+)/(?:O[DS]/)?\d+_(CNV|DRUSEN|NORMAL)\b[^/]*$")
EYE_IN_PATH = re.compile(r"(?:^|[/_ -])(O[DS])(?=[/_ .-])")


class Stated(NamedTuple):
    label: str = ""
    patient: str = ""
    source: str = ""


def stated_by(folders: str, name: str, folder_class: str = "") -> Stated:
    """`folders` is the path above the file, in capitals; `folder_class` is that of a class folder around it."""
    name, folder = name.upper(), folders.rpartition("/")[2]
    if folder == "8BITTIFFS" and (match := DUKE_PATH.search(f"{folders}/{name}")):
        return Stated(match[2], match[1], DUKE)
    label = folder if folder in SURE_CLASSES else folder_class
    # Without the second check IMG-20240131-1.png would become class IMG of patient 20240131.
    if (match := KERMANY_NAME.fullmatch(name)) and (match[1] in SURE_CLASSES or match[1] == folder):
        # The folder wins, because people correct a label by moving the file.
        return Stated(label or match[1], match[2], KERMANY)
    if (match := OCTDL_NAME.fullmatch(name)) and (match[1] == folder or len(match[2]) == 7):
        return Stated(NORMAL if (label or match[1]) == "NO" else label or match[1], match[2], OCTDL)
    if match := NEH_PATH.search(f"{folders}/{name}"):
        return Stated(match[3], f"{match[1]}-{match[2]}", NEH)  # its numbers restart in each class
    if not label and folder in LIKELY_CLASSES and name.startswith(f"{folder}_"):
        label = folder
    return Stated(label, "", CLASS_FOLDERS if label else "")


def subset_of(path: str) -> str:
    """train, validation or test, by the last folder so named; empty if there is none."""
    return next((SUBSET_FOLDERS[part] for part in reversed(path.upper().split("/")[:-1]) if part in SUBSET_FOLDERS), "")


def eye_in(path: str) -> Laterality:
    """OD or OS, in capitals, as a folder or a word of the name. A path that has both states neither."""
    eyes = set(EYE_IN_PATH.findall(path)) if "OD" in path or "OS" in path else ()
    return Laterality(next(iter(eyes))) if len(eyes) == 1 else Laterality.UNKNOWN


def class_folders(names: Collection[str], in_other_subsets: Collection[str] = ()) -> set[str]:
    """Which of these sibling folders are classes. Others may be patients, whose names must not become labels."""
    candidates = {name.upper() for name in names} - NEVER_CLASSES
    one_word = {name for name in candidates if not re.search(r"[ ,^]", name)}  # unlike people's names
    known = candidates & (SURE_CLASSES | LIKELY_CLASSES)
    mostly_known = 2 * len(known) > len(candidates) and bool(known & SURE_CLASSES or len(known) > 1)
    # train/a, train/b beside test/a, test/b. Patients, in contrast, are not in both.
    repeated = len(candidates) > 1 and candidates == {name.upper() for name in in_other_subsets} - NEVER_CLASSES
    classes = candidates if repeated else one_word if mostly_known else candidates & SURE_CLASSES
    return {name for name in names if name.upper() in classes}


def read_name_list(path: Path) -> list[Scan]:
    """Scans from a text file with one path a line."""
    if path.suffix.lower() != ".txt":
        raise UserError(f"{path} is neither a folder nor a .txt file with one path a line.")
    scans = []
    for line in filter(None, dict.fromkeys(line.strip().replace("\\", "/") for line in read_text(path).splitlines())):
        folders, _, name = line.rpartition("/")
        stated = stated_by(folders.upper(), name)
        scans.append(Scan(line, 0, stated.patient, stated.label, stated.source))
    if not scans:
        raise UserError(f"{path} lists no scans.")
    return scans


def labelled(scans: Sequence[Scan]) -> list[Scan]:
    if found := [scan for scan in scans if scan.label]:
        return found
    raise UserError(
        "No readable scan has a label. Put each class in a folder of its name, name files CLASS-PATIENT-NUMBER, "
        "or put a table with the columns file, label and patient in the folder."
    )
