"""The examples are a run's training scans as stored frames with their targets, and pictures that are no B-scan."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from octreview.domain.classes import NORMAL
from octreview.domain.outline import BM, ILM, LINES, Lesion
from octreview.evaluation.metrics import Integers
from octreview.imaging.crop import Box
from octreview.imaging.depth import Pixels
from octreview.imaging.drawn.non_scans import non_scan
from octreview.imaging.frames.flat_retina import FlatRetina
from octreview.inference.outlines.tracing import LESION_EDGE, Tracing
from octreview.support.parallel import Progress, in_parallel, watched
from octreview.training.data.given import NOT_OUTLINED, WITH_LINES, WITH_MASK, Given
from octreview.training.segmenter.scans import OutlinedScans
from octreview.training.segmenter.targets import MARGIN_SHARE, MAYBE_PED_BIT, Targets, flags_of, lesion_bit, unknown_bit

NO_SCAN = "no B-scan"
MOST_NON_SCANS = 900
SCAN_STRIDE = 7919  # a prime, so that the scans that are turned come from all over the folder
# How often each kind of example is drawn, however many there are of it.
KIND_WEIGHTS = {WITH_LINES: 24, WITH_MASK: 28, NORMAL: 14, NOT_OUTLINED: 28, NO_SCAN: 6}
# Within a kind, the rarer lesions are drawn more often, and scans that are partly no retina less.
LESION_WEIGHTS = {Lesion.IRF: 2, Lesion.SRF: 3}
PARTLY_RETINA_WEIGHT = 0.4
OWN_LINE_WEIGHT = 0.5
UNLIKELY = 0.12  # between this and a sure lesion, the network's own guess is not learned from
BELOW_BM_ROWS = 3  # how far a given lesion may reach past the network's own line before it takes that line's place
BULGE_ROWS = 3


class Examples:
    """They lie in a temporary file, so that memory does not grow with the folder."""

    def __init__(
        self, scans: OutlinedScans, indices: Integers, progress: Progress, with_non_scans: bool = True
    ) -> None:
        self._scans = scans
        self.height, self.width = scans.framing.size
        self._margin = round(MARGIN_SHARE * self.height)
        self.scan_count = len(indices)
        non_scan_count = min(MOST_NON_SCANS, 4 * len(indices)) if with_non_scans else 0
        self.kinds = np.array([scans.label(index) for index in indices] + [NO_SCAN] * non_scan_count)
        self._weights = np.ones(len(self.kinds))
        self._records = self._new_records()
        self.has_guesses = False

        tasks: list[Callable[[], None]] = [partial(self._store_scan, *numbered) for numbered in enumerate(indices)]
        tasks += [partial(self._store_non_scan, number, indices) for number in range(non_scan_count)]
        for _ in watched(in_parallel(lambda task: task(), tasks), "Preparing scans", len(tasks), progress):
            pass

    def _new_records(self) -> NDArray:
        size = (self.height + 2 * self._margin, self.width)
        targets = [
            ("flags", np.uint8, size),
            ("lines", np.float32, (len(LINES), self.width)),
            ("line_weights", np.float32, (len(LINES), self.width)),
            ("presence", np.float32, self.width),
        ]
        record = np.dtype([("pixels", np.uint8, size), ("given", targets), ("wanted", targets)])
        with tempfile.TemporaryFile() as file:
            return np.memmap(file, record, "w+", shape=len(self.kinds))

    def _store_scan(self, number: int, index: int) -> None:
        pixels, frame, given = self._scans.read(index)
        if not _holds(frame, given):
            frame = frame.taller()
        frame = frame.with_margin(self._margin)
        flags = flags_of(given.mask)
        for lesion, known in zip(Lesion, given.known, strict=True):
            flags[~known] |= unknown_bit(lesion)
        flags[given.maybe_ped] |= MAYBE_PED_BIT
        lines = frame.lines_in_frame(given.lines)
        has_line = np.isfinite(lines)
        presence = np.where(has_line.any(axis=0), 1, 0.5)
        if not has_line.any():
            presence[self.width // 4 : -self.width // 4] = 1
        presence[frame.columns_in_frame(given.without_retina)] = 0

        record = self._records[number]
        record["pixels"] = frame.framed(pixels)
        record["given"] = (frame.mask_in_frame(flags), self._without_gaps(lines), has_line, presence)
        record["wanted"] = record["given"]
        for lesion, weight in LESION_WEIGHTS.items():
            if (given.mask == lesion).any():
                self._weights[number] = weight
        if given.without_retina.any():
            self._weights[number] *= PARTLY_RETINA_WEIGHT

    def _without_gaps(self, lines: NDArray) -> NDArray:
        """Augmentation needs some height in every column, even where none is learned."""
        filled = np.full_like(lines, self._margin + self.height / 2)
        columns = np.arange(self.width)
        for line, whole in zip(lines, filled, strict=True):
            known = np.isfinite(line)
            if known.any():
                whole[:] = np.interp(columns, columns[known], line[known])
        return filled

    def _store_non_scan(self, number: int, indices: Integers) -> None:
        """Every fourth is a real scan, sideways or upside down."""
        pixels: Pixels
        if number % 4:
            pixels = non_scan(number)
        else:
            upright, frame, _ = self._scans.read(indices[number * SCAN_STRIDE % len(indices)])
            pixels = np.ascontiguousarray(np.rot90(upright[frame.box.slices], 1 + number // 4 % 3))
        frame = FlatRetina.find(pixels, Box.around(pixels), self.height, self.width).with_margin(self._margin)
        record = self._records[self.scan_count + number]
        record["pixels"] = frame.framed(pixels)
        record["wanted"]["lines"] = self._margin + self.height / 2

    def draw(self, size: int, random: np.random.Generator) -> Integers:
        """Choose a batch. Scans that are not outlined wait until the network has guessed their outlines."""
        chances = np.zeros(len(self.kinds))
        for kind, weight in KIND_WEIGHTS.items():
            of_kind = self.kinds == kind
            if of_kind.any() and (self.has_guesses or kind != NOT_OUTLINED):
                chances[of_kind] = weight * self._weights[of_kind] / self._weights[of_kind].sum()
        return random.choice(len(chances), size, p=chances / chances.sum())

    def batch(self, numbers: Integers) -> tuple[Tensor, Targets]:
        records = self._records[numbers]
        parts = (torch.from_numpy(records["wanted"][name].copy()) for name in Targets._fields)
        return torch.from_numpy(records["pixels"].copy()), Targets(*parts)

    def plain_batch(self, numbers: Integers) -> tuple[Tensor, Targets]:
        """Give the frames without the margin that augmentation moves into."""
        pixels, targets = self.batch(numbers)
        rows = slice(self._margin, -self._margin)
        return pixels[:, rows], targets._replace(flags=targets.flags[:, rows], lines=targets.lines - self._margin)

    def frames(self, numbers: Sequence[int]) -> Pixels:
        """Return the frames as prediction would give them to the network."""
        return np.array(self._records["pixels"][numbers, self._margin : -self._margin])

    def line_errors(self, number: int, tracing: Tracing) -> NDArray:
        """Return how far each traced line lies below the given one, or NaN where none is given."""
        given = self._records[number]["given"]
        return np.where(given["line_weights"] > 0, self._stored_lines(tracing) - given["lines"], np.nan)

    def _stored_lines(self, tracing: Tracing) -> NDArray:
        columns = np.arange(self.width)
        return np.array([np.interp(columns, columns[::2] + 0.5, line) for line in tracing.lines]) + self._margin

    def fill_in(self, number: int, tracing: Tracing, lesion_probabilities: NDArray, line_bias: NDArray) -> None:
        """Let the network's own sure answers stand in for whatever the folder does not give."""
        self.has_guesses = True
        given, wanted = self._records[number]["given"], self._records[number]["wanted"]
        wanted["flags"] = self._filled_flags(given["flags"], tracing, lesion_probabilities)

        lines = self._stored_lines(tracing) - line_bias[:, None]
        is_sure = (tracing.sure & tracing.present).repeat(2, axis=1) & (given["presence"] > 0)
        is_sure[BM] &= ~_bulges(lines[BM])
        _fit_around_lesions(lines, is_sure, given["flags"])
        is_given = given["line_weights"] > 0
        wanted["lines"] = np.where(is_given, given["lines"], lines)
        wanted["line_weights"] = np.where(is_given, 1, OWN_LINE_WEIGHT * is_sure)
        wanted["presence"] = np.where(is_sure[ILM] & is_sure[BM], 1, given["presence"])

    def _filled_flags(self, given: NDArray, tracing: Tracing, lesion_probabilities: NDArray) -> NDArray:
        flags = given.copy()
        in_frame = flags[self._margin : -self._margin]
        for lesion, probabilities in zip(Lesion, lesion_probabilities, strict=True):
            fine = probabilities.repeat(2, axis=0).repeat(2, axis=1)
            is_unknown = _has(in_frame, unknown_bit(lesion))
            is_lesion = (tracing.mask == lesion) & (fine > LESION_EDGE)
            in_frame[is_unknown & is_lesion] |= lesion_bit(lesion)
            in_frame[is_unknown & (is_lesion | (fine < UNLIKELY))] ^= unknown_bit(lesion)
        return flags


