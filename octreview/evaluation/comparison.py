"""Two predictions files, compared on the scans that both have scored."""

from pathlib import Path
from typing import Any

import numpy as np

from octreview.errors import UserError
from octreview.evaluation.bootstrap import interval
from octreview.evaluation.folds import by_fold, folds_of, paired_t_test
from octreview.evaluation.named_figures import COUNTED, counted_figures
from octreview.evaluation.predictions_file import LabelMapping, PredictionsFile, read_predictions
from octreview.evaluation.summary import Scored, defined
from octreview.support.tables import write_table


def compare_files(
    first: Path, second: Path, mapping: LabelMapping | None = None, differing: Path | None = None
) -> dict[str, Any]:
    """Differences are first minus second. The t-test needs the same `fold` for each scan in both files."""
    files = [read_predictions(path, ("path",), mapping) for path in (first, second)]
    if set(files[0].scored.classes) != set(files[1].scored.classes):
        raise UserError(f"{first} and {second} have different classes.")
    places = [_places(file) for file in files]
    shared = [scan for scan in places[0] if scan in places[1]]
    if not shared:
        raise UserError(f"{first} and {second} have no scored path in common. Were they made from the same folder?")
    chosen = [np.array([own[scan] for scan in shared]) for own in places]
    a, b = (file.scored.only(own) for file, own in zip(files, chosen, strict=True))
    names_a, names_b = np.array(a.classes), np.array(b.classes)
    if (clashes := (names_a[a.truth] != names_b[b.truth]) | (np.array(a.patients) != np.array(b.patients))).any():
        raise UserError(f"The files give {shared[clashes.argmax()][0]} different labels or patients.")

    folds = [folds_of(file)[own] for file, own in zip(files, chosen, strict=True) if "fold" in file.rows[0].cells]
    per_fold = [by_fold(each, folds[0]) for each in (a, b)] if len(folds) == 2 and np.array_equal(*folds) else []
    result = compare_scored(a, b)
    for name, own in result["figures"].items():
        own["t_test_p"] = paired_t_test(per_fold[0][name], per_fold[1][name]) if per_fold else None
    if differing:
        rows = zip(shared, a.patients, names_a[a.truth], names_a[a.calls], names_b[b.calls], strict=True)
        columns = ("path", "frame", "patient", "label", "prediction_a", "prediction_b")
        write_table(differing, columns, ([*scan, *rest] for scan, *rest in rows if rest[-1] != rest[-2]))
    return result | {
        "unpaired": sum(map(len, places)) - 2 * len(shared),
        "folds": len(np.unique(folds[0])) if per_fold else 0,
    }


def compare_scored(a: Scored, b: Scored) -> dict[str, Any]:
    """Of the same scans in the same order, and the same classes in any."""
    whole = [counted_figures(each.counts, each.classes) for each in (a, b)]
    resampled = [counted_figures(each.resampled_counts(), each.classes) for each in (a, b)]
    return {
        "scans": len(a.truth),
        "calls_differ": int((np.array(a.classes)[a.calls] != np.array(b.classes)[b.calls]).sum()),
        "figures": {
            name: {
                "a": defined(whole[0][name]),
                "b": defined(whole[1][name]),
                "difference": defined(whole[0][name] - whole[1][name]),
                "interval": interval(resampled[0][name] - resampled[1][name]),
            }
            for name in (*COUNTED, *(f"{label} sensitivity" for label in a.classes))
        },
    }


def _places(file: PredictionsFile) -> dict[tuple[str, str], int]:
    places: dict[tuple[str, str], int] = {}
    for place, row in enumerate(file.rows):
        scan = (row.cells["path"].replace("\\", "/"), row.cells.get("frame") or "0")
        if places.setdefault(scan, place) != place:
            raise UserError(f"{row.place}: {scan[0]} is listed twice.")
    return places
