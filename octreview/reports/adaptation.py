"""This module adapts a model to an open folder's grades, and reports the figures before and after."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.evaluation.bootstrap import interval, resampled_confusions
from octreview.evaluation.metrics import Floats, Integers, class_metrics, confusion, mean_where_defined
from octreview.inference.predictor import Predictor
from octreview.models.seen import seen_in_folder
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, Rows, percent
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import ScanFolder
from octreview.scans.near_duplicates import fingerprints_of
from octreview.support.parallel import Progress
from octreview.support.text import counted
from octreview.training.calibrate.adaptation import NO_CALL, Adaptation, adapt


def adapt_to(
    predictor: Predictor, folder: ScanFolder, graded: Sequence[Scan], cache: Cache, by_scan: bool, progress: Progress
) -> Adaptation:
    everything = folder.scans(ListingNotes(tolerant=True))  # an ungraded training scan still shows whose the others are
    is_seen = seen_in_folder(predictor.model.card, folder, everything, cache, progress)
    seen = {(scan.path, scan.frame) for scan in compress(everything, is_seen)}
    unseen = [scan for scan in graded if (scan.path, scan.frame) not in seen]
    outcomes = list(predictor.predict_all(folder, unseen, progress))
    return adapt(predictor.model, outcomes, by_scan, fingerprints_of(folder, unseen, cache))


def before_and_after(adaptation: Adaptation) -> tuple[str, Rows]:
    """Return a verdict in words, and a table. A scan without a class counts as missed."""
    graded_counts = np.bincount(adaptation.truth, minlength=len(adaptation.card.classes))
    return _verdict(adaptation, graded_counts), _table(adaptation, graded_counts)


def _table(adaptation: Adaptation, graded_counts: Integers) -> Rows:
    before = _sensitivities(adaptation, adaptation.before)
    after = _sensitivities(adaptation, adaptation.after)
    balanced_accuracies = [percent(float(mean_where_defined(values))) for values in (before, after)]
    rows = [["", "Scans", "Before", "After"], ["Balanced accuracy", f"{len(adaptation.truth):,}", *balanced_accuracies]]
    for index, name in enumerate(adaptation.card.classes):
        if graded_counts[index]:
            rows.append([f"{name} found", f"{graded_counts[index]:,}", percent(before[index]), percent(after[index])])
    unfamiliar = [f"{(calls == NO_CALL).sum():,}" for calls in (adaptation.before, adaptation.after)]
    return [*rows, ["Unfamiliar, so no class", "", *unfamiliar]]


def _sensitivities(adaptation: Adaptation, calls: Integers, resampled: bool = False) -> Floats:
    no_class = len(adaptation.card.classes)  # it is counted as one more class
    calls = np.where(calls == NO_CALL, no_class, calls)
    if resampled:
        return class_metrics(resampled_confusions(adaptation.truth, calls, adaptation.groups, no_class + 1))[
            "sensitivity"
        ]
    return class_metrics(confusion(adaptation.truth, calls, no_class + 1))["sensitivity"]


def _verdict(adaptation: Adaptation, graded_counts: Integers) -> str:
    before = _sensitivities(adaptation, adaptation.before, resampled=True)
    after = _sensitivities(adaptation, adaptation.after, resampled=True)
    low, high = interval(mean_where_defined(after - before)) or (0, 0)
    if low > 0:
        verdict = "better"
    elif high < 0:
        verdict = "worse"
    else:
        verdict = "not clearly better or worse"
    sentences = [
        f"The adapted model is {verdict}: balanced accuracy changes by {100 * low:+.1f} to {100 * high:+.1f} points "
        "(95% interval)."
    ]
    if adaptation.card.patients_may_overlap:
        sentences.append(PATIENTS_MAY_OVERLAP)
    else:
        patients = counted(len(set(adaptation.groups)), "patient")
        sentences.append(f"Each of the {patients} was left out of the fit that it tests.")
    if adaptation.called_other:
        scans = counted(adaptation.called_other, "graded scan")
        sentences.append(f"The figures leave out {scans} that the model calls another disease, before and after.")
    ungraded = [name for name, count in zip(adaptation.card.classes, graded_counts, strict=True) if not count]
    if ungraded:
        sentences.append(f"No scan was graded {' or '.join(ungraded)}, so its probability stays as it was.")
    return " ".join(sentences)
