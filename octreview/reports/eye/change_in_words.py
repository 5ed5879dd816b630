"""These functions word an examination and its change, for the follow-up and for the printed page."""

import datetime
from collections.abc import Sequence

from octreview.anatomy.slices import Quantity
from octreview.reports.eye.amounts import amount
from octreview.review.follow_up.comparison import Comparison
from octreview.review.follow_up.examination import Examination
from octreview.support.text import counted, joined

DAYS_A_WEEK, DAYS_A_MONTH = 7, 30.44
LONGEST_IN_DAYS, LONGEST_IN_WEEKS = 13, 26


def interval_in_words(earlier: datetime.date, later: datetime.date) -> str:
    """Injections are spaced in weeks, so those are the unit for up to half a year."""
    days = (later - earlier).days
    if days <= LONGEST_IN_DAYS:
        return counted(days, "day")
    if days <= LONGEST_IN_WEEKS * DAYS_A_WEEK:
        return counted(round(days / DAYS_A_WEEK), "week")
    return counted(round(days / DAYS_A_MONTH), "month")


def numbers_in_brief(examination: Examination) -> str:
    central, fluid = examination.central_um, examination.fluid_nl
    return joined(
        central and f"central thickness {amount(central, 'µm')}", fluid and f"fluid {amount(fluid, 'nL')}", by=", "
    )


def change_in_words(comparison: Comparison) -> str:
    """Give such as "In 8 weeks: central thickness -42 µm, fluid -130 nL.", or nothing if no change is known."""
    central, fluid = comparison.central_change_um, comparison.fluid_change_nl
    earlier, later = comparison.first.date, comparison.second.date
    changes = joined(
        central and f"central thickness {_change(central, 'µm')}",
        fluid and f"fluid {_change(fluid, 'nL')}",
        by=", ",
    )
    if not (changes and earlier and later):
        return ""
    if earlier == later:
        return f"Between two scans of one day: {changes}."
    return f"In {interval_in_words(earlier, later)}: {changes}."


def _change(quantity: Quantity, unit: str) -> str:
    """Otherwise "fluid 0 nL" would be taken for a dry retina."""
    if round(quantity.value):
        return amount(quantity, unit, signed=True)
    return "perhaps unchanged" if quantity.in_doubt else "unchanged"


def whose_outlines(*examinations: Examination) -> str:
    """Say what the numbers rest on."""
    if not any(examination.is_macular_map or examination.corrections for examination in examinations):
        return ""
    corrections = [
        joined(examination.corrections, _told_apart(examination, examinations)) + "."
        for examination in examinations
        if examination.corrections
    ]
    return joined("Measured from a model's outlines.", *corrections)


def _told_apart(examination: Examination, examinations: Sequence[Examination]) -> str:
    if len(examinations) == 1:
        return ""
    eye = examination.series.scans[0].eye
    has_both_eyes = any(other.series.scans[0].eye != eye for other in examinations)
    return f"({eye if has_both_eyes else examination.date})"


def whose_grid(*examinations: Examination) -> str:
    """Say so if a visit is measured on another's grid, since its own side panel may then show other numbers."""
    dates = {str(examination.baseline.date) for examination in examinations if examination.baseline}
    return f"The grid is that of {' and '.join(sorted(dates))}." if dates else ""