def _has(flags: NDArray, bits: int) -> NDArray[np.bool_]:
    """Mark the pixels that have any of these bits."""
    return (flags & bits) > 0


def _holds(frame: FlatRetina, given: Given) -> bool:
    """Say whether all that is given of a scan lies within the frame."""
    lines = frame.lines_in_frame(given.lines)
    first_and_last_row = frame.mask_in_frame(given.mask)[[0, -1]]
    return not ((lines < 0).any() or (lines > frame.height).any() or first_and_last_row.any())


def _bulges(bm: NDArray) -> NDArray[np.bool_]:
    """Bruch's membrane is smooth. Where the network's line bulges, it has followed a detachment or the choroid."""
    across = np.linspace(-1, 1, len(bm))
    level = bm - np.polyval(np.polyfit(across, bm, 2), across)
    upwards = ndimage.grey_closing(level, len(bm) // 2, mode="nearest") - level
    downwards = level - ndimage.grey_opening(level, len(bm) // 2, mode="nearest")
    return ndimage.binary_dilation(np.maximum(upwards, downwards) > BULGE_ROWS, iterations=1 + len(bm) // 50)


def _fit_around_lesions(lines: NDArray, is_sure: NDArray, given_flags: NDArray) -> None:
    """A given lesion lies within the retina, and the floor of a detachment is Bruch's membrane."""
    rows = np.arange(len(given_flags))[:, None] + 0.5
    in_lesion = _has(given_flags, sum(map(lesion_bit, Lesion)))
    is_sure[ILM] &= ~(in_lesion & (rows < lines[ILM] - 1)).any(axis=0)
    is_sure[BM] &= ~(in_lesion & (rows > lines[BM] + BELOW_BM_ROWS)).any(axis=0)

    in_detachment = _has(given_flags, lesion_bit(Lesion.PED) | MAYBE_PED_BIT)
    floor = (in_detachment * rows).max(axis=0)
    is_deeper = floor > lines[BM] + BELOW_BM_ROWS
    lines[BM, is_deeper] = floor[is_deeper]
    is_sure[BM, is_deeper] = True
