"""An outlined scan is all that a viewer draws over one B-scan, with the thickness at each of its columns."""

import math
from dataclasses import dataclass

from octreview.anatomy.slices import MICRONS_PER_MM, Quantity, Slice
from octreview.domain.outline import BM, ILM, NO_DRAWING, Drawing, Lines, Outline


@dataclass(frozen=True, eq=False)
class OutlinedScan:
    slice: Slice = Slice(None)  # noqa: RUF009 (it is frozen)
    declined: str = ""  # why the segmenter gives it no outline
    scanner_lines: Lines | None = None
    drawing: Drawing = NO_DRAWING  # the outline as a reader edits it, with all findings and with whose each part is

    @property
    def outline(self) -> Outline | None:
        return self.slice.outline

    @property
    def unit(self) -> str:
        return "µm" if self.slice.spacing else "pixels"

    def is_same_as(self, other: "OutlinedScan") -> bool:
        return all(own is others for own, others in zip(vars(self).values(), vars(other).values(), strict=True))

    def thickness_at(self, column: int) -> Quantity | None:
        """Measure from the ILM to Bruch's membrane, in `unit`."""
        return self._thickness(self.outline.lines, column, self.outline.in_doubt) if self.outline else None

    def scanner_thickness_at(self, column: int) -> Quantity | None:
        return None if self.scanner_lines is None else self._thickness(self.scanner_lines, column, in_doubt=False)

    def _thickness(self, lines: Lines, column: int, in_doubt: bool) -> Quantity | None:
        if not 0 <= column < lines.shape[1]:
            return None
        thickness = float(lines[BM, column] - lines[ILM, column])
        if math.isnan(thickness):
            return None
        if self.slice.spacing:
            thickness *= self.slice.spacing.down * MICRONS_PER_MM
        return Quantity(max(0, thickness), in_doubt)
