"""A model is adapted to a clinic's grades by a small correction on what the network already sees.

A hundred scans are too few to retrain a network on and also test it. A correction takes a moment to fit, so every
patient can be left out in turn.
"""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import class_of
from octreview.domain.prediction import Outcome
from octreview.errors import UserError
from octreview.evaluation.metrics import Floats, Integers, class_metrics, confusion, mean_where_defined
from octreview.evaluation.summary import Scored, summarise
from octreview.imaging.fingerprint import Fingerprint
from octreview.inference.answers import embedding_directions
from octreview.inference.calibration import calls_of, corrected, fit_temperature, fit_threshold, tempered
from octreview.models.card import Calibration, Card, Subset
from octreview.models.saved import GATE_FILE, WEIGHTS_FILE, SavedModel, save_card
from octreview.models.seen import with_training_scans
from octreview.scans.near_duplicates import copy_groups
from octreview.support.storage import filling, replacing
from octreview.training.data.split import Flags, group_scans, random_folds
from octreview.training.estimates import estimates

FEWEST_SCANS = 30
FOLDS = 5
L2_PENALTY = 0.05  # against the loss summed over scans
TARGET_CONFIDENCE = 0.9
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
    called_other: int  # graded scans that take no part, since no correction can give them a class

    def save(self, folder: Path) -> SavedModel:
        self.earlier.check_files()
        sources = {WEIGHTS_FILE: self.earlier.folder / WEIGHTS_FILE, GATE_FILE: self.earlier.gate_file}
        with filling(folder) as draft:
            for name, source in sources.items():
                with replacing(draft / name) as copy:
                    shutil.copyfile(source, copy)
            return SavedModel(folder, save_card(draft, self.card).card)


@dataclass(frozen=True)
class _Graded:
    """These are the graded scans as the model sees them, with a row for each."""

    truth: Integers
    probabilities: Floats  # before the model's temperature
    embeddings: NDArray
    familiarity: Floats

    def only(self, rows: Flags) -> "_Graded":
        return _Graded(self.truth[rows], self.probabilities[rows], self.embeddings[rows], self.familiarity[rows])


def adapt(
    model: SavedModel, outcomes: Sequence[Outcome], by_scan: bool = False, fingerprints: Sequence[Fingerprint] = ()
) -> Adaptation:
    """`outcomes` are the model's, for scans that it has not learned from and whose labels are the grades.
    `fingerprints` are those of the same scans, and show which are near-copies."""
    card = model.card
    in_a_class = [index for index, outcome in enumerate(outcomes) if _is_in_a_class(outcome, card)]
    usable = [index for index in in_a_class if not _is_called_other(outcomes[index])]
    outcomes = [outcomes[index] for index in usable]
    if fingerprints:
        fingerprints = [fingerprints[index] for index in usable]
    scans = [outcome.scan for outcome in outcomes]
    digests = [outcome.digest for outcome in outcomes]
    graded = _read_graded(outcomes, card)
    groups = group_scans(scans, digests, by_scan, copy_groups(fingerprints))
    patients = len(set(groups))
    if patients < FOLDS:
        raise UserError(f"Adapting needs grades of {FOLDS} patients, to test on those left out. There are {patients}.")

    out_of_fold, familiar = _cross_validate(graded, groups, card)
    temperature = fit_temperature(out_of_fold, graded.truth, card, may_sharpen=False)
    probabilities = tempered(out_of_fold, temperature, card)
    calls = calls_of(probabilities, card)
    scored = Scored(card.classes, graded.truth, calls, probabilities, [str(group) for group in groups])
    counts = Counter(card.classes[index] for index in graded.truth)
    subset = Subset(scans={name: counts[name] for name in card.classes}, patients=None if by_scan else patients)
    changes = {
        "name": card.name.removesuffix(" adapted") + " adapted",
        "started_from": card.name,
        "subsets": {"graded": subset},
        "patients_may_overlap": by_scan,
        "calibration": Calibration(
            temperature=temperature,
            unsure_below=fit_threshold(probabilities, graded.truth, card),
            familiar_above=_familiar_above(graded, card),
            fitted_on=f"{len(scans):,} graded scans, each with its patient left out",
            corrections=[*card.calibration.corrections, _fit_correction(graded).tolist()],
        ),
        "test": estimates(summarise(scored.only(np.flatnonzero(familiar)))),
        "test_without_class": int((~familiar).sum()),
        "robustness": {},
    }
    adapted = with_training_scans(card.model_copy(update=changes), scans, digests, fingerprints, set(digests))
    before = np.array([_index_of_call(outcome, card) for outcome in outcomes])
    after = np.where(familiar, calls, NO_CALL)
    return Adaptation(model, adapted, graded.truth, before, after, groups, len(in_a_class) - len(usable))


