"""What the user asks to have trained, the same from the dialog and the command line."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import ScanFolder
from octreview.scans.labels import labelled
from octreview.support.parallel import Progress
from octreview.training.config.recipe import Recipe, load_recipe
from octreview.training.data.dataset import TrainingData, survey
from octreview.training.data.preparation import Prepared, check_size, prepare
from octreview.training.data.protocol import Partition
from octreview.training.runs.run_folder import Job, RunFolder
from octreview.training.runs.study import Study, StudyFolder, make_study, study_path

LABELS = "labels"


@dataclass(frozen=True)
class Request:
    path: Path
    out: Path
    recipes: tuple[str, ...] = ("default",)
    study: str = ""  # takes the place of `recipes`
    seeds: tuple[int, ...] = ()
    settings: tuple[str, ...] = ()
    reference: str = LABELS
    project: Path | None = None
    device: str = "auto"
    sbatch: tuple[str, ...] | None = None  # KEY=VALUE; None trains on this computer
    as_study: bool = False
    table: str = ""  # of labels and patients

    def command(self) -> str:
        words = ["octreview", "study" if self.as_study else "train", str(self.path)]
        options = [("study", self.study)] if self.study else [("recipe", name) for name in self.recipes]
        if self.as_study:
            options.append(("seeds", ",".join(map(str, self.seeds))))
        options += [("set", setting) for setting in self._settings()]
        options += [("reference", self.reference)] * (self.reference != LABELS)
        options += [("labels", self.table), ("project", str(self.project or ""))]
        options += [("device", self.device)] * (self.device != "auto")
        options += [("sbatch", setting) for setting in self.sbatch or ()]
        for name, value in [*options, ("out", str(self.out))]:
            words += [f"--{name}", value] * bool(value)
        words += ["--slurm"] * (self.sbatch is not None)
        return command_line(words)

    def _settings(self) -> list[str]:
        return [*self.settings, *(f"seed={seed}" for seed in self.seeds if not self.as_study)]

    def design(self) -> Study:
        return make_study(self.study, self.recipes, self.seeds, self.settings)

    def runs(self) -> dict[RunFolder, Recipe]:
        out = Path(os.path.abspath(self.out))  # noqa: PTH100 (as for the scans, a link keeps its name)
        if not self.as_study:
            return {RunFolder(out): load_recipe(self.recipes[0], self._settings())}
        if any(setting.partition("=")[0].strip() == "seed" for setting in self.settings):
            raise UserError("A study takes its seeds from --seeds.")
        recipes = self.design().recipes(study_path(self.study).parent if self.study else Path())
        return {RunFolder(out / name): recipe for name, recipe in recipes.items()}

    def job(self) -> Job:
        sbatch = None
        if self.sbatch is not None:
            pairs = [setting.partition("=") for setting in self.sbatch]
            if wrong := [key for key, equals, value in pairs if not (equals and key.replace("-", "").isalpha())]:
                raise UserError(f"An sbatch option is written KEY=VALUE, as in partition=gpu; {wrong[0]!r} is not.")
            sbatch = {key.lstrip("-"): value for key, _, value in pairs}
        folder = str(ScanFolder(self.path).path)
        return Job(scans=folder, reference=self.reference, device=self.device, sbatch=sbatch, in_study=self.as_study)

    def labelled_scans(self, cache: Cache, findings: ListingNotes) -> tuple[ScanFolder, list[Scan], int]:
        """With the number of scans that have no label."""
        folder = open_folder(self.path, Project(self.project), self.table)
        found = folder.scans(findings)
        if self.reference == LABELS:
            scans = labelled(found)
        else:
            scans = GradeBook(Project(self.project), folder, cache).as_labels(found, self.reference)
        return folder, scans, len(found) - len(scans)

    def create(self, prepared: Mapping[RunFolder, Prepared]) -> None:
        job = self.job()
        if self.as_study:
            StudyFolder(self.out).create(self.design())
        for run, each in prepared.items():
            run.create(each, job)

    def set_up(self, cache: Cache, progress: Progress, findings: ListingNotes | None = None) -> int:
        """Make the runs, or take up those that the same request made before. Gives the number of scans left out."""
        runs, job, study = self.runs(), self.job(), StudyFolder(self.out)
        if self.as_study and not (study.exists and study.study == self.design()):
            RunFolder(self.out).check_free()
        missing = {run: recipe for run, recipe in runs.items() if not self._made_before(run, recipe, job)}
        left_out = 0
        if missing:
            folder, scans, unlabelled = self.labelled_scans(cache, findings or ListingNotes())
            for recipe in missing.values():
                check_size(recipe, len(scans))
            data = survey(folder, scans, cache, progress)
            self.create(prepare_all(data, missing, {}))
            left_out = unlabelled + len(scans) - len(data.scans)
        for run in runs.keys() - missing.keys():
            run.assign(job)  # the device may differ
            run.reopen()
        return left_out

    def _made_before(self, run: RunFolder, recipe: Recipe, job: Job) -> bool:
        same = run.resumable and (run.recipe, run.job.scans, run.job.reference) == (recipe, job.scans, job.reference)
        if same and (self.as_study or run.state().phase != "finished"):
            return True
        run.check_free()
        return False


def command_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def parse_seeds(text: str) -> tuple[int, ...]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 19 for word in words):
        raise UserError(f"Seeds are whole numbers with commas between them, such as 17,29,43; not {text!r}.")
    return tuple(map(int, words))


def prepare_all(
    data: TrainingData, runs: Mapping[RunFolder, Recipe], dealt: dict[str, list[Partition]]
) -> dict[RunFolder, Prepared]:
    prepared: dict[RunFolder, Prepared] = {}
    by_row: dict[str, Prepared] = {}  # seeds change nothing that is prepared
    for run, recipe in runs.items():
        if (row := recipe.model_dump_json(exclude={"seed"})) not in by_row:
            by_row[row] = prepare(data, recipe, dealt)
        prepared[run] = replace(by_row[row], recipe=recipe)
    first, *others = by_row.values()
    for other in others:
        if not all(np.array_equal(a.test, b.test) for a, b in zip(first.parts, other.parts, strict=True)):
            raise UserError(
                f"{first.recipe.name} and {other.recipe.name} would be tested on different scans, because a model to "
                "fine-tune has learned from some. A study has one split."
            )
        if first.recipe.split.protocol != "folds" and first.data.classes != other.data.classes:
            raise UserError(f"{first.recipe.name} and {other.recipe.name} learn different classes.")
    return prepared
