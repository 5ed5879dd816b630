"""A change to a form leaves every earlier answer with the question that it was given to."""

from collections.abc import Mapping

from octreview.domain.form import Form
from octreview.support.text import counted

MOST_NAMED = 4


def answers_set_aside(old: Form, new: Form, answer_counts: Mapping[str, int]) -> str:
    """Say which answered questions the new form drops or changes in meaning. It is empty if there are none."""
    gone = [question for item, question in old.by_item.items() if item not in new.by_item and answer_counts.get(item)]
    if not gone:
        return ""
    names = ", ".join(f"“{question.title}”" for question in gone[:MOST_NAMED])
    if len(gone) > MOST_NAMED:
        names += f" and {len(gone) - MOST_NAMED} more"
    answers = counted(sum(answer_counts[question.item] for question in gone), "earlier answer")
    return f"The project keeps {answers} to {names} as given, apart from those to the new form's questions."
