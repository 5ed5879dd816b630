"""Two drawings are compared by Dice for each finding, and by the mean distance of each line."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from octreview.anatomy.slices import MICRONS_PER_MM
from octreview.domain.geometry import Spacing
from octreview.domain.outline import (
    LESION_NAMES,
    LINES,
    Drawing,
    FindingMask,
    LayerLines,
    MaskClass,
    Part,
    Provenance,
    Source,
)
from octreview.support.text import joined


@dataclass
class Comparison:
    """It pools the pixels and the columns of all the scans that are added."""

    scans: int = 0  # on which both have a mask, or both have lines
    shared_start: int = 0  # of those, where two readers began from the same outline, or one from the other's
    _overlaps: Counter[str] = field(default_factory=Counter)
    _areas: Counter[str] = field(default_factory=Counter)
    _columns: Counter[str] = field(default_factory=Counter)
    _rows_apart: dict[str, float] = field(default_factory=lambda: dict.fromkeys(LINES, 0))
    _microns_apart: dict[str, float] = field(default_factory=lambda: dict.fromkeys(LINES, 0))
    _has_spacing: bool = True

    def add(self, one: Drawing, other: Drawing, spacing: Spacing | None = None) -> "Comparison":
        provenances = []
        if one.mask and other.mask and _are_comparable(one.mask, other.mask):
            self._add_masks(one.mask, other.mask)
            provenances.append((one.mask.provenance, other.mask.provenance))
        if one.lines and other.lines and _are_comparable(one.lines, other.lines):
            self._add_lines(one.lines, other.lines, spacing)
            provenances.append((one.lines.provenance, other.lines.provenance))
        if provenances:
            self.scans += 1
        if any(_share_their_start(*pair) for pair in provenances):
            self.shared_start += 1
        return self

    @property
    def dice(self) -> dict[str, float]:
        """A finding that neither has drawn is left out."""
        return {name: 2 * self._overlaps[name] / area for name, area in self._areas.items() if area}

    @property
    def unit(self) -> str:
        return "µm" if self._has_spacing else "pixels"

    @property
    def distances(self) -> dict[str, float]:
        """These are in `unit`, over the columns in which both have the line."""
        sums = self._microns_apart if self._has_spacing else self._rows_apart
        return {line: sums[line] / count for line, count in self._columns.items() if count}

    def in_words(self) -> str:
        dice = ", ".join(f"{name} {value:.2f}" for name, value in self.dice.items())
        apart = ", ".join(f"{line.upper()} {value:.1f}" for line, value in self.distances.items())
        parts = []
        if dice:
            parts.append(f"Dice: {dice}")
        if apart:
            parts.append(f"lines apart: {apart} {self.unit}")
        return joined(*parts, by="; ") or ("no finding in either" if self.scans else "nothing to compare")

    def _add_masks(self, one: FindingMask, other: FindingMask) -> None:
        """A reader who has drawn none of a finding has missed it. A model or a data set may not know it at all."""
        for name in dict.fromkeys(map(_group, (*one.legend, *other.legend))):
            if all(mask.provenance.reader or name in map(_group, mask.legend) for mask in (one, other)):
                first, second = _region(one, name), _region(other, name)
                self._overlaps[name] += int(np.count_nonzero(first & second))
                self._areas[name] += int(np.count_nonzero(first) + np.count_nonzero(second))

    def _add_lines(self, one: LayerLines, other: LayerLines, spacing: Spacing | None) -> None:
        for line, distances in zip(LINES, np.abs(one.heights - other.heights), strict=True):
            rows = float(np.nansum(distances))
            self._columns[line] += int(np.isfinite(distances).sum())
            self._rows_apart[line] += rows
            if spacing:
                self._microns_apart[line] += rows * spacing.down * MICRONS_PER_MM
        if spacing is None:
            self._has_spacing = False


def _are_comparable(one: Part, other: Part) -> bool:
    """What is in use may be the other side's own outline, and agreement with itself would inflate the figures."""
    authors = {part.provenance.reader or part.provenance.began_as for part in (one, other)}
    return one.shape == other.shape and len(authors) == 2


def _share_their_start(one: Provenance, other: Provenance) -> bool:
    if not (one.reader and other.reader):
        return False
    if one.proposed_by and other.proposed_by:
        return True
    if one.based_on == other.reader or other.based_on == one.reader:
        return True
    has_same_start = (one.began_as, one.based_on) == (other.began_as, other.based_on)
    return has_same_start and one.began_as not in (Source.NONE, Source.FILE)


def _group(mask_class: MaskClass) -> str:
    """Findings that are measured as one lesion are compared as one."""
    return LESION_NAMES[mask_class.lesion] if mask_class.lesion else mask_class.name


def _region(mask: FindingMask, group: str) -> NDArray[np.bool_]:
    region = np.zeros(mask.shape, bool)
    for mask_class in mask.legend:
        if _group(mask_class) == group:
            region |= mask.region(mask_class.name)
    return region
