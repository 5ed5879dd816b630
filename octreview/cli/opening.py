"""These steps lead from a path on the command line to its scans and their grades."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from octreview.cli.options import NONE
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.reports.terminal import say_findings
from octreview.review.entry import Entry
from octreview.review.folder_entries import add_answers, entries_of
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import ScanFolder
from octreview.scans.stated_protocol import with_stated_protocol
from octreview.support.parallel import Progress

if TYPE_CHECKING:
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import SavedModel


def classified(
    book: GradeBook, folder: ScanFolder, predictors: Sequence["Predictor"], progress: Progress
) -> list[Entry]:
    """Return the folder's entries, with the readers' work and each model's answer."""
    entries = entries_of(book, scans_of(folder))
    for predictor in predictors:
        add_answers(book, entries, predictor, progress)
    return entries


def named_project(project: Path | None, may_be_new: bool) -> Project:
    """A project that is named must exist, unless the command may start one."""
    if project and not project.exists() and not may_be_new:
        raise UserError(f"The project {project} does not exist.")
    return Project(project)


def graded_folder(path: Path, project: Path | None, may_be_new: bool, table: str = "") -> tuple[Project, ScanFolder]:
    """Open a folder with its project."""
    opened_project = named_project(project, may_be_new)
    return opened_project, open_folder(path, opened_project, table)


def folder_at(path: Path, project: Path | None, table: str = "") -> ScanFolder:
    return open_folder(path, Project(project), table)


def folder_with_protocol(path: Path, project: Path | None, table: str, protocol: str) -> tuple[Project, ScanFolder]:
    opened_project, folder = graded_folder(path, project, may_be_new=False, table=table)
    return opened_project, with_stated_protocol(folder, protocol)


def segmenter_or_none(name: str) -> "SavedModel | None":
    from octreview.models.saved import SavedModel

    return None if name.lower() == NONE else SavedModel.open_segmenter(name)


def scans_of(folder: ScanFolder) -> list[Scan]:
    """List the folder, and tell the user what was skipped or needs a look."""
    notes = ListingNotes()
    scans = folder.scans(notes)
    say_findings(notes)
    return scans
