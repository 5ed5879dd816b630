"""This module compares two predictions files on the scans that both have scored."""

from pathlib import Path
from typing import Any

import numpy as np

from octreview.domain.patient_id import canonical_id
from octreview.errors import UserError
from octreview.evaluation.bootstrap import interval
from octreview.evaluation.folds import by_fold, folds_of, paired_t_test
from octreview.evaluation.metrics import Integers
from octreview.evaluation.named_figures import COUNTED, counted_figures
from octreview.evaluation.predictions_file import SEEN_HINT, LabelMapping, PredictionsFile, read_predictions
from octreview.evaluation.summary import Scored, defined
from octreview.support.tables import Row, write_table

ScanName = tuple[str, str]  # a path and a frame
DIFFERENCE_COLUMNS = ("path", "frame", "patient", "label", "prediction_a", "prediction_b")


def compare_files(
    first: Path,
    second: Path,
    mapping: LabelMapping | None = None,
    differing: Path | None = None,
    include_seen: bool = False,
) -> dict[str, Any]:
    """Differences are first minus second. The t-test needs the same `fold` for each scan in both files.

    A scan that either model has seen is left out of both. The scans whose calls differ are written to `differing`.
    """
    file_a = read_predictions(first, ("path",), mapping, include_seen)
    file_b = read_predictions(second, ("path",), mapping, include_seen)
    if set(file_a.scored.classes) != set(file_b.scored.classes):
        raise UserError(f"{first} and {second} have different classes.")
    positions_a = _positions(file_a)
    positions_b = _positions(file_b)
    seen = {_scan_name(row) for row in file_a.seen_rows + file_b.seen_rows}
    shared = [scan for scan in positions_a if scan in positions_b]
    if not shared and seen & (positions_a.keys() | positions_b.keys()):
        raise UserError(f"Each scan that {first} and {second} share was seen by one of the models. {SEEN_HINT}")
    if not shared:
        raise UserError(f"{first} and {second} have no scored path in common. Were they made from the same folder?")
    rows_a = np.array([positions_a[scan] for scan in shared])
    rows_b = np.array([positions_b[scan] for scan in shared])
    a = file_a.scored.only(rows_a)
    b = file_b.scored.only(rows_b)
    _check_same_scans(a, b, shared)

    result = compare_scored(a, b)
    folds = _shared_folds(file_a, rows_a, file_b, rows_b)
    p_values = _t_tests(a, b, folds, list(result["figures"]))
    for name, figure in result["figures"].items():
        figure["t_test_p"] = p_values.get(name)
    if differing:
        _write_differences(differing, shared, a, b)
    return result | {
        "seen": len(seen),
        "unpaired": len((positions_a.keys() ^ positions_b.keys()) - seen),
        "folds": 0 if folds is None else len(np.unique(folds)),
    }


def compare_scored(a: Scored, b: Scored) -> dict[str, Any]:
    """The two must have the same scans in the same order, and the same classes in any order."""
    observed_a = counted_figures(a.counts, a.classes)
    observed_b = counted_figures(b.counts, b.classes)
    resampled_a = counted_figures(a.resampled_counts(), a.classes)
    resampled_b = counted_figures(b.resampled_counts(), b.classes)
    figures = {
        name: {
            "a": defined(observed_a[name]),
            "b": defined(observed_b[name]),
            "difference": defined(observed_a[name] - observed_b[name]),
            "interval": interval(resampled_a[name] - resampled_b[name]),
        }
        for name in (*COUNTED, *(f"{label} sensitivity" for label in a.classes))
    }
    return {"scans": len(a.truth), "calls_differ": int((a.call_names != b.call_names).sum()), "figures": figures}


def _check_same_scans(a: Scored, b: Scored, scans: list[ScanName]) -> None:
    for position, (path, _) in enumerate(scans):
        same_label = a.classes[a.truth[position]] == b.classes[b.truth[position]]
        same_patient = canonical_id(a.patients[position]) == canonical_id(b.patients[position])
        if not (same_label and same_patient):
            raise UserError(f"The files give {path} different labels or patients.")


def _shared_folds(
    file_a: PredictionsFile, rows_a: Integers, file_b: PredictionsFile, rows_b: Integers
) -> Integers | None:
    """Return each shared scan's fold, if both files give the same."""
    if "fold" not in file_a.rows[0].cells or "fold" not in file_b.rows[0].cells:
        return None
    folds = folds_of(file_a)[rows_a]
    return folds if np.array_equal(folds, folds_of(file_b)[rows_b]) else None


def _t_tests(a: Scored, b: Scored, folds: Integers | None, names: list[str]) -> dict[str, float | None]:
    if folds is None:
        return {}
    figures_a = by_fold(a, folds)
    figures_b = by_fold(b, folds)
    return {name: paired_t_test(figures_a[name], figures_b[name]) for name in names}


def _write_differences(path: Path, scans: list[ScanName], a: Scored, b: Scored) -> None:
    calls_a = a.call_names
    calls_b = b.call_names
    rows = (
        [*scans[position], a.patients[position], a.classes[a.truth[position]], calls_a[position], calls_b[position]]
        for position in np.flatnonzero(calls_a != calls_b).tolist()
    )
    write_table(path, DIFFERENCE_COLUMNS, rows)


def _positions(file: PredictionsFile) -> dict[ScanName, int]:
    positions: dict[ScanName, int] = {}
    for position, row in enumerate(file.rows):
        path, frame = _scan_name(row)
        if (path, frame) in positions:
            raise UserError(f"{row.place}: {path} is listed twice.")
        positions[path, frame] = position
    return positions


def _scan_name(row: Row) -> ScanName:
    return row.cells["path"].replace("\\", "/"), row.cells.get("frame") or "0"
