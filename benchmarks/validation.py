"""Time a validation of three models on made-up answers, with one column of five subgroups.

python benchmarks/validation.py 400 10000 100000
"""

import sys
import time

import numpy as np

from octreview.analysis.cohort import Question
from octreview.analysis.validation.run import Wanted, validate
from octreview.analysis.validation.subgroups import cells_of, grouping_of
from octreview.domain.classes import ClassMap
from octreview.domain.scan import Laterality, Scan
from octreview.inference.answers import answer_type, prediction_of
from octreview.models.saved import SavedModel
from octreview.review.entry import Entry

SCANS_A_PATIENT = 10
MODELS = ("a", "b", "c")


def made_up_question(size: int) -> Question:
    card = SavedModel.open("moe").card
    random = np.random.default_rng(0)
    patients = np.arange(size) // SCANS_A_PATIENT
    labels = patients % len(card.classes)
    entries = [
        Entry(Scan(f"{index}.png", 0, f"P{patient}", card.classes[label], eye=Laterality.LEFT), f"{index:064x}")
        for index, (patient, label) in enumerate(zip(patients.tolist(), labels.tolist(), strict=True))
    ]
    for model in MODELS:
        answers = np.zeros(size, answer_type(card))
        odds = np.exp(random.normal(size=(size, len(card.classes))) + 3 * np.eye(len(card.classes))[labels])
        answers["probabilities"] = odds / odds.sum(1, keepdims=True)
        answers["familiarity"] = np.where(random.random(size) < 0.01, -99, 99)
        for entry, answer in zip(entries, answers, strict=True):
            entry.set_answer(model, prediction_of(answer, card))
    class_maps = dict.fromkeys(MODELS, ClassMap(card.classes, {}))
    return Question(entries, entries, dict.fromkeys(MODELS, card), class_maps, MODELS[0])


def seconds_for(size: int) -> float:
    question = made_up_question(size)
    scans = [entry.scan for entry in question.everything]
    sites = grouping_of("site", cells_of(scans, ["ABCDE"[int(scan.patient[1:]) % 5] for scan in scans]))
    start = time.process_time()
    validate(question, [sites], Wanted(0.95))
    return time.process_time() - start


if __name__ == "__main__":
    seconds_for(100)  # the imports
    for size in map(int, sys.argv[1:] or ["400", "10000"]):
        print(f"{size:>7,} scans: {seconds_for(size):.1f} s of processor time")
