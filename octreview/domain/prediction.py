"""A prediction is a classifier's answer for one scan."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Pattern
from octreview.domain.scan import Scan

NOT_CLASSIFIED, UNSURE, UNFAMILIAR = "not classified", "unsure", "unfamiliar"
OTHER_DISEASE = "other"  # the status of a B-scan with a disease that is none of the model's classes
OPTIC_DISC, CIRCLE_SCAN = "optic disc", "circle scan"
NOT_MACULA = (OPTIC_DISC, CIRCLE_SCAN)  # the statuses of scans that no model is made for
SEEN_COLUMN = "seen"
SEEN = "yes"  # in that column of a predictions file, where the model learned from the scan or its patient
ModelId = str


def stated_not_macula(scan: Scan) -> str:
    """Return one of `NOT_MACULA` if the scan's file says so, and otherwise nothing."""
    if scan.pattern == Pattern.CIRCLE:
        return CIRCLE_SCAN
    return OPTIC_DISC if scan.optic_disc else ""


@dataclass(frozen=True, slots=True)
class TrainingMatch:
    """This says that a scan's pixels are those of a scan that a model learned from, or a near-copy of them."""

    source_keys: tuple[str, ...] = ()  # the keys to the card's hashed patients that this scan unlocks


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    call: str  # empty if the scan is unfamiliar, shows another disease or is not of the macula
    confidence: float  # the probability of the call
    status: str  # ok, unsure, unfamiliar, other or one of `NOT_MACULA`
    _answer: NDArray[np.void]  # one record with named fields, which takes less memory than an array for each
    match: TrainingMatch | None = None

    def to_bytes(self) -> bytes:
        """Return the network's answer, without the match."""
        return self._answer.tobytes()

    @property
    def verdict(self) -> str:
        """This is the call in words that keep its doubt, or else the reason why there is none."""
        if self.status == UNSURE:
            return f"{self.call} ({UNSURE})"
        if self.is_other_disease:
            return "another disease"
        return self.call or self.status

    @property
    def is_other_disease(self) -> bool:
        return self.status == OTHER_DISEASE

    @property
    def not_macula(self) -> bool:
        return self.status in NOT_MACULA

    @property
    def probabilities(self) -> NDArray[np.float32]:
        """These add up to 1, so they say which class it is if it is any of them."""
        return self._answer["probabilities"]

    @property
    def other_probability(self) -> float | None:
        """This is the probability of a disease that is none of the classes, or None if the model knows of none."""
        if "other" not in (self._answer.dtype.names or ()):
            return None
        return float(self._answer["other"])

    @property
    def routes(self) -> NDArray[np.float32]:
        """These are the routers' probabilities as (stages, experts). A network without experts has no rows."""
        return self._answer["routes"]

    @property
    def embedding(self) -> NDArray[np.float32]:
        """This vector has unit length."""
        return self._answer["embedding"]

    @property
    def familiarity(self) -> float:
        """This is the gate's score."""
        return float(self._answer["familiarity"])

    @property
    def experts(self) -> str:
        """This is the Top-1 path through the experts, counted from 1, such as `2-4-1`."""
        return "-".join(str(index + 1) for index in self.routes.argmax(1))


@dataclass(frozen=True, slots=True)
class Outcome:
    """It holds a prediction, or the problem that kept a scan from getting one. Neither means not yet classified."""

    scan: Scan
    digest: str = ""
    prediction: Prediction | None = None
    problem: str = ""

    @property
    def match(self) -> TrainingMatch | None:
        return self.prediction.match if self.prediction else None
