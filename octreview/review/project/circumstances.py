"""A record says how its scan came before the reader, and which calls were on show.

The project stores both as codes. Grades files and the history give them in words, and these words are part of the
grades file's format.
"""

import re

Term = tuple[str, ...]  # a code, and the values that fill its wording
Selection = tuple[Term, ...]  # a worklist, and then each filter on it
Calls = tuple[tuple[str, str], ...]  # each model's name with its call

SUBSET = "subset"  # a list that was opened from an analysis, under its own title
WORDING = {
    "patients": "Patients, urgent first",
    "eyes": "Eye by eye",
    "all": "All scans",
    "by-patient": "By patient, eye and visit",
    "urgent-volumes": "Urgent first, one a volume",
    "urgent": "Urgent first",
    "least-certain": "Least certain first",
    "in-doubt": "Unsure or unfamiliar",
    "other-disease": "Another disease",
    "outlines-in-doubt": "Outlines most in doubt",
    "not-macula": "Not the macula",
    "models-disagree": "The models disagree",
    "ungraded": "Not graded",
    "graded": "Graded",
    "flagged": "Flagged",
    "annotated": "With my marks or notes",
    "sample": "Random sample",
    "unreadable": "Unreadable",
    "disputed": "Readers disagree",
    "searched": "one search by name or patient",
    "confidence-under": "Under {}%",
    "confidence-from": "{}% or more",
    "expert-path": "path {}",
    "graded-as": "Graded {}",
    "labelled-as": "Labelled {}",
    "against-label": "{} differs from the label",
    "called": "{} says {}",
    SUBSET: "{}",
}
# Any other worklist, and any filter, picks scans for some property of their own.
UNSELECTIVE = {"all", "eyes", "by-patient", "sample", "ungraded"}


def is_selective(selection: Selection) -> bool:
    return any(code not in UNSELECTIVE for code, *_ in selection)


def selection_in_words(selection: Selection) -> str:
    return ", ".join(WORDING[code].format(*values) for code, *values in selection)


def parse_selection(words: str) -> Selection:
    """Undo `selection_in_words`. Words that are not understood are kept as a subset's title."""
    terms = []
    while words:
        term, words = _first_term(words)
        terms.append(term)
    return tuple(terms)


def _first_term(words: str) -> tuple[Term, str]:
    for code, pattern in _PATTERNS.items():
        if match := pattern.match(words):
            return (code, *match.groups()), words[match.end() :]
    return (SUBSET, words), ""


_PATTERNS = {
    code: re.compile(re.escape(wording).replace(r"\{\}", "([^,]+?)") + r"(?:, (?=.)|\Z)")
    for code, wording in WORDING.items()
    if code != SUBSET
}


def calls_in_words(calls: Calls) -> str:
    return "; ".join(f"{model}: {call}" if model else call for model, call in calls)


def parse_calls(words: str) -> Calls:
    parts = (part.rpartition(": ") for part in words.split("; ") if part)
    return tuple((model, call) for model, _, call in parts)
