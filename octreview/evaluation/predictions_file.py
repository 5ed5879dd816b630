"""This module reads and scores a predictions file, ours or another tool's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from octreview.domain.classes import ClassMap
from octreview.domain.prediction import NOT_MACULA, OTHER_DISEASE, UNFAMILIAR
from octreview.errors import UserError
from octreview.evaluation.answer_columns import CALLED, AnswerColumns, is_seen
from octreview.evaluation.summary import Scored, joined_probabilities, scored_call, summarise
from octreview.scans.labels.table import tidy_label
from octreview.support.tables import Row, read_table

LabelMapping = Mapping[str, Sequence[str]]
MAP_HINT = "Other labels can be mapped, as in --map AMD=CNV,DRUSEN."
SEEN_HINT = "Predict other patients' scans, or pass --include-seen for figures that flatter the model."


@dataclass(frozen=True)
class PredictionsFile:
    scored: Scored
    rows: list[Row]  # those behind `scored`, in its order
    seen_rows: list[Row]  # those left out because the model learned from the scan or its patient
    left_out: dict[str, Any]  # the counts of all rows that were left out, by reason
    unfamiliar: Counter[str]  # of those, the scans that the model refused, by the class of their label


def evaluate_file(path: Path, mapping: LabelMapping | None = None, include_seen: bool = False) -> dict[str, Any]:
    """Return the figures of `summarise`, with a count of every row that they leave out."""
    file = read_predictions(path, mapping=mapping, include_seen=include_seen)
    figures = summarise(file.scored) | file.left_out
    figures[UNFAMILIAR] = file.unfamiliar.total()
    for label, of_class in figures["per_class"].items():
        of_class[UNFAMILIAR] = file.unfamiliar[label]
    return figures


def read_predictions(
    path: Path, also_required: tuple[str, ...] = (), mapping: LabelMapping | None = None, include_seen: bool = False
) -> PredictionsFile:
    """Read the rows that have a known label and a call or the status `other`, and that the model has not seen."""
    table = read_table(path, ("patient", "label", *also_required))
    columns = AnswerColumns(table.columns, path)
    file_classes = columns.classes
    _refuse_repeats(table.rows)
    _check_mapping(mapping or {}, file_classes, table.rows, path)
    class_map = ClassMap(file_classes, mapping or {})

    seen = [row for row in table.rows if is_seen(row) and not include_seen]
    unseen = [row for row in table.rows if include_seen or not is_seen(row)]
    labelled = [row for row in unseen if _label(row, class_map)]
    known = [row for row in labelled if _label(row, class_map) in class_map.classes]
    statuses = [columns.status(row) for row in known]
    called = [row for row, status in zip(known, statuses, strict=True) if status in (CALLED, OTHER_DISEASE)]
    if seen and not called:
        raise UserError(f"{path} has no row to score but {len(seen):,} that the model has seen. {SEEN_HINT}")
    not_macula = sum(status in NOT_MACULA for status in statuses)
    if not_macula and not called:
        raise UserError(f"{path} has no row to score, and {not_macula:,} that got no class as not of the macula.")
    if not called:
        names = ", ".join(class_map.classes)
        raise UserError(f"{path} has no row with both a call and a label among {names}. {MAP_HINT}")
    left_out = {
        "coverage": len(called) / len(known),
        "seen": len(seen),
        "no_call": len(known) - len(called),
        "not_macula": not_macula,  # of those with no call
        "unlabelled": len(unseen) - len(labelled),
        "other_label": len(labelled) - len(known),
        "other_labels": sorted({_label(row, class_map) for row in labelled} - set(class_map.classes)),
    }
    refused = [row for row, status in zip(known, statuses, strict=True) if status == UNFAMILIAR]
    unfamiliar = Counter(_label(row, class_map) for row in refused)
    return PredictionsFile(_score(called, columns, class_map), called, seen, left_out, unfamiliar)


def _score(rows: list[Row], columns: AnswerColumns, class_map: ClassMap) -> Scored:
    classes = class_map.classes
    probabilities = np.array([columns.probabilities(row) for row in rows])
    calls = [columns.call(row, values) for row, values in zip(rows, probabilities, strict=True)]
    labels = [_label(row, class_map) for row in rows]
    return Scored.of(
        classes,
        labels,
        [scored_call(call, class_map) for call in calls],
        joined_probabilities(probabilities, columns.classes, class_map),
        [row.cells["patient"] for row in rows],
    )


def _check_mapping(mapping: LabelMapping, file_classes: list[str], rows: list[Row], path: Path) -> None:
    for name, targets in mapping.items():
        if name in file_classes or not set(targets) <= set(file_classes):
            names = ", ".join(file_classes)
            raise UserError(f"--map takes a label with no p_ column to some of {names}; not so {name}.")
        if all(row.cells["label"].upper() != name for row in rows):
            raise UserError(f"--map names {name}, but no row of {path} has that label.")


def _refuse_repeats(rows: list[Row]) -> None:
    """Only a path shows that two equal rows are one scan, pasted twice."""
    earlier = set()
    for row in rows:
        if not row.cells.get("path"):
            continue
        cells = tuple(row.cells.values())
        if cells in earlier:
            raise UserError(f"{row.place}: {row.cells['path']} is listed twice.")
        earlier.add(cells)


def _label(row: Row, class_map: ClassMap) -> str:
    return class_map.of(tidy_label(row.cells["label"]))
