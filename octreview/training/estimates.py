"""These are the figures of an evaluation that a model's card keeps."""

from typing import Any

from octreview.models.card import Estimate


def estimates(figures: dict[str, Any]) -> dict[str, Estimate]:
    kept = {name: _estimate(figures, name) for name in ("balanced_accuracy", "accuracy", "macro_f1")}
    for class_name, class_figures in figures["per_class"].items():
        kept[f"{class_name} sensitivity"] = _estimate(class_figures, "sensitivity")
    return kept


def _estimate(figures: dict[str, Any], name: str) -> Estimate:
    low, high = figures["intervals"][name] or (None, None)
    return Estimate(value=figures[name], low=low, high=high)
