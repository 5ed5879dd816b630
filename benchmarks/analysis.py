"""Time what the Analysis pages work out, on made-up predictions, and the paired bootstrap against scikit-learn.

python benchmarks/analysis.py [SCANS ...]
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, matthews_corrcoef

from octreview.analysis.cohort import Question, gather
from octreview.analysis.curves import TradeOff, ranking_curves
from octreview.analysis.embeddings import map_of
from octreview.analysis.matrices import matrices
from octreview.analysis.routing import routing_of
from octreview.analysis.validation.run import Wanted, validate
from octreview.analysis.validation.subgroups import cells_of, grouping_of
from octreview.domain.classes import ClassMap
from octreview.domain.scan import Scan
from octreview.evaluation.bootstrap import REPLICATES
from octreview.evaluation.comparison import compare_scored
from octreview.evaluation.summary import Scored
from octreview.inference.answers import answer_type, prediction_of
from octreview.models.saved import SavedModel
from octreview.reports.drill_down import figure_tables, routing_tables
from octreview.review.entry import Entry

MODELS = ("first", "second")
SCANS_PER_PATIENT = 18
SITES = "ABCDE"
LOOPED_REPLICATES = 20  # the loop is timed on these few, and scaled up


def made_up_question(scans: int) -> Question:
    card = SavedModel.open("moe").card
    random = np.random.default_rng(0)
    entries = []
    for number, truth in enumerate(random.integers(0, 4, scans)):
        scan = Scan(f"{number}.png", patient=str(number // SCANS_PER_PATIENT), label=card.classes[truth])
        entry = Entry(scan, random.bytes(32).hex())
        entries.append(entry)
        for model in MODELS:
            answer = np.zeros(1, answer_type(card))
            answer["probabilities"] = random.dirichlet(1 + 4 * np.eye(4)[truth])
            answer["routes"] = random.random((3, 4))
            answer["embedding"] = random.random(128)
            answer["familiarity"] = card.calibration.familiar_above + 1
            entry.predictions[model] = prediction_of(answer[0], card)
    class_maps = dict.fromkeys(MODELS, ClassMap(card.classes, {}))
    return Question(entries, entries, dict.fromkeys(MODELS, card), class_maps, MODELS[0])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def bootstrap_in_a_loop(first: Scored, second: Scored) -> None:
    """Do the paired bootstrap the plain way, with scikit-learn's functions for each replicate."""
    random = np.random.default_rng(0)
    patients = np.array_split(np.arange(len(first.truth)), len(set(first.patients)))
    for _ in range(LOOPED_REPLICATES):
        drawn = np.concatenate([patients[index] for index in random.integers(0, len(patients), len(patients))])
        for scored in (first, second):
            truth, calls = scored.truth[drawn], scored.calls[drawn]
            f1_score(truth, calls, average="macro")
            for score in (accuracy_score, balanced_accuracy_score, matthews_corrcoef):
                score(truth, calls)


def measure(scans: int) -> dict[str, float]:
    question = made_up_question(scans)
    cohort = gather(question)
    other = gather(question.about(MODELS[1]))
    listed = [entry.scan for entry in question.listed]
    sites = grouping_of("site", cells_of(listed, [SITES[int(scan.patient) % len(SITES)] for scan in listed]))
    result = {
        "confusion_s": seconds(lambda: matrices(gather(question))),
        "figures_s": seconds(lambda: figure_tables(cohort)),
        "curves_s": seconds(lambda: (ranking_curves(cohort), TradeOff(cohort, "DRUSEN", "CNV").line())),
        "experts_s": seconds(lambda: routing_tables(routing_of(cohort))),
        "map_s": seconds(lambda: map_of(cohort)),
        "validation_s": seconds(lambda: validate(question, [sites], Wanted(0.95))),
        "paired_bootstrap_s": seconds(lambda: compare_scored(cohort.scored, other.scored)),
    }
    loop = seconds(lambda: bootstrap_in_a_loop(cohort.scored, other.scored)) * REPLICATES / LOOPED_REPLICATES
    return {"scans": scans, **result, "times_the_loop": loop / result["paired_bootstrap_s"]}


if __name__ == "__main__":
    for count in sys.argv[1:] or ("1749", "16895", "109309"):
        print(json.dumps({name: round(value, 2) for name, value in measure(int(count)).items()}))
