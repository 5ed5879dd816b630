"""These strategies damage a sound file in the ways that disks, editors and people do."""

import copy
import os
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from octreview.errors import UserError

TIMES = int(os.environ.get("OCTREVIEW_TEST_EXAMPLES", "1"))  # so many times as many examples
NUMBERS = ("0", "-1", "1", "7", "0.5", "1,5", "1e-300", "1e39", "1e999", "nan", "inf", "9" * 20, "9" * 5000, "²", "٣")
WORDS = ("", " ", "x", "é", "\n", "\0", '"', ",", "..", "/", "[]", "{}", "null", "true", "0001-01-01", "x" * 300)
JUNK = st.sampled_from(NUMBERS + WORDS)
JUNK_VALUES = (None, True, 0, -1, 1, 7, 2**70, 0.5, 1e300, float("nan"), float("inf"), "", "x", "\0", "x" * 300)
JUNK_COLLECTIONS = ([], [0], ["x"], [[]], [0, 0], [None, None, None], {}, {"x": 1})
JUNK_BYTES = (b"\0", b"\1", b"\x80", b"\xff", bytes(4), b"\1\0\0\0", b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x7f" * 8)


def for_any(*strategies, examples=40):
    """Like `given`, with the same examples in every run."""
    seeded = settings(derandomize=True, database=None, deadline=None, max_examples=examples * TIMES)
    return lambda test: seeded(given(*strategies)(test))


def unless_refused(read, *arguments):
    """Return the result, or None after a refusal in one line. Any other error fails the test."""
    try:
        return read(*arguments)
    except UserError as error:
        assert str(error) and "\n" not in str(error)
        return None


@st.composite
def mistyped(draw, text, only=r"[\w.]+|[^\w\s]"):
    """Replace up to three words or signs, or else matches of `only`, and at times cut the text short."""
    parts = re.split(f"({only})", text)
    random = draw(st.randoms(use_true_random=True))  # which, unlike `integers`, does not favour the start
    for _ in range(random.randint(1, 3)):
        junk = parts[1::2] if random.random() < 0.2 else NUMBERS + WORDS
        parts[random.randrange(1, len(parts), 2)] = random.choice(junk)
    if random.random() < 0.1:
        del parts[random.randrange(len(parts)) :]
    return "".join(parts)


@st.composite
def corrupted(draw, content, places=None):
    """Overwrite up to three of these places, and at times cut the content short."""
    damaged = bytearray(content)
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        place, junk = random.choice(places or range(len(content))), random.choice(JUNK_BYTES)
        damaged[place : place + len(junk)] = junk
    if random.random() < 0.1:
        del damaged[random.randrange(len(damaged)) :]
    return bytes(damaged)


@st.composite
def with_wrong_value(draw, document):
    """Replace or remove one value, at any depth, of what was read from JSON or TOML."""
    random = draw(st.randoms(use_true_random=True))
    holder = {"document": copy.deepcopy(document)}
    parent, key = random.choice(list(_places(holder)))
    if parent is not holder and random.random() < 0.1:
        del parent[key]
    else:
        parent[key] = copy.deepcopy(random.choice(JUNK_VALUES + JUNK_COLLECTIONS))
    return holder["document"]


def _places(parent):
    """The first few items of a list stand for the rest."""
    for key in parent if isinstance(parent, dict) else range(min(3, len(parent))):
        yield parent, key
        if isinstance(parent[key], dict | list):
            yield from _places(parent[key])
