import pytest
from clinic import write_visit

from octreview.domain.form import DEFAULT_FORM, Form
from octreview.domain.question import Condition, Question
from octreview.review.project.file import Project
from octreview.review.project.record import EYE_GRADE, GRADE, SIGN_OFF, topic_of
from octreview.review.readers.sign_off import COMMENT, KEY_SLICE
from octreview.review.state.recorder import Edit
from octreview.review.state.signer import Signer

NORMAL = [0.01, 0.01, 0.01, 0.97]


@pytest.fixture
def clinic(tmp_path):
    for patient in ("p1", "p2"):
        write_visit(tmp_path / "clinic", patient, "OD", "2026-01-05", slices=3)
    return tmp_path / "clinic"


@pytest.fixture
def desk(sit, clinic, starter):
    desk = sit(clinic, model=starter)
    for index in range(len(desk.session.entries)):
        desk.answer(index, NORMAL)
    return desk.do(desk.state.scans.go_to, 1)


def sign(desk, conclusion="", comment=""):
    signer = Signer(desk.state)
    offer = signer.offer()
    desk.do(signer.sign, offer, conclusion or offer.conclusion, comment, lambda: None)
    return desk.session.entries[offer.index].work.record("a", EYE_GRADE)


def test_an_accepted_verdict_is_recorded_as_the_models_and_another_class_is_not(desk, starter):
    assert Signer(desk.state).status() == "This eye is not signed"
    conclusion = sign(desk, comment=" dry ")
    assert (conclusion.value, conclusion.proposed_by) == ("NORMAL", starter.card.name)
    assert desk.session.entries[0].work.value("a", COMMENT) == "dry"
    assert Signer(desk.state).status().startswith("Signed by a, 20")
    desk.do(desk.state.scans.go_to, 4)
    conclusion = sign(desk, "DME")
    assert (conclusion.value, conclusion.proposed_by) == ("DME", "")


def test_the_readers_own_grades_come_before_the_verdict(desk):
    desk.do(desk.state.grader.store, [Edit(0, GRADE, "DRUSEN"), Edit(2, GRADE, "CNV"), Edit(1, GRADE, "NORMAL")])
    offer = Signer(desk.state).offer()
    assert (offer.conclusion, offer.proposed_by) == ("CNV", "")
    desk.do(desk.state.grader.store, [Edit(0, EYE_GRADE, "DME")])
    assert Signer(desk.state).offer().conclusion == "DME"


def test_no_verdict_is_offered_before_every_slice_is_classified_or_to_a_blinded_reader(desk, sit, clinic, starter):
    desk.session.answered[starter.id].discard(2)
    for reading in (desk, sit(clinic, "b", model=starter, blind=True)):
        offer = Signer(reading.state).offer()
        assert (offer.conclusion, offer.proposed_by) == ("", "")
        assert "NORMAL" not in offer.remark


def test_a_series_that_comes_later_is_signed_under_the_conclusion_that_stands(desk, sit, clinic):
    sign(desk, "DME", "cysts")
    write_visit(clinic, "p1", "OD", "2026-01-05", name="p1 again", slices=2)
    later = sit(clinic).go_to("p1 again/0.png")
    signer = Signer(later.state)
    assert not signer.is_signed and "new series" in signer.status()
    assert (signer.offer().conclusion, signer.offer().comment, signer.offer().is_fixed) == ("DME", "cysts", True)
    assert sign(later).value == "DME"
    assert signer.is_signed


def test_an_amended_visit_says_so_and_keeps_its_comment(desk):
    sign(desk, comment="dry")
    signer = Signer(desk.state)
    desk.do(signer.toggle_key_slice)
    assert not desk.session.entries[1].work.value("a", KEY_SLICE)
    desk.do(desk.state.grader.amend, 1, "wrong slice")
    desk.do(signer.toggle_key_slice)
    assert signer.is_key_slice and "amended" in signer.status()
    assert signer.offer().comment == "dry"
    sign(desk)
    assert desk.session.entries[0].work.value("a", SIGN_OFF)


def test_a_full_disk_signs_nothing_and_says_so(desk, full_disk):
    desk.do(desk.state.grader.store, [Edit(0, EYE_GRADE, "DME")])
    with full_disk():
        sign(desk)
    assert "Cannot write to the project" in desk.failures[0]
    assert not Signer(desk.state).is_signed and len(desk.session.project.history()) == 1
    sign(desk)
    assert Signer(desk.state).is_signed


def test_a_question_that_the_conclusion_calls_for_is_answered_before_signing(sit, clinic):
    if_cnv = Condition(question="diagnosis", answers=("CNV",))
    question = Question(code="active", text="Is it active?", type="yes-no", asked_of="visit", required=True)
    form = Form(questions=(DEFAULT_FORM.eye_diagnosis, question.changed(asked_if=if_cnv)))
    Project().set_form(form)
    desk = sit(clinic).go_to("p1 OD 2026-01-05/1.png")
    sign(desk, "CNV")
    signer = Signer(desk.state)
    assert not signer.is_signed and desk.said[-1] == signer.obstacle() == "Answer before you sign: Is it active?"
    desk.do(desk.state.grader.store, [Edit(1, topic_of(form.by_code["active"]), "yes")])
    sign(desk)
    assert signer.is_signed


def test_a_form_without_a_diagnosis_is_signed_without_one(sit, clinic):
    Project().set_form(Form(questions=(Question(code="remark", text="Remark", type="text"),)))
    desk = sit(clinic).go_to("p1 OD 2026-01-05/1.png")
    assert not Signer(desk.state).offer().needs_conclusion
    assert sign(desk) is None and Signer(desk.state).is_signed
