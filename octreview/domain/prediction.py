"""A prediction is a classifier's answer for one scan."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.domain.scan import Scan

NOT_CLASSIFIED, UNSURE, UNFAMILIAR = "not classified", "unsure", "unfamiliar"
ModelId = str


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    call: str  # empty if the scan is unfamiliar
    confidence: float  # the probability of the call
    status: str  # ok, unsure or unfamiliar
    _answer: NDArray[np.void]  # one record with named fields, which takes less memory than an array for each

    def to_bytes(self) -> bytes:
        return self._answer.tobytes()

    @property
    def verdict(self) -> str:
        """The call in words that keep its doubt."""
        return f"{self.call} ({UNSURE})" if self.status == UNSURE else self.call or UNFAMILIAR

    @property
    def probabilities(self) -> NDArray[np.float32]:
        return self._answer["probabilities"]

    @property
    def routes(self) -> NDArray[np.float32]:
        """(stages, experts); no rows for a network without experts."""
        return self._answer["routes"]

    @property
    def embedding(self) -> NDArray[np.float32]:
        """Of unit length."""
        return self._answer["embedding"]

    @property
    def familiarity(self) -> float:
        """The gate's score."""
        return float(self._answer["familiarity"])

    @property
    def experts(self) -> str:
        """The Top-1 path, counted from 1: `2-4-1`."""
        return "-".join(str(index + 1) for index in self.routes.argmax(1))


@dataclass(frozen=True, slots=True)
class Outcome:
    """A prediction, or the problem that kept a scan from getting one. Neither means not yet classified."""

    scan: Scan
    digest: str = ""
    prediction: Prediction | None = None
    problem: str = ""
