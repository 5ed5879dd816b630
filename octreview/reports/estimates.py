"""This puts an estimate into the words of one table cell."""

from octreview.evaluation.estimates import Estimate
from octreview.reports.figures import PERCENTAGES

SHARES = frozenset({*PERCENTAGES, "sensitivity", "specificity", "precision", "f1", "ppv", "npv", "refused"})
UNDEFINED = "–"
ABOUT_INTERVALS = (
    "Intervals are for 95%, and come from resampling patients. A share whose hits or misses come from fewer than "
    "five patients has an exact binomial interval, with one trial for each patient."
)


def estimate_text(estimate: Estimate, figure: str) -> str:
    """Give a share as in `92.3% (86.0–97.1) 131/142`, and any other figure as in `0.981 (0.960–0.995)`."""
    if estimate.value is None:
        return UNDEFINED
    scale, digits = _scale(figure)
    text = f"{estimate.value * scale:.{digits}f}"
    if figure in SHARES:
        text += "%"
    if estimate.interval:
        low, high = (f"{bound * scale:.{digits}f}" for bound in estimate.interval)
        text += f" ({low} to {high})" if low.startswith("-") else f" ({low}–{high})"
    if estimate.out_of is not None:
        text += f" {estimate.hits:,}/{estimate.out_of:,}"
    return text


def difference_text(estimate: Estimate, figure: str) -> str:
    """A difference of shares is in percentage points."""
    if estimate.value is None:
        return UNDEFINED
    scale, digits = _scale(figure)
    value, *bounds = (f"{number * scale:+z.{digits}f}" for number in (estimate.value, *(estimate.interval or ())))
    return f"{value} ({bounds[0]} to {bounds[1]})" if bounds else value


def _scale(figure: str) -> tuple[int, int]:
    """Return the factor and the number of decimals."""
    return (100, 1) if figure in SHARES else (1, 3)
