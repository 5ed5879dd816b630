"""The models' calls decide which scans are read first, and what is said of a volume as a whole."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from octreview.domain.classes import NORMAL
from octreview.domain.prediction import CIRCLE_SCAN, OPTIC_DISC, UNFAMILIAR, UNSURE, ModelId
from octreview.review.entry import Entry

MOST_RUNS = 4
OTHER_DISEASE = 1
_RANKS = {"CNV": 0, "DME": 0, "ABNORMAL": 0, "AMD": 0, UNFAMILIAR: 2, OPTIC_DISC: 2, CIRCLE_SCAN: 2, NORMAL: 3}


def class_urgency(name: str) -> int:
    """The lower, the more urgent."""
    return _RANKS.get(name, OTHER_DISEASE)


def is_not_macula(entry: Entry) -> bool:
    """Tell whether any model has passed over the scan as a circle scan or one through the optic disc."""
    return any(answer.not_macula for answer in entry.declined.values())


def urgency(entry: Entry) -> tuple[int, float]:
    """Rank by the most urgent call: the surest disease first, then scans with no class, then the least sure NORMAL."""
    ranks = [
        (class_urgency(answer.call), answer.confidence if answer.call == NORMAL else -answer.confidence)
        for answer in entry.predictions.values()
    ]
    if is_not_macula(entry):
        ranks.append((class_urgency(UNFAMILIAR), 0))
    elif entry.declined:
        ranks.append((OTHER_DISEASE, 0))  # behind every call of such a disease, whose second number is negative
    return min(ranks, default=(class_urgency(UNFAMILIAR), 0))


def summarise_group(entries: Sequence[Entry], model: ModelId) -> str:
    """Name every disease that any slice is called, since a mean would let a small lesion vanish among normal slices."""
    noun = "slice" if entries[0].scan.volume else "scan"
    called: dict[str, list[int]] = defaultdict(list)
    unanswered, unsure = 0, []
    for number, entry in enumerate(entries, 1):
        answer = entry.answer(model)
        if answer is None:
            unanswered += 1
            continue
        called[answer.call or answer.status].append(number)
        if answer.status == UNSURE:
            unsure.append(number)
    normal = len(called.pop(NORMAL, []))
    most_urgent_first = sorted(called, key=lambda name: (class_urgency(name), -len(called[name])))
    parts = [f"{name} on {numbers_in_words(called[name], noun)}" for name in most_urgent_first]
    if normal and called:
        parts.append(f"NORMAL on the other {normal}")
    elif normal and unanswered:
        parts.append(f"NORMAL on {normal}")
    elif normal:
        parts.append(f"NORMAL on all {normal}")
    if unsure:
        parts.append(f"{UNSURE} of {numbers_in_words(unsure, noun)}")
    if unanswered:
        parts.append(f"no answer for {unanswered}")
    return "; ".join(parts)


def numbers_in_words(numbers: list[int], noun: str) -> str:
    """Give rising numbers as runs, such as "slices 3–7, 12"."""
    by_run = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in by_run]
    named = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_RUNS])
    words = f"{noun}s {named}" if len(numbers) > 1 else f"{noun} {named}"
    if more := sum(map(len, runs[MOST_RUNS:])):
        return f"{words} and {more} more"
    return words
