"""Adapting a model to a clinic's grades, by a small correction on what the network already sees.

A hundred scans are too few to retrain a network on and also test it. A correction takes a moment to fit, so every
patient can be left out in turn.
"""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import class_of
from octreview.domain.prediction import Outcome
from octreview.errors import UserError
from octreview.evaluation.metrics import Floats, Integers
from octreview.evaluation.summary import Scored, summarise
from octreview.inference.calibration import calls_of, corrected, fit_temperature, fit_threshold, tempered
from octreview.models.card import FORMAT, Calibration, Card, Subset, seen_key
from octreview.models.saved import GATE_FILE, WEIGHTS_FILE, SavedModel, save_card
from octreview.models.seen import source_of
from octreview.support.storage import replacing
from octreview.training.config.recipe import SPLIT_SEED
from octreview.training.data.split import group_scans
from octreview.training.estimates import estimates

FEWEST_SCANS, FOLDS = 30, 5
PULL = 0.05  # towards no correction, against the loss summed over scans
SURE = 0.9
REFUSED_SHARE = 0.02  # of the graded scans: a reader may grade one that is upside down
MOST_LENIENT = -1  # below this score of the gate lie pictures that are no scan
NO_CALL = -1


@dataclass(frozen=True)
class Adaptation:
    earlier: SavedModel
    card: Card
    truth: Integers
    before: Integers  # calls, or NO_CALL
    after: Integers  # each by a correction that was fitted without its patient
    groups: Integers

    def save(self, folder: Path) -> SavedModel:
        self.earlier.check_files()
        for name, source in ((WEIGHTS_FILE, self.earlier.folder / WEIGHTS_FILE), (GATE_FILE, self.earlier.gate_file)):
            with replacing(folder / name) as draft:
                shutil.copyfile(source, draft)
        return save_card(folder, self.card)


def adapt(model: SavedModel, outcomes: Sequence[Outcome], by_scan: bool = False) -> Adaptation:
    """`outcomes` are the model's, for scans that it has not learned from and whose labels are the grades."""
    card = model.card
    usable = [each for each in outcomes if each.prediction and class_of(each.scan.label, card.classes) in card.classes]
    scans, digests = [each.scan for each in usable], [each.digest for each in usable]
    truth = np.array([card.classes.index(class_of(scan.label, card.classes)) for scan in scans], np.int64)
    if len(usable) < FEWEST_SCANS or len(set(truth)) < 2:
        raise UserError(
            f"Adapting needs {FEWEST_SCANS} graded scans, of at least two of {', '.join(card.classes)} and of patients "
            f"that the model has not learned from. There are {len(usable):,}, of {len(set(truth))} of the classes."
        )
    groups = group_scans(scans, digests, by_scan)
    if (patients := len(set(groups))) < FOLDS:
        raise UserError(f"Adapting needs grades of {FOLDS} patients, to test on those left out. There are {patients}.")

    answers = [each.prediction for each in usable if each.prediction]
    shown, scores = np.array([each.probabilities for each in answers]), np.array([each.familiarity for each in answers])
    raw, embeddings = (
        tempered(shown, 1 / card.calibration.temperature, card),
        np.array([each.embedding for each in answers]),
    )
    left_out, familiar = np.empty_like(raw), np.empty(len(truth), bool)
    folds = np.random.default_rng(SPLIT_SEED).permutation(patients)[np.unique(groups, return_inverse=True)[1]] % FOLDS
    for tested in (folds == fold for fold in range(FOLDS)):
        correction = _correction(raw[~tested], embeddings[~tested], truth[~tested])
        left_out[tested] = corrected(raw[tested], embeddings[tested], correction)
        familiar[tested] = scores[tested] > _familiar_above(scores[~tested], card)

    temperature = fit_temperature(left_out, truth, card, may_sharpen=False)
    probabilities = tempered(left_out, temperature, card)
    after, whose = calls_of(probabilities, card), [str(group) for group in groups]
    if not familiar.any():
        raise UserError(
            f"To {card.name} none of these scans looks like an upright B-scan. Train a model on them instead."
        )
    figures: dict[str, Any] = summarise(
        Scored(card.classes, truth, after, probabilities, whose).only(np.flatnonzero(familiar))
    )
    counts = Counter(card.classes[index] for index in truth)
    changes = {
        "format": FORMAT,
        "name": card.name.removesuffix(" adapted") + " adapted",
        "started_from": card.name,
        "subsets": {
            "graded": Subset(
                scans={name: counts[name] for name in card.classes}, patients=None if by_scan else patients
            )
        },
        "patients_may_overlap": by_scan,
        "calibration": Calibration(
            temperature=temperature,
            unsure_below=fit_threshold(probabilities, truth, card),
            familiar_above=_familiar_above(scores, card),
            fitted_on=f"{len(truth):,} graded scans, each with its patient left out",
            corrections=[*card.calibration.corrections, _correction(raw, embeddings, truth).tolist()],
        ),
        "test": estimates(figures),
        "test_without_class": int((~familiar).sum()),
        "robustness": {},
        "seen": card.seen | {seen_key(digest, scan.frame) for scan, digest in zip(scans, digests, strict=True)},
        "sources": [source_of(scans, digests), *card.sources],
    }
    before = np.array([card.classes.index(each.call) if each.call else NO_CALL for each in answers])
    return Adaptation(model, card.model_copy(update=changes), truth, before, np.where(familiar, after, NO_CALL), groups)


def _correction(probabilities: Floats, embeddings: NDArray, truth: Integers) -> Floats:
    """A scan is pressed only until it is `SURE`, which leaves those that are already called right alone."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax, softmax

    graded, truth = np.unique(truth, return_inverse=True)
    logits, inputs = np.log(probabilities[:, graded] + 1e-30), np.c_[embeddings, np.ones(len(truth))]
    shape, known, wanted = (inputs.shape[1], len(graded)), softmax(logits, 1), np.eye(len(graded))[truth]
    doubt = np.maximum(1 - (known * wanted).sum(1, keepdims=True), 1 - SURE)
    targets = wanted + (known - wanted) * (1 - SURE) / doubt
    weights = len(truth) / len(graded) / np.bincount(truth)[truth, None]

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        scores = log_softmax(logits + inputs @ flat.reshape(shape), 1)
        loss = PULL * flat @ flat / 2 - (weights * targets * scores).sum()
        return loss, (inputs.T @ (weights * (np.exp(scores) - targets))).ravel() + PULL * flat

    correction = np.zeros((inputs.shape[1], probabilities.shape[1]))
    correction[:, graded] = minimize(loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B").x.reshape(
        shape
    )
    return correction


def _familiar_above(scores: Floats, card: Card) -> float:
    return min(card.calibration.familiar_above, max(MOST_LENIENT, float(np.quantile(scores, REFUSED_SHARE)) - 0.01))
