"""A verdict is what the models together say of one series. It orders the reading, and is no referral decision."""

from dataclasses import dataclass
from enum import IntEnum

from octreview.domain.classes import CNV, DME, DRUSEN, HEALTHY_CLASSES


class Urgency(IntEnum):
    """The lowest is read first."""

    FIRST = 1
    SOON = 2
    ROUTINE = 3
    IN_DOUBT = 4
    LAST = 5

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Urgency.FIRST: "read first",
    Urgency.SOON: "read soon",
    Urgency.ROUTINE: "routine",
    Urgency.IN_DOUBT: "in doubt",
    Urgency.LAST: "read last",
}
_BY_CLASS = {
    **dict.fromkeys((CNV, "MNV", "PCV", "NAMD", "WET AMD", "NEOVASCULAR AMD", DME, "DMO"), Urgency.FIRST),
    **dict.fromkeys((DRUSEN, "DRY AMD", "EARLY AMD", "INTERMEDIATE AMD"), Urgency.ROUTINE),
    **dict.fromkeys(HEALTHY_CLASSES, Urgency.LAST),
}


def class_urgency(name: str) -> Urgency:
    """This is the urgency of a class where nothing else is known. A disease of unknown severity is read soon."""
    return _BY_CLASS.get(name.replace("_", " "), Urgency.SOON)


@dataclass(frozen=True, slots=True)
class Verdict:
    name: str  # a class, `OTHER`, or empty where there is no verdict
    urgency: Urgency
    reason: str
    telling_slice: int  # the one that shows most, counted from 0 within the series

    @property
    def headline(self) -> str:
        return f"{self.name}, {self.urgency.words}" if self.name else "none"
