from collections import defaultdict

import pytest

from octreview.scans.labels import describe, read_name_list


@pytest.mark.parametrize(
    ("path", "root", "label", "patient"),
    [
        ("train/CNV/CNV-1016042-12.jpeg", "", "CNV", "1016042"),
        ("drusen-7-1 (copy).JPG", "", "DRUSEN", "7"),
        ("DRUSEN/CNV-7-1.jpeg", "", "DRUSEN", "7"),
        ("ERM/ERM-7-1.png", "", "ERM", "7"),
        ("scan.png", "normal", "NORMAL", ""),
        ("Jane Doe/IMG-20240131-1.png", "", "", ""),
        ("CNV/1/OD/000_Drusen.jpg", "", "", ""),
    ],
)
def test_only_what_a_path_states_is_known(path, root, label, patient):
    scan = describe(path, root_name=root)
    assert (scan.label, scan.patient) == (label, patient)


def test_kermany_patients_are_numbers_shared_between_classes(shared):
    scans = read_name_list(shared / "data/names/kermany_v2.txt")
    classes = defaultdict(set)
    for scan in scans:
        classes[scan.patient].add(scan.label)
    assert (len(scans), len(classes), sum(len(own) > 1 for own in classes.values())) == (84_484, 4_657, 896)


def test_every_duke_scan_gets_its_volume_and_label(shared, read_csv):
    rows = read_csv(shared / "data/names/duke.csv")
    scans = [describe(row["path"]) for row in rows]
    assert [(scan.patient, scan.label) for scan in scans] == [
        (row["volume"].upper(), row["label"].upper()) for row in rows
    ]
