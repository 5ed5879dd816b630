"""Adapting from an open folder's grades, and the figures before and after."""

from collections.abc import Sequence

import numpy as np

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.evaluation.bootstrap import interval, resampled_confusions
from octreview.evaluation.metrics import class_metrics, confusion, mean_where_defined
from octreview.inference.predictor import Predictor
from octreview.models.seen import seen_by
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, Rows, counted, joined, percent
from octreview.scans.corrections import ListingNotes
from octreview.scans.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress
from octreview.training.calibrate.adaptation import NO_CALL, Adaptation, adapt


def adapt_to(
    predictor: Predictor, folder: ScanFolder, graded: Sequence[Scan], cache: Cache, by_scan: bool, progress: Progress
) -> Adaptation:
    everything = folder.scans(ListingNotes(tolerant=True))  # an ungraded training scan still shows whose the others are
    digests = digests_of([folder.root / scan.path for scan in everything], cache)
    flags = zip(everything, seen_by(predictor.model.card, everything, digests), strict=True)
    seen = {(scan.path, scan.frame) for scan, own in flags if own}
    unseen = [scan for scan in graded if (scan.path, scan.frame) not in seen]
    return adapt(predictor.model, list(predictor.predict_all(folder, unseen, progress)), by_scan)


def before_and_after(adaptation: Adaptation) -> tuple[str, Rows]:
    """A scan without a class counts as missed."""
    classes, truth, both = adaptation.card.classes, adaptation.truth, (adaptation.before, adaptation.after)
    count = len(classes) + 1
    found = [class_metrics(confusion(truth, calls % count, count))["sensitivity"] for calls in both]
    drawn = [class_metrics(resampled_confusions(truth, calls % count, adaptation.groups, count)) for calls in both]
    low, high = interval(mean_where_defined(drawn[1]["sensitivity"] - drawn[0]["sensitivity"])) or (0, 0)
    graded = np.bincount(truth, minlength=len(classes))
    rows = [
        ["", "Scans", "Before", "After"],
        ["Balanced accuracy", f"{len(truth):,}", *(percent(float(mean_where_defined(own))) for own in found)],
        *(
            [f"{name} found", f"{graded[at]:,}", *(percent(own[at]) for own in found)]
            for at, name in enumerate(classes)
            if graded[at]
        ),
        ["Unfamiliar, so no class", "", *(f"{(calls == NO_CALL).sum():,}" for calls in both)],
    ]
    verdict = "better" if low > 0 else "worse" if high < 0 else "not clearly better or worse"
    unchecked = " or ".join(name for name, own in zip(classes, graded, strict=True) if not own)
    note = joined(
        f"The adapted model is {verdict}: balanced accuracy changes by {100 * low:+.1f} to {100 * high:+.1f} points",
        "(95% interval).",
        PATIENTS_MAY_OVERLAP
        if adaptation.card.patients_may_overlap
        else f"Each of the {counted(len(set(adaptation.groups)), 'patient')} was left out of the fit that it tests.",
        unchecked and f"No scan was graded {unchecked}, so its probability stays as it was.",
    )
    return note, rows
