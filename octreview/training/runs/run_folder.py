"""A run's folder: what to train, how far it has come, and what the user wants of it. Processes share nothing else."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel

from octreview.domain.scan import Scan
from octreview.errors import UserError, cause_of
from octreview.models.card import Strict
from octreview.scans.corrections import Corrections
from octreview.scans.folder import ScanFolder
from octreview.support.storage import read_text, write_text
from octreview.training.config.recipe import Recipe
from octreview.training.data.dataset import TrainingData
from octreview.training.data.preparation import Prepared
from octreview.training.data.protocol import Partition
from octreview.training.data.split import write_split

Record = TypeVar("Record", bound=BaseModel)
Phase = Literal["waiting", "running", "interrupted", "finished", "cancelled", "failed"]
Wish = Literal["stop", "cancel"]
WAIT_FOR_LOCK_S = 2  # a watcher holds it for an instant, to see whether anyone else does


class Job(Strict):
    scans: str  # the folder
    reference: str = "labels"
    device: str = "auto"
    sbatch: dict[str, str] | None = None  # None trains on this computer
    in_study: bool = False


class State(Strict):
    phase: Phase
    cause: str = ""
    slurm_job: str = ""  # while Slurm has the run

    @property
    def pending(self) -> bool:
        return self.phase in ("waiting", "running", "interrupted")


def read_record(kind: type[Record], path: Path) -> Record:
    try:
        return kind.model_validate(json.loads(read_text(path)))
    except ValueError as error:
        raise UserError(f"{path} is damaged or from a newer octreview: {cause_of(error)}.") from error


def write_record(path: Path, record: BaseModel) -> None:
    write_text(path, json.dumps(record.model_dump(), indent=1))  # pydantic's writer refuses undecodable file names


def is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only folder, where nothing can be running
        return False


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
        """Not so a folder whose making was cut short, nor a run of octreview 0.1."""
        return (self.path / "state.json").exists()

    def check_free(self) -> None:
        half_made = (self.path / "job.json").exists() and not self.resumable
        if self.path.exists() and not half_made and (not self.path.is_dir() or any(self.path.iterdir())):
            raise UserError(f"{self.path} is already in use. Choose a new folder for this run.")

    def create(self, prepared: Prepared, job: Job) -> None:
        """The scans, their labels and the split are fixed here, so later grades or files change nothing."""
        self.check_free()
        self.assign(job)
        write_record(self.path / "recipe.json", prepared.recipe)
        data, parts = prepared.data, prepared.parts
        fixed = {
            "scans": [(scan.path, scan.frame, scan.patient, scan.label) for scan in data.scans],
            "digests": data.digests,
            "unreadable": data.unreadable,
            "crops": data.folder.corrections.crops,
            "groups": parts[0].groups.tolist(),
            "subsets": [part.subsets.tolist() for part in parts],
        }
        write_text(self.path / "scans.json", json.dumps(fixed))
        for number, part in enumerate(parts, 1):
            write_split(self.path / ("split.csv" if len(parts) == 1 else f"split-{number}.csv"), data.scans, part.names)
        self.set_state(State(phase="waiting"))

    def assign(self, job: Job) -> None:
        write_record(self.path / "job.json", job)

    def data(self) -> tuple[TrainingData, list[Partition]]:
        try:
            fixed = json.loads(read_text(self.path / "scans.json"))
            scans = [Scan(*fields) for fields in fixed["scans"]]
            parts = [Partition(np.array(subsets), np.array(fixed["groups"])) for subsets in fixed["subsets"]]
            layout = Corrections(crops=fixed.get("crops", {}))
            known = (fixed["digests"], fixed["unreadable"], self.recipe.normal_against_abnormal)
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.path / 'scans.json'} is damaged: {cause_of(error)}.") from error
        return TrainingData(ScanFolder(Path(self.job.scans), layout), scans, *known), parts

    def state(self) -> State:
        if not self.resumable:
            if not (self.path / "recipe.json").exists():
                raise UserError(f"{self.path} is neither a run nor a study.")
            if self.test_predictions.exists() or self.report.exists():
                return State(phase="finished")
            return State(phase="failed", cause="It did not finish, and holds nothing to resume from.")
        state = read_record(State, self.path / "state.json")
        # A lock need not reach across a cluster's file system, so there Slurm is believed.
        if state.phase == "running" and not state.slurm_job and not is_held(self.path / "lock"):
            state = read_record(State, self.path / "state.json")  # it may have ended since the first look
            return State(phase="interrupted") if state.phase == "running" else state
        return state

    def set_state(self, state: State) -> None:
        write_record(self.path / "state.json", state)
        if not state.pending:
            self.set_wish(None)
        if state.phase == "finished":
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    def reopen(self) -> None:
        """Let a cancelled or failed run be taken up again."""
        if self.resumable and self.state().phase in ("cancelled", "failed"):
            self.set_state(State(phase="waiting"))

    def wish(self) -> Wish | None:
        wishes: tuple[Wish, ...] = ("cancel", "stop")
        return next((wish for wish in wishes if (self.path / wish).exists()), None)

    def set_wish(self, wish: Wish | None) -> None:
        if wish:
            write_text(self.path / wish, "")
        else:
            for name in ("cancel", "stop"):
                (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """The system drops the lock however its holder ends, which is how a killed run is told from a slow one."""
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
