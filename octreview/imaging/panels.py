"""Finds each B-scan on an export or a printout, and the fundus image that belongs to it."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.crop import Box, same_layers
from octreview.imaging.panel_detector import CELL, INSET, PanelMaps, lone_scan_logit, panel_maps

SURE_LONE_SCAN = 3.0  # log-odds; a picture below it is mapped, which takes ten times as long
FEWEST_CELLS = 3  # along each side of a core
LIKELY_CORE, SURE_CORE = 0.8, 4.5  # log-odds of its middle value; between the two, a B-scan gets a closer look
BOTH_LOOKS, CLOSER_LOOK = 3.8, 1.2  # log-odds that it must then reach
FUNDUS_LEEWAY = 1.0  # log-odds; a fundus image only counts beside a B-scan, so less will do
RETINA_SHARE = 0.6  # of a B-scan's columns show retina
SURE_TURN = 2.0  # log-odds, past which a B-scan is taken to be upside down
CLOSER_AREA = 128 * 96  # pixels, at which one B-scan is mapped for a closer look
FRAGMENT_OVERLAP = 0.15  # of its area; true neighbours overlap by a few pixels at most
NARROW = 0.9  # width over height
CURSOR_CELLS = 3  # the widest gap that a cursor's line leaves between two panels
SAME_LAYERS = 0.75  # a correlation
SEARCH_CELLS = 1.25  # how far a panel's true edge may lie from where the map has it
LEAST_STEP = 6  # grey levels across an edge, along at least half of it
STEP_SHARE = 0.3  # of the greatest step; a frame's inner edge may be much fainter than its outer one
SAME_ROW_SHARE = 0.5  # of the lower panel's height


class Panel(NamedTuple):
    """Where one B-scan lies in a picture."""

    box: Box
    turns: int = 0  # quarter turns, anticlockwise, that set it upright
    fundus: Box | None = None


def is_lone_scan(picture: Image.Image) -> bool:
    """Says, at a glance, whether one B-scan surely fills the picture."""
    return lone_scan_logit(picture) > SURE_LONE_SCAN


def find_panels(picture: Image.Image) -> list[Panel]:
    """Returns the B-scans in reading order, and those that have to be turned last."""
    maps = panel_maps(picture)
    page = _Page(picture, maps)
    level: list[Box] = []
    sideways: list[Box] = []
    for core in _cores(maps.bscan):
        if _is_sideways(core, maps):
            parts = _split_between_retinas(core.transposed, maps.retina.T > 0)
            sideways += [page.box_around(part.transposed) for part in parts]
        else:
            level += map(page.box_around, _split_between_retinas(core, maps.retina > 0))
    level = [page.without_captions(box) for box in page.joined_across_cursors(_with_fragments_joined(level))]
    turns = 2 if _is_upside_down(picture, level, maps) else 0
    panels = [Panel(box, turns) for box in level]
    panels += [_sideways_panel(picture, box) for box in _with_fragments_joined(sideways)]
    panels = list(filter(page.shows_bscan, panels))
    fundi = [page.box_around(core) for core in _cores(maps.fundus + FUNDUS_LEEWAY)]
    panels = [panel._replace(fundus=_fundus_beside(panel, panels, fundi)) for panel in panels]
    return sorted(_in_reading_order(panels), key=lambda panel: panel.turns > 0)


def _cores(logits: NDArray) -> Iterator[Box]:
    """Yields the rectangles, in cells, that a map finds likely."""
    from scipy import ndimage

    labels, _ = ndimage.label(logits > 0)
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        for core in _rectangles(labels == label, Box(columns.start, rows.start, columns.stop, rows.stop)):
            if min(core.size) >= FEWEST_CELLS and np.median(logits[core.slices]) > LIKELY_CORE:
                yield core


def _rectangles(mask: NDArray, box: Box) -> Iterator[Box]:
    """Cuts a blob where it narrows to under half, which parts two cores that run together and trims a ragged one."""
    row_counts, column_counts = mask[box.slices].sum(axis=1), mask[box.slices].sum(axis=0)
    if not row_counts.any():
        return
    bands = _runs(2 * row_counts > row_counts.max())
    parts = [box._replace(top=box.top + start, bottom=box.top + stop) for start, stop in bands]
    if parts == [box]:
        bands = _runs(2 * column_counts > column_counts.max())
        parts = [box._replace(left=box.left + start, right=box.left + stop) for start, stop in bands]
    if parts == [box]:
        yield box
        return
    rest = mask.copy()
    for part in parts:
        yield from _rectangles(mask, part)
        rest[part.slices] = False
    yield from _rectangles(rest, box)  # a small panel beside a large one


def _runs(flags: NDArray) -> list[list[int]]:
    """Returns the start and stop of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _with_fragments_joined(boxes: Sequence[Box]) -> list[Box]:
    """A ragged core leaves small boxes that overlap its own."""
    joined: list[Box] = []
    for box in sorted(boxes, key=lambda box: -box.area):
        for number, larger in enumerate(joined):
            if box.share_within(larger) > FRAGMENT_OVERLAP:
                joined[number] = larger.including(box)
                break
        else:
            joined.append(box)
    return joined


