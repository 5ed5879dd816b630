"""These commands change the reader's mask and lines. Each shows at once, and is one step on disk and one to undo."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Point
from octreview.domain.outline import (
    LESION_CLASSES,
    Drawing,
    FindingMask,
    LayerLines,
    Lines,
    MaskClass,
    Part,
    Provenance,
    Source,
)
from octreview.errors import UserError
from octreview.review.drawing.between_slices import axial_shift, interpolated, shifted
from octreview.review.drawing.brush import region_to_fill
from octreview.review.drawing.cyst import cyst_at
from octreview.review.drawing.packing import pack
from octreview.review.drawing.store import LINES, MASK, TOPICS, topic_of, value_of
from octreview.review.project.record import Topic
from octreview.review.state.grader import LOCKED
from octreview.review.state.plumbing import Runner
from octreview.review.state.recorder import Edit
from octreview.review.state.review_state import ReviewState
from octreview.scans.folder import Reading
from octreview.support.text import numbers_in_words

INTERPOLATED = "interpolated"
NOUNS = {MASK: "mask", LINES: "lines"}
Place = tuple[int, Reading]  # an entry, with the pixels that were on screen
Carried = list[tuple[int, Reading, Part]]  # each with the entry and the pixels that it is for


class OutlineEditor:
    """It works on the scan on screen. Nothing of a proposal is saved until one of these commands touches it."""

    def __init__(self, state: ReviewState, runner: Runner) -> None:
        self.is_busy = False  # other slices are being read
        self._state = state
        self._session = state.session
        self._drawings = state.series.outlines.drawings
        self._runner = runner
        self._say = state.grader.said.emit

    @property
    def has_scan(self) -> bool:
        return self._state.on_screen.scan is not None

    @property
    def place(self) -> Place:
        shown = self._state.on_screen.scan
        assert shown
        return shown

    @property
    def shown(self) -> Drawing:
        return self._state.series.outlined_scan().drawing.of_shape(self.pixels.shape)

    @property
    def pixels(self) -> NDArray:
        return self._reading_pixels(self.place[1])

    @property
    def mask(self) -> FindingMask:
        return self.shown.mask or FindingMask(np.zeros(self.pixels.shape, np.uint8))

    @property
    def lines(self) -> LayerLines:
        return self.shown.lines or LayerLines.blank(self.pixels.shape)

    def may_edit(self) -> bool:
        """Tell whether an edit may start, and tell the reader if it may not."""
        shown = self._state.on_screen.scan
        if shown is None:
            return False
        if self._session.work.is_locked(shown[0], MASK):
            self._say(LOCKED)
            return False
        if not self._drawings.is_ready:  # an edit would replace what has yet to show
            self._say(self._drawings.failure or "This series' outlines are still being read.")
        return self._drawings.is_ready

    def save(self, part: Part, action: str, place: Place | None = None) -> None:
        """`place` is the scan on which a stroke began, and by default the one on screen."""
        self._save([(*(place or self.place), part)], action, f"Saved the {NOUNS[topic_of(part)]}.")

    def fill(self, point: Point, finding: MaskClass | None) -> None:
        """Give the region at the point this finding, or with None erase it."""
        region = region_to_fill(self.mask.labels, point, self._heights)
        if region is None:
            self._say("That space is open. Close it with the brush, and fill it then.")
        else:
            self._paint(region, finding, "filled")

    def select_cyst(self, point: Point, finding: MaskClass) -> None:
        region = cyst_at(self.pixels, point, self._heights)
        if region is None:
            self._say("No dark space with a wall is there. Try its darkest part, or use the brush.")
        else:
            self._paint(region, finding, "cyst selected")

    def accept(self) -> None:
        """Make what is shown the reader's. The mask then says that there is no other fluid and no other drusen."""
        if not self.may_edit():
            return
        shown = self.shown
        if not shown.parts and not self._session.role.blind:
            self._say("There is no outline to accept.")
            return
        parts: list[Part] = [shown.lines] if shown.lines else []
        if shown.mask or not shown.lines:
            mask = self.mask
            parts.append(mask.covering(*(found for found in LESION_CLASSES if found.lesion not in mask.lesions)))
        self._save([(*self.place, part) for part in parts], "accepted", "Accepted the outlines.")

    def clear_mask(self) -> None:
        if self.may_edit():
            self.save(FindingMask(np.zeros(self.pixels.shape, np.uint8), LESION_CLASSES), "cleared")

    def start_from(self, drawing: Drawing) -> None:
        """Take over a scanner's, a model's, a data set's or another reader's outline."""
        parts = [part for part in drawing.parts if self.may_edit() and part.shape == self.pixels.shape]
        if parts:
            self._save([(*self.place, part) for part in parts], "taken over", "Those outlines are now yours.")

    def discard(self) -> None:
        """Take back the reader's mask and lines on this scan."""
        if not self.may_edit():
            return
        index, reading = self.place
        if self._own(index).parts:
            edits = [(Edit(index, topic, "", reading), Provenance()) for topic in TOPICS]
            self._store(edits, "Discarded your outlines of this scan.")
        else:
            self._say("You have not outlined this scan.")

    def copy_to_next(self, topic: Topic) -> None:
        if not self.may_edit():
            return
        series = self._state.series
        part = _part_on(self.shown, topic)
        following = series.members[series.number + 1 : series.number + 2]
        if part is None:
            self._say(f"This scan has no {NOUNS[topic]} to copy.")
        elif not following:
            self._say("There is no next slice.")
        else:
            message = f"Copied the {NOUNS[topic]} to slice {series.number + 2}."
            copy = partial(self._copied, part, self.pixels, following[0])
            self._carry(copy, "copied", message, partial(self._state.scans.step_slices, 1))

    def interpolate(self, topic: Topic) -> None:
        """Fill the gap between two slices that the reader has drawn: around this slice, or else next to it."""
        if not self.may_edit():
            return
        series = self._state.series
        parts = [_part_on(self._own(index), topic) for index in series.members]
        drawn = {number: part for number, part in enumerate(parts) if part and part.provenance.action != INTERPOLATED}
        gaps = [(one, other) for one, other in pairwise(drawn) if other - one > 1]
        gap = next(((one, other) for one, other in gaps if one <= series.number <= other), None)
        if gap is None:
            self._say(f"Draw or accept the {NOUNS[topic]} on two slices, with others between them.")
            return
        first, last = gap
        slices = numbers_in_words(list(range(first + 2, last + 1)), "slice")
        work = partial(self._interpolated, drawn[first], drawn[last], series.members[first : last + 1])
        self._carry(work, INTERPOLATED, f"Interpolated the {NOUNS[topic]} on {slices}.")

    @property
    def _heights(self) -> Lines | None:
        lines = self.shown.lines
        return lines.heights if lines else None

    def _own(self, index: int) -> Drawing:
        return self._drawings.by_reader(index, self._session.role.reader)

    def _paint(self, region: NDArray[np.bool_], finding: MaskClass | None, action: str) -> None:
        mask = self.mask.covering(finding) if finding else self.mask
        label = mask.label_of(finding.name) if finding else 0
        if (mask.labels[region] != label).any():
            self.save(replace(mask, labels=np.where(region, np.uint8(label), mask.labels)), action)

    def _carry(
        self, work: Callable[[], Carried], action: str, message: str, then: Callable[[], object] | None = None
    ) -> None:
        """Have other slices' outlines worked out in the background, and save them unless the reader has drawn since."""
        index = self.place[0]
        members = self._state.series.members
        before = [self._own(member) for member in members]

        def save(carried: Carried) -> None:
            self.is_busy = False
            is_as_before = self._state.series.members == members and before == list(map(self._own, members))
            if not is_as_before:
                self._say(f"Nothing was {action}, since you had gone on.")
                return
            for target, reading, _ in carried:  # numbers count a drawing only once its scan's pixels are known
                self._session.note_reading(target, reading)
            self._save(carried, action, message)
            if then and self._state.on_screen.index == index:
                then()

        def fail(cause: str) -> None:
            self.is_busy = False
            self._say(cause)

        if not self.is_busy:
            self.is_busy = True
            self._runner.run(work, save, fail)

    def _copied(self, part: Part, pixels: NDArray, target: int) -> Carried:
        (reading,) = self._read([target], part)
        return [(target, reading, shifted(part, axial_shift(pixels, self._reading_pixels(reading))))]

    def _interpolated(self, first: Part, last: Part, indices: Sequence[int]) -> Carried:
        readings = self._read(indices, first)
        start, *_, end = map(self._reading_pixels, readings)
        provenance = max(first.provenance, last.provenance, key=_dependence)
        carried: Carried = []
        for step in range(1, len(indices) - 1):
            pixels = self._reading_pixels(readings[step])
            ends = shifted(first, axial_shift(start, pixels)), shifted(last, axial_shift(end, pixels))
            part = interpolated(*ends, step / (len(indices) - 1))
            carried.append((indices[step], readings[step], replace(part, provenance=provenance)))
        return carried

    def _read(self, indices: Sequence[int], like: Part) -> list[Reading]:
        entries = [self._session.entries[index] for index in indices]
        readings = [self._session.read(entry.scan) for entry in entries]
        for entry, reading in zip(entries, readings, strict=True):
            if reading.pixels is None or entry.digest not in ("", reading.digest):
                raise UserError("One of those slices cannot be read, or has changed.")
            if reading.pixels.shape != like.shape:
                raise UserError("Those slices differ in size.")
        return readings

    @staticmethod
    def _reading_pixels(reading: Reading) -> NDArray:
        assert reading.pixels is not None
        return reading.pixels

    def _save(self, carried: Carried, action: str, message: str) -> None:
        edits = []
        for index, reading, part in carried:
            provenance = self._as_own(part.provenance)._replace(action=action)
            edit = Edit(index, topic_of(part), value_of(provenance), reading, pack(part), provenance.proposed_by)
            edits.append((edit, provenance))
        self._store(edits, message)

    def _as_own(self, provenance: Provenance) -> Provenance:
        reader = self._session.role.reader
        if provenance.reader in ("", reader):
            return provenance._replace(reader=reader)
        return provenance._replace(reader=reader, began_as=Source.READER, based_on=provenance.reader)

    def _store(self, edits: Sequence[tuple[Edit, Provenance]], message: str) -> None:
        def end() -> None:
            for edit, _ in edits:
                self._drawings.note_ended(edit.index, edit.topic)
            self._drawings.announce()

        for edit, provenance in edits:
            self._drawings.note_unsaved(edit.index, edit.topic, edit.attachment, provenance)
        self._drawings.announce()
        self._state.grader.store([edit for edit, _ in edits], message, on_saved=end, on_refused=end)


def _part_on(drawing: Drawing, topic: Topic) -> Part | None:
    return drawing.mask if topic == MASK else drawing.lines


def _dependence(provenance: Provenance) -> tuple[bool, bool]:
    """What lies between two outlines began as a proposal if either did."""
    return bool(provenance.proposed_by), provenance.began_as != Source.NONE
