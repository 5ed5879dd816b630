"""The figures that a card keeps of an evaluation."""

from typing import Any

from octreview.models.card import Estimate


def estimates(figures: dict[str, Any]) -> dict[str, Estimate]:
    def estimate(source: dict[str, Any], name: str) -> Estimate:
        low, high = source["intervals"][name] or (None, None)
        return Estimate(value=source[name], low=low, high=high)

    overall = {name: estimate(figures, name) for name in ("balanced_accuracy", "accuracy", "macro_f1")}
    return overall | {f"{name} sensitivity": estimate(own, "sensitivity") for name, own in figures["per_class"].items()}
