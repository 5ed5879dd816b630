"""A finished run compares its classifier with the starter, on those of its test patients that neither has seen."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from octreview.cache import Cache
from octreview.domain.classes import ABNORMAL, NORMAL, USUAL_MAPPINGS, ClassMap
from octreview.domain.patient_id import person_of
from octreview.domain.prediction import NOT_MACULA, OTHER_DISEASE, UNFAMILIAR
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.comparison import compare_scored
from octreview.evaluation.summary import Scored, scored_call
from octreview.inference.predictor import Predictor
from octreview.models.saved import STARTERS, SavedModel
from octreview.models.seen import seen_in_folder
from octreview.reports.figures import percent
from octreview.support.storage import storable
from octreview.support.tables import read_table
from octreview.support.text import counted, joined
from octreview.training.runs.events import Cancelled, RunLog
from octreview.training.runs.run_folder import RunFolder

EVENT = "starter"
TASK = "Comparing with the starter"
FLATTERED = "It may have learned from other scans of these patients, which favours it."
Comparison = dict[str, Any]


def compare_with_starter(model: SavedModel, log: RunLog, device: str) -> None:
    """Log the comparison. The model is trained and tested by now, so a failure here does not fail its run."""
    try:
        comparison = _compare(model, log, device)
    except Cancelled:
        raise
    except UserError as error:
        comparison = {"problem": str(error)}
    log.event(EVENT, **comparison)


def _compare(model: SavedModel, log: RunLog, device: str) -> Comparison:
    starter = SavedModel.open(STARTERS[0])
    data, (partition,) = log.run.data()
    class_map = _shared_classes(model.card.classes, starter.card.classes, data.folder.corrections.mapping)

    def progress(task: str, done: int, total: int) -> None:
        log.scan_progress(TASK, done, total)

    with closing(Cache()) as cache, closing(Predictor(starter, cache, device)) as predictor:
        # A training scan of the starter's anywhere in the run shows which of the test patients it knows.
        seen = seen_in_folder(starter.card, data.folder, data.scans, cache, progress)
        unseen = [data.scans[index] for index in partition.test if not seen[index]]
        scans = [scan for scan in unseen if class_map.of(scan.label) in class_map.classes]
        left_out = {"seen": len(partition.test) - len(unseen), "other_label": len(unseen) - len(scans)}
        if len({class_map.of(scan.label) for scan in scans}) < 2:
            return {"problem": "Fewer than two classes are left to compare on.", **left_out}
        outcomes = predictor.predict_all(data.folder, scans, progress)
        predictions = [outcome.prediction for outcome in outcomes]
    starter_answers = [(answer.call or answer.status) if answer else "" for answer in predictions]
    run_answers = _test_answers(log.run, scans)
    compared = compare_scored(_scored(scans, run_answers, class_map), _scored(scans, starter_answers, class_map))
    overlap = model.card.patients_may_overlap
    return {"starter": starter.card.name, "patients_may_overlap": overlap, **compared, **left_out}


def _shared_classes(
    classes: Sequence[str], starter_classes: Sequence[str], mapping: Mapping[str, Sequence[str]]
) -> ClassMap:
    """Where one model has a class that takes in several of the other's, as AMD does, both are scored by that."""
    if set(classes) == {ABNORMAL, NORMAL}:
        return ClassMap(classes, {})
    known = {**USUAL_MAPPINGS, **mapping}
    return ClassMap(starter_classes, {label: calls for label, calls in known.items() if label in classes})


def _test_answers(run: RunFolder, scans: Sequence[Scan]) -> list[str]:
    """Return the run's call on each scan, or else its status."""
    rows = read_table(run.test_predictions, ("path", "frame", "prediction", "status")).rows
    answers = {(row.cells["path"], row.cells["frame"]): row.cells["prediction"] or row.cells["status"] for row in rows}
    return [answers[storable(scan.path).strip(), str(scan.frame)] for scan in scans]


def _scored(scans: Sequence[Scan], answers: Sequence[str], class_map: ClassMap) -> Scored:
    """Any answer but one of the classes is an error, so that neither model gains by refusing the hard scans."""
    classes = class_map.classes
    calls = []
    for answer in answers:
        call = OTHER_DISEASE if answer in ("", UNFAMILIAR, *NOT_MACULA) else scored_call(answer, class_map)
        calls.append(call if call in classes else OTHER_DISEASE)
    labels = [class_map.of(scan.label) for scan in scans]
    no_probabilities = np.zeros((len(scans), len(classes)))  # only calls are compared
    return Scored.of(classes, labels, calls, no_probabilities, [person_of(scan) for scan in scans])


def in_words(comparison: Comparison) -> str:
    if "problem" in comparison:
        return joined("It cannot be compared with the starter.", _left_out(comparison), comparison["problem"])
    figure = comparison["figures"]["balanced_accuracy"]
    text = (
        f"Against the starter {comparison['starter']}, on {counted(comparison['scans'], 'test scan')} that neither has "
        f"seen: balanced accuracy {percent(figure['a'])} to its {percent(figure['b'])}"
    )
    if figure["interval"]:
        low, high = (100 * bound for bound in figure["interval"])
        text += f", {_judgement(low, high)} (95% interval of the difference {low:+.1f} to {high:+.1f} points)"
    flattered = FLATTERED if comparison["patients_may_overlap"] else ""
    return joined(f"{text}.", flattered, "A scan that gets no class counts as an error.", _left_out(comparison))


def _judgement(low: float, high: float) -> str:
    if low > 0:
        return "so this model is better here"
    if high < 0:
        return "so the starter is better here"
    return "which shows neither to be better"


def _left_out(comparison: Comparison) -> str:
    reasons = []
    if comparison.get("seen"):
        reasons.append(f"{counted(comparison['seen'], 'scan')} of patients that the starter learned from")
    if comparison.get("other_label"):
        reasons.append(f"{counted(comparison['other_label'], 'scan')} with a label that the starter lacks")
    return f"Left out: {', and '.join(reasons)}." if reasons else ""
