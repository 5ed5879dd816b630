"""A time line holds one eye's central thickness and fluid at each visit, with its injections and acuities."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from octreview.anatomy.slices import Quantity
from octreview.review.follow_up.care import CareEvent
from octreview.review.follow_up.examination import Examination


class TrendPoint(NamedTuple):
    date: datetime.date
    quantity: Quantity
    continues: bool  # whether it can be compared with the point before it


@dataclass(frozen=True)
class TimeLine:
    visits: Sequence[datetime.date] = ()  # whether or not they have been measured
    central_um: Sequence[TrendPoint] = ()
    fluid_nl: Sequence[TrendPoint] = ()
    acuities: Sequence[CareEvent] = ()
    injections: Sequence[CareEvent] = ()

    @property
    def dates(self) -> list[datetime.date]:
        return sorted({*self.visits, *(event.date for event in (*self.acuities, *self.injections))})

    @property
    def has_breaks(self) -> bool:
        return any(not point.continues for trend in (self.central_um, self.fluid_nl) for point in trend[1:])


def trends(examinations: Mapping[datetime.date, Examination]) -> tuple[list[TrendPoint], list[TrendPoint]]:
    """Return the central thickness and the fluid by date. A line joins only visits that share a baseline."""
    central_um, fluid_nl = [], []
    last_central: Examination | None = None
    last_fluid: Examination | None = None
    for date, examination in sorted(examinations.items()):
        baseline = examination.baseline or examination
        if examination.central_um:
            central_um.append(TrendPoint(date, examination.central_um, baseline is last_central))
            last_central = baseline
        if examination.fluid_nl:
            fluid_baseline = baseline if examination.covers_baseline else examination
            fluid_nl.append(TrendPoint(date, examination.fluid_nl, fluid_baseline is last_fluid))
            last_fluid = fluid_baseline
    return central_um, fluid_nl
