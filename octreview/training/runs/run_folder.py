"""A run's folder holds what to train, how far it has come, and any request to end it. Processes share nothing else."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar, get_args

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel

from octreview.domain.scan import Scan
from octreview.errors import UserError, cause_of
from octreview.evaluation.bootstrap import patient_groups
from octreview.models.card import Strict
from octreview.scans.corrections import Corrections
from octreview.scans.folder import ScanFolder
from octreview.scans.given_outlines import OutlineFiles
from octreview.support.storage import is_in_use, read_text, write_text
from octreview.training.config.recipe import Recipe
from octreview.training.data.dataset import TrainingData
from octreview.training.data.preparation import Prepared
from octreview.training.data.protocol import Partition
from octreview.training.data.split import write_split

Record = TypeVar("Record", bound=BaseModel)
Phase = Literal["waiting", "running", "interrupted", "finished", "cancelled", "failed"]
EndRequest = Literal["cancel", "stop"]  # a stopped run is still tested and kept
LABELS = "labels"  # as a reference, these are the data set's own
WAIT_FOR_LOCK_S = 2  # a watcher holds it for an instant, to see whether anyone else does


class Job(Strict):
    """A job says where a run's scans and labels come from, and where it trains."""

    scans: str  # the folder
    reference: str = LABELS  # or whose grades or outlines are the labels
    project: str = ""  # empty for the usual one
    table: str = ""  # of labels and patients
    device: str = "auto"
    sbatch: dict[str, str] | None = None  # None trains on this computer
    in_study: bool = False
    from_outlines: bool = False  # a segmenter learns from masks and lines


class State(Strict):
    phase: Phase
    cause: str = ""
    slurm_job: str = ""  # while Slurm has the run

    @property
    def pending(self) -> bool:
        return self.phase in ("waiting", "running", "interrupted")


@dataclass(frozen=True)
class FixedData:
    """These are the scans, labels and split that a run was made with."""

    scans: list[Scan]
    digests: list[str]
    unreadable: dict[str, str]
    copy_groups: list[int]
    kept_classes: tuple[str, ...]
    outlines: list[tuple[OutlineFiles, str]]
    corrections: Corrections
    partitions: list[Partition]


def read_record(kind: type[Record], path: Path) -> Record:
    try:
        return kind.model_validate(json.loads(read_text(path)))
    except ValueError as error:
        raise UserError(f"{path} is damaged or from a newer octreview: {cause_of(error)}.") from error


def write_record(path: Path, record: BaseModel) -> None:
    write_text(path, json.dumps(record.model_dump(), indent=1))  # pydantic's writer refuses undecodable file names


