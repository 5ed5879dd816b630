import datetime
import re

import pypdfium2
import pytest
from clinic import SCANNERS_GRID, write_visit
from drawn_eye import call_everything_normal, read_outlines_off_pictures, save_stand_in, write_lone_scan
from made_up import made_up_prediction

from octreview.anatomy.motion import Motion
from octreview.domain.scan import Laterality, Scan
from octreview.errors import UserError
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.reports.visit_page.page import Sources, day_of_visit, make_page, scans_with
from octreview.review.entry import Entry
from octreview.review.follow_up.care import CareEvent
from octreview.review.marks import Mark, mark_topic
from octreview.review.project.file import Project
from octreview.review.project.record import AMENDMENT, EYE_GRADE, NOTE, SIGN_OFF, Kind, Record, Work
from octreview.review.readers.sign_off import KEY_SLICE
from octreview.scans.folder import ScanFolder
from octreview.scans.stated_protocol import with_stated_protocol
from octreview.support.parallel import no_progress

# In points. Qt also draws the lines next to a page break outside this area, where they are clipped away.
TEXT_AREA = {"bottom": 59, "top": 802}
CALLS = {"C": [0.97, 0.01, 0.01, 0.01], "N": [0.01, 0.01, 0.01, 0.97]}


@pytest.fixture
def series(synthetic, starter):
    """Make one series of the patient P7 from its calls, such as "NCN"."""
    paths = iter(sorted(path.relative_to(synthetic).as_posix() for path in synthetic.glob("*/*.png")))

    def make(month, calls, eye=Laterality.RIGHT, is_volume=True):
        entries = []
        volume = f"volume {month} {calls}" if is_volume else ""
        for call in calls:
            date = datetime.date(2026, month, 1)
            scan = Scan(next(paths), patient="P7", volume=volume, eye=eye, date=date)
            entries.append(Entry(scan, predictions={starter.id: made_up_prediction(starter.card, CALLS[call])}))
        return entries

    return make


@pytest.fixture
def page_of(synthetic, starter, cache):
    def make(*series, visit=""):
        entries = [entry for slices in series for entry in slices]
        sources = Sources(ScanFolder(synthetic), Project(), [Predictor(starter, cache, "cpu")], None)
        return make_page(entries, day_of_visit(entries, visit), sources, no_progress)

    return make


def words_of(page):
    return " ".join(re.sub("<[^>]*>", " ", page.first_page).replace("&#39;", "'").split())


def record(topic, value, **fields):
    return Record("", "", "", 0, "", 0, "Ann", value, topic, **fields)


def add_work(entry, topic, value):
    entry.work = entry.work.after([record(topic, value)])


def share(entries, *records):
    for entry in entries:
        entry.work = Work(entry.work.latest, {**entry.work.shared, **{each.slot: each for each in records}})


def test_both_eyes_and_the_change_since_last_time_fit_one_page(
    tmp_path, starter, cache, monkeypatch, pdf_writer, text_of
):
    read_outlines_off_pictures(monkeypatch)
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    clinic, moved = tmp_path / "clinic", Motion.about((4.5, 4.5), 4, (0.3, 0.5))
    write_visit(clinic, "p1", "OD", "2026-01-05", fluid_um=120, motion=moved, more_xml=SCANNERS_GRID)
    write_visit(clinic, "p1", "OD", "2026-03-02")
    write_visit(clinic, "p1", "OS", "2026-03-02")
    folder = ScanFolder(clinic)
    entries = [Entry(scan) for scan in folder.walk()]
    outliner = Outliner(save_stand_in(tmp_path / "segmenter"), cache, "cpu")
    sources = Sources(folder, Project(), [Predictor(starter, cache, "cpu")], outliner)
    page = make_page(entries, day_of_visit(entries), sources, no_progress)
    pdf_writer()
    page.write(tmp_path / "p.pdf")
    assert len(pypdfium2.PdfDocument(tmp_path / "p.pdf")) == 1
    text = " ".join(text_of(tmp_path / "p.pdf").split())
    for words in ("Right eye (OD)", "Left eye (OS)", "Change since 2026-01-05", "Aligned by the localizers"):
        assert words in text
    assert "µm was at another place; here it had" in text
    central_um, fluid_nl = re.search(r"In 8 weeks: central thickness (\S+) µm, fluid (\S+) nL", text).groups()
    # A paraboloid of 120 µm and 1.2 mm, whose middle is 0.9 mm from the fovea.
    assert (int(central_um), int(fluid_nl)) == (pytest.approx(-44, abs=5), pytest.approx(-271, abs=15))
    assert page.first_page.count("<img") == 8 and page.file_name == "Patient p1 2026-03-02"


def test_a_page_names_the_protocol_that_its_microns_rest_on(tmp_path, starter, cache, monkeypatch):
    read_outlines_off_pictures(monkeypatch)
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    write_lone_scan(tmp_path / "scans" / "a.png")
    folder = with_stated_protocol(ScanFolder(tmp_path / "scans"), "line:6x1")
    entries = [Entry(scan) for scan in folder.walk()]
    caliper = Mark(shape="caliper", finding="", points=((0, 50), (120, 50)), size=(240, 200))
    add_work(entries[0], mark_topic("1"), caliper.model_dump_json())
    outliner = Outliner(save_stand_in(tmp_path / "segmenter"), cache, "cpu")
    sources = Sources(folder, Project(), [Predictor(starter, cache, "cpu")], outliner)
    words = words_of(make_page(entries, None, sources, no_progress))
    assert "3000 µm (Ann)" in words and "rest on a stated protocol: 6 mm line" in words


