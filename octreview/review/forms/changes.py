"""A change to a form leaves every earlier answer with the question that it was given to."""

from collections.abc import Mapping, Sequence

from octreview.domain.form import Form
from octreview.support.text import counted

MOST_NAMED = 4


def answers_set_aside(old: Form, new: Form, answer_counts: Mapping[str, int]) -> str:
    """Say which answered questions the new form drops or changes in meaning. It is empty if there are none."""
    gone = [question for item, question in old.by_item.items() if item not in new.by_item and answer_counts.get(item)]
    if not gone:
        return ""
    names = some_of([question.title for question in gone])
    answers = counted(sum(answer_counts[question.item] for question in gone), "earlier answer")
    return f"The project keeps {answers} to {names} as given, apart from those to the new form's questions."


def some_of(titles: Sequence[str]) -> str:
    """Name the first few of these questions."""
    names = ", ".join(f"“{title}”" for title in titles[:MOST_NAMED])
    if len(titles) > MOST_NAMED:
        names += f" and {len(titles) - MOST_NAMED} more"
    return names
