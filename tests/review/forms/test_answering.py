"""Keys take a reader through the form. Scans 0 to 2 and 3 to 5 are one visit's two series, and 6 to 8 another visit."""

import random
from functools import partial

import pytest
from reading_centre import answers, fluid_form, form_of, press

from octreview.domain.question import Scope
from octreview.errors import UserError
from octreview.review.forms.progress import questions_for
from octreview.review.lists.worklists import DISPUTED, PATIENTS, subset_worklist
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.project.file import Project
from octreview.review.project.record import EYE_GRADE

BY_EYE = LastPosition(worklist=PATIENTS.term)
DISPUTES = LastPosition(worklist=DISPUTED.term)


@pytest.fixture
def desk(sit, clinic):
    Project().set_form(fluid_form())
    return sit(clinic)


def asked(desk):
    return desk.state.on_screen.index, desk.state.answering.focus.question.code


def test_each_type_takes_its_keys_and_the_focus_moves_on(desk, sit, clinic):
    stops = [asked(press(desk, keys)) for keys in ("2", "1", "12.5 ", "212 ", "1", "4 ")]
    assert stops == [(0, "fluid"), (0, "height"), (0, "others"), (0, "activity"), (0, "comment"), (4, "quality")]
    expected = {"quality": "fair", "fluid": "yes", "height": "12.5", "others": "tear"}
    assert answers(sit(clinic), 2) == expected | {"activity": "active", "comment": "4"}
    assert asked(press(desk, "120")) == (7, "quality")  # the visit's questions are not put again
    assert answers(desk, 3) == {"quality": "good", "fluid": "no", "others": "none of these"} | {
        "activity": "active",
        "comment": "4",
    }


def test_keys_typed_ahead_of_the_disk_reach_their_own_questions(desk):
    for key in "1125":
        desk.state.answering.press(key)
    desk.state.answering.go_on()
    desk.state.answering.press("2")
    assert answers(desk.settle(), 0) == {"quality": "good", "fluid": "yes", "height": "25", "others": "atrophy"}


def test_a_key_that_is_no_answer_drops_the_keys_after_it(desk):
    for key in "171":
        desk.state.answering.press(key)
    assert answers(desk.settle(), 0) == {"quality": "good"}
    assert desk.said[-1] == "7 is no answer to this question."


def test_a_required_question_cannot_be_left_out(desk):
    assert asked(press(desk, "1 01 ")) == (0, "fluid")
    assert desk.session.work.unanswered(0) == ["Fluid", "Quality"]
    assert not desk.session.work.is_answered(0)


def test_a_number_out_of_range_stays_to_be_corrected(desk):
    assert asked(press(desk, "11901 ")) == (0, "height")
    assert (desk.said[-1], desk.state.answering.typing.text) == ("Give at most 900 µm.", "901")
    assert "height" not in answers(desk, 0)


def test_a_number_is_finished_at_any_slice_and_kept_when_the_series_is_left(desk):
    press(press(desk, "114").go_to("a.tif", 2), "0").go_to("c.tif")
    assert (answers(desk, 0)["height"], answers(desk, 6)) == ("40", {})


def test_a_number_that_cannot_be_written_stays_in_its_field(desk, monkeypatch):
    def fail(*records, attachments):
        raise UserError("The disk is full.")

    press(desk, "1140")
    with monkeypatch.context() as patch:
        patch.setattr(desk.session.project, "add", fail)
        assert press(desk, " ").failures == ["The disk is full."]
    assert answers(press(desk, " "), 0)["height"] == "40"


def test_an_answer_takes_back_those_that_it_rules_out_and_undo_restores_both(desk):
    press(desk, "1140 ")
    desk.do(desk.state.answering.focus_on, desk.session.work.form.by_code["fluid"])
    assert answers(press(desk, "2"), 0) == {"quality": "good", "fluid": "no"}
    desk.do(desk.state.grader.undo)
    assert answers(desk, 0) == {"quality": "good", "fluid": "yes", "height": "40"}
    assert asked(desk) == (0, "fluid")


def test_an_eye_is_left_only_once_all_its_series_are_answered(sit, clinic):
    Project().set_form(fluid_form(others=None, comment=None))
    desk = sit(clinic, position=BY_EYE).go_to("a.tif", 1)
    assert asked(press(desk, "121")) == (4, "quality")
    assert not desk.session.work.is_graded(0)
    assert press(desk, "12").session.work.is_graded(0)


def test_a_visits_question_skips_no_scan_that_lies_between_its_own(sit, clinic):
    Project().set_form(form_of(type="yes-no", asked_of="visit"))
    desk = sit(clinic)
    desk.do(desk.state.choice.show_only, subset_worklist("Mixed", [desk.session.entries[index] for index in (0, 6, 3)]))
    assert asked(press(desk.go_to("a.tif"), "1")) == (6, "q")
    assert press(desk, "2").said[-1] == "Saved no. End of the list."


