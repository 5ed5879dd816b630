"""A preview shows what a request would do. It is worked out again each time the dialog changes."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from octreview.cache import Cache
from octreview.models.pretrained import WeightsNeeded, find_weights
from octreview.review.drawing.store import readers_who_drew
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.references import references_in
from octreview.scans.corrections import ListingNotes
from octreview.support.parallel import Progress
from octreview.training.data.dataset import survey
from octreview.training.data.preparation import Prepared, Preparer, check_size
from octreview.training.runs.labels import drawn_by
from octreview.training.runs.request import Request, prepare_all
from octreview.training.runs.run_folder import RunFolder


@dataclass(frozen=True)
class Preview:
    request: Request
    runs: dict[RunFolder, Prepared]
    left_out: int  # scans with no label, or unreadable
    downloads: list[str]  # ImageNet weights that are not yet on this computer
    patients_may_overlap: bool
    warnings: list[str]  # about tables of labels

    @property
    def first(self) -> Prepared:
        return next(iter(self.runs.values()))


class Previewer:
    """This keeps the last scans and their splits, so that files are read again only if the scans or labels change."""

    def __init__(self) -> None:
        self._source: tuple[Path, str, str, bool] | None = None
        self._warnings: list[str] = []
        self._left_out = 0
        self._preparer: Preparer

    def preview(self, request: Request, progress: Progress) -> Preview:
        runs = request.runs()
        request.job()  # refuses wrong sbatch options
        RunFolder(request.out).check_free()
        if request.label_source != self._source:
            self._survey(request, progress)
            self._source = request.label_source
        for recipe in runs.values():
            check_size(recipe, len(self._preparer.data.scans))
        prepared = prepare_all(self._preparer, runs, progress)
        backbones = {recipe.network.backbone for recipe in runs.values() if recipe.needs_imagenet}
        return Preview(
            request=request,
            runs=prepared,
            left_out=self._left_out,
            downloads=sorted(filter(_is_missing, backbones)),
            patients_may_overlap=next(iter(prepared.values())).patients_may_overlap,
            warnings=self._warnings,
        )

    def _survey(self, request: Request, progress: Progress) -> None:
        notes = ListingNotes()
        with closing(Cache()) as cache:
            folder, scans, unlabelled = request.labelled_scans(cache, notes)
            data = survey(folder, scans, cache, progress)
        self._preparer = Preparer(data, unlabelled, drawn_by(request.job()))
        self._left_out = len(unlabelled) + len(scans) - len(data.scans)
        self._warnings = notes.warnings


def _is_missing(backbone: str) -> bool:
    try:
        find_weights(backbone)
    except WeightsNeeded:
        return True
    return False


class References(NamedTuple):
    """These are what a folder's scans can be learned from."""

    labelled_count: int  # of the scans that the data set labels
    graded: list[str]
    outlined: list[str]  # readers


def references_of(path: Path, project: Path | None) -> References:
    folder = open_folder(path, Project(project))
    scans = folder.scans(ListingNotes(tolerant=True))
    with closing(Cache()) as cache:
        works = [found.work for found in GradeBook(Project(project), folder, cache).look_up(scans)]
    return References(sum(bool(scan.label) for scan in scans), references_in(works), readers_who_drew(works))
