from dataclasses import replace

import pytest
from desk import Desk
from made_up import made_up_question

from octreview.analysis.cohort import Question, gather
from octreview.analysis.judging.corrected import corrected
from octreview.analysis.judging.judge import NOT_AN_ERROR, Judge
from octreview.analysis.judging.judgement import DISPUTED, Judgement, correction_of, judgement_of_error, topic_of
from octreview.domain.scan import Scan
from octreview.review.project.record import GRADE, Record
from octreview.review.readers.roles import Role

MODEL_WRONG, LABEL_WRONG, BOTH, AMBIGUOUS, POOR = Judgement


def question_of(labels, mapping=None, **calls):
    scans = [Scan(f"{number}.png", label=label) for number, label in enumerate(labels)]
    return made_up_question(scans, calls, mapping=mapping)


def say(question, number, value, reader="Ann", topic=None):
    entry = question.listed[number]
    entry.work = entry.work.after([Record("", "", "", 0, "", 0, reader, value, topic or topic_of(question, entry))])


def right_and_scored(question):
    scored = corrected(gather(question)).scored
    return int((scored.truth == scored.calls).sum()), len(scored.truth)


def test_each_judgement_corrects_the_figures_of_every_model_and_leaves_those_as_labelled():
    question = question_of(["DRUSEN"] * 7, a=["CNV"] * 6 + ["DRUSEN"], b=["DRUSEN"] * 7)
    for number, judgement in enumerate(Judgement):
        say(question, number, judgement)
    assert right_and_scored(question) == (3, 5)
    assert right_and_scored(question.about("b")) == (4, 5)  # it agreed with the wrong label
    assert gather(question).scored.counts.trace() == 1
    assert [correction_of(question, entry).label for entry in question.listed[:3]] == ["DRUSEN", "CNV", "DRUSEN"]


def test_a_judgement_holds_for_the_same_error_of_another_model_and_lapses_with_its_label():
    question = question_of(["DRUSEN"], a=["CNV"], same=["CNV"], another=["DME"])
    (entry,) = question.listed
    say(question, 0, LABEL_WRONG)
    assert [judgement_of_error(question.about(model), entry) for model in question.cards] == [LABEL_WRONG] * 2 + [""]
    entry.scan = replace(entry.scan, label="CNV")
    result = corrected(gather(question))
    assert (result.judged, result.changed_since) == (0, 1)


def test_readers_who_disagree_change_no_label():
    question = question_of(["DRUSEN"], a=["CNV"])
    say(question, 0, LABEL_WRONG)
    say(question, 0, MODEL_WRONG, "Ben")
    assert correction_of(question, question.listed[0]) == ("DRUSEN", frozenset(), DISPUTED)
    assert right_and_scored(question) == (0, 1)


def test_a_wrong_label_becomes_the_readers_grade_or_else_the_call_in_the_data_sets_terms():
    calls = ["DRUSEN", "DRUSEN", "other", "DME"]
    question = question_of(["NORMAL"] * 3 + ["AMD"], {"AMD": ("CNV", "DRUSEN")}, a=calls)
    for number in range(4):
        say(question, number, LABEL_WRONG)
    say(question, 1, "DME", topic=GRADE)
    say(question, 3, "CNV", topic=GRADE)  # which is the old label again
    assert [correction_of(question, entry).label for entry in question.listed] == ["AMD", "DME", "OTHER", "DME"]
    assert right_and_scored(question) == (2, 3)


@pytest.fixture
def desk(scans, cache, starter):
    desk = Desk(scans, Role("Ann", confirmed=True), cache, starter)
    yield desk
    desk.close()


def test_one_key_saves_a_judgement_and_goes_to_the_next_error_that_has_none(desk):
    session, state = desk.session, desk.state
    labels = [entry.scan.label for entry in session.entries]
    errors = [labels.index("NORMAL"), labels.index("DRUSEN"), labels.index("DME")]
    for index in errors:
        desk.answer(index, [0.97, 0.01, 0.01, 0.01])
    question = Question(session.entries, session.entries, session.cards, session.class_maps, session.first_model)
    judge = Judge(state)
    judge.take(question, errors)

    def judgements():
        return [judge.own_judgement(session.entries[index]) for index in errors]

    desk.do(judge.judge, MODEL_WRONG)
    assert desk.said[-1] == NOT_AN_ERROR
    desk.do(judge.begin).do(judge.judge, BOTH)
    assert "both normal and diseased" in desk.said[-1] and not any(judgements())

    desk.do(judge.step, 1)
    judge.judge(BOTH)
    judge.judge(POOR)  # before the first is on disk
    desk.settle()
    assert judgements() == ["", BOTH, POOR] and judge.position == 0
    desk.do(judge.judge, LABEL_WRONG)
    assert "judged all" in desk.said[-1] and not any(desk.grades)
    desk.do(state.grader.undo).do(state.grader.undo)
    assert judgements() == ["", BOTH, ""] and judge.position == 2
    desk.do(judge.step, -1).do(judge.judge, None)
    assert not any(judgements()) and len(session.project.history()) == 6
