"""A run's labels are fixed when it is made. This module reads labels, and tells how they have changed since then."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from octreview.cache import Cache
from octreview.domain.patient_id import canonical_id
from octreview.domain.prediction import stated_not_macula
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import ScanFolder
from octreview.scans.labels.from_paths import labelled
from octreview.training.data.given import DrawnBy, labelled_by_outlines
from octreview.training.runs.command import resume_command
from octreview.training.runs.run_folder import LABELS, FixedData, Job, RunFolder


class LabelledScans(NamedTuple):
    folder: ScanFolder
    scans: list[Scan]
    unlabelled: list[Scan]


def read_labels(job: Job, cache: Cache, notes: ListingNotes) -> LabelledScans:
    """List the job's scans as they are now, labelled by its reference."""
    project = _project_of(job)
    folder = open_folder(Path(job.scans), project, job.table)
    found = folder.scans(notes)
    if job.from_outlines:
        scans = labelled_by_outlines(folder, found, drawn_by(job))
    elif job.reference == LABELS:
        scans = labelled(found)
    else:
        scans = GradeBook(project, folder, cache).as_labels(found, job.reference)
    scans = [scan for scan in scans if not stated_not_macula(scan)]
    has_label = {(scan.path, scan.frame) for scan in scans}
    return LabelledScans(folder, scans, [scan for scan in found if (scan.path, scan.frame) not in has_label])


def drawn_by(job: Job) -> DrawnBy | None:
    """Return None unless the job teaches a segmenter a reader's outlines."""
    if not job.from_outlines or job.reference == LABELS:
        return None
    return DrawnBy(job.reference, _project_of(job))


def _project_of(job: Job) -> Project:
    return Project(Path(job.project) if job.project else None)


@dataclass(frozen=True)
class LabelChanges:
    """This is how today's labels differ from those that some runs were made with."""

    changed: int = 0  # scans of the runs with another label or patient, or none
    example: str = ""  # it names a file, so it stays out of tables
    added: int = 0  # labelled scans that the runs lack
    problem: str = ""  # why today's labels cannot be read

    @property
    def outdate_the_runs(self) -> bool:
        return bool(self.changed or self.problem)

    @property
    def notice(self) -> str:
        """Every figure of the runs is shown with this. It is empty if nothing has changed."""
        if self.problem:
            return "These figures rest on the labels from when training began, which could not be checked again."
        sentences = []
        if self.changed:
            sentences.append(
                "These figures rest on the labels from when training began; "
                f"since then the label or patient has changed for {self.changed:,} of the scans."
            )
        if self.added:
            sentences.append(f"Scans that were labelled after training began are left out: {self.added:,}.")
        return " ".join(sentences)


class LabelsChanged(UserError):
    def __init__(self, folder: Path, changes: LabelChanges) -> None:
        if changes.problem:
            self.cause = f"The labels that {folder.name} began with cannot be checked. {changes.problem}"
        else:
            self.cause = (
                f"Since {folder.name} began, the label or patient has changed for {changes.changed:,} of its scans "
                f"({changes.example})."
            )
        super().__init__(
            f"{self.cause} Train into a new folder to use today's labels, "
            f"or go on with the earlier ones: {resume_command(folder, '--earlier-labels')}"
        )


def label_changes(runs: Sequence[RunFolder], job: Job | None = None) -> LabelChanges:
    """Compare the runs' labels with those that `job`, or else the runs' own job, gives now."""
    fixed = common_data(runs)
    try:
        with closing(Cache()) as cache:
            current = read_labels(job or runs[0].job, cache, ListingNotes())
    except UserError as error:
        return LabelChanges(problem=str(error))
    now = {(scan.path, scan.frame): scan for scan in current.scans}
    differences = []
    for scan in fixed.scans:
        if difference := _difference(scan, now.pop((scan.path, scan.frame), None)):
            differences.append(difference)
    added = sum(path not in fixed.unreadable for path, _ in now)
    return LabelChanges(len(differences), differences[0] if differences else "", added)


def _difference(then: Scan, now: Scan | None) -> str:
    if now is None:
        return f"{then.path} was {then.label}, and is now gone or unlabelled"
    if now.label != then.label:
        return f"{then.path} was {then.label}, and is now {now.label}"
    if canonical_id(now.patient) != canonical_id(then.patient):
        return f"{then.path} now has another patient"
    return ""


def require_unchanged_labels(folder: Path, runs: Sequence[RunFolder], job: Job | None = None) -> None:
    """Refuse to go on with the run or study in `folder` if its labels are out of date."""
    changes = label_changes(runs, job)
    if changes.outdate_the_runs:
        raise LabelsChanged(folder, changes)


def common_data(runs: Sequence[RunFolder]) -> FixedData:
    """Return the first run's data, having checked that all the runs have the same scans and labels."""
    first = runs[0].fixed_data()
    for run in runs[1:]:
        other = run.fixed_data()
        if other.scans != first.scans or other.digests != first.digests:
            raise UserError(
                f"{runs[0].path.name} and {run.path.name} were made with different scans or labels, so they cannot be "
                "compared. Train the study into a new folder."
            )
    return first
