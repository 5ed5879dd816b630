"""This reads what a folder gives a segmenter to learn of each scan: lines, a mask, that it is normal, or nothing."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.cache import Cache
from octreview.domain.classes import NORMAL
from octreview.domain.outline import LINES, FindingMask, LayerLines, Lesion, Lines
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.drawing.packing import unpack
from octreview.review.drawing.store import LINES as LINES_TOPIC
from octreview.review.drawing.store import MASK, checked_reader, readers_who_drew
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.folder import ScanFolder
from octreview.scans.given_outlines import OutlineFiles, find_outline_files, read_lines, read_mask
from octreview.training.config.recipe import Masks

# In a segmenter's run, these stand where a classifier's labels do.
WITH_LINES, WITH_MASK, NOT_OUTLINED = "With lines", "With a mask", "Not outlined"


class Given(NamedTuple):
    """All is in the picture's own size."""

    mask: NDArray[np.uint8]
    known: NDArray[np.bool_]  # (lesions, rows, columns)
    maybe_ped: NDArray[np.bool_]
    lines: Lines
    without_retina: NDArray[np.bool_]  # for each column


class DrawnBy(NamedTuple):
    """It names the reader whose outlines a segmenter learns, in place of the data set's."""

    reader: str
    project: Project


def outlines_of(folder: ScanFolder, scans: Sequence[Scan], drawn_by: DrawnBy | None) -> list[OutlineFiles]:
    """A reader's are named by their content, so that a run keeps them as they were when it was made."""
    if drawn_by is None:
        return find_outline_files(folder.root, scans)
    project = drawn_by.project
    with closing(Cache()) as cache:
        works = [found.work for found in GradeBook(project, folder, cache).look_up(scans)]
    reader = checked_reader(drawn_by.reader, readers_who_drew(works))
    outlines = []
    for work in works:
        records = [work.record(reader, topic) for topic in (MASK, LINES_TOPIC)]
        mask, lines = (record.attachment if record and record.value else "" for record in records)
        outlines.append(OutlineFiles(mask, lines, project=str(project.path.absolute())))
    return outlines


def labelled_by_outlines(folder: ScanFolder, scans: Sequence[Scan], drawn_by: DrawnBy | None = None) -> list[Scan]:
    """Give each scan, as its label, the most that is known of it."""
    labelled = []
    for scan, files in zip(scans, outlines_of(folder, scans, drawn_by), strict=True):
        if files.lines:
            label = WITH_LINES
        elif files.mask:
            label = WITH_MASK
        else:
            label = NORMAL if scan.label == NORMAL else NOT_OUTLINED
        labelled.append(replace(scan, label=label))
    return labelled


def read_given(root: Path, scan: Scan, files: OutlineFiles, size: tuple[int, ...], legend: Masks) -> Given:
    height, width = size
    mask = np.zeros(size, np.uint8)
    known = np.full((len(Lesion), height, width), scan.label == NORMAL)
    maybe_ped = np.zeros(size, bool)
    if files.project:
        lines = LayerLines.blank(size)
        return _with_drawn(Given(mask, known, maybe_ped, lines.heights, lines.without_retina), files)
    if files.mask:
        numbers = _checked_mask(root, files, legend)
        if numbers.shape != size:
            raise UserError(
                f"{files.mask} is {numbers.shape[1]} × {numbers.shape[0]}, but its scan is {width} × {height}."
            )
        for index, (lesion, named) in enumerate(zip(Lesion, (legend.irf, legend.srf, legend.ped), strict=True)):
            mask[np.isin(numbers, named)] = lesion
            if named:
                known[index] = ~np.isin(numbers, legend.unknown)
        maybe_ped = np.isin(numbers, legend.maybe_ped)
        known[Lesion.PED - 1] &= ~maybe_ped
    if files.lines:
        return Given(mask, known, maybe_ped, *read_lines(root / files.lines, width))
    return Given(mask, known, maybe_ped, np.full((len(LINES), width), np.nan, np.float32), np.zeros(width, bool))


def _with_drawn(given: Given, files: OutlineFiles) -> Given:
    """A lesion that the reader's mask does not speak for stays unknown."""
    for content in _project_at(files.project).attachments_by_digest(filter(None, (files.mask, files.lines))):
        part = unpack(content) if content else None
        if part is None or part.shape != given.mask.shape:
            raise UserError(f"The project {files.project} no longer holds the outlines that this run began with.")
        if isinstance(part, FindingMask):
            given.known[[lesion - 1 for lesion in part.lesions]] = True
            given = given._replace(mask=part.lesion_mask)
        else:
            given = given._replace(lines=part.heights, without_retina=part.without_retina)
    return given


@lru_cache(1)
def _project_at(path: str) -> Project:
    """Opening a project checks all of it."""
    return Project(Path(path))


def _checked_mask(root: Path, files: OutlineFiles, legend: Masks) -> NDArray:
    """Data sets number their masks differently, so a number that the legend lacks is never guessed at."""
    numbers = read_mask(root, files)
    unnamed = numbers[~np.isin(numbers, legend.numbers)]
    if unnamed.size:
        number = unnamed[0]
        raise UserError(
            f"{files.mask} holds the number {number}, which the recipe's legend lacks. "
            f"Say what it means, as in masks.irf=[{number}] or masks.background=[0,{number}]."
        )
    return numbers
