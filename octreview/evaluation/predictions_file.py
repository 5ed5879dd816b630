"""Scoring a predictions file, ours or another tool's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from octreview.domain.classes import ClassMap
from octreview.errors import UserError
from octreview.evaluation.summary import Scored, summarise
from octreview.support.tables import Row, read_table

LabelMapping = Mapping[str, Sequence[str]]
MAP_HINT = "Other labels can be mapped, as in --map AMD=CNV,DRUSEN."
SUM_TOLERANCE = 0.03  # room for probabilities rounded to two decimals


@dataclass(frozen=True)
class PredictionsFile:
    scored: Scored
    rows: list[Row]  # those behind `scored`, in its order
    left_out: dict[str, Any]


def evaluate_file(path: Path, mapping: LabelMapping | None = None) -> dict[str, Any]:
    """The figures of `summarise`, with a count of every row that they leave out."""
    file = read_predictions(path, mapping=mapping)
    return summarise(file.scored) | file.left_out


def read_predictions(
    path: Path, also_required: tuple[str, ...] = (), mapping: LabelMapping | None = None
) -> PredictionsFile:
    table = read_table(path, ("patient", "label", *also_required))
    columns = [column.lower() for column in table.columns if column.lower().startswith("p_")]
    own = [column[2:].upper() for column in columns]
    if len(own) < 2:
        raise UserError(f"{path} needs a p_<CLASS> column for each of at least two classes.")
    _refuse_repeats(table.rows)
    for name, targets in (mapping or {}).items():
        if name in own or not set(targets) <= set(own):
            raise UserError(f"--map takes a label with no p_ column to some of {', '.join(own)}; not so {name}.")
        if all(row.cells["label"].upper() != name for row in table.rows):
            raise UserError(f"--map names {name}, but no row of {path} has that label.")
    class_map = ClassMap(own, mapping or {})
    classes = class_map.classes
    joined = np.array([classes.index(class_map.of(name)) for name in own])

    def label(row: Row) -> str:
        return class_map.of(row.cells["label"].upper())

    labelled = [row for row in table.rows if label(row)]
    known = [row for row in labelled if label(row) in classes]
    called = [row for row in known if _has_call(row, columns)]
    if not called:
        raise UserError(f"{path} has no row with both a call and a label among {', '.join(classes)}. {MAP_HINT}")
    probabilities = np.array([_probabilities(row, columns) for row in called])
    calls = [_call(row, own) for row in called] if "prediction" in called[0].cells else probabilities.argmax(1)
    truth = np.array([classes.index(label(row)) for row in called])
    left_out = {
        "coverage": len(called) / len(known),
        "no_call": len(known) - len(called),
        "unlabelled": len(table.rows) - len(labelled),
        "other_label": len(labelled) - len(known),
        "other_labels": sorted(set(map(label, labelled)) - set(classes)),
    }
    patients = [row.cells["patient"] for row in called]
    scored = Scored(classes, truth, joined[calls], probabilities @ np.eye(len(classes))[joined], patients)
    return PredictionsFile(scored, called, left_out)


def _refuse_repeats(rows: list[Row]) -> None:
    """Only a path shows that two equal rows are one scan, pasted twice."""
    seen = set()
    for row in rows:
        if row.cells.get("path"):
            if (cells := tuple(row.cells.values())) in seen:
                raise UserError(f"{row.place}: {row.cells['path']} is listed twice.")
            seen.add(cells)


def _has_call(row: Row, columns: list[str]) -> bool:
    return bool(row.cells["prediction"]) if "prediction" in row.cells else any(row.cells[name] for name in columns)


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
