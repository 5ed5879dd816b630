"""The list of patients: its order, its keys, and what stays still under a reader."""

import re
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from octreview.domain.scan import GONE
from octreview.gui.browser.row_text import tree_text
from octreview.review.entry import Entry
from octreview.review.lists.worklists import EVERYTHING
from octreview.review.open_folder.first_look import first_look, newest_first
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.project.record import EYE_GRADE, SIGN_OFF
from octreview.review.state.choice import ScanChoice
from octreview.review.state.recorder import Edit
from octreview.review.state.scan_list import ScanList
from octreview.scans.folder import ScanFolder

CLASSES = ["CNV", "DME", "DRUSEN", "NORMAL"]
TODAY = "2026-03-14"


@pytest.fixture
def export(tmp_path, write_dicom):
    random = np.random.default_rng(0)

    def export(patient, eye="R", date=TODAY, name="", slices=5):
        frames = random.integers(256, size=(slices, 32, 32), dtype=np.uint8)
        path = tmp_path / "clinic" / f"{patient}{eye}{date}{name}.dcm"
        return write_dicom(path, frames, PatientID=patient, ImageLaterality=eye, StudyDate=date.replace("-", "")).parent

    return export


@pytest.fixture
def morning(export, sit, starter):
    for patient, eye in ("AR", "AL", "BR", "CR"):
        folder = export(patient, eye)
    export("A", "R", "2026-01-10")
    return lambda **role: sit(folder, model=starter, position=LastPosition(), **role)


def call(desk, name, disease, slices=(3, 4)):
    for index, entry in enumerate(desk.session.entries):
        if entry.scan.path.startswith(name):
            desk.answer(index, np.eye(4)[CLASSES.index(disease if entry.scan.frame in slices else "NORMAL")])


def rows(desk):
    return [tree_text(desk.session, row).spoken.replace(TODAY, "today") for row in desk.state.scans.tree.rows]


def patients(desk):
    return "".join(dict.fromkeys(row.visit.patient.id for row in desk.state.scans.tree.rows))


def shown(desk):
    scan = desk.settle().session.entries[desk.state.on_screen.index].scan
    return scan.path.removesuffix(".dcm").replace(TODAY, ""), scan.frame


def sign(desk):
    index = desk.state.scans.current
    desk.do(desk.state.grader.store, [Edit(index, EYE_GRADE, "NORMAL"), Edit(index, SIGN_OFF, "{}")])


def test_the_most_urgent_eye_is_on_top_and_opens_on_its_telling_slice(morning):
    desk = morning()
    for name, disease in (
        ("AL", "NORMAL"),
        ("AR2026-03", "DRUSEN"),
        ("AR2026-01", "CNV"),
        ("B", "NORMAL"),
        ("C", "CNV"),
    ):
        call(desk, name, disease)
    assert rows(desk) == [
        "C, CNV, read first, unread",
        "OD today, CNV, read first, unread",
        "A, DRUSEN, routine, unread",
        "OD today, DRUSEN, routine, unread",
        "OD 2026-01-10, CNV, read first, unread",
        "OS today, NORMAL, read last, unread",
        "B, NORMAL, read last, unread",
        "OD today, NORMAL, read last, unread",
    ]
    assert shown(desk) == ("CR", 3)


def test_once_the_reader_has_begun_an_urgent_eye_comes_no_higher_than_right_below_them(morning):
    desk = morning()
    before = shown(desk)
    desk.state.scans.begin()
    call(desk, "AL", "NORMAL")
    call(desk, "C", "CNV")
    assert patients(desk) == "ACB" and shown(desk) == before and rows(desk)[3].startswith("OS today, NORMAL")
    desk.do(desk.state.choice.back_out)
    assert patients(desk) == "CAB" and shown(desk) == before


def test_no_row_moves_while_the_pointer_is_picking_one(morning):
    desk = morning()
    desk.state.scans.tree.hold_still(True)
    call(desk, "C", "CNV")
    assert patients(desk) == "ABC"
    desk.state.scans.tree.hold_still(False)
    assert patients(desk) == "CAB"


