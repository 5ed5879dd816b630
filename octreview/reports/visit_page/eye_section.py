"""An eye's section of the page keeps the readers' work apart from the models' results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate

from octreview.domain.form import Form
from octreview.domain.geometry import Spacing
from octreview.reports.eye.change_in_words import interval_in_words
from octreview.reports.eye.triage import Triage
from octreview.reports.visit_page.figures import (
    Figure,
    earlier_figure,
    localizer_figure,
    map_figures,
    slice_figure,
    slices_to_show,
)
from octreview.reports.visit_page.models import measurement_lines, verdict_lines
from octreview.reports.visit_page.readers import Conclusion, conclusions, readers_notes
from octreview.reports.visit_page.shown_visit import ShownVisit
from octreview.review.entry import Entry
from octreview.review.follow_up.care import care_events
from octreview.review.follow_up.comparison import Comparison, compare_visits, on_grid_of
from octreview.review.follow_up.examination import Examiner, main_examination
from octreview.review.project.record import Kind
from octreview.review.readers.sign_off import EYE_NAMES
from octreview.support.parallel import Progress
from octreview.support.text import joined

# What goes past these limits is put on further pages, or the first would have to shrink until it could not be read.
MOST_SMALL_FIGURES = 4
MOST_NOTE_CHARACTERS = 700
CHARACTERS_A_LINE = 55


@dataclass(frozen=True)
class EyeSection:
    heading: str
    scans: str
    conclusions: list[Conclusion]
    care: str
    notes: list[str]
    main_slice: Figure
    small_figures: list[Figure]
    by_models: list[str]
    warning: str
    maps: list[Figure]
    further_notes: list[str]
    further_slices: list[Figure]
    compared_with: list[Entry]


class SectionMaker:
    def __init__(self, examiner: Examiner, triage: Triage, form: Form, progress: Progress) -> None:
        self._folder = examiner.folder
        self._examine = cache(partial(examiner.examine, progress=progress))
        self._triage = triage
        self._form = form
        self._verdicts = {scan: verdict for series, verdict in triage.verdicts for scan in series.scans}

    def section(self, visit: ShownVisit, of_eye: Sequence[ShownVisit]) -> EyeSection:
        """`of_eye` are the eye's visits, oldest first, with this one among them."""
        main_slice, *others = slices_to_show(visit, self._triage)
        examination = self._examine(visit.series_with(main_slice))
        if not examination.is_macular_map:
            examination = main_examination(visit.series, self._examine)
        place = of_eye.index(visit)
        earlier = of_eye[place - 1] if place else None
        comparison, last_central_um = None, None
        if earlier:
            last = main_examination(earlier.series, self._examine, examination.series)
            last_central_um = last.central_um
            comparison = compare_visits(on_grid_of(examination, last) or last, examination)  # as the follow-up does
        small_figures = self._beside(visit, [main_slice, *others], comparison, earlier)
        small_figures += [self._slice_figure(visit, entry) for entry in others]
        notes = readers_notes(visit, self._form, partial(self._spacing, visit))
        fitting = _count_that_fit(notes)
        by_models = verdict_lines(visit, self._verdicts)
        by_models += measurement_lines(visit, examination, comparison, last_central_um)
        warning = ""
        if comparison and comparison.warning:
            warning = f"The last visit was on {comparison.first.date}. {comparison.warning}"
        return EyeSection(
            heading=EYE_NAMES[visit.eye],
            scans=visit.description,
            conclusions=conclusions(visit),
            care=_care_in_words(visit, of_eye),
            notes=notes[:fitting],
            main_slice=self._slice_figure(visit, main_slice),
            small_figures=small_figures[:MOST_SMALL_FIGURES],
            by_models=[line for line in by_models if line],
            warning=warning,
            maps=map_figures(examination, comparison),
            further_notes=notes[fitting:],
            further_slices=small_figures[MOST_SMALL_FIGURES:],
            compared_with=earlier.entries if earlier else [],
        )

    def _spacing(self, visit: ShownVisit, entry: Entry) -> Spacing | None:
        """The file's own comes first, and then that of a stated protocol."""
        return entry.scan.spacing or self._examine(visit.series_with(entry)).bearings(entry.scan).spacing

    def _slice_figure(self, visit: ShownVisit, entry: Entry) -> Figure:
        return slice_figure(self._folder, self._examine(visit.series_with(entry)), entry, visit.name_of(entry))

    def _beside(
        self, visit: ShownVisit, shown: list[Entry], comparison: Comparison | None, earlier: ShownVisit | None
    ) -> list[Figure]:
        """Draw the first slice's localizer, and the visit before at that slice's place."""
        series = visit.series_with(shown[0])
        numbers = [series.scans.index(entry.scan) for entry in shown if entry in visit.series[series]]
        examination = self._examine(series)
        figures = [localizer_figure(self._folder, examination, numbers)]
        if comparison and earlier:
            if comparison.second is not examination:
                comparison = compare_visits(comparison.first, examination)
            figures.append(
                earlier_figure(self._folder, comparison, numbers[0], earlier.series[comparison.first.series])
            )
        return [figure for figure in figures if figure]


def _count_that_fit(notes: Sequence[str]) -> int:
    lengths = accumulate(max(len(note), CHARACTERS_A_LINE) for note in notes)
    return sum(length <= MOST_NOTE_CHARACTERS for length in lengths)


def _care_in_words(visit: ShownVisit, of_eye: Sequence[ShownVisit]) -> str:
    """Nothing that came after the visit is told, so that its page stays the same."""
    if visit.date is None:
        return ""
    works = [entries[0].work for other in of_eye for entries in other.series.values()]
    sentences = []
    acuities = [event for event in care_events(works, Kind.ACUITY) if event.date <= visit.date]
    if acuities:
        dated = [joined(event.text, event.date != visit.date and f"on {event.date}") for event in acuities[::-1][:2]]
        sentences.append(f"Acuity {'; before that '.join(dated)}.")
    injections = [event for event in care_events(works, Kind.INJECTION) if event.date <= visit.date]
    if injections and injections[-1].date == visit.date:
        sentences.append(f"Injected on this day: {injections.pop().text}.")
    if injections:
        last = injections[-1]
        interval = interval_in_words(last.date, visit.date)
        sentences.append(f"Last injection before: {last.text} on {last.date}, {interval} earlier.")
    return " ".join(sentences)
