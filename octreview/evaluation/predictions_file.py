"""This module reads and scores a predictions file, ours or another tool's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from octreview.domain.classes import ClassMap
from octreview.domain.prediction import NOT_MACULA, SEEN, SEEN_COLUMN, UNFAMILIAR
from octreview.errors import UserError
from octreview.evaluation.summary import Scored, summarise
from octreview.scans.labels.table import tidy_label
from octreview.support.tables import Row, read_table

LabelMapping = Mapping[str, Sequence[str]]
MAP_HINT = "Other labels can be mapped, as in --map AMD=CNV,DRUSEN."
SEEN_HINT = "Predict other patients' scans, or pass --include-seen for figures that flatter the model."
SUM_TOLERANCE = 0.03  # room for probabilities rounded to two decimals


@dataclass(frozen=True)
class PredictionsFile:
    scored: Scored
    rows: list[Row]  # those behind `scored`, in its order
    seen_rows: list[Row]  # those left out because the model learned from the scan or its patient
    left_out: dict[str, Any]  # the counts of all rows that were left out, by reason


def evaluate_file(path: Path, mapping: LabelMapping | None = None, include_seen: bool = False) -> dict[str, Any]:
    """Return the figures of `summarise`, with a count of every row that they leave out."""
    file = read_predictions(path, mapping=mapping, include_seen=include_seen)
    return summarise(file.scored) | file.left_out


def read_predictions(
    path: Path, also_required: tuple[str, ...] = (), mapping: LabelMapping | None = None, include_seen: bool = False
) -> PredictionsFile:
    """Read the rows that have a known label and a call, and that the model has not seen."""
    table = read_table(path, ("patient", "label", *also_required))
    columns = [column.lower() for column in table.columns if column.lower().startswith("p_")]
    file_classes = [column.removeprefix("p_").upper() for column in columns]
    if len(file_classes) < 2:
        raise UserError(f"{path} needs a p_<CLASS> column for each of at least two classes.")
    _refuse_repeats(table.rows)
    _check_mapping(mapping or {}, file_classes, table.rows, path)
    class_map = ClassMap(file_classes, mapping or {})

    seen = [row for row in table.rows if _is_seen(row) and not include_seen]
    unseen = [row for row in table.rows if include_seen or not _is_seen(row)]
    labelled = [row for row in unseen if _label(row, class_map)]
    known = [row for row in labelled if _label(row, class_map) in class_map.classes]
    called = [row for row in known if _has_call(row, columns)]
    if seen and not called:
        raise UserError(f"{path} has no row to score but {len(seen):,} that the model has seen. {SEEN_HINT}")
    not_macula = sum(map(_is_not_macula, known))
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
    return PredictionsFile(_score(called, columns, file_classes, class_map), called, seen, left_out)


def _score(rows: list[Row], columns: list[str], file_classes: list[str], class_map: ClassMap) -> Scored:
    classes = class_map.classes
    probabilities = np.array([_probabilities(row, columns) for row in rows])
    if "prediction" in rows[0].cells:
        calls = np.array([_call(row, file_classes) for row in rows])
    else:
        calls = probabilities.argmax(1)
    # A mapping can join several of the file's classes into one that is scored.
    scored_as = np.array([classes.index(class_map.of(name)) for name in file_classes])
    joined_probabilities = probabilities @ np.eye(len(classes))[scored_as]
    truth = np.array([classes.index(_label(row, class_map)) for row in rows])
    return Scored(classes, truth, scored_as[calls], joined_probabilities, [row.cells["patient"] for row in rows])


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


def _is_seen(row: Row) -> bool:
    return row.cells.get(SEEN_COLUMN, "").lower() == SEEN


def _is_not_macula(row: Row) -> bool:
    return row.cells.get("status", "") in NOT_MACULA and not row.cells.get("prediction")


def _label(row: Row, class_map: ClassMap) -> str:
    return class_map.of(tidy_label(row.cells["label"]))


def _has_call(row: Row, columns: list[str]) -> bool:
    if "prediction" in row.cells:
        return bool(row.cells["prediction"])
    if row.cells.get("status") in (UNFAMILIAR, *NOT_MACULA):  # their probabilities are no call
        return False
    return any(row.cells[column] for column in columns)


def _call(row: Row, classes: list[str]) -> int:
    call = row.cells["prediction"]
    if call.upper() not in classes:
        raise UserError(f"{row.place}: the prediction {call!r} has no p_ column.")
    return classes.index(call.upper())


def _probabilities(row: Row, columns: list[str]) -> list[float]:
    values = [row.number(column) for column in columns]
    if min(values) < 0 or abs(sum(values) - 1) > SUM_TOLERANCE:
        raise UserError(f"{row.place}: the p_ columns must be fractions that add up to 1, not {values}.")
    return values
