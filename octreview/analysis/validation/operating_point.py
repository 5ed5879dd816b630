"""An operating point is a threshold for each model, chosen on one set of scans and applied to others."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from octreview.analysis.validation.population import Population, Units
from octreview.domain.classes import ABNORMAL
from octreview.domain.prediction import ModelId
from octreview.errors import UserError
from octreview.evaluation.estimates import Mask, threshold_for
from octreview.models.card import Card, Strict, seen_key
from octreview.review.entry import Entry
from octreview.support.storage import check_destination, read_text, write_text

SUFFIX = ".json"
LARGEST_FILE = 64 * 2**20  # bytes


class OperatingPoint(Strict):
    """It holds no name of a patient, a file or a model, so it can travel with the model to another site."""

    format: Literal[1] = 1
    target: str  # a class, or ABNORMAL
    sensitivity: float = Field(gt=0, le=1)  # as wanted
    thresholds: dict[str, dict[str, float]]  # by `model_keys`, and then by scan and by eye
    chosen_on: list[str]  # the scans, as `seen_key` gives them

    def save(self, path: Path | str) -> None:
        write_text(check_destination(Path(path), [SUFFIX]), self.model_dump_json(indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> "OperatingPoint":
        if path.is_file() and path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{path} is too large to be an operating point.")
        try:
            return cls.model_validate_json(read_text(path))
        except ValueError as error:
            raise UserError(f"{path} is no operating point that octreview has saved.") from error

    def thresholds_for(self, cards: Mapping[ModelId, Card]) -> dict[ModelId, dict[str, float]]:
        """Return the thresholds of those of these models that it was chosen for."""
        return {model: self.thresholds[key] for model, key in model_keys(cards).items() if key in self.thresholds}

    def is_new(self, units: Units) -> Mask:
        """Tell for each scan or eye whether neither it nor its patient helped to choose the thresholds."""
        known = set(self.chosen_on)
        was_used = np.array([any(_key(entry) in known for entry in scans) for scans in units.members])
        people = set(units.people[was_used].tolist()) - {""}
        return ~was_used & ~np.isin(units.people, list(people))


def model_keys(cards: Mapping[ModelId, Card]) -> dict[ModelId, str]:
    """Name each model by all that decides its probabilities. Predictions files differ only in their order."""
    fields: dict[str, Any] = {"classes": True, "files_digest": True, "calibration": {"temperature", "corrections"}}
    counts: Counter[str] = Counter()
    keys = {}
    for model, card in cards.items():
        digest = hashlib.sha256(card.model_dump_json(include=fields).encode()).hexdigest()[:16]
        counts[digest] += 1
        keys[model] = f"{card.network.kind} {digest} {counts[digest]}"
    return keys


def parse_sensitivity(text: str | float) -> float:
    """Take 0.95, 95 or 95%."""
    written = str(text).strip()
    try:
        value = float(written.removesuffix("%").replace(",", "."))
    except ValueError:
        value = math.nan
    if value > 1 or written.endswith("%"):
        value /= 100
    if not 0 < value <= 1:
        raise UserError(f"Give the wanted sensitivity as in 0.95 or 95%, not {written}.")
    return value


def positives_and_negatives(units: Units, model: ModelId, target: str) -> tuple[Mask, Mask]:
    """Those that any model refused are neither."""
    answers = units.answers[model]
    if target == ABNORMAL:
        is_positive, is_known = units.health == ABNORMAL, units.health != ""
    else:
        is_positive = answers.truth == target
        is_known = (units.health != "") | np.isin(answers.truth, answers.classes)
    is_known &= units.refused_by_none
    return is_known & is_positive, is_known & ~is_positive


def choose_operating_point(
    population: Population, all_units: Sequence[Units], target: str, sensitivity: float
) -> OperatingPoint:
    """For each model, take the highest threshold that finds at least this share of the target's scans, or eyes."""
    keys = model_keys(next(iter(population.questions.values())).cards)
    thresholds: dict[str, dict[str, float]] = {}
    for units in all_units:
        for model, answers in units.answers.items():
            positives, _ = positives_and_negatives(units, model, target)
            if target in answers.scores and positives.any():
                threshold = threshold_for(sensitivity, answers.scores[target][positives].tolist())
                thresholds.setdefault(keys[model], {})[units.name] = threshold
    if not thresholds:
        offered = ", ".join(targets_in(all_units[0])) or "no class here"
        raise UserError(f"No threshold can be chosen for {target} on these scans. One can be for {offered}.")
    chosen_on = sorted(set(map(_key, population.entries)))
    return OperatingPoint(target=target, sensitivity=sensitivity, thresholds=thresholds, chosen_on=chosen_on)


def targets_in(units: Units) -> list[str]:
    """Return what some model scores and some scan is labelled with, `ABNORMAL` first."""
    targets = {
        target
        for model, answers in units.answers.items()
        for target in answers.scores
        if positives_and_negatives(units, model, target)[0].any()
    }
    return sorted(targets, key=lambda target: (target != ABNORMAL, target))


def _key(entry: Entry) -> str:
    return seen_key(entry.digest, entry.scan.frame)