def _mean_turns(maps: PanelMaps, cells: Box) -> NDArray:
    """Returns the log-odds of each number of quarter turns, over the retina in those cells."""
    on_retina = maps.turns[cells.slices][maps.retina[cells.slices] > 0]
    return on_retina.mean(axis=0) if len(on_retina) else np.zeros(4)


def _is_sideways(core: Box, maps: PanelMaps) -> bool:
    logits = _mean_turns(maps, core)
    return bool(logits[1::2].max() > logits[::2].max())


def _sideways_panel(picture: Image.Image, box: Box) -> Panel:
    turned = picture.crop(box).transpose(Image.Transpose.ROTATE_90)
    return Panel(box, 1 if _uprightness(turned) > 0 else 3)


def _is_upside_down(picture: Image.Image, boxes: Sequence[Box], maps: PanelMaps) -> bool:
    """Only a whole sheet is ever upside down, so all its B-scans decide together."""
    logits = _mean_turns(maps, Box.around(maps.retina))
    if not boxes or logits[0] - logits[2] > SURE_TURN:
        return False
    return bool(np.mean([_uprightness(picture.crop(box)) for box in boxes]) < -SURE_TURN)


def _uprightness(bscan: Image.Image) -> float:
    """Returns log-odds. A look at the B-scan both ways up is far surer than the map of its page."""
    leads = []
    for picture in (bscan, bscan.transpose(Image.Transpose.ROTATE_180)):
        maps = panel_maps(picture, CLOSER_AREA)
        logits = _mean_turns(maps, Box.around(maps.retina))
        leads.append(logits[0] - logits[2])
    return float(leads[0] - leads[1])


def _split_between_retinas(core: Box, retina: NDArray) -> list[Box]:
    """Returns a part for each retina that crosses the core. On black, nothing else may show where a scan ends."""
    from scipy import ndimage

    inside = retina[core.slices]
    if inside.any(axis=0).mean() < RETINA_SHARE:
        return []
    bands = ndimage.find_objects(ndimage.label(inside)[0])
    crossing = np.zeros(len(inside), bool)
    for rows, columns in bands:
        if columns.stop - columns.start > RETINA_SHARE * inside.shape[1]:
            crossing[rows] = True
    runs = [(start, stop) for start, stop in _runs(crossing) if stop - start > 1]
    parts = []
    rest = core
    for (_, end_above), (start_below, _) in pairwise(runs):
        seam = core.top + (end_above + start_below) // 2
        parts.append(rest._replace(bottom=seam - 1))
        rest = rest._replace(top=seam + 1)
    return [*parts, rest]


