"""These are the demo's patients, and how the disease of each eye goes from visit to visit."""

import datetime
from typing import NamedTuple

from octreview.domain.classes import CNV, DME, DRUSEN, NORMAL
from octreview.domain.scan import Laterality

RIGHT, LEFT = Laterality.RIGHT, Laterality.LEFT
VISITS = (datetime.date(2026, 1, 12), datetime.date(2026, 2, 9), datetime.date(2026, 3, 9))


class DrawnEye(NamedTuple):
    patient: str
    side: Laterality
    disease: str
    activity: tuple[float, ...] = (1, 1, 1)  # at each visit, from 0 to 1

    @property
    def seed(self) -> list[int]:
        return list(f"{self.patient} {self.side}".encode())


EYES = (
    DrawnEye("Synthetic 1", RIGHT, NORMAL),
    DrawnEye("Synthetic 1", LEFT, NORMAL),
    DrawnEye("Synthetic 2", RIGHT, DRUSEN, (0.9, 0.95, 1)),
    DrawnEye("Synthetic 2", LEFT, CNV, (1, 0.45, 0.8)),  # it responds, and then recurs
    DrawnEye("Synthetic 3", RIGHT, DME, (1, 0.75, 0.5)),
    DrawnEye("Synthetic 3", LEFT, NORMAL),
)
