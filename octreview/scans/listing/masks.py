"""Data sets keep masks beside their images. This tells them by their names, so that none is taken for a scan."""

import re
from collections.abc import Collection, Mapping

from octreview.scans.decoding.decode import BY_SUFFIX, suffix_of

MASKS = "masks, not B-scans"
# `images_and_masks` and `without_masks` hold scans.
MASK_FOLDER = re.compile(
    r"(?!(?:.*[_ -])?(?:and|with|without|no)[_ -])"
    r"(?:.*[_ -])?(?:masks?|segmentations?|ground[_ -]?truths?)(?:[_ -].*)?",
    re.IGNORECASE,
)
# These could also be a person's initials, or hold sorted scans, so they count only beside a folder of images.
DOUBTFUL_FOLDER = re.compile(r"(?:labels?|annotations?|segs?|gt)(?:Tr|Ts)?", re.IGNORECASE)
IMAGE_FOLDER = re.compile(r"(?:.*[_ -])?(?:images?|imgs?|scans?|b-?scans?|oct|volumes?)(?:Tr|Ts)?", re.IGNORECASE)
MASK_WORDS = ("mask", "seg", "label", "gt", "reference")
MASK_ENDING = re.compile(r"(.+)[_ .-](?:mask|seg|segmentation|label|gt)s?", re.DOTALL)
MASK_NAMES = ("mask", "seg", "segmentation", "label", "labels")
RETOUCH_MASK = "reference.mhd"


def mask_folders(names: Collection[str], files_beside: Collection[str]) -> list[str]:
    """Pick the folders of masks among siblings. One that stands alone is all that there is to read."""
    masks = [name for name in names if MASK_FOLDER.fullmatch(name)]
    if masks and len(masks) == len(names) and not any(suffix_of(name) in BY_SUFFIX for name in files_beside):
        return []
    if any(IMAGE_FOLDER.fullmatch(name) for name in names):
        masks += [name for name in names if DOUBTFUL_FOLDER.fullmatch(name)]
    return masks


def mask_files(kinds: Mapping[str, str | None], all_names: str) -> set[str]:
    """Pick the likes of `a_mask.png` beside `a.jpg`. `all_names` joins the folder's file names in lower case."""
    if not any(word in all_names for word in MASK_WORDS):
        return set()
    stems = {name: name.lower().removesuffix(suffix_of(name)) for name, kind in kinds.items() if kind}
    present = set(stems.values())
    masks = set()
    for name, stem in stems.items():
        ending = MASK_ENDING.fullmatch(stem)
        if stem in MASK_NAMES or name.lower() == RETOUCH_MASK or (ending and ending[1] in present):
            masks.add(name)
    return masks
