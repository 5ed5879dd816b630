"""The strip under the scan has lanes for the outlined lesions, the models' calls and the reader's grades."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from PySide6.QtGui import QColor

from octreview.domain.classes import HEALTHY_CLASSES
from octreview.domain.outline import LESION_NAMES, Lesion
from octreview.domain.prediction import UNSURE, Prediction
from octreview.domain.vocabulary import OTHER
from octreview.gui.common.theme import DISABLED, class_colour
from octreview.reports.colours import LESION_COLOURS
from octreview.review.state.review_state import ReviewState
from octreview.support.text import capitalised

FAINT = 0.25  # the opacity of a normal slice, against which the findings stand out
UNSURE_OPACITY = 0.55


class Lane(NamedTuple):
    name: str
    bands: list[list[str]]  # each has a colour for each slice, or an empty text


def lanes_of(state: ReviewState, members: Sequence[int]) -> list[Lane]:
    session = state.session
    entries = [session.entries[index] for index in members]
    lanes = []
    if session.outlining and entries[0].scan.volume:
        lanes.append(Lane("Outlines", [_lesion_band(state, lesion, len(members)) for lesion in Lesion]))
    if session.cards:
        calls = [[_answer_colour(entry.answer(model)) for entry in entries] for model in session.cards]
        lanes.append(Lane("Models", calls))
    if not lanes or any(entry.grade for entry in entries):
        lanes.append(Lane("Grades", [[_colour(entry.grade, 1) if entry.grade else "" for entry in entries]]))
    return lanes


def slice_in_words(state: ReviewState, members: Sequence[int], number: int) -> str:
    """Say on several lines what the strip shows of one slice."""
    entry = state.session.entries[members[number]]
    lines = [f"{'Slice' if entry.scan.volume else 'Scan'} {number + 1}"]
    if entry.scan.volume:
        lines += [capitalised(LESION_NAMES[lesion]) for lesion in Lesion if number in _slices_with(state, lesion)]
    for model, card in state.session.cards.items():
        if answer := entry.answer(model):
            lines.append(f"{card.name}: {answer.verdict}")
    if entry.grade:
        lines.append(f"Your grade: {entry.grade}")
    return "\n".join(lines)


def _slices_with(state: ReviewState, lesion: Lesion) -> Sequence[int]:
    measurement = state.series.numbers.measurement
    size = measurement.retina.lesions.get(lesion) if measurement else None
    return size.slices if size else ()


def _lesion_band(state: ReviewState, lesion: Lesion, count: int) -> list[str]:
    numbers = set(_slices_with(state, lesion))
    return [LESION_COLOURS[lesion] if number in numbers else "" for number in range(count)]


def _answer_colour(answer: Prediction | None) -> str:
    if answer is None:
        return ""
    if answer.is_other_disease:
        return _colour(OTHER, 1)
    if not answer.call:
        return DISABLED
    if answer.call in HEALTHY_CLASSES:
        return _colour(answer.call, FAINT)
    return _colour(answer.call, UNSURE_OPACITY if answer.status == UNSURE else 1)


@cache
def _colour(name: str, opacity: float) -> str:
    colour = class_colour(name)
    colour.setAlphaF(opacity)
    return colour.name(QColor.NameFormat.HexArgb)