def carry_corrections(
    earlier: Card, card: Card, probabilities: Floats, pooled: NDArray, truth: Integers
) -> tuple[list[Floats], Floats]:
    """Return the corrections that a model keeps from the adapted one that it was fine-tuned from, and its
    probabilities under them. It keeps all, unless they now find less of these scans' classes than the network alone."""
    embeddings = pooled @ embedding_directions(pooled.shape[1])
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12)
    same_class = np.array(earlier.classes)[:, None] == np.array(card.classes)
    corrections = [np.array(correction) @ same_class for correction in earlier.calibration.corrections]
    with_corrections = probabilities
    for correction in corrections:
        with_corrections = corrected(with_corrections, embeddings, correction)
    if _balanced_accuracy(with_corrections, truth, card) < _balanced_accuracy(probabilities, truth, card):
        return [], probabilities
    return corrections, with_corrections


def corrections_note(earlier: Card, kept: bool) -> str:
    if kept:
        return f"It keeps the corrections of {earlier.name}."
    return f"It drops the corrections of {earlier.name}, since the fine-tuned network does better without them."


def _balanced_accuracy(probabilities: Floats, truth: Integers, card: Card) -> float:
    counts = confusion(truth, calls_of(probabilities, card), len(card.classes))
    return float(mean_where_defined(class_metrics(counts)["sensitivity"]))


def _is_called_other(outcome: Outcome) -> bool:
    """A correction moves probability only among the classes, so it cannot change such a scan."""
    return bool(outcome.prediction and outcome.prediction.is_other_disease)


def _is_in_a_class(outcome: Outcome, card: Card) -> bool:
    if outcome.prediction is None or outcome.prediction.not_macula:
        return False
    return class_of(outcome.scan.label, card.classes) in card.classes


def _index_of_call(outcome: Outcome, card: Card) -> int:
    if outcome.prediction and outcome.prediction.call:
        return card.classes.index(outcome.prediction.call)
    return NO_CALL


def _read_graded(outcomes: Sequence[Outcome], card: Card) -> _Graded:
    truth = [card.classes.index(class_of(outcome.scan.label, card.classes)) for outcome in outcomes]
    if len(truth) < FEWEST_SCANS or len(set(truth)) < 2:
        raise UserError(
            f"Adapting needs {FEWEST_SCANS} graded scans, of at least two of {', '.join(card.classes)} and of patients "
            f"that the model has not learned from. There are {len(truth):,}, of {len(set(truth))} of the classes."
        )
    predictions = [outcome.prediction for outcome in outcomes if outcome.prediction]
    shown = np.array([prediction.probabilities for prediction in predictions])
    return _Graded(
        truth=np.array(truth, np.int64),
        probabilities=tempered(shown, 1 / card.calibration.temperature, card),
        embeddings=np.array([prediction.embedding for prediction in predictions]),
        familiarity=np.array([prediction.familiarity for prediction in predictions]),
    )


def _cross_validate(graded: _Graded, groups: Integers, card: Card) -> tuple[Floats, Flags]:
    """Return each scan's corrected probabilities, and whether it is familiar, as fitted without its patient."""
    probabilities = np.empty_like(graded.probabilities)
    familiar = np.empty(len(groups), bool)
    folds = random_folds(groups, FOLDS)
    for fold in range(FOLDS):
        in_fold = folds == fold
        learned, tested = graded.only(~in_fold), graded.only(in_fold)
        probabilities[in_fold] = corrected(tested.probabilities, tested.embeddings, _fit_correction(learned))
        familiar[in_fold] = tested.familiarity > _familiar_above(learned, card)
    if not familiar.any():
        raise UserError(
            f"To {card.name} none of these scans looks like an upright B-scan. Train a model on them instead."
        )
    return probabilities, familiar


def _fit_correction(graded: _Graded) -> Floats:
    """A scan counts only until its grade has `TARGET_CONFIDENCE`, which leaves those already called right alone."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax, softmax

    graded_classes, truth = np.unique(graded.truth, return_inverse=True)
    logits = np.log(graded.probabilities[:, graded_classes] + 1e-30)
    inputs = np.c_[graded.embeddings, np.ones(len(truth))]
    shape = (inputs.shape[1], len(graded_classes))
    current = softmax(logits, 1)
    one_hot = np.eye(len(graded_classes))[truth]
    doubt = np.maximum(1 - (current * one_hot).sum(1, keepdims=True), 1 - TARGET_CONFIDENCE)
    targets = one_hot + (current - one_hot) * (1 - TARGET_CONFIDENCE) / doubt
    weights = len(truth) / len(graded_classes) / np.bincount(truth)[truth, None]

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        scores = log_softmax(logits + inputs @ flat.reshape(shape), 1)
        loss = L2_PENALTY * flat @ flat / 2 - (weights * targets * scores).sum()
        gradient = (inputs.T @ (weights * (np.exp(scores) - targets))).ravel() + L2_PENALTY * flat
        return loss, gradient

    solution = minimize(loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B")
    correction = np.zeros((inputs.shape[1], graded.probabilities.shape[1]))
    correction[:, graded_classes] = solution.x.reshape(shape)
    return correction


def _familiar_above(graded: _Graded, card: Card) -> float:
    passing_nearly_all = float(np.quantile(graded.familiarity, REFUSED_SHARE)) - 0.01
    return min(card.calibration.familiar_above, max(MOST_LENIENT, passing_nearly_all))
