"""A patient, an eye and a date that a reader states."""

import datetime

import pydicom
import pytest

from octreview.errors import UserError
from octreview.review.open_folder.identity_choices import checked_date, reaches
from octreview.review.project.corrections import open_folder, save_corrections
from octreview.review.project.file import Project
from octreview.review.project.identities import state_identity
from octreview.scans.corrections import Identity


def listed(folder):
    return open_folder(folder, Project()).scans()


def identities(folder):
    return [(scan.patient, scan.eye, scan.iso_date) for scan in listed(folder)]


def test_it_reaches_the_commands_adds_up_and_can_be_taken_back(scans, cache, octreview, read_csv, tmp_path):
    before, first = identities(scans), listed(scans)[:1]
    state_identity(Project(), scans, first, Identity("Zoë 7", "OS"), "a", cache)
    state_identity(Project(), scans, first, Identity(date="2026-03-14"), "a", cache)
    octreview("scan", scans, "--details", "--out", tmp_path / "s.csv")
    rows = [(row["patient"], row["eye"], row["date"]) for row in read_csv(tmp_path / "s.csv")]
    assert rows == [("Zoë 7", "OS", "2026-03-14"), *before[1:]]
    state_identity(Project(), scans, first, None, "a", cache)
    assert identities(scans) == before


def test_it_belongs_to_the_pixels(scans, cache, tmp_path, slices, write_dicom):
    volume = write_dicom(scans / "a.dcm", slices)
    write_dicom(scans / "b.dcm", slices[[0, 0, 0, 0, 4]])
    *of_volume, picture, replaced = [scan for scan in listed(scans) if scan.path != "b.dcm"][:7]
    state_identity(Project(), scans, [*of_volume, picture, replaced], Identity("X", date=""), "a", cache)
    file = pydicom.dcmread(volume)
    file.PatientName = "Anonymous"
    file.save_as(scans / "anonymised.dcm")
    volume.unlink()
    (scans / picture.path).rename(scans / "renamed.png")
    (scans / replaced.path).write_bytes(next(scans.glob("NORMAL/*")).read_bytes())
    stated = [scan for scan in listed(scans.rename(tmp_path / "moved")) if scan.patient == "X"]
    assert [(scan.path, scan.date) for scan in stated] == [*[("anonymised.dcm", None)] * 5, ("renamed.png", None)]


def test_it_is_not_copied_into_the_folders_other_corrections(scans, cache):
    state_identity(Project(), scans, listed(scans)[:1], Identity("Zoe"), "a", cache)
    folder = open_folder(scans, Project())
    save_corrections(folder, Project(), folder.corrections, folder.scans())
    assert Project().path.read_bytes().count(b"Zoe") == 1


def test_a_selection_takes_in_whole_volumes(sit, scans, slices, write_dicom):
    write_dicom(scans / "a.dcm", slices)
    offered = reaches(sit(scans).session, 5, {1, 5}, range(13))
    assert [reach.name for reach in offered] == [
        "The selection (6 scans)",
        "This scan (1 scan)",
        "This visit (2 scans)",
        "The whole list (13 scans)",
    ]


@pytest.mark.parametrize("text", ["03/04/2026", "2026-02-30", "1926-03-14", f"{datetime.date.today().year + 1}-01-01"])
def test_a_date_that_is_unclear_or_impossible_is_refused(text):
    with pytest.raises(UserError):
        checked_date(text)
