"""What a request would do, worked out again each time the dialog changes."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from octreview.cache import Cache
from octreview.models.pretrained import WeightsNeeded, find_weights
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.corrections import ListingNotes
from octreview.support.parallel import Progress
from octreview.training.data.dataset import TrainingData, survey
from octreview.training.data.preparation import Prepared, check_size
from octreview.training.data.protocol import Partition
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
    """Keeps the last folder's scans and splits, so that only a change of folder or labels reads files again."""

    def __init__(self) -> None:
        self._source: object = None
        self._warnings: list[str] = []
        self._surveyed: tuple[TrainingData, int, dict[str, list[Partition]]]

    def preview(self, request: Request, progress: Progress) -> Preview:
        runs = request.runs()
        request.job()
        RunFolder(request.out).check_free()
        if (source := (request.path, request.reference, request.table)) != self._source:
            with closing(Cache()) as cache:
                folder, scans, unlabelled = request.labelled_scans(cache, findings := ListingNotes())
                data = survey(folder, scans, cache, progress)
            self._warnings = findings.warnings
            self._source, self._surveyed = source, (data, unlabelled + len(scans) - len(data.scans), {})
        data, left_out, dealt = self._surveyed
        for recipe in runs.values():
            check_size(recipe, len(data.scans))
        prepared = prepare_all(data, runs, dealt)
        backbones = {recipe.network.backbone for recipe in runs.values() if recipe.needs_imagenet}
        overlap = next(iter(prepared.values())).patients_may_overlap
        return Preview(request, prepared, left_out, sorted(filter(_is_missing, backbones)), overlap, self._warnings)


def _is_missing(backbone: str) -> bool:
    try:
        find_weights(backbone)
    except WeightsNeeded:
        return True
    return False


def references_of(path: Path, project: Path | None) -> tuple[int, list[str]]:
    """How many of a folder's scans have a label, and who has graded any."""
    folder = open_folder(path, Project(project))
    scans = folder.scans(ListingNotes(tolerant=True))
    with closing(Cache()) as cache:
        return sum(bool(scan.label) for scan in scans), GradeBook(Project(project), folder, cache).references(scans)
