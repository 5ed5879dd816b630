import os
import shutil
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from octreview.scans.corrections import Corrections
from octreview.scans.decoding.decode import read_frame
from octreview.scans.fields import eye_of
from octreview.scans.folder import ScanFolder
from octreview.scans.labels.from_paths import SURE_CLASSES, class_folders, read_name_list, stated_by


def tree(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


def found(root, **layout):
    return {scan.path: (scan.label, scan.patient) for scan in ScanFolder(root, Corrections(**layout)).scans()}


@pytest.mark.parametrize(
    ("path", "label", "patient"),
    [
        ("train/CNV/CNV-1016042-12.jpeg", "CNV", "1016042"),
        ("drusen-7-1 (copy).JPG", "DRUSEN", "7"),
        ("DRUSEN/CNV-7-1.jpeg", "DRUSEN", "7"),
        ("ERM/ERM-7-1.png", "ERM", "7"),
        ("normal/scan.png", "NORMAL", ""),
        ("Jane Doe/IMG-20240131-1.png", "", ""),
        ("Smith/Smith-20240131-1.png", "", ""),
        ("CNV/1/OD/000_Drusen.jpg", "DRUSEN", "CNV-1"),
        ("NORMAL/1/012_NOrmal.tif", "NORMAL", "NORMAL-1"),
        ("NO/no_1409061_5.jpg", "NORMAL", "1409061"),
        ("RVO/rvo_1409061_5.jpg", "RVO", "1409061"),
        ("amd_20240131_1.jpg", "", ""),
        ("test/MH/mh_test_1001.jpg", "MH", ""),
        ("MH/scan.jpg", "", ""),
    ],
)
def test_only_what_a_path_states_is_known(tmp_path, path, label, patient):
    assert found(tree(tmp_path, [path])) == {path: (label, patient)}


def test_a_data_set_opened_part_of_the_way_down_keeps_its_labels(tmp_path):
    tree(tmp_path, ["CNV/7/OS/001_Normal.jpg", "AMD3/TIFFs/8bitTIFFs/01.jpg"])
    (scan,) = ScanFolder(tmp_path / "CNV/7/OS").scans()
    assert (scan.label, scan.patient, scan.eye) == ("NORMAL", "CNV-7", "OS")
    assert found(tmp_path / "AMD3/TIFFs") == {"8bitTIFFs/01.jpg": ("AMD", "AMD3")}


@pytest.mark.parametrize(
    ("folders", "labels"),
    [
        (["Normal", "Glaucoma", "unsorted"], ["NORMAL", "GLAUCOMA", ""]),
        (["train/wet", "train/dry", "test/wet", "test/dry"], ["WET", "DRY", "WET", "DRY"]),
        (["train/Ann", "train/Bo", "test/Cy", "test/Di"], [""] * 4),
        (["DR", "Ann", "Bo"], [""] * 3),
        (["CNV", "Ann", "Bo"], ["CNV", "", ""]),
        (["CNV", "DME", "NORMAL", "Jane Doe", "all"], ["CNV", "DME", "NORMAL", "", ""]),
        (["CNV", "DME", "NORMAL", "Example_Patient_MRN000", "Smith"], ["CNV", "DME", "NORMAL", "", ""]),
        (["Normal", "wet_AMD", "Macular hole", "Smith"], ["NORMAL", "WET_AMD", "MACULAR HOLE", ""]),
        (["train/OD", "train/OS", "test/OD", "test/OS"], [""] * 4),
        (["CNV/Ann", "DME/Bo"], ["CNV", "DME"]),
    ],
)
def test_a_folder_is_a_class_only_on_evidence(tmp_path, folders, labels):
    scans = found(tree(tmp_path, [f"{folder}/a.png" for folder in folders]))
    assert [scans[f"{folder}/a.png"][0] for folder in folders] == labels


def test_the_user_can_say_what_the_folders_mean(tmp_path):
    tree(tmp_path, [path := "train/wet/Ann/OD/a.png"])
    assert found(tmp_path, labels="top folder", patients="own folder") == {path: ("WET", "Ann")}


def test_patients_from_folder_names_leave_the_ids_that_files_give(tmp_path, slices, write_dicom):
    write_dicom(tree(tmp_path, ["Ann/a.png", "Ann/CNV-5-1.png"]) / "Ann/b.dcm", slices[0])
    assert [patient for _, patient in found(tmp_path, patients="own folder").values()] == ["Ann", "P 7", "5"]


@pytest.mark.parametrize(
    ("names", "volumes"),
    [(range(1, 12), 1), (range(5), 1), ([1, 2, 3, 7, 9, 12], 0), (range(400, 410), 0), (range(2), 0)],
)
def test_consecutively_numbered_pictures_are_a_volume_in_natural_order(tmp_path, names, volumes):
    scans = ScanFolder(tree(tmp_path, [*(f"b{number}.png" for number in names), "fundus.png"])).scans()
    assert [scan.path for scan in scans] == [f"b{number}.png" for number in names]
    assert len({scan.volume for scan in scans} - {""}) == volumes


@given(
    st.sampled_from(sorted(SURE_CLASSES)), st.integers(0), st.integers(0), st.text(), st.sampled_from([str.lower, str])
)
def test_a_kermany_name_gives_its_number_alone_in_any_folder(label, patient, number, folder, case):
    assert stated_by(f"{folder}/x".upper(), case(f"{label}-{patient}-{number}.jpeg"))[:2] == (label, str(patient))


@given(st.text(), st.text(), st.lists(st.text()))
def test_no_name_gives_a_label_that_it_does_not_hold(folders, name, siblings):
    label = stated_by(folders.upper(), name).label
    assert label in f"{folders}/{name}".upper() or label == "NORMAL"
    assert class_folders(siblings) <= set(siblings)


def test_kermany_patients_are_numbers_shared_between_classes(shared):
    scans = read_name_list(shared / "data/names/kermany_v2.txt")
    classes = defaultdict(set)
    for scan in scans:
        classes[scan.patient].add(scan.label)
    assert (len(scans), len(classes), sum(len(own) > 1 for own in classes.values())) == (84_484, 4_657, 896)


EXPECTED = {
    "duke.csv": lambda row: (row["label"], row["volume"]),
    "neh.csv": lambda row: (row["bscan_label"], f"{row['patient_class']}-{row['patient_id']}"),
    "octdl.csv": lambda row: (row["path"].split("/")[1].replace("NO", "NORMAL"), row["patient_id"]),
    "oct_c8.csv": lambda row: (row["label"], ""),
    "kermany_v2.txt": lambda row: (row["path"].split("/")[1], row["path"].split("-")[1]),
    "kermany_v3.txt": lambda row: (row["path"].split("/")[1], row["path"].split("-")[1]),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_every_scan_of_a_real_data_set_gets_its_label_and_patient(
    shared, tmp_path, octreview, read_csv, monkeypatch, name
):
    # The files are all links to one picture, which need not be hashed again for each.
    monkeypatch.setattr("octreview.scans.folder.digests_of", lambda paths, _: [digest] * len(paths))
    source = shared / "data/names" / name
    rows = read_csv(source) if name.endswith("csv") else [{"path": line} for line in source.read_text("utf-8").split()]
    for folder in {row["path"].rpartition("/")[0] for row in rows}:
        (tmp_path / "set" / folder).mkdir(parents=True, exist_ok=True)
    for number, row in enumerate(rows):
        if number % 20_000 == 0:  # a file takes only so many links
            Image.new("L", (512, 496)).save(picture := tmp_path / f"{number}.jpeg")
        os.link(picture, f"{tmp_path}/set/{row['path']}")
    digest = read_frame(picture).digest
    octreview("scan", tmp_path / "set", "--out", tmp_path / "s.csv", "--details")
    listed = read_csv(tmp_path / "s.csv")
    assert Counter(row["status"] for row in listed) == {"ok": len(rows)}
    assert {row["path"]: (row["label"], row["patient"]) for row in listed} == {
        row["path"]: EXPECTED[name](row) for row in rows
    }
    if name == "duke.csv":
        assert [row["path"].rpartition("/")[2] for row in listed[8:10]] == ["09.tif", "010.tif"]
        assert len({row["volume"] for row in listed}) == 45
    shutil.rmtree(tmp_path / "set")


@pytest.mark.parametrize("text", ["OD.", "o.d.", "R (OD)", "\uff2f\uff24"])
def test_usual_spellings_of_the_right_eye(text):
    assert eye_of(text) == "OD"