def test_signing_leads_to_the_next_unread_eye_and_the_next_start_has_those_on_top(morning):
    desk = morning()
    scans = desk.state.scans
    scans.begin()
    visited = []
    for _ in range(3):
        visited.append(shown(desk)[0])
        sign(desk)
        assert scans.next_unread()
    assert visited == ["AR", "AL", "BR"] and patients(desk) == "ABC" and scans.tree.unread_eyes == 1
    assert rows(desk)[:2] == ["A, signed", "OD today, …, signed, NORMAL"]
    assert patients(morning()) == "CAB"
    sign(desk)
    assert not scans.next_unread()


def test_a_skipped_eye_is_come_back_to(morning):
    desk = morning()
    desk.do(desk.state.scans.step_rows, 99)
    assert shown(desk)[0] == "CR" and desk.state.scans.next_unread() and shown(desk)[0] == "AR"


def test_slices_unfold_and_the_keys_go_through_rows_scans_and_eyes(morning):
    desk = morning()
    scans = desk.state.scans
    assert shown(desk) == ("AR", 2) and not scans.reads_slices
    scans.toggle_fold()
    assert rows(desk)[2:7] == [f"Slice {number}" for number in range(1, 6)] and scans.reads_slices
    desk.grade("CNV")
    assert shown(desk) == ("AR", 3) and rows(desk)[1].endswith("begun") and rows(desk)[4] == "Slice 3, CNV"
    scans.toggle_fold()
    assert len(rows(desk)) == 8 and shown(desk) == ("AR", 3)
    for move, count, place in (
        (scans.step, 1, ("AR", 4)),
        (scans.step, 1, ("AR2026-01-10", 0)),
        (scans.step_rows, 1, ("AL", 2)),
        (scans.step_rows, 1, ("BR", 2)),
        (scans.step_group, -1, ("AL", 2)),
        (scans.step_group, -1, ("AR", 2)),
        (scans.step_rows, -1, ("AR", 2)),
    ):
        move(count)
        assert shown(desk) == place


def test_a_visit_of_several_series_has_the_verdict_of_the_most_urgent(export, sit, starter):
    export("A", name="cube", slices=7)
    desk = sit(export("A", name="star"), model=starter, position=LastPosition())
    call(desk, f"AR{TODAY}cube", "NORMAL")
    call(desk, f"AR{TODAY}star", "DME")
    desk.state.scans.toggle_fold()
    assert shown(desk) == ("ARstar", 3)
    assert rows(desk)[1:] == [
        "OD today, DME, read first, unread",
        "7 slices, NORMAL, read last",
        "5 slices, DME, read first",
    ]


def test_a_long_history_is_folded_until_the_reader_goes_there(export, sit):
    for month in range(1, 7):
        folder = export("A", date=f"2025-0{month}-01", slices=2)
    desk = sit(folder, position=LastPosition())
    assert rows(desk)[-2:] == ["OD 2025-04-01, unread", "3 earlier visits"]
    desk.do(desk.state.scans.step_rows, 3)
    assert shown(desk)[0] == "AR2025-03-01" and len(rows(desk)) == 7


def test_a_filter_narrows_the_tree(morning):
    desk = morning()
    desk.do(lambda: desk.state.choice.set_filters(search="2026-01"))
    assert [row.split(",")[0] for row in rows(desk)] == ["A", "OD 2026-01-10"]


def test_a_data_set_of_lone_scans_stays_flat(sit, scans):
    desk = sit(scans, position=LastPosition())
    assert desk.state.choice.worklist is EVERYTHING and desk.state.scans.tree is None


def test_a_blinded_reader_gets_eyes_in_an_order_of_their_own_without_patients_dates_or_verdicts(morning, export):
    export("B", name="star")
    orders = set()
    for reader in "abc":
        desk = morning(reader=reader, blind=True)
        assert all(re.fullmatch(r"O[DS] Scans \d+–\d+, unread", row) for row in rows(desk))
        visits = [row.visit for row in desk.state.scans.tree.rows]
        assert sorted(len(visit.members) for visit in visits) == [5, 5, 5, 5, 10]
        orders.add(tuple(desk.session.entries[visit.lead].scan.path for visit in visits))
    assert len(orders) > 1


