"""A pseudonymised report may hold no text that came from a folder's name, a table or a model's card.

Any such text could name a patient. So each class, model and filter goes through a `Redactor` on its way to a report.
"""

from octreview.analysis.cohort import Question
from octreview.analysis.matrices import FURTHER_LABELS
from octreview.domain.classes import is_known_class
from octreview.domain.prediction import ModelId
from octreview.domain.vocabulary import Vocabulary
from octreview.models.card import Card
from octreview.models.saved import STARTERS
from octreview.review.project.circumstances import SUBSET, Term, selection_in_words

NUMERIC_FILTERS = ("confidence-under", "confidence-from", "expert-path")
DIGEST_DIGITS = 8


class Redactor:
    """It gives the names under which one report shows things. With `identify` they are the real ones."""

    def __init__(self, question: Question, vocabulary: Vocabulary, identify: bool) -> None:
        self._question = question
        self._vocabulary = vocabulary
        self._identify = identify
        self._stand_ins: dict[str, str] = {}
        # A model's classes are numbered first, so that they have the same stand-ins in each of its reports.
        for name in question.card.classes:
            self.class_name(name)

    @property
    def remarks(self) -> list[str]:
        """These explain the stand-ins that have been given so far."""
        if not self._stand_ins:
            return []
        return ["A class that is no usual diagnosis and not among the project's classes has a number here."]

    def may_show(self, label: str) -> bool:
        return self._identify or is_known_class(label) or label in self._vocabulary.classes

    def class_name(self, label: str) -> str:
        """Return a label, grade or call as it is, or else a numbered stand-in."""
        if label in ("", FURTHER_LABELS) or self.may_show(label):
            return label
        return self._stand_ins.setdefault(label, f"Class {len(self._stand_ins) + 1}")

    def model_name(self, model: ModelId) -> str:
        """A trained model is named after its run folder, so it goes by its kind and its weights' digest instead."""
        card = self._question.cards[model]
        if self._identify or _has_a_starters_name(card):
            return card.name
        number = list(self._question.cards).index(model) + 1
        description = f"{card.network.kind} {card.files_digest[:DIGEST_DIGITS]}".strip()
        return f"Model {number} ({description})"

    def filter_in_words(self) -> str:
        if self._identify:
            return self._question.filter
        return selection_in_words(tuple(map(self._term, self._question.selection)))

    def _term(self, term: Term) -> Term:
        code, *values = term
        if code in NUMERIC_FILTERS:
            return term
        if code == SUBSET:
            return code, "A chosen list"
        models = {card.name: model for model, card in self._question.cards.items()}
        return code, *(self.model_name(models[name]) if name in models else self.class_name(name) for name in values)


def _has_a_starters_name(card: Card) -> bool:
    return card.name.removesuffix(" adapted").lower() in STARTERS
