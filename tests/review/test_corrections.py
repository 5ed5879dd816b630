import shutil

import pydicom

from octreview.imaging.crop import Box
from octreview.review.project.corrections import open_folder, save_corrections
from octreview.review.project.file import Project
from octreview.review.project.pseudonyms import pseudonyms, write_key
from octreview.scans.corrections import Corrections

BOX = Box(10, 20, 300, 400)


def correct(path, cropped=None, **fields):
    folder = open_folder(path, Project())
    scans = folder.scans()
    scan = next((scan for scan in scans if scan.path == cropped), None)
    if scan:
        fields["crops"] = fields.get("crops", {}) | {folder.read(scan).digest: BOX}
    save_corrections(folder, Project(), Corrections(**fields), scans, scan)


def crops_in(path):
    folder = open_folder(path, Project())
    return {scan.path: crop for scan in folder.scans() if (crop := folder.read(scan).crop)}


def test_a_renamed_folder_keeps_its_corrections_and_its_table(scans):
    (scans / "mine.txt").write_text("file,label\nCNV-1000-1-synthetic.png,AMD\n")
    correct(scans, slices=False, mapping={"AMD": ("CNV",)}, table=str(scans / "mine.txt"), crops={"1×1": BOX})
    moved = open_folder(scans.rename(scans.with_name("renamed")), Project())
    assert moved.corrections.mapping == {"AMD": ("CNV",)} and moved.corrections.crops == {"1×1": BOX}
    assert not moved.corrections.slices and moved.scans()[0].label == "AMD"
    assert open_folder(moved.path / "CNV", Project()).corrections == Corrections()
    correct(moved.path, patients="none")
    assert open_folder(moved.path.rename(scans), Project()).corrections == Corrections(patients="none")


def test_folders_that_swap_names_do_not_swap_corrections(scans):
    correct(scans / "CNV", patients="none")
    correct(scans / "DME", slices=False)
    (scans / "CNV").rename(scans / "spare")
    (scans / "DME").rename(scans / "CNV")
    (scans / "spare").rename(scans / "DME")
    assert open_folder(scans / "DME", Project()).corrections == Corrections(patients="none")


def test_a_folder_whose_scans_come_and_go_keeps_its_corrections_and_can_then_be_renamed(scans, sit):
    correct(scans / "CNV", patients="none")
    shutil.rmtree(scans / "CNV")
    (scans / "DME").rename(scans / "CNV")
    assert sit(scans / "CNV").session.folder.corrections.patients == "none"
    assert open_folder((scans / "CNV").rename(scans / "later"), Project()).corrections.patients == "none"


def test_a_crop_goes_with_its_picture_and_outlasts_a_new_header(tmp_path, slices, write_dicom):
    path = write_dicom(tmp_path / "p" / "eye" / "a.dcm", slices[:2])
    correct(path.parent, cropped="a.dcm")
    assert crops_in(tmp_path / "p") == {"eye/a.dcm": BOX}
    file = pydicom.dcmread(path)
    file.PatientName = "Anonymous"
    file.save_as(path)
    assert crops_in(path.parent) == {"a.dcm": BOX}
    correct(path.parent)
    assert crops_in(path.parent) == {}


def test_a_renamed_folder_keeps_its_pseudonyms_and_their_key(scans, tmp_path):
    folder = open_folder(scans, Project())
    titles = {scan: scan.path for scan in folder.scans()}
    before = pseudonyms(Project(), folder, titles)
    moved = open_folder(scans.rename(scans.with_name("renamed")), Project())
    assert write_key(Project(), moved, tmp_path / "key.csv") == 8 + 4
    assert pseudonyms(Project(), moved, titles) == before
