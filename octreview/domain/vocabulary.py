"""The vocabulary is the set of classes that readers grade with. It belongs to the project, not to any model."""

from dataclasses import dataclass

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.errors import UserError

UNGRADABLE, OTHER = "UNGRADABLE", "OTHER"
DIGITS = "1234567890"
CHOICE_KEYS = tuple(prefix + digit for prefix in ("", "Alt+", "Ctrl+Alt+") for digit in DIGITS)
MOST_CLASSES = len(CHOICE_KEYS)
LONGEST_CLASS = 40


@dataclass(frozen=True)
class Vocabulary:
    classes: tuple[str, ...] = DEFAULT_CLASSES  # in the order of their keys

    @classmethod
    def parse(cls, text: str) -> "Vocabulary":
        """Take the classes as a user types them, with commas between them."""
        names = (" ".join(name.upper().split()) for name in text.split(","))
        classes = tuple(name for name in dict.fromkeys(names) if name not in ("", OTHER, UNGRADABLE))
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise UserError(f"Give between 2 and {MOST_CLASSES} classes, with commas between them.")
        if max(map(len, classes)) > LONGEST_CLASS:
            raise UserError(f"A class can have at most {LONGEST_CLASS} characters.")
        return cls(classes)

    @property
    def keys(self) -> dict[str, str]:
        """Give the key for each grade. A project of an earlier release may have classes past the last key."""
        keys = dict.fromkeys(self.classes, "")
        keys.update(zip(self.classes, CHOICE_KEYS, strict=False))
        return keys | {OTHER: "O", UNGRADABLE: "U"}
