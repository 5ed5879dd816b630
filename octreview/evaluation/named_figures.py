"""This module gives every figure one flat name, such as `macro_f1` or `DRUSEN sensitivity`."""

from collections.abc import Sequence

from numpy.typing import NDArray

from octreview.domain.classes import ABNORMAL, NORMAL
from octreview.evaluation import metrics
from octreview.evaluation.metrics import Floats
from octreview.evaluation.summary import Scored, resampled_figures

# A counted figure needs only the confusion matrix, not the probabilities.
COUNTED = ("accuracy", "balanced_accuracy", "macro_f1", "mcc")
COUNTED_BY_CLASS = ("sensitivity", "specificity", "precision", "f1")
BY_CLASS = (*COUNTED_BY_CLASS, "auroc", "auprc")
OVERALL = (*COUNTED, "macro_auroc", "macro_auprc", "nll", "brier", "ece")


def check_figure(name: str) -> str:
    if name not in OVERALL and name.rpartition(" ")[2] not in BY_CLASS:
        raise ValueError(f"{name!r} is none of {', '.join(OVERALL + BY_CLASS)}; the last six may follow a class")
    return name


def check_counted_figure(name: str) -> str:
    if name not in COUNTED and name.rpartition(" ")[2] not in COUNTED_BY_CLASS:
        raise ValueError(f"only {', '.join(COUNTED + COUNTED_BY_CLASS)} can be tested, not {name!r}")
    return name


def positive_classes(classes: Sequence[str]) -> list[int]:
    """Return the classes that are scored against the rest. Of normal and abnormal, only abnormal is."""
    if set(classes) == {ABNORMAL, NORMAL}:
        return [classes.index(ABNORMAL)]
    return list(range(len(classes)))


def counted_figures(counts: NDArray, classes: Sequence[str]) -> dict[str, Floats]:
    """Return the figures of one confusion matrix or a stack of them."""
    return metrics.overall_metrics(counts) | _flat(metrics.class_metrics(counts), classes)


def all_figures(scored: Scored) -> dict[str, Floats]:
    ranking = metrics.ranking_metrics(scored.truth, scored.probabilities)
    calibration = metrics.calibration_metrics(scored.truth, scored.likeliest, scored.probabilities)
    return {
        **counted_figures(scored.counts, scored.classes),
        **_flat(ranking, scored.classes),
        **metrics.macro_means(ranking),
        **calibration,
    }


def resampled_named_figures(scored: Scored) -> dict[str, Floats]:
    """Return the replicates of each of `all_figures`."""
    overall, by_class = resampled_figures(scored)
    return overall | _flat(by_class, scored.classes)


def _flat(by_class: dict[str, Floats], classes: Sequence[str]) -> dict[str, Floats]:
    """A figure with no class before its name is the mean over the positive classes."""
    positive = positive_classes(classes)
    flat = {name: metrics.mean_where_defined(values[..., positive]) for name, values in by_class.items()}
    for name, values in by_class.items():
        for index, label in enumerate(classes):
            flat[f"{label} {name}"] = values[..., index]
    return flat
