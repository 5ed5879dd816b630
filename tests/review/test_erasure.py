"""Whether a patient is gone is told by searching the bytes of every file that octreview keeps."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from octreview.array_store import ArrayStore
from octreview.errors import UserError
from octreview.imaging.crop import Box
from octreview.review.erasure import erase as erasing
from octreview.review.folder_entries import entries_of
from octreview.review.project.backups import backups_of
from octreview.review.project.contents import learn_pixels
from octreview.review.project.corrections import open_folder, save_corrections
from octreview.review.project.file import Project
from octreview.review.project.grade_book import NO_RECORDS, GradeBook
from octreview.review.project.identities import state_identity
from octreview.review.project.pseudonyms import pseudonyms
from octreview.review.project.record import NOTE, SIGN_OFF, Kind, Topic, attachment_digest
from octreview.scans.corrections import Corrections, Identity
from octreview.scans.decoding.pixel_digests import pixel_digest
from octreview.support.parallel import no_progress
from octreview.support.storage import cache_folder, data_folder

GONE, KEPT = "Quixote77", "Panza12"


def write_scan(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 255, (64, 64), np.uint8)).save(path)
    return path


def digest_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def work_on(root, project, cache, patients):
    """Give each scan in the folder of one of these patients every kind of row that a project has."""
    folder = open_folder(root, project)
    scans = list(folder.walk())
    book = GradeBook(project, folder, cache, recover_drafts=False)
    for scan in scans:
        path = root / scan.path
        patient = next(patient for patient in patients if patient in str(path))
        digest, mask = digest_of(path), f"mask of {patient} ".encode() * 2000
        blank = book.new_record(scan, digest, NO_RECORDS, "Ann")
        project.keep_draft(replace(blank, topic=NOTE, value=f"dropped draft on {patient} " * 500), differs=True)
        project.add(
            replace(blank, value="CNV"),
            replace(blank, topic=NOTE, value=f"note on {patient}"),
            replace(blank, topic=SIGN_OFF, value="{}"),
            replace(blank, topic=Topic(Kind.MASK), value="{}", attachment=attachment_digest(mask)),
            attachments=[mask],
        )
        project.keep_draft(replace(blank, topic=NOTE, value=f"draft on {patient}"), differs=True)
        learn_pixels(project, cache, [(path, digest, 0)])
        state_identity(project, root, [scan], Identity(patient=patient), "Ann", cache)
        save_corrections(folder, project, Corrections(crops={digest: Box(0, 0, 64, 60)}), scans, scan)
        pseudonyms(project, folder, {replace(scan, patient=patient): scan.path})
        ArrayStore(cache, "pixels", (len(mask),), np.uint8).put({digest: np.frombuffer(mask, np.uint8)})
        project.back_up()


@pytest.fixture
def clinic(tmp_path, cache):
    root = tmp_path / "clinic"
    for seed, path in enumerate((f"{GONE}/a.png", f"{GONE}/b.png", f"{KEPT}/a.png")):
        write_scan(root / path, seed)
    work_on(root, Project(), cache, (GONE, KEPT))
    return root


@pytest.fixture
def plan(cache):
    def plan(root, is_theirs=lambda scan: scan.patient == GONE, project=None):
        project = project or Project()
        folder = open_folder(root, project)
        book = GradeBook(project, folder, cache, recover_drafts=False)
        entries = entries_of(book, list(folder.walk()))
        return erasing.plan_erasure(book, [entry for entry in entries if is_theirs(entry.scan)], entries, no_progress)

    return plan


def traces_of(root, patient):
    digests = [digest for path in root.glob(f"{patient}/*") for digest in (digest_of(path), pixel_digest(path, 0))]
    return [patient.encode(), *(digest.encode() for digest in digests), *map(bytes.fromhex, digests)]


def files_with(traces):
    files = [path for folder in (data_folder(), cache_folder()) for path in folder.rglob("*") if path.is_file()]
    return sorted(path.name for path in files if any(trace in path.read_bytes() for trace in traces))


def others_work(path=None):
    return [record for record in Project(path).history() if KEPT in record.path]


def test_no_byte_of_a_patient_is_left_and_all_of_the_others_work_is(clinic, tmp_path, cache, plan):
    project, traces = Project(), traces_of(clinic, GONE)
    work_on(clinic / GONE, project, cache, [GONE])  # opened on its own
    write_scan(tmp_path / "last year" / f"{GONE}.png", 9)
    work_on(tmp_path / "last year", project, cache, [GONE])
    write_scan(clinic / GONE / "b.png", 8)  # exported again, and so no longer known as theirs
    backups = backups_of(project.path)
    (backups[0].parent / ".cut short.part").write_bytes(project.path.read_bytes()[:-5000])
    backups[1].write_bytes(b"damaged" + backups[1].read_bytes())
    kept = {path: others_work(path) for path in (project.path, backups[0], *backups[2:])}
    assert len(files_with(traces)) > len(backups) + 3

    erasure = plan(clinic, lambda scan: scan.path.startswith(GONE))
    assert (erasure.records, erasure.signatures, len(erasure.traces.elsewhere)) == (20, 5, 1)
    erasing.erase(erasure, project, cache)
    assert files_with(traces) == []
    assert {path: others_work(path) for path in kept} == kept
    (mask,) = filter(None, project.attachments(kept[project.path]))
    assert mask.startswith(f"mask of {KEPT}".encode())
    reopened = open_folder(clinic, project)
    assert [scan.patient for scan in reopened.walk() if scan.patient] == [KEPT] and len(reopened.corrections.crops) == 1


def test_other_patients_work_stays_though_their_file_is_equal_or_had_the_same_name(tmp_path, cache, plan):
    outbox, project = tmp_path / "outbox", Project()

    def note(text, number=0):
        folder = open_folder(outbox, project)
        scan = list(folder.walk())[number]
        blank = GradeBook(project, folder, cache).new_record(scan, digest_of(outbox / scan.path), NO_RECORDS, "Ann")
        project.add(replace(blank, topic=NOTE, value=text))
        return scan

    write_scan(outbox / "a.png", 1)
    note("yesterday's patient")
    shutil.copy(write_scan(outbox / "a.png", 2), outbox / "b.png")
    note("theirs")
    note("a twin", 1)
    erasing.erase(plan(outbox, lambda scan: scan.path == "a.png"), project, cache)
    assert [record.value for record in project.history()] == ["yesterday's patient", "a twin"]


def test_a_note_elsewhere_that_names_the_patient_is_counted(clinic, plan):
    project = Project()
    for text in (f"brother of {GONE}.", f"not {GONE}8"):
        project.add(replace(others_work()[0], topic=NOTE, value=text))
    assert plan(clinic).mentions == 1


def test_a_full_disk_loses_nothing_and_erasing_again_finishes(clinic, cache, plan, full_disk):
    project, traces, erasure = Project(), traces_of(clinic, GONE), plan(clinic)
    before = project.history()
    with full_disk(20_000), pytest.raises(UserError, match="not erased in full"):
        erasing.erase(erasure, project, cache)
    assert project.history() == before and others_work(backups_of(project.path)[-1]) == others_work()
    erasing.erase(plan(clinic), project, cache)
    assert files_with(traces) == []


@pytest.mark.parametrize("release", ["0.1", "0.3"])
def test_an_earlier_releases_project_and_its_backup_are_erased_too(tmp_path, cache, plan, release):
    sample = Path(__file__).parents[1] / "samples" / f"project-{release}"
    folder = shutil.copytree(sample, data_folder())
    project = Project()
    others = [record for record in project.history() if record.path != "a.png"]
    erasing.erase(plan(folder / "scans", lambda scan: scan.path == "a.png"), project, cache)
    (backup,) = folder.glob("*.backups/schema-*")
    assert project.history() == Project(backup).history() == others
    assert not [name for name in files_with([digest_of(folder / "scans/a.png").encode()]) if "octreview" in name]
