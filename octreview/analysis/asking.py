"""This leads from a folder and some models to a `Question`, where no window has gathered the answers already."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from octreview.analysis.cohort import Question
from octreview.domain.classes import ClassMap
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.predictions_model import FilePredictor, is_predictions_file
from octreview.inference.predictor import Predictor
from octreview.models.pretrained import WeightsNeeded
from octreview.models.saved import STARTERS, SavedModel
from octreview.review.folder_entries import add_answers, entries_of
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.references import checked_reference
from octreview.support.parallel import Progress, no_progress

LABELS = "labels"  # as a reference, in place of a reader's name
LabelMapping = Mapping[str, Sequence[str]]


def open_predictor(source: str | Path, book: GradeBook, scans: Sequence[Scan], device: str = "auto") -> Predictor:
    """`source` is a starter's name, a model's or a run's folder, or another tool's predictions file."""
    if is_predictions_file(source):
        return FilePredictor.read(Path(source), book.folder, scans, book.cache)
    return Predictor(SavedModel.open(source), book.cache, device)


def starters_beside(models: Sequence[SavedModel]) -> list[str]:
    """Name the starters that a validation adds to these models: both to none, and the first unless one is there."""
    if not models:
        return list(STARTERS)
    return [] if any(model.source in STARTERS for model in models) else [STARTERS[0]]


def companions_of(models: Sequence[SavedModel]) -> list[str]:
    """Name the starter that an error report shows beside a lone model: the first that is of another kind."""
    if len(models) > 1:
        return []
    return [next(name for name in STARTERS if name != models[0].card.network.kind)]


def ask(
    book: GradeBook,
    scans: Sequence[Scan],
    predictors: Sequence[Predictor],
    mapping: LabelMapping | None = None,
    reference: str = LABELS,
    include_seen: bool = False,
    progress: Progress = no_progress,
    shown_beside: Sequence[Predictor] = (),
) -> Question:
    """Have each predictor answer for every scan, and ask about the first.

    `mapping` adds to the folder's own. Any later model whose borrowed weights are missing stays without answers, as
    do those that are only `shown_beside` the first's errors.
    """
    cards = {predictor.model.id: predictor.model.card for predictor in (*predictors, *shown_beside)}
    entries = entries_of(book, scans)
    reader = "" if reference == LABELS else checked_reference(reference, [entry.work for entry in entries])
    whole_mapping = {**book.folder.corrections.mapping, **(mapping or {})}
    class_maps = {model: ClassMap(card.classes, whole_mapping) for model, card in cards.items()}
    first, *others = predictors
    question = Question(entries, entries, cards, class_maps, first.model.id, reader, unseen_only=not include_seen)
    _check_mapping(mapping or {}, question)
    add_answers(book, entries, first, progress)
    for predictor in others:
        with suppress(WeightsNeeded):
            add_answers(book, entries, predictor, progress)
    return question


def _check_mapping(mapping: LabelMapping, question: Question) -> None:
    """A mapping that does nothing is surely mistyped."""
    labels = set(map(question.reference_of, question.everything)) - {""}
    cards = question.cards.values()
    for label, calls in mapping.items():
        if label not in labels:
            some = ", ".join(sorted(labels)[:12]) or "none"
            raise UserError(f"{label} is mapped, but no scan has that {question.noun}. They have: {some}.")
        if not any(label not in card.classes and set(calls) <= set(card.classes) for card in cards):
            classes = ", ".join(question.card.classes)
            raise UserError(f"Map a {question.noun} that the model lacks to some of {classes}; not so {label}.")