def test_the_centres_of_the_newest_series_are_classified_first(export, monkeypatch):
    export("A", date="2025-01-01")
    scans = newest_first(dict(enumerate(ScanFolder(export("B")).scans())))
    assert first_look(scans) == ([6, 7, 8, 1, 2, 3], [5, 6, 7, 8, 9]) and list(scans)[:5] == [5, 6, 7, 8, 9]
    # As if the earlier visits were an archive.
    monkeypatch.setattr("octreview.review.open_folder.first_look.FIRST_ROUND", 3)
    assert first_look(scans) == ([6, 7, 8], [5, 6, 7, 8, 9, 1, 2, 3])


def test_the_eyes_that_come_next_are_measured_next(morning):
    desk = morning()
    call(desk, "C", "CNV")
    paths = [desk.session.entries[index].scan.path[:2] for index in desk.state.scans.upcoming()]
    assert paths == ["CR"] * 5 + ["AR"] * 5 + ["AL"] * 5 + ["BR"] * 5


def test_an_eye_that_opened_by_itself_is_not_returned_to(morning):
    scans = morning().state.scans
    assert scans.position().scan is None
    scans.begin()
    assert scans.position().scan is not None


@pytest.fixture
def unlisted(morning):
    """Give a list that has yet to hear of the folder's scans, and those scans."""

    def sit(position):
        desk = morning()
        choice = ScanChoice(desk.session, desk.state.vocabulary, position)
        return ScanList(desk.session, choice, position), set(range(len(desk.session.entries)))

    return sit


def test_the_reader_returns_to_their_scan_in_a_folder_that_is_listed_at_once(morning, unlisted):
    scans, found = unlisted(LastPosition(scan=morning().session.entries[16].sample_key))
    scans.update_entries(found)
    assert scans.tree and scans.current == 16


def test_a_key_during_the_listing_does_not_keep_the_list_flat(unlisted):
    scans, found = unlisted(LastPosition())
    scans.begin()
    assert not scans.has_begun
    scans.go_to(16)
    scans.update_entries(found)
    assert scans.tree and scans.cursor == 16


def test_a_stack_of_lone_scans_stays_flat_for_a_blinded_reader(sit, tmp_path):
    np.save(tmp_path / "stack.npy", np.random.default_rng(0).integers(256, size=(6, 40, 40), dtype=np.uint8))
    desk = sit(tmp_path / "stack.npy", blind=True, position=LastPosition())
    assert desk.state.scans.tree is None and len(desk.listed) == 6


@pytest.mark.parametrize("seed", range(2))
def test_no_order_of_keys_verdicts_and_changed_files_loses_a_visit_or_the_reader(morning, export, seed):
    export("B", name="star", slices=2)
    for month in range(1, 6):
        export("C", date=f"2025-0{month}-01", slices=1)
    desk, random = morning(), Random(seed)
    session, scans = desk.session, desk.state.scans
    everything = range(len(session.entries))

    def relist():
        index = random.choice(everything)
        change = random.choice([{"problem": GONE}, {"problem": ""}, {"patient": "D", "volume": ""}, {"date": None}])
        session._take_in([(index, Entry(replace(session.entries[index].scan, **change)))])

    actions = [
        lambda: desk.answer(random.choice(everything), np.eye(4)[random.randrange(4)]),
        lambda: scans.step(random.choice((-1, 1))),
        lambda: scans.step_rows(random.choice((-9, -1, 1, 9))),
        lambda: scans.step_group(random.choice((-1, 1))),
        lambda: scans.step_slices(random.choice((-1, 1))),
        lambda: scans.go_to(random.choice(everything)),
        lambda: scans.tree.hold_still(random.random() < 0.3),
        lambda: desk.state.choice.set_filters(search=random.choice(("", "", "2026"))),
        lambda: desk.grade("CNV"),
        scans.toggle_fold,
        scans.next_unread,
        relist,
    ]
    for _ in range(150):
        desk.do(random.choice(actions))
        desk.state.prioritise([])
        assert rows(desk) and scans.current is not None
    desk.do(scans.tree.hold_still, False)
    places = [row.visit.patient.place for row in scans.tree.rows]
    in_rows = {index for row in scans.tree.rows for index in row.indices}
    assert places == sorted(places)
    assert in_rows >= {entry.index for entry in desk.listed if not entry.is_gone}
