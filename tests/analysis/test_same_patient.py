"""Ids that may be one person's count as one wherever the question is a leak."""

import numpy as np
from made_up import made_up_prediction

from octreview.analysis.audit import patients_across_subsets
from octreview.analysis.embeddings import most_similar
from octreview.domain.scan import Scan
from octreview.review.entry import Entry


def test_the_audit_finds_one_patient_under_two_spellings():
    patients = {"train/a.png": "P007", "test/b.png": "p7", "test/c.png": "P70", "train/d.png": "", "test/e.png": ""}
    entries = [Entry(Scan(path, patient=patient)) for path, patient in patients.items()]
    assert patients_across_subsets(entries) == [entries[:2]]


def test_similar_scans_leave_out_the_same_patient_under_another_spelling(starter):
    random = np.random.default_rng(0)
    entries = []
    for number, patient in enumerate(("P007", "p7", "P70", "")):
        prediction = made_up_prediction(starter.card, [1, 0, 0, 0], embedding=random.random(128))
        entries.append(Entry(Scan(f"{number}.png", patient=patient), predictions={"m": prediction}))
    assert set(most_similar(entries[0], entries, "m")) == {entries[0], entries[2], entries[3]}
