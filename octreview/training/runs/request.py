"""A request is what the user asks to have trained. The dialog and the command line make the same one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.scans.corrections import NO_TABLE, ListingNotes
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress
from octreview.training.config.recipe import Recipe, load_recipe
from octreview.training.data.dataset import survey
from octreview.training.data.preparation import Prepared, Preparer, check_size
from octreview.training.data.protocol import Partition
from octreview.training.runs.command import command_line
from octreview.training.runs.labels import LabelledScans, drawn_by, read_labels, require_unchanged_labels
from octreview.training.runs.run_folder import LABELS, Job, RunFolder
from octreview.training.runs.study import Study, StudyFolder, make_study, study_path

MOST_SEED_DIGITS = 18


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

    @property
    def from_outlines(self) -> bool:
        """Say whether it trains a segmenter."""
        if not any(recipe.is_segmenter for recipe in self.runs().values()):
            return False
        if self.as_study:
            raise UserError("A study compares classifiers. Train a segmenter on its own, with one seed.")
        return True

    @property
    def label_source(self) -> tuple[Path, str, str, bool]:
        """Requests in one project that agree on this have the same scans and labels."""
        return self.path, self.reference, self.table, self.from_outlines

    def command(self) -> str:
        """Return the command line that makes this request."""
        words = ["octreview", "study" if self.as_study else "train", str(self.path)]
        for name, value in self._options():
            if value:
                words += [f"--{name}", value]
        if self.sbatch is not None:
            words.append("--slurm")
        return command_line(words)

    def _options(self) -> list[tuple[str, str]]:
        options = [("study", self.study)] if self.study else [("recipe", name) for name in self.recipes]
        if self.as_study:
            options.append(("seeds", ",".join(map(str, self.seeds))))
        options += [("set", setting) for setting in self._settings()]
        if self.reference != LABELS:
            options.append(("reference", self.reference))
        options += [("labels", self.table), ("project", str(self.project or ""))]
        if self.device != "auto":
            options.append(("device", self.device))
        options += [("sbatch", setting) for setting in self.sbatch or ()]
        return [*options, ("out", str(self.out))]

    def _settings(self) -> list[str]:
        if self.as_study:
            return list(self.settings)
        return [*self.settings, *(f"seed={seed}" for seed in self.seeds)]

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
        """Its paths are absolute, because the run may resume from another working folder."""
        return Job(
            scans=str(ScanFolder(self.path).path),
            reference=self.reference,
            project=str(self.project.absolute()) if self.project else "",
            table=self.table if self.table in ("", NO_TABLE) else str(Path(self.table).absolute()),
            device=self.device,
            sbatch=None if self.sbatch is None else _parse_sbatch(self.sbatch),
            in_study=self.as_study,
            from_outlines=self.from_outlines,
        )

    def labelled_scans(self, cache: Cache, notes: ListingNotes) -> LabelledScans:
        return read_labels(self.job(), cache, notes)

    def create(self, prepared: Mapping[RunFolder, Prepared]) -> None:
        job = self.job()
        if self.as_study:
            StudyFolder(self.out).create(self.design())
        for run, preparation in prepared.items():
            run.create(preparation, job)

    def set_up(self, cache: Cache, progress: Progress, notes: ListingNotes | None = None) -> int:
        """Make the runs, or reopen those that the same request made before. Return the number of scans left out."""
        runs, job = self.runs(), self.job()
        study = StudyFolder(self.out)
        if self.as_study and not (study.exists and study.study == self.design()):
            RunFolder(self.out).check_free()
        existing = [run for run, recipe in runs.items() if self._made_before(run, recipe, job)]
        if existing:
            require_unchanged_labels(self.out, existing, job)
        missing = {run: recipe for run, recipe in runs.items() if run not in existing}
        left_out = 0
        if missing:
            labelled = self.labelled_scans(cache, notes or ListingNotes())
            left_out = self._make_runs(missing, existing, labelled, cache, progress)
        for run in existing:
            run.assign(job)  # the device may differ
            run.reopen()
        return left_out

    def _made_before(self, run: RunFolder, recipe: Recipe, job: Job) -> bool:
        """A folder that holds anything else is refused."""
        same = run.resumable and (run.recipe, run.job.scans, run.job.reference) == (recipe, job.scans, job.reference)
        if same and (self.as_study or run.state().phase != "finished"):
            return True
        run.check_free()
        return False

    def _make_runs(
        self,
        missing: Mapping[RunFolder, Recipe],
        existing: Sequence[RunFolder],
        labelled: LabelledScans,
        cache: Cache,
        progress: Progress,
    ) -> int:
        """A run that joins a study's existing runs gets their scans, and none that was labelled since."""
        scans = labelled.scans
        earlier = existing[0].fixed_data() if existing else None
        if earlier:
            in_study = {(scan.path, scan.frame) for scan in earlier.scans}
            scans = [scan for scan in scans if (scan.path, scan.frame) in in_study]
        for recipe in missing.values():
            check_size(recipe, len(scans))
        data = survey(labelled.folder, scans, cache, progress)
        prepared = prepare_all(Preparer(data, labelled.unlabelled, drawn_by(self.job())), missing, progress)
        new_partitions = next(iter(prepared.values())).parts
        if earlier and (data.digests != earlier.digests or not _test_alike(new_partitions, earlier.partitions)):
            raise UserError(
                f"The runs that {self.out} lacks would not get the scans and split of the others. "
                "Train the study into a new folder."
            )
        self.create(prepared)
        return len(labelled.unlabelled) + len(scans) - len(data.scans)


def _parse_sbatch(settings: Sequence[str]) -> dict[str, str]:
    options = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key.replace("-", "").isalpha():
            raise UserError(f"An sbatch option is written KEY=VALUE, as in partition=gpu; {key!r} is not.")
        options[key.lstrip("-")] = value
    return options


def parse_seeds(text: str) -> tuple[int, ...]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) <= MOST_SEED_DIGITS for word in words):
        raise UserError(f"Seeds are whole numbers with commas between them, such as 17,29,43; not {text!r}.")
    return tuple(map(int, words))


def prepare_all(preparer: Preparer, runs: Mapping[RunFolder, Recipe], progress: Progress) -> dict[RunFolder, Prepared]:
    """Prepare each run, and refuse recipes whose results could not be compared."""
    prepared: dict[RunFolder, Prepared] = {}
    by_row: dict[str, Prepared] = {}  # seeds change nothing that is prepared
    for run, recipe in runs.items():
        row = recipe.model_dump_json(exclude={"seed"})
        if row not in by_row:
            by_row[row] = preparer.prepare(recipe, progress)
        prepared[run] = replace(by_row[row], recipe=recipe)
    first, *others = by_row.values()
    for other in others:
        _check_comparable(first, other)
    return prepared


def _check_comparable(first: Prepared, other: Prepared) -> None:
    both = f"{first.recipe.name} and {other.recipe.name}"
    if not _test_alike(first.parts, other.parts):
        raise UserError(
            f"{both} would be tested on different scans, because a model to fine-tune has learned from some. "
            "A study has one split."
        )
    if first.recipe.split.protocol != "folds" and first.data.labelled_classes != other.data.labelled_classes:
        raise UserError(f"{both} learn different classes.")


def _test_alike(partitions: Sequence[Partition], others: Sequence[Partition]) -> bool:
    return all(np.array_equal(one.test, other.test) for one, other in zip(partitions, others, strict=True))
