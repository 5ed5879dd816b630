"""Any record is stored with undo, history and blinding, for a scan, a series or a visit."""

from reading_centre import write_volume

from octreview.errors import UserError
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.record import AMENDMENT, EYE_GRADE, GRADE, NOTE, SIGN_OFF, Kind, Scope, Topic
from octreview.review.state.grader import LOCKED
from octreview.review.state.recorder import Edit

MASK = Topic(Kind.MASK, "fluid")
ACUITY = Topic(Kind.ACUITY, "2026-01-05", Scope.VISIT)


def store(desk, *edits):
    outcomes = []
    desk.do(desk.state.grader.store, edits, "", lambda: outcomes.append(True), lambda: outcomes.append(False))
    (outcome,) = outcomes
    return outcome


def values(desk, topic, reader="a"):
    return [entry.work.value(reader, topic) for entry in desk.session.entries]


def test_a_record_of_a_visit_is_filed_once_and_holds_for_all_its_scans(sit, clinic, cache):
    desk = sit(clinic)
    assert store(desk, Edit(4, EYE_GRADE, "CNV"))
    expected = ["CNV"] * 6 + [""] * 3
    assert values(desk, EYE_GRADE) == values(sit(clinic), EYE_GRADE) == expected
    (record,) = desk.session.project.history()
    assert (record.path, record.frame) == ("a.tif", 0)
    book = GradeBook(desk.session.project, desk.session.folder, cache)
    found = book.look_up([entry.scan for entry in desk.session.entries])
    assert [records.work.value("a", EYE_GRADE) for records in found] == expected
    desk.do(desk.state.grader.undo)
    assert values(desk, EYE_GRADE) == [""] * 9
    assert desk.state.scans.current == 4


def test_a_blinded_reader_has_their_visits_but_nothing_of_the_patients_care(sit, clinic):
    store(sit(clinic), Edit(0, ACUITY, "6/9"), Edit(0, EYE_GRADE, "DME"))
    desk = sit(clinic, blind=True)
    assert not any(values(desk, ACUITY))
    assert values(desk, EYE_GRADE).count("DME") == 6
    assert not any(values(sit(clinic, "b", blind=True), EYE_GRADE))


def test_an_attachment_is_undone_with_its_record(sit, clinic):
    desk = sit(clinic)
    store(desk, Edit(1, MASK, "{}", attachment=b"first", proposed_by="segmenter"))
    store(desk, Edit(1, MASK, "{}", attachment=b"second"))
    desk.do(desk.state.grader.undo)
    record = sit(clinic).session.entries[1].work.record("a", MASK)
    assert desk.session.project.attachments([record]) == [b"first"]
    assert record.proposed_by == "segmenter"


def test_a_sign_off_locks_the_readers_work_until_it_is_amended(sit, clinic):
    desk = sit(clinic)
    store(desk, Edit(0, EYE_GRADE, "CNV"), Edit(0, SIGN_OFF, "yes"))
    assert [desk.session.work.is_signed(index) for index in (0, 5, 6)] == [True, True, False]
    for edit in (Edit(5, GRADE, "DME"), Edit(3, EYE_GRADE, "DME"), Edit(0, NOTE, "x"), Edit(0, SIGN_OFF, "")):
        assert not store(desk, edit)
    desk.do(desk.state.grader.undo)
    assert desk.said[-1] == LOCKED
    assert store(desk, Edit(0, ACUITY, "6/6"), Edit(6, GRADE, "DME"))
    assert store(sit(clinic, "b"), Edit(0, EYE_GRADE, "DME"))
    desk.do(desk.state.grader.amend, 2, " ")
    assert desk.session.work.is_signed(0)
    desk.do(desk.state.grader.amend, 2, "wrong eye")
    assert store(desk, Edit(3, EYE_GRADE, "DME"))
    assert values(desk, AMENDMENT)[:6] == ["wrong eye"] * 6


def test_a_signature_does_not_cover_a_series_that_arrives_later(sit, clinic):
    store(sit(clinic), Edit(0, SIGN_OFF, "first"))
    write_volume(clinic, "d.tif", "p1", "2026-01-05")
    desk = sit(clinic)
    assert not desk.session.work.is_signed(0)
    assert not store(desk, Edit(0, GRADE, "CNV"))
    assert store(desk, Edit(9, GRADE, "CNV"), Edit(9, SIGN_OFF, "second"))
    assert values(desk, SIGN_OFF) == ["first"] * 6 + [""] * 3 + ["second"] * 3


def test_edits_that_cannot_be_written_are_refused(sit, clinic, monkeypatch):
    def fail(*records, attachments):
        raise UserError("The disk is full.")

    desk = sit(clinic)
    monkeypatch.setattr(desk.session.project, "add", fail)
    assert not store(desk, Edit(4, EYE_GRADE, "CNV"))
    assert desk.failures == ["The disk is full."]
