import re
from datetime import date
from itertools import count

import pypdfium2
import pytest
from made_up import made_up_prediction

from octreview.domain.geometry import Pattern, Position
from octreview.domain.scan import Laterality, Scan
from octreview.inference.predictor import Predictor
from octreview.reports.patient_summary import scans_with, summarise_patient
from octreview.review.entry import Entry
from octreview.review.marks import Mark, mark_topic
from octreview.review.project.record import GRADE, NOTE, Record
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import no_progress

# In points. Qt also draws the lines next to a page break outside this area, where they are clipped away.
TEXT_AREA = {"bottom": 59, "top": 802}
CALLS = {"C": [0.97, 0.01, 0.01, 0.01], "N": [0.01, 0.01, 0.01, 0.97]}


@pytest.fixture
def series(synthetic, starter):
    """Make one series of the patient P7 from its calls, such as "NCN", and from how far down each slice lies in mm."""
    paths = iter(sorted(path.relative_to(synthetic).as_posix() for path in synthetic.glob("*/*.png")))
    numbers = count()

    def make(month, calls, depths=None, eye=Laterality.RIGHT, is_volume=True):
        volume = f"volume {next(numbers)}" if is_volume else ""
        entries = []
        for number, call in enumerate(calls):
            geometry = {}
            if depths:
                position = Position((0, depths[number]), (6, depths[number]))
                geometry = {"pattern": Pattern.RASTER, "position": position}
            scan = Scan(next(paths), patient="P7", volume=volume, eye=eye, date=date(2026, month, 1), **geometry)
            entries.append(Entry(scan, predictions={starter.id: made_up_prediction(starter.card, CALLS[call])}))
        return entries

    return make


@pytest.fixture
def summarise(synthetic, starter, cache):
    def make(*series):
        entries = [entry for slices in series for entry in slices]
        return summarise_patient(entries, ScanFolder(synthetic), [Predictor(starter, cache, "cpu")], None, no_progress)

    return make


def sections(summary):
    """Give the HTML of each series by its heading."""
    return {match[1]: block for block in summary.blocks if (match := re.search("<h3>(.*?)</h3>", block))}


def add_work(entry, topic, value):
    entry.work = entry.work.after([Record("", "", "", 0, "", 0, "Ann", value, topic)])


def test_every_series_of_a_visit_is_pictured(series, summarise):
    shown = sections(summarise(series(3, "NN"), series(3, "NN"), series(3, "NN"), series(3, "CC"), series(2, "NN")))
    assert list(shown) == [
        *(f"2026-03-01, OD, series {number} of 4, 2 slices" for number in range(1, 5)),
        "2026-02-01, OD, 2 slices",
    ]
    assert all("<img" in html for html in shown.values())
    assert "CNV, read first. MoE says CNV on slices 1–2." in shown["2026-03-01, OD, series 4 of 4, 2 slices"]


def test_an_older_visit_is_left_out_only_if_all_of_it_is_normal(series, summarise):
    visits = [series(month, "CC" if month == 1 else "NN") for month in range(1, 8)]
    add_work(visits[1][0], GRADE, "DME")
    add_work(visits[2][0], NOTE, "a membrane")
    summary = summarise(*visits)
    shown = {heading[:7]: html for heading, html in sections(summary).items()}
    assert list(shown) == ["2026-07", "2026-06", "2026-05", "2026-03", "2026-02", "2026-01"]
    assert "CNV on slices 1–2" in shown["2026-01"] and "DME on slice 1" in shown["2026-02"]
    assert "a membrane" in "".join(summary.blocks) and "Not shown: 2026-04-01." in summary.blocks[-1]


@pytest.mark.parametrize(
    ("latest", "earlier", "caption"),
    [
        ({"depths": [1, 2, 3]}, {"depths": [3, 2, 1]}, "Slice 3 is shown. It is at the same place"),
        ({"depths": [1, 2, 3]}, {"depths": [4, 5, 6]}, "Slice 2 is shown. It is at another place"),
        ({}, {}, "Slice 1 is shown. It is as far through its volume"),
        ({}, {"is_volume": False}, "Scan 2 is shown. It may be at another place"),
        ({"eye": Laterality.UNKNOWN}, {"eye": Laterality.UNKNOWN}, "Slice 2 is shown. It may be at another place"),
    ],
)
def test_an_earlier_visit_is_pictured_at_the_latests_place_or_says_that_it_is_not(
    series, summarise, latest, earlier, caption
):
    now, before = sections(summarise(series(2, "CNN", **latest), series(1, "NCN", **earlier))).values()
    assert "Slice 1 is shown.<" in now
    assert caption in before


def test_lone_scans_keep_a_verdict_each_and_the_most_urgent_is_pictured(series, summarise):
    (html,) = sections(summarise(series(1, "NNNC", is_volume=False))).values()
    assert html.index("on scan 4: CNV, read first. MoE says CNV.") < html.index("on scans 1–3: NORMAL, read last.")
    assert "Scan 4 is shown" in html


def test_notes_and_marks_are_whole_and_flow_onto_further_pages(series, summarise, pdf_writer, tmp_path):
    slices = series(1, "NNNNNN")
    words = [f"w{number}x" for number in range(1500)]
    add_work(slices[0], NOTE, " ".join(words))
    for number, entry in enumerate(slices):
        mark = Mark(shape="point", finding=f"finding {number}", points=((9, 9),), size=(512, 496))
        add_work(entry, mark_topic("1"), mark.model_dump_json())
    pdf_writer()
    summarise(slices).write(tmp_path / "s.pdf")
    with pypdfium2.PdfDocument(tmp_path / "s.pdf") as document:
        assert len(document) > 2
        assert all("Patient P7" in page.get_textpage().get_text_range() for page in document)
        text = " ".join(page.get_textpage().get_text_bounded(**TEXT_AREA) for page in document)
    assert re.findall(r"w\d+x", text) == words  # a line that a page break cuts would be there twice
    assert re.findall(r"finding (\d)", text) == list("012345")


def test_a_patients_page_joins_only_equal_ids():
    entries = [Entry(Scan(f"{number}.png", patient=patient)) for number, patient in enumerate(("P007", "p7", "P007"))]
    assert scans_with(entries[0], entries) == [entries[0], entries[2]]
