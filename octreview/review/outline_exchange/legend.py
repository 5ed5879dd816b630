"""A legend says which finding each number of a mask stands for. Data sets differ, so none is ever guessed."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from octreview.domain.outline import LESION_CLASSES, FindingMask, MaskClass
from octreview.errors import UserError
from octreview.review.drawing.findings import HIGHEST_NUMBER, LONGEST_NAME, Findings, findings_of
from octreview.review.project.file import Project

Legend = Mapping[int, MaskClass | None]  # None is background, as 0 is unless the legend names it
NOTHING = "none"
NOT_OUTLINED = 255  # fills each slice of a volume that has no mask, which must not pass for one without findings
SEGMENTER_LEGEND: Legend = {mask_class.lesion.value: mask_class for mask_class in LESION_CLASSES if mask_class.lesion}
_SHORT_NAMES = {"irf": LESION_CLASSES[0], "srf": LESION_CLASSES[1]}


def parse_legend(text: str, findings: Findings) -> Legend:
    """Read the likes of "1=irf,2=subretinal fluid,7=none". A name that the project lacks is a new finding."""
    legend: dict[int, MaskClass | None] = {}
    for item in text.split(","):
        number, _, name = (word.strip() for word in item.partition("="))
        if not number.isdecimal() or len(number) > 9 or not 0 < len(name) <= LONGEST_NAME or int(number) in legend:
            raise UserError(f"A legend names each number once, as in 1=irf,2=srf,3=drusen,4={NOTHING}; not {item!r}.")
        legend[int(number)] = mask_class_named(name, findings)
    return legend


def mask_class_named(name: str, findings: Findings) -> MaskClass | None:
    if known := findings.named(name):
        return known.mask_class
    if name.lower() in ("", NOTHING):
        return None
    return _SHORT_NAMES.get(name.lower(), MaskClass(name))


def mask_from(numbers: NDArray, legend: Legend, file: str) -> FindingMask:
    mask_classes = tuple(dict.fromkeys(filter(None, legend.values())))
    if len(mask_classes) > HIGHEST_NUMBER:
        raise UserError(f"A mask can have {HIGHEST_NUMBER} findings at most.")
    labels = np.zeros(numbers.shape, np.uint8)
    is_named = numbers == 0
    for number, mask_class in legend.items():
        has_number = numbers == number
        is_named |= has_number
        if mask_class:
            labels[has_number] = mask_classes.index(mask_class) + 1
    if not is_named.all():
        number = int(numbers[~is_named][0])
        raise UserError(f"{file} holds the number {number}, which the legend lacks. Say what it means: {number}=NAME.")
    return FindingMask(labels, mask_classes)


def saved_legend(project: Project, root: Path) -> Legend | None:
    """Return what the user has said of the masks beside the scans in that folder."""
    stored = project.setting(_setting(root))
    if not stored:
        return None
    findings = findings_of(project)
    return {int(number): mask_class_named(name, findings) for number, name in json.loads(stored).items()}


def save_legend(project: Project, root: Path, legend: Legend) -> None:
    names = {number: mask_class.name if mask_class else "" for number, mask_class in legend.items()}
    project.set_setting(_setting(root), json.dumps(names))


def _setting(root: Path) -> str:
    """A folder's name may be a patient's, and must not outlast their erasure."""
    return f"legend {hashlib.sha256(bytes(root)).hexdigest()[:24]}"