def is_locked(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only folder, where nothing can be running
        return False


def _identical_scans(scans: list[Scan], digests: list[str]) -> list[int]:
    """These are the only copies that a run of octreview 0.2 or 0.3 knows of."""
    return patient_groups([f"{digest}:{scan.frame}" for scan, digest in zip(scans, digests, strict=True)]).tolist()


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def test_predictions(self) -> Path:
        return self.path / "test_predictions.csv"

    @property
    def test_outlines(self) -> Path:
        return self.path / "test_outlines.csv"

    @property
    def reconstructions(self) -> Path:
        return self.path / "reconstructions.png"

    @property
    def report(self) -> Path:
        return self.path / "results.html"

    @property
    def errors(self) -> Path:
        return self.path / "errors.log"

    def fold_predictions(self, task: str, method: str) -> Path:
        return self.path / "predictions" / f"{method} {task}.csv".replace(" ", "-")

    @cached_property
    def recipe(self) -> Recipe:
        return read_record(Recipe, self.path / "recipe.json")

    @property
    def job(self) -> Job:
        return read_record(Job, self.path / "job.json")

    @property
    def resumable(self) -> bool:
        """A folder whose making was cut short is not resumable, nor is a run of octreview 0.1."""
        return (self.path / "state.json").exists()

    def check_free(self) -> None:
        half_made = (self.path / "job.json").exists() and not self.resumable
        if is_in_use(self.path) and not half_made:
            raise UserError(f"{self.path} is already in use. Choose a new folder for this run.")

    def create(self, prepared: Prepared, job: Job) -> None:
        """Fix the scans, their labels and the split, so that later grades or files never mix into the run."""
        self.check_free()
        self.assign(job)
        write_record(self.path / "recipe.json", prepared.recipe)
        data, partitions = prepared.data, prepared.parts
        fixed = {
            "scans": [(scan.path, scan.frame, scan.patient, scan.label) for scan in data.scans],
            "digests": data.digests,
            "unreadable": data.unreadable,
            "crops": data.folder.corrections.crops,
            "copy_groups": data.copy_groups,
            "kept_classes": data.kept_classes,
            "outlines": data.outlines,
            "groups": partitions[0].groups.tolist(),
            "subsets": [partition.subsets.tolist() for partition in partitions],
        }
        write_text(self.path / "scans.json", json.dumps(fixed))
        for number, partition in enumerate(partitions, 1):
            name = "split.csv" if len(partitions) == 1 else f"split-{number}.csv"
            write_split(self.path / name, data.scans, partition.subset_names)
        self.set_state(State(phase="waiting"))

    def assign(self, job: Job) -> None:
        write_record(self.path / "job.json", job)

    def fixed_data(self) -> FixedData:
        path = self.path / "scans.json"
        try:
            fields = json.loads(read_text(path))
            scans = [Scan(*row) for row in fields["scans"]]
            digests = fields["digests"]
            groups = np.array(fields["groups"])
            return FixedData(
                scans=scans,
                digests=digests,
                unreadable=fields["unreadable"],
                copy_groups=fields.get("copy_groups") or _identical_scans(scans, digests),
                kept_classes=tuple(fields.get("kept_classes", ())),
                outlines=[(OutlineFiles(*files), digest) for files, digest in fields.get("outlines", [])],
                corrections=Corrections(crops=fields.get("crops", {})),
                partitions=[Partition(np.array(subsets), groups) for subsets in fields["subsets"]],
            )
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged: {cause_of(error)}.") from error

    def data(self) -> tuple[TrainingData, list[Partition]]:
        fixed = self.fixed_data()
        data = TrainingData(
            folder=ScanFolder(Path(self.job.scans), fixed.corrections),
            scans=fixed.scans,
            digests=fixed.digests,
            unreadable=fixed.unreadable,
            copy_groups=fixed.copy_groups,
            binary=self.recipe.normal_against_abnormal,
            kept_classes=fixed.kept_classes,
            outlines=fixed.outlines,
        )
        return data, fixed.partitions

    def state(self) -> State:
        if not self.resumable:
            if not (self.path / "recipe.json").exists():
                raise UserError(f"{self.path} is neither a run nor a study.")
            if self.test_predictions.exists() or self.report.exists():
                return State(phase="finished")
            return State(phase="failed", cause="It did not finish, and holds nothing to resume from.")
        state = read_record(State, self.path / "state.json")
        # A lock need not reach across a cluster's file system, so there Slurm is believed.
        if state.phase == "running" and not state.slurm_job and not is_locked(self.path / "lock"):
            state = read_record(State, self.path / "state.json")  # it may have ended since the first look
            return State(phase="interrupted") if state.phase == "running" else state
        return state

    def set_state(self, state: State) -> None:
        write_record(self.path / "state.json", state)
        if not state.pending:
            self.clear_end_request()
        if state.phase == "finished":
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    def reopen(self) -> None:
        """Let a cancelled or failed run be taken up again."""
        if self.resumable and self.state().phase in ("cancelled", "failed"):
            self.set_state(State(phase="waiting"))

    def requested_end(self) -> EndRequest | None:
        for request in get_args(EndRequest):
            if (self.path / request).exists():
                return request
        return None

    def request_end(self, request: EndRequest) -> None:
        write_text(self.path / request, "")

    def clear_end_request(self) -> None:
        for request in get_args(EndRequest):
            (self.path / request).unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the run's lock. It is dropped however its holder ends, which tells a killed run from a slow one."""
        lock = FileLock(self.path / "lock")
        try:
            lock.acquire(WAIT_FOR_LOCK_S)
        except Timeout as error:
            raise UserError(f"{self.path} is already being trained by another process.") from error
        try:
            for draft in (*self.checkpoints.glob(".*.part"), *self.model.glob(".*.part")):
                with suppress(OSError):
                    draft.unlink()
            yield
        finally:
            lock.release()
