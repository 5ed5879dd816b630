"""This words what the models have made of a visit: their verdicts, and what is measured from their outlines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from octreview.anatomy.slices import Quantity
from octreview.domain.outline import LESION_NAMES
from octreview.domain.scan import Scan
from octreview.domain.verdict import Verdict
from octreview.reports.eye.amounts import amount
from octreview.reports.eye.change_in_words import change_in_words, whose_outlines
from octreview.reports.visit_page.shown_visit import ShownVisit
from octreview.review.follow_up.comparison import Comparison, difference
from octreview.review.follow_up.examination import Examination
from octreview.support.text import capitalised, joined, numbers_in_words

SAME_UM = 2


def verdict_lines(visit: ShownVisit, verdicts: Mapping[Scan, Verdict]) -> list[str]:
    lines = []
    for group in visit.groups():
        of_group = [verdicts[entry.scan] for entry in group.entries]
        if len(set(of_group)) == 1:
            subject = joined("Verdict", group.name and f"on {group.name.lower()}")
            lines.append(f"{subject}: {of_group[0].headline}. {of_group[0].reason}.")
        else:
            lines += _lines_for_lone_scans(of_group)
    return lines


def measurement_lines(
    visit: ShownVisit, examination: Examination, comparison: Comparison | None, last_central_um: Quantity | None
) -> list[str]:
    """Give the numbers, their change since the visit before, and any corrections and protocol that they rest on."""
    numbers, name = _numbers(examination), visit.group_of(visit.series[examination.series][0]).name
    lines = [f"{name} is mapped. {numbers}" if name and numbers else numbers]
    measured = [examination]
    if comparison and comparison.change_map:
        other_centre = _other_centre(comparison, last_central_um)
        lines.append(joined(change_in_words(comparison), comparison.aligned_by, other_centre))
        measured.insert(0, comparison.first)
    if any(visit.corrections for visit in measured):
        lines.append(whose_outlines(*measured))
    if examination.protocol and examination.spacing:
        lines.append(f"All sizes, also those of marks, rest on a stated protocol: {examination.protocol.description}.")
    return lines


def _other_centre(comparison: Comparison, before: Quantity | None) -> str:
    """Say why the change is not the difference from the number on the last visit's page, if it is not."""
    now, change = comparison.second.central_um, comparison.central_change_um
    if not (before and now and change):
        return ""
    here = difference(now, change)
    if abs(here.value - before.value) <= SAME_UM:
        return ""
    return f"The last visit's {amount(before, 'µm')} was at another place; here it had {amount(here, 'µm')}."


def _numbers(examination: Examination) -> str:
    grid = examination.grid
    parts = []
    if examination.central_um:
        parts.append(f"central thickness {amount(examination.central_um, 'µm')}")
    if grid and grid.volume_mm3:
        parts.append(f"macular volume {amount(grid.volume_mm3, 'mm³', decimals=2)}")
    for lesion, size in examination.lesions.items():
        if size.volume_nl is not None and examination.is_macular_map:
            parts.append(f"{LESION_NAMES[lesion]} {amount(Quantity(size.volume_nl, size.in_doubt), 'nL')}")
    return f"{capitalised(', '.join(parts))}." if parts else ""


def _lines_for_lone_scans(verdicts: Sequence[Verdict]) -> list[str]:
    """Each has a verdict. Those that share one get one line, with the reason of the most urgent."""
    by_name = defaultdict(list)
    for number in sorted(range(len(verdicts)), key=lambda number: verdicts[number].urgency):
        by_name[verdicts[number].name].append(number + 1)
    lines = []
    for numbers in by_name.values():
        verdict = verdicts[numbers[0] - 1]
        which = f"Scan {numbers[0]}: " if len(numbers) > 1 else ""
        lines.append(
            f"Verdict on {numbers_in_words(sorted(numbers), 'scan')}: {verdict.headline}. {which}{verdict.reason}."
        )
    return lines
