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