class _Page:
    """It takes boxes from a map's cells to the picture's own pixels, and checks them there."""

    def __init__(self, picture: Image.Image, maps: PanelMaps) -> None:
        self._picture = picture
        self._maps = maps
        self._pixels = np.asarray(picture.convert("L"))
        rows, columns = maps.bscan.shape
        self._cell_width = picture.width / columns
        self._cell_height = picture.height / rows

    def box_around(self, core: Box) -> Box:
        margin = INSET / CELL
        left, right = (core.left - margin) * self._cell_width, (core.right + margin) * self._cell_width
        top, bottom = (core.top - margin) * self._cell_height, (core.bottom + margin) * self._cell_height
        rows = self._pixels[round(core.top * self._cell_height) : round(core.bottom * self._cell_height)]
        columns = self._pixels[:, round(core.left * self._cell_width) : round(core.right * self._cell_width)].T
        height, width = self._pixels.shape
        return Box(
            _first_column(rows, left, self._cell_width),
            _first_column(columns, top, self._cell_height),
            width - _first_column(rows[:, ::-1], width - right, self._cell_width),
            height - _first_column(columns[:, ::-1], height - bottom, self._cell_height),
        )

    def shows_bscan(self, panel: Panel) -> bool:
        """On a page, a table's row or a horizon may pass for a retina. Seen alone, it seldom does."""
        left, top, right, bottom = np.divide(panel.box, (self._cell_width, self._cell_height) * 2).round().astype(int)
        on_page = np.median(self._maps.bscan[top + 1 : max(top + 2, bottom - 1), left + 1 : max(left + 2, right - 1)])
        if on_page > SURE_CORE:
            return True
        closer = panel_maps(self._picture.crop(panel.box).rotate(90 * panel.turns, expand=True), CLOSER_AREA)
        alone = min(np.median(closer.bscan[2:-2, 2:-2]), np.median(closer.retina.max(axis=0)))
        return bool(alone > CLOSER_LOOK and on_page + alone > BOTH_LOOKS)

    def without_captions(self, box: Box) -> Box:
        """On black, a panel may run on into a header or a footer."""
        from octreview.imaging.burnt_in_text import shown_panel

        rows = shown_panel(self._pixels[box.slices])
        if rows.height < box.height / 2:
            return box
        return box._replace(top=box.top + rows.top, bottom=box.top + rows.bottom)

    def joined_across_cursors(self, boxes: Sequence[Box]) -> list[Box]:
        """Joins the halves of a B-scan whose upright cursor line has been taken for a seam."""
        joined: list[Box] = []
        for box in sorted(boxes):
            left_half = next((other for other in joined if self._continues(other, box)), None)
            if left_half:
                joined.remove(left_half)
                box = box.including(left_half)
            joined.append(box)
        return joined

    def _continues(self, left: Box, right: Box) -> bool:
        """Two slices of one eye have the same layers too, but neither is as narrow as half a B-scan."""
        is_narrow = left.width < NARROW * left.height or right.width < NARROW * right.height
        touches = abs(right.left - left.right) <= CURSOR_CELLS * self._cell_width
        if not (is_narrow and touches and _share_a_row(left, right)):
            return False
        rows = self._pixels[max(left.top, right.top) : min(left.bottom, right.bottom)]
        reach = math.ceil(self._cell_width)
        return same_layers(
            rows[:, left.right - reach : left.right], rows[:, right.left : right.left + reach], SAME_LAYERS
        )


def _first_column(rows: NDArray, estimate: float, cell: float) -> int:
    """Returns where a panel begins: just inside the last straight edge near the estimate, if there is one."""
    start = max(0, round(estimate - SEARCH_CELLS * cell))
    stop = max(start + 3, round(estimate + SEARCH_CELLS * cell) + 1)
    strip = rows[:, start:stop].astype(np.int16)
    steps = np.abs(np.median(strip[:, 2:] - strip[:, :-2], axis=0))
    if steps.size and steps.max() >= LEAST_STEP:
        return start + int(np.flatnonzero(steps >= max(LEAST_STEP, STEP_SHARE * steps.max()))[-1]) + 1
    return round(estimate) if start else 0


def _share_a_row(one: Box, other: Box) -> bool:
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return shared > SAME_ROW_SHARE * min(one.height, other.height)


def _fundus_beside(panel: Panel, panels: Sequence[Panel], fundi: Sequence[Box]) -> Box | None:
    """A row with several B-scans or fundus images may show both eyes, so there none is taken."""
    beside = [fundus for fundus in fundi if _share_a_row(fundus, panel.box)]
    neighbours = [other for other in panels if _share_a_row(other.box, panel.box)]
    if not beside or len(neighbours) > 1:
        return None
    # A raster's lines can cut the map's fundus image into strips. It is square, and often as tall as its B-scan.
    fundus = reduce(Box.including, beside)
    if any(strip.width < fundus.width / 2 for strip in beside) or (
        len(beside) > 1 and fundus.width < NARROW * fundus.height
    ):
        return None
    taller = fundus._replace(top=min(fundus.top, panel.box.top), bottom=max(fundus.bottom, panel.box.bottom))
    return min(fundus, taller, key=lambda box: abs(box.width - box.height))


def _in_reading_order(panels: Sequence[Panel]) -> list[Panel]:
    rows: list[list[Panel]] = []
    for panel in sorted(panels, key=lambda panel: panel.box.top):
        if rows and panel.box.top - rows[-1][0].box.top < SAME_ROW_SHARE * min(
            panel.box.height, rows[-1][0].box.height
        ):
            rows[-1].append(panel)
        else:
            rows.append([panel])
    return [panel for row in rows for panel in sorted(row, key=lambda panel: panel.box.left)]
