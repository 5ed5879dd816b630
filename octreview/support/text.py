"""These put counts and parts of a sentence into words."""

from collections.abc import Sequence
from itertools import groupby

MOST_RUNS = 4


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def joined(*parts: object, by: str = " ") -> str:
    """Join the parts, leaving out those that are empty or None."""
    return by.join(str(part) for part in parts if part)


def listed(names: Sequence[str]) -> str:
    """Join names as in "Ann, Bo and Cy"."""
    return joined(", ".join(names[:-1]), *names[-1:], by=" and ")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def numbers_in_words(numbers: list[int], noun: str) -> str:
    """Give rising numbers as runs, such as "slices 3–7, 12"."""
    by_run = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in by_run]
    named = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_RUNS])
    words = f"{noun}s {named}" if len(numbers) > 1 else f"{noun} {named}"
    if more := sum(map(len, runs[MOST_RUNS:])):
        return f"{words} and {more} more"
    return words