def test_an_optional_question_of_the_series_is_put_once(sit, clinic):
    left_out = dict.fromkeys(("quality", "height", "activity", "comment"))
    Project().set_form(fluid_form(fluid={"asked_of": "slice"}, **left_out))
    desk = sit(clinic)
    assert [asked(press(desk, key)) for key in "1 11"] == [(0, "others"), (1, "fluid"), (2, "fluid"), (3, "fluid")]


def test_the_keys_grade_the_eye_in_its_row_and_the_slice_on_request(sit, clinic):
    desk = sit(clinic, position=BY_EYE).go_to("a.tif", 1)
    desk.do(desk.state.answering.toggle_eye)
    assert press(desk, "3").grades[:3] == ["", "DRUSEN", ""] and desk.state.on_screen.index == 1
    desk.do(desk.state.answering.toggle_eye)
    works = [entry.work for entry in press(desk, "1").session.entries]
    assert [work.value("a", EYE_GRADE) for work in works] == ["CNV"] * 6 + [""] * 3


def test_a_blinded_reader_has_only_their_own_answers(desk, sit, clinic):
    press(desk, "12")
    blinded = sit(clinic, "b", blind=True)
    assert not any(entry.work.questions for entry in blinded.session.entries)
    press(blinded, "3")
    assert (Project().history()[-1].value, Project().history()[-1].blind) == ("poor", True)


def test_a_blinded_reader_gets_together_the_pictures_that_one_answer_is_for(sit, scans):
    for number, path in enumerate(sorted(scans.glob("*/*.png"))):
        path.rename(scans / f"CNV-{number % 2 + 1}-{number}.png")
    Project().set_form(form_of(type="yes-no", asked_of="visit"))
    session = sit(scans, blind=True).session
    for index in range(8):
        assert session.groups.visit_members(index) == session.work.visits.members(index, Scope.VISIT)
    assert session.groups.visit_members(0) == [0, 1, 2, 3]


def test_a_random_sample_takes_whole_series_if_the_form_asks_nothing_of_a_slice(desk, sit, clinic):
    samples = []
    for seated in (desk, sit(clinic, "b", blind=True)):
        seated.choose("Random sample")
        seated.do(seated.state.choice.set_sample, 2, 5)
        samples.append(sorted((entry.scan.path, entry.scan.frame) for entry in seated.listed))
    assert samples[0] == samples[1] and [frame for _, frame in samples[0]] == [0, 1, 2, 0, 1, 2]


def test_a_form_that_changes_elsewhere_changes_no_key_here(desk):
    Project().set_form(fluid_form(quality={"choices": ["poor", "fair", "good"]}))
    assert "F5" in desk.do(desk.state.catch_up).said[-1]
    assert answers(press(desk, "1"), 0) == {"quality": "good"}


def test_the_adjudicator_gets_only_what_differs_and_once_for_each_series(desk, sit, clinic):
    press(desk, "11100 01 " + "11100 0" + "1202 ")
    press(sit(clinic, "b"), "11108 01 " + "21150 0" + "1170 01 ")
    judge = sit(clinic, "c", adjudicating=True, position=DISPUTES)
    assert judge.state.scans.rows.indices == [4, 7]
    assert [question.code for question in judge.state.answering.focus.questions] == ["quality", "height"]
    assert [asked(press(judge, keys)) for keys in ("2", "140 ", "1", "75 ")] == [
        *((4, "height"), (7, "fluid"), (7, "height"), (7, "activity")),
    ]
    works = [entry.work for entry in press(judge, "2").session.entries]
    height = judge.session.work.form.by_code["height"]
    assert [works[index].final_answer(height) for index in (0, 3, 6)] == ["104", "140", "75"]
    assert not any(work.undecided for work in works)


def test_a_decision_that_no_reader_gave_brings_its_own_questions(desk, sit, clinic):
    press(desk, "12")
    press(sit(clinic, "b"), "1U")
    judge = press(sit(clinic, "c", adjudicating=True, position=DISPUTES), "130 ")
    assert judge.session.entries[0].work.final_answer(judge.session.work.form.by_code["height"]) == "30"


def test_no_run_of_keys_leaves_the_window_and_the_project_apart(sit, clinic):
    form = fluid_form(others={"asked_of": "slice", "asked_if": {"question": "fluid", "answers": ["yes", "no"]}})
    Project().set_form(form)
    desk, chance = sit(clinic, position=BY_EYE), random.Random(0)
    state = desk.state
    commands = [partial(state.answering.press, key) for key in "111220U"]
    commands += [state.answering.go_on] * 3 + [state.answering.go_back, state.grader.undo, state.grader.redo]
    commands += [partial(state.answering.choose, ""), lambda: state.scans.go_to(chance.randrange(9))]
    for _ in range(300):
        chance.choice(commands)()
        if chance.random() < 0.6:
            desk.settle()
    desk.settle()
    reopened = sit(clinic)
    for index, entry in enumerate(desk.session.entries):
        assert answers(desk, index) == answers(reopened, index)
        assert set(entry.work.questions.values()) <= set(questions_for(form, entry.work, "a"))
    assert len(Project().history()) > 50
