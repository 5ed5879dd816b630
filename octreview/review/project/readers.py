"""A reader is the same person however their name is typed."""

import unicodedata
from collections.abc import Iterable


def tidy_name(name: str) -> str:
    """Compose accents, and drop stray spaces and invisible characters."""
    composed = unicodedata.normalize("NFC", name)
    visible = "".join(letter for letter in composed if unicodedata.category(letter) != "Cf")
    return " ".join(visible.split())


def reader_key(name: str) -> str:
    """Give the same text for `ann` and `Ann`, and for all Unicode spellings of José."""
    return unicodedata.normalize("NFKC", tidy_name(name).casefold())


def known_spelling(name: str, known: Iterable[str]) -> str:
    """Return the name as one of the known readers has it, or tidied if it is a new one."""
    key = reader_key(name)
    return next((other for other in known if reader_key(other) == key), tidy_name(name))
