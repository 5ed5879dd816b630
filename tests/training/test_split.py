from collections import Counter

import numpy as np
import pytest

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.training.data.split import group_scans, split_patients

PAPER = {
    "train": ((26_218, 8_119, 6_207, 18_596), 3_260),
    "validation": ((3_746, 1_160, 886, 2_657), 466),
    "test": ((7_491, 2_319, 1_773, 5_312), 931),
}


def test_kermany_splits_as_in_the_paper(shared, octreview, tmp_path, read_csv):
    octreview("split", shared / "data/names/kermany_v2.txt", "--out", tmp_path / "split.csv")
    rows = read_csv(tmp_path / "split.csv")
    cells = Counter((row["subset"], row["label"]) for row in rows)
    patients = Counter(subset for subset, _ in {(row["subset"], row["patient"]) for row in rows})
    for subset, (counts, groups) in PAPER.items():
        assert [cells[subset, label] for label in DEFAULT_CLASSES] == pytest.approx(counts, abs=2)
        assert patients[subset] == pytest.approx(groups, abs=2)
    assert patients.total() == 4_657


def test_shares_hold_by_class_and_the_seed_decides_the_split():
    random = np.random.default_rng(0)
    groups = np.arange(300).repeat(random.integers(1, 9, 300))
    labels = random.choice(["A", "B", "C"], len(groups), p=[0.7, 0.2, 0.1])
    subsets = split_patients(labels, groups)
    for label in "ABC":
        own = subsets[labels == label]
        assert np.bincount(own) / len(own) == pytest.approx([0.7, 0.1, 0.2], abs=0.02)
    assert len(set(zip(groups, subsets, strict=True))) == 300
    assert np.array_equal(subsets, split_patients(labels, groups))
    assert not np.array_equal(subsets, split_patients(labels, groups, seed=1))


def test_three_patients_a_class_go_one_to_each_subset():
    subsets = split_patients(list("AAABBB"), np.arange(6))
    assert sorted(subsets[:3]) == sorted(subsets[3:]) == [0, 1, 2]


def test_identical_files_tie_their_patients_together():
    scans = [Scan(str(index), patient=patient) for index, patient in enumerate("11223")]
    assert group_scans(scans, list("abbcd")).tolist() == [0, 0, 0, 0, 1]


def test_scans_without_a_patient_are_split_only_by_consent():
    scans = [Scan("a.png", patient="1"), Scan("b.png")]
    with pytest.raises(UserError, match=r"1 of 2 scans name no patient \(such as b.png\)"):
        group_scans(scans)
    assert group_scans(scans, by_scan=True).tolist() == [0, 1]


def test_ids_that_differ_only_in_case_or_zeros_stay_together():
    groups = group_scans([Scan(name, patient=name) for name in ("p5", "P005", "P50", "7", "007")])
    assert groups.tolist() == [0, 0, 1, 2, 2]
