"""This works out a segmenter's split, and refuses masks that it could not learn from, before its run starts."""

from dataclasses import replace

import numpy as np

from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.folder import ScanFolder
from octreview.scans.given_outlines import OutlineFiles
from octreview.support.parallel import Progress, in_parallel, watched
from octreview.training.config.recipe import Masks, Recipe
from octreview.training.data.dataset import TrainingData
from octreview.training.data.given import NOT_OUTLINED, WITH_LINES, WITH_MASK, DrawnBy, outlines_of, read_given
from octreview.training.data.protocol import Partition, groups_of
from octreview.training.data.split import TEST, TRAIN, VALIDATION, Flags, PatientsUnknown, renumber, split_few_patients

FEWEST_GROUPS = 3  # to train, validate and test


def with_checked_outlines(
    data: TrainingData, recipe: Recipe, progress: Progress, drawn_by: DrawnBy | None = None
) -> TrainingData:
    if WITH_LINES not in data.classes and WITH_MASK not in data.classes:
        raise UserError(
            "A segmenter learns from masks or lines, and this folder has none. "
            "Correct outlines in the window and choose them as the labels, or put files in folders named masks and "
            "lines beside the pictures, each under its picture's name."
        )
    if WITH_LINES not in data.classes and not recipe.start_from:
        raise UserError("This folder has no lines to learn from. Set start_from=segmenter to keep the starter's.")
    found = list(zip(data.scans, outlines_of(data.folder, data.scans, drawn_by), strict=True))
    checked = in_parallel(lambda pair: _checked(data.folder, recipe.masks, *pair), found)
    return replace(data, outlines=list(watched(checked, "Checking outlines", len(found), progress)))


def _checked(folder: ScanFolder, legend: Masks, scan: Scan, files: OutlineFiles) -> tuple[OutlineFiles, str]:
    pixels = folder.read(scan).pixels if files.mask or files.lines else None
    if pixels is not None:
        read_given(folder.root, scan, files, pixels.shape, legend)
    return files, files.digest(folder.root)


def segmenter_partition(data: TrainingData, recipe: Recipe, seen: Flags) -> Partition:
    """A patient with nothing to score against only trains, and one that the earlier model has `seen` is not tested."""
    groups = renumber(groups_of(data, recipe.split.by_scan))
    labels = np.array([scan.label for scan in data.scans])
    scored = labels != NOT_OUTLINED
    is_outlined = np.isin(labels, (WITH_LINES, WITH_MASK))
    if len(set(groups[scored])) < FEWEST_GROUPS <= is_outlined.sum():
        if not recipe.split.by_scan:
            raise PatientsUnknown("A segmenter needs three patients or more, and fewer have outlined scans")
        groups = renumber(np.unique([data.key(index) for index in range(len(labels))], return_inverse=True)[1])
    in_seen_group = np.isin(groups, groups[seen])
    _, validation_share, test_share = recipe.split.shares
    subset_of_group = np.full(groups.max() + 1, TRAIN)
    subset_of_group[groups[scored]] = split_few_patients(
        data.labels[scored],
        renumber(groups[scored]),
        in_seen_group[scored],
        validation_share,
        test_share,
        recipe.split.seed,
    )
    subsets = subset_of_group[groups]
    outlined = subsets[is_outlined]
    if TEST not in outlined and seen.any():
        raise UserError(
            "The model to fine-tune has learned from these outlined patients, so none is left to test on. Add others."
        )
    if TEST not in outlined or VALIDATION not in subsets:
        raise UserError("A segmenter needs outlined scans of three patients or more: to train, validate and test.")
    return Partition(subsets, groups)
