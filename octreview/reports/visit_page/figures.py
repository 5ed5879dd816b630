"""This chooses the slices that a visit's page shows, and draws them, their localizer and the maps."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from octreview.domain.verdict import Urgency, class_urgency
from octreview.domain.vocabulary import UNGRADABLE
from octreview.errors import UserError
from octreview.reports.eye.fundus_pictures import draw_front_view, draw_map
from octreview.reports.eye.map_colours import CHANGE, THICKNESS
from octreview.reports.eye.triage import Triage
from octreview.reports.pictures import Picture, as_picture
from octreview.reports.visit_page.b_scan import draw_b_scan
from octreview.reports.visit_page.shown_visit import ShownVisit
from octreview.review.entry import Entry
from octreview.review.follow_up.comparison import AlignedBy, Comparison
from octreview.review.follow_up.examination import Examination
from octreview.review.follow_up.same_place import Link
from octreview.review.marks import read_mark
from octreview.review.measuring.en_face import en_face
from octreview.review.measuring.front_view import FrontView, en_face_view, localizer_view, suits_en_face
from octreview.review.project.record import ADJUDICATION, GRADE
from octreview.review.readers.sign_off import KEY_SLICE
from octreview.scans.folder import ScanFolder

MOST_UNCHOSEN = 3  # marked slices, where the reader has chosen none


class Figure(NamedTuple):
    picture: Picture | None
    caption: str


def slices_to_show(visit: ShownVisit, triage: Triage) -> list[Entry]:
    """Take those that a reader chose. Without any, take marked ones, or one graded as disease, or the most telling."""
    verdicts = {scan: verdict for series, verdict in triage.verdicts for scan in series.scans}
    telling = {series.scans[verdict.telling_slice] for series, verdict in triage.verdicts}

    def rank(entry: Entry) -> tuple:
        given = [record.value for topic in (ADJUDICATION, GRADE) for record in entry.work.standing(topic)]
        by_readers = min((class_urgency(name) for name in given if name != UNGRADABLE), default=Urgency.LAST)
        answered = triage.entries[entry.scan]
        unfit = bool(answered.problem), answered.is_not_macula
        return by_readers, unfit, verdicts[entry.scan].urgency, entry.scan not in telling, not entry.scan.volume

    ranked = sorted(visit.entries, key=rank)
    chosen = [entry for entry in ranked if entry.work.standing(KEY_SLICE)]
    marked = [entry for entry in ranked if entry.work.marks]
    return chosen or marked[:MOST_UNCHOSEN] or ranked[:1]


def slice_figure(folder: ScanFolder, examination: Examination, entry: Entry, name: str) -> Figure:
    reading = folder.read(entry.scan)
    if reading.pixels is None or entry.digest not in ("", reading.digest):
        return Figure(None, f"{name} cannot be read, or has changed.")
    marks = [read_mark(record.value) for record in entry.work.marks]
    return Figure(as_picture(draw_b_scan(reading, marks, examination.bearings(entry.scan))), name)


def earlier_figure(folder: ScanFolder, comparison: Comparison, number: int, earlier: Sequence[Entry]) -> Figure | None:
    """Show the earlier visit where the later one's slice `number` lies, and say how sure that place is."""
    link = Link.from_second(comparison)
    match = link.matching_slice(number)
    if match is None:
        return None
    if link.is_placed and comparison.change_map and comparison.aligned_by != AlignedBy.FIXATION:
        place = "at the same place"
    elif link.is_placed or (link.start.series.is_volume and link.end.series.is_volume):
        place = "at about the same place"
    else:
        place = "perhaps at another place"
    return slice_figure(folder, comparison.first, earlier[match], f"{comparison.first.date}, {place}")


def localizer_figure(folder: ScanFolder, examination: Examination, numbers: Collection[int]) -> Figure | None:
    view = _front_view(folder, examination)
    return Figure(as_picture(draw_front_view(view, numbers)), view.name) if view else None


def map_figures(examination: Examination, comparison: Comparison | None) -> list[Figure]:
    figures = []
    if examination.thickness_map and examination.grid:
        drawn = draw_map(examination.thickness_map, examination.grid, examination.orientation, THICKNESS)
        figures.append(Figure(as_picture(drawn.image), "Thickness, µm"))
    if comparison and comparison.change_map and comparison.change_grid:
        drawn = draw_map(comparison.change_map, comparison.change_grid, examination.orientation, CHANGE)
        figures.append(Figure(as_picture(drawn.image), f"Change since {comparison.first.date}"))
    return figures


def _front_view(folder: ScanFolder, examination: Examination) -> FrontView | None:
    """An en-face view takes the place of a localizer on which the slices cannot be placed."""
    series, localizer = examination.series, examination.acquisition.localizer
    view = localizer_view(localizer, series.geometry) if localizer else None
    if (view is None or not view.slices) and suits_en_face(series, examination.positions):
        with suppress(UserError):  # a slice cannot be read
            return en_face_view(series, examination.positions, en_face(series, folder.read, lambda: True))
    return view
