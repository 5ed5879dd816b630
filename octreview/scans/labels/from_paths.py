"""This reads a scan's label, patient and eye from its path, as far as the path states them."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from octreview.domain.classes import DEFAULT_CLASSES, NORMAL, is_known_class
from octreview.domain.scan import Laterality, Scan
from octreview.errors import UserError
from octreview.scans.fields import iso_date
from octreview.support.storage import read_text

KERMANY, DUKE, NEH, OCTDL, CLASS_FOLDERS = "Kermany-style names", "Duke", "NEH", "OCTDL", "Class folders"
# On their own, the other known classes could be someone's initials, or any other folder.
SURE_CLASSES = frozenset({*DEFAULT_CLASSES, "AMD"})
SUBSET_FOLDERS = {
    **dict.fromkeys(("TRAIN", "TRAINING"), "train"),
    **dict.fromkeys(("VAL", "VALID", "VALIDATION"), "validation"),
    **dict.fromkeys(("TEST", "TESTING"), "test"),
}
NEVER_CLASSES = {
    *SUBSET_FOLDERS,
    *("UNLABELLED", "UNLABELED", "UNSORTED", "UNKNOWN", "NEW", "MISC", "TODO"),
    *("IMAGES", "MASKS", "ALL", "RAW", "DATA", "OD", "OS"),
}
KERMANY_NAME = re.compile(r"([^\W\d_]\w*)-(\d+)-\d+\b.*", re.DOTALL)
OCTDL_NAME = re.compile(r"(AMD|DME|ERM|NO|RAO|RVO|VID)_(\d{1,7})_\d+\b.*", re.DOTALL)
OCTDL_PATIENT_DIGITS = 7
DUKE_PATH = re.compile(r"(?:^|/)((AMD|DME|NORMAL)\d+)/TIFFS/8BITTIFFS/[^/]+$")
NEH_NAME = re.compile(r"\d+_(CNV|DRUSEN|NORMAL)\b")
NEH_FOLDERS = re.compile(r"(?:^|/)(CNV|DRUSEN|NORMAL)/(\d+)(?:/O[DS])?$")
EYE_IN_PATH = re.compile(r"(?:^|[/_ -])(O[DS])(?=[/_ .-])")
NO_EYE = Laterality.UNKNOWN  # looking it up in the enumeration takes longer than the rest of `eye_in`


class Stated(NamedTuple):
    """This is what a path states. The source is the data set or convention that it follows."""

    label: str = ""
    patient: str = ""
    source: str = ""


# A patient's files lie side by side, so they can share one answer, which saves time and memory.
_stated_of_patient = lru_cache(16)(Stated)


def stated_by(folders: str, name: str, folder_class: str = "") -> Stated:
    """`folders` is the path above the file, in capitals. `folder_class` is that of a class folder around it."""
    name = name.upper()
    folder = folders.rpartition("/")[2]
    if folder == "8BITTIFFS" and (match := DUKE_PATH.search(f"{folders}/{name}")):
        return Stated(match[2], match[1], DUKE)
    # The folder's label wins over the name's, because people correct a label by moving the file.
    label = folder if folder in SURE_CLASSES else folder_class
    match = KERMANY_NAME.fullmatch(name)
    if match and (match[1] in SURE_CLASSES or _is_own_class(match[1], match[2], folder)):
        return _stated_of_patient(label or match[1], match[2], KERMANY)
    match = OCTDL_NAME.fullmatch(name)
    if match and (match[1] == folder or len(match[2]) == OCTDL_PATIENT_DIGITS):
        label = label or match[1]
        return Stated(NORMAL if label == "NO" else label, match[2], OCTDL)
    match = NEH_NAME.match(name)
    if match and (patient := NEH_FOLDERS.search(folders)):
        return Stated(match[1], f"{patient[1]}-{patient[2]}", NEH)  # its numbers restart in each class
    if not label and name.startswith(f"{folder}_") and is_known_class(folder):
        label = folder
    return Stated(label, "", CLASS_FOLDERS) if label else Stated()


def _is_own_class(word: str, number: str, folder: str) -> bool:
    """`ERM/ERM-7-1.png` names a class and a patient. `IMG-7-1.png` and `Smith/Smith-20240131-1.png` do not."""
    return word == folder and (is_known_class(word) or not iso_date(number))


def subset_of(path: str) -> str:
    """Return train, validation or test, by the last folder so named. It is empty if there is none."""
    for folder in reversed(path.upper().split("/")[:-1]):
        if folder in SUBSET_FOLDERS:
            return SUBSET_FOLDERS[folder]
    return ""


def eye_in(path: str) -> Laterality:
    """Find OD or OS, in capitals, as a folder or a word of the name. A path that has both states neither."""
    if "OD" not in path and "OS" not in path:  # this is much quicker than the search
        return NO_EYE
    eyes = set(EYE_IN_PATH.findall(path))
    return Laterality(eyes.pop()) if len(eyes) == 1 else NO_EYE


def class_folders(names: Collection[str], in_other_subsets: Collection[str] = ()) -> set[str]:
    """Tell which of these sibling folders are classes. Others may be patients, whose names must not become labels."""
    candidates = {name.upper() for name in names} - NEVER_CLASSES
    known = set(filter(is_known_class, candidates))
    sure = known & SURE_CLASSES
    # Classes stand under both train and test. Patients, in contrast, are in only one.
    is_repeated = len(candidates) > 1 and candidates == {name.upper() for name in in_other_subsets} - NEVER_CLASSES
    is_mostly_known = 2 * len(known) > len(candidates) and (bool(sure) or len(known) > 1)
    if is_repeated:
        classes = candidates
    elif is_mostly_known:
        classes = known
    else:
        classes = sure
    return {name for name in names if name.upper() in classes}


def read_name_list(path: Path) -> list[Scan]:
    """Make scans from a text file with one path a line."""
    if path.suffix.lower() != ".txt":
        raise UserError(f"{path} is neither a folder nor a .txt file with one path a line.")
    lines = [line.strip().replace("\\", "/") for line in read_text(path).splitlines() if line.strip()]
    if not lines:
        raise UserError(f"{path} lists no scans.")
    scans = []
    for line in dict.fromkeys(lines):
        folders, _, name = line.rpartition("/")
        stated = stated_by(folders.upper(), name)
        scans.append(Scan(line, patient=stated.patient, label=stated.label, source=stated.source))
    return scans


def labelled(scans: Sequence[Scan]) -> list[Scan]:
    """Return the scans that have a label, of which there must be at least one."""
    if found := [scan for scan in scans if scan.label]:
        return found
    raise UserError(
        "No readable scan has a label. Put each class in a folder of its name, name files CLASS-PATIENT-NUMBER, "
        "or put a table with the columns file, label and patient in the folder."
    )
