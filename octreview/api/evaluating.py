"""`evaluate` does what `octreview validate` does."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from octreview.analysis.asking import LABELS, ask, starters_beside
from octreview.analysis.validation.columns import TableColumns, tables_in_use
from octreview.analysis.validation.operating_point import OperatingPoint, parse_sensitivity
from octreview.analysis.validation.run import Wanted, validate
from octreview.analysis.validation.subgroups import Grouping, cells_of, grouping_of
from octreview.api.evaluation import Evaluation
from octreview.api.folder import Folder, PathName
from octreview.api.inputs import Inputs, Labels, Selection, one_for_each, select
from octreview.api.models import load_model
from octreview.cache import Cache
from octreview.domain.classes import ABNORMAL, parse_mapping
from octreview.domain.patient_id import canonical_id
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.predictions_model import FilePredictor, is_predictions_file
from octreview.inference.notices import announce
from octreview.inference.predictor import Predictor
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.support.parallel import Progress, no_progress

Subgroups = str | Sequence[str] | Mapping[str, Iterable[Any]]


def evaluate(
    scans: Inputs,
    models: PathName | Sequence[PathName] = (),
    *,
    mapping: Mapping[str, str | Sequence[str]] | None = None,
    by: Subgroups = (),
    sensitivity: float | None = None,
    target: str = "",
    operating_point: OperatingPoint | PathName | None = None,
    labels: Labels = "",
    patients: Iterable[Any] | None = None,
    reference: str = LABELS,
    include_seen: bool = False,
    device: str = "auto",
    project: PathName | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Score models on the same labelled scans, without the patients that any of them learned from.

    `models` are as for `classify`, or another tool's predictions files. The starter is added if none is among them.
    `mapping` says which classes a label stands for, as in {"AMD": ["CNV", "DRUSEN"]}. `by` names columns of the label
    table, as in ["site", "age:50,70"], or is a dict with a value for each scan under each name.

    `sensitivity` chooses an operating point for finding `target`, which is any disease unless a class is named.
    `operating_point` applies one that another evaluation chose. `reference` says what counts as right: labels,
    adjudicated or a reader's name. Arrays need `labels`, and should have `patients`, with a value for each scan.
    """
    operating = _operating(sensitivity, target, operating_point)
    sources = [models] if isinstance(models, str | os.PathLike) else list(models)
    selection = select(scans, labels, patients, project)
    if patients is None:
        _refuse_shared_ids(selection.listings)
    groupings = _groupings(by, selection)
    # The rest of an opened folder is answered too, since a training scan there shows whose the chosen scans are.
    everything = [*selection.scans, *selection.others()]
    with ExitStack() as in_use:
        cache = in_use.enter_context(closing(Cache()))
        book = GradeBook(Project(selection.project), selection.folder, cache)

        def open_model(source: PathName) -> Predictor:
            if is_predictions_file(Path(source)):
                from_file = FilePredictor.read(Path(source).expanduser(), book.folder, everything, cache)
                announce(from_file.remark)
                return from_file
            return in_use.enter_context(load_model(source, device=device).classifying())

        predictors = [open_model(source).fetched(progress) for source in sources]
        predictors += map(open_model, starters_beside([predictor.model for predictor in predictors]))
        question = ask(book, everything, predictors, _label_mapping(mapping or {}), reference, include_seen, progress)
    question = replace(question, listed=question.everything[: len(selection.scans)])
    return Evaluation(validate(question, groupings, operating, progress), selection, book, predictors, device)


def _operating(
    sensitivity: float | None, target: str, point: OperatingPoint | PathName | None
) -> OperatingPoint | Wanted | None:
    if sensitivity is not None and point is not None:
        raise UserError("Either choose an operating point with `sensitivity`, or apply one with `operating_point`.")
    if sensitivity is not None:
        return Wanted(parse_sensitivity(sensitivity), target.strip().upper() or ABNORMAL)
    if target:
        raise UserError("Say what sensitivity the operating point is for, as in sensitivity=0.95.")
    if isinstance(point, str | os.PathLike):
        return OperatingPoint.read(Path(point).expanduser())
    return point


def _refuse_shared_ids(listings: Sequence[Folder]) -> None:
    """Two clinics' tables may both count their patients from 1."""
    first_with: dict[str, Path] = {}
    for listing in listings:
        if not tables_in_use(listing.files):
            continue
        for patient in listing.patients:
            first = first_with.setdefault(canonical_id(patient.id), listing.path)
            if first != listing.path:
                raise UserError(
                    f"The tables of {first} and {listing.path} both have a patient {patient.id}, "
                    "who may be one person or two. Give `patients`, with an id for each scan."
                )


def _groupings(by: Any, selection: Selection) -> list[Grouping]:
    scans = selection.scans
    if hasattr(by, "to_frame"):  # one column of a data frame
        by = by.to_frame()
    if hasattr(by, "items"):  # a data frame will do as well as a dict
        return [_given_grouping(str(request), values, scans) for request, values in by.items()]
    requests = [by] if isinstance(by, str) else list(by)
    if not requests:
        return []
    parts = [listing.files for listing in selection.listings]
    return TableColumns(selection.folder, scans, parts).groupings(requests)


def _given_grouping(request: str, values: Iterable[Any], scans: Sequence[Scan]) -> Grouping:
    name, _, edges = request.partition(":")
    return grouping_of(name, cells_of(scans, one_for_each(values, len(scans), f"values of {name}")), edges.strip())


def _label_mapping(mapping: Mapping[str, str | Sequence[str]]) -> dict[str, tuple[str, ...]]:
    settings = []
    for label, classes in mapping.items():
        listed = classes if isinstance(classes, str) else ",".join(classes)
        settings.append(f"{label}={listed}")
    return parse_mapping(settings)