def test_the_readers_conclusion_stands_apart_from_the_models_verdict(series, page_of):
    slices = series(1, "NCC")
    assert "No reader has concluded or signed" in words_of(page_of(slices))
    share(slices, record(EYE_GRADE, "DME"))
    assert "DME By Ann. Not signed." in words_of(page_of(slices))
    share(slices, record(AMENDMENT, "<b>cysts</b>"), record(SIGN_OFF, "{}"))
    by_reader, by_models = words_of(page_of(slices)).split("The models' results")
    assert "DME Signed by Ann, 20" in by_reader and "“&lt;b&gt;cysts&lt;/b&gt;”" in by_reader
    assert "CNV" not in by_reader and "MoE says CNV on slices 2–3" in by_models
    assert "A series came later and is not signed" in words_of(page_of(slices, series(1, "NN")))


def test_every_series_has_its_verdict_and_chosen_slices_replace_the_most_telling(series, page_of):
    normal, wet = series(3, "NNN"), series(3, "NCC")
    words = words_of(page_of(normal, wet))
    assert "volume 1: NORMAL" in words and "volume 2: CNV" in words and "Volume 2, slice" in words
    add_work(normal[0], KEY_SLICE, "yes")
    words = words_of(page_of(normal, wet))
    assert "Volume 1, slice 1" in words and "Volume 2, slice" not in words


def test_a_page_tells_nothing_that_came_after_its_visit(series, page_of):
    first, second = series(1, "NN"), series(3, "CC")
    for visit, month, acuity in ((first, 1, "6/9"), (second, 3, "6/24")):
        day = datetime.date(2026, month, 1)
        events = CareEvent(Kind.ACUITY, day, acuity), CareEvent(Kind.INJECTION, day, f"drug {month}")
        share(visit, *(record(event.topic, event.value) for event in events))
    words = words_of(page_of(first, second))
    assert "Acuity 6/24; before that 6/9 on 2026-01-01. Injected on this day: drug 3." in words
    assert "drug 1 on 2026-01-01, 8 weeks earlier" in words
    words = words_of(page_of(first, second, visit="2026-01-01"))
    assert "Acuity 6/9." in words and not re.search("6/24|drug 3|2026-03", words)


@pytest.mark.parametrize(
    ("earlier", "caption"),
    [
        ({}, "2026-01-01, at about the same place"),
        ({"is_volume": False}, "2026-01-01, perhaps at another place"),
        ({"eye": Laterality.UNKNOWN}, None),
    ],
)
def test_the_visit_before_is_pictured_with_how_sure_its_place_is(series, page_of, earlier, caption):
    words = words_of(page_of(series(2, "CNN"), series(1, "NCN", **earlier)))
    assert caption in words if caption else "2026-01-01" not in words


def test_lone_scans_keep_a_verdict_each_and_the_most_urgent_is_pictured(series, page_of):
    page = page_of(series(1, "NNNC", is_volume=False))
    words = words_of(page)
    assert words.index("on scan 4: CNV, read first. MoE says CNV.") < words.index("on scans 1–3: NORMAL, read last.")
    assert 'alt="Scan 4"' in page.first_page


def test_notes_and_marks_are_whole_and_flow_onto_further_pages(series, page_of, pdf_writer, tmp_path):
    slices = series(1, "NNNNNN")
    words = [f"w{number}x" for number in range(1500)]
    add_work(slices[0], NOTE, " ".join(words))
    for number, entry in enumerate(slices):
        mark = Mark(shape="point", finding=f"finding {number}", points=((9, 9),), size=(512, 496))
        add_work(entry, mark_topic("1"), mark.model_dump_json())
    pdf_writer()
    page_of(slices).write(tmp_path / "s.pdf")
    with pypdfium2.PdfDocument(tmp_path / "s.pdf") as document:
        assert len(document) > 2
        assert all("Patient P7" in page.get_textpage().get_text_range() for page in document)
        text = " ".join(page.get_textpage().get_text_bounded(**TEXT_AREA) for page in document)
    assert re.findall(r"w\d+x", text) == words  # a line that a page break cuts would be there twice
    assert re.findall(r"finding (\d)", text) == list("012345")


def test_a_full_disk_leaves_the_earlier_pdf_whole(series, page_of, pdf_writer, tmp_path, full_disk):
    page, path = page_of(series(1, "NN")), tmp_path / "out" / "p.pdf"
    pdf_writer()
    page.write(path)
    before = path.read_bytes()
    with full_disk(len(before) // 2), pytest.raises(UserError, match="disk full"):
        page.write(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_patients_page_joins_only_equal_ids():
    entries = [Entry(Scan(f"{number}.png", patient=patient)) for number, patient in enumerate(("P007", "p7", "P007"))]
    assert scans_with(entries[0], entries) == [entries[0], entries[2]]
