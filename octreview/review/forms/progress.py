"""These say what a reader has answered at a scan, and what the form still asks of them."""

from collections.abc import Iterable

from octreview.domain.form import Form
from octreview.domain.question import Question
from octreview.review.project.record import EYE_GRADE, Work, topic_of


def questions_for(form: Form, work: Work, reader: str) -> list[Question]:
    """Return the questions that apply, given this reader's answers."""
    return form.asked(lambda question: work.value(reader, topic_of(question)))


def has_answer(question: Question, work: Work, reader: str) -> bool:
    """The eye's grade does for the diagnosis of its slices."""
    if question.is_diagnosis and work.value(reader, EYE_GRADE):
        return True
    return bool(work.value(reader, topic_of(question)))


def missing_answers(form: Form, work: Work, reader: str) -> list[Question]:
    asked = questions_for(form, work, reader)
    return [question for question in asked if question.required and not has_answer(question, work, reader)]


def is_complete(form: Form, work: Work, reader: str) -> bool:
    """Tell whether the reader has answered anything here, and all that is required."""
    if not work.latest and not work.shared:
        return False
    has_begun = any(has_answer(question, work, reader) for question in form.questions)
    return has_begun and not missing_answers(form, work, reader)


def ruled_out(form: Form, work: Work, reader: str, question: Question, answer: str) -> list[Question]:
    """Return the questions that the reader has answered, but that this new answer would no longer ask."""

    def answer_to(other: Question) -> str:
        return answer if other.item == question.item else work.value(reader, topic_of(other))

    still_asked = form.asked(answer_to)
    return [other for other in questions_for(form, work, reader) if other not in still_asked and answer_to(other)]


def questions_to_adjudicate(form: Form, work: Work) -> list[Question]:
    """Return those on which the readers differ. Where there are none, their grade can still be overruled."""
    differing = {question.item: question for question in work.differences()}
    if not differing:
        return [form.diagnosis] if form.diagnosis else []
    in_form = [question for item, question in form.by_item.items() if item in differing or _is_new(question, work)]
    return in_form + [question for item, question in differing.items() if item not in form.by_item]


def undecided_questions(form: Form, work: Work) -> list[Question]:
    if not work.disputed:
        return []
    return [question for question in questions_to_adjudicate(form, work) if not work.decision(question)]


def _is_new(question: Question, work: Work) -> bool:
    """Tell whether the adjudicator's decision calls for a required answer that no reader was asked for."""
    followed = work.questions.get(question.follows)
    if followed is None or question.asked_if is None or not question.required or work.answers(question):
        return False
    return bool(work.decision(followed)) and question.asked_if.is_met_by(work.final_answer(followed))


def answers_in_words(form: Form, works: Iterable[Work], reader: str) -> list[tuple[str, str]]:
    """Return each question with the reader's answer, for the scan, series and visit of these works.

    The diagnosis is left out. Differing answers to one question, as of several slices, are listed together.
    """
    answers: dict[str, dict[str, None]] = {item: {} for item in form.by_item}
    titles = {}
    for work in works:
        for item, question in work.questions.items():
            if not question.is_diagnosis and (answer := work.value(reader, topic_of(question))):
                answers.setdefault(item, {})[question.in_words(answer)] = None
                titles[item] = question.text
    return [(titles[item], " / ".join(given)) for item, given in answers.items() if given]
