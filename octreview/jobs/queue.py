"""The queue lists the window's runs and studies. Its worker process goes on with them after the window has closed."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from octreview.errors import UserError
from octreview.jobs.local import last_line
from octreview.jobs.supervisor import is_pending, supervise
from octreview.models.card import Strict
from octreview.support.storage import data_folder, write_text
from octreview.training.runs.run_folder import WAIT_FOR_LOCK_S, RunFolder, is_locked, read_record, write_record
from octreview.training.runs.study import StudyFolder, runs_in

WINDOWS_FLAGS = ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP", "BELOW_NORMAL_PRIORITY_CLASS")


class Listing(Strict):
    folders: dict[str, bool]  # in the order of the queue: whether the queue runs it, or only watches it


class Queue:
    def __init__(self) -> None:
        self.folder = data_folder() / "runs"
        self._file = self.folder / "queue.json"
        self._lock = self.folder / "worker.lock"
        self._worker: subprocess.Popen | None = None

    def listed(self) -> dict[Path, bool]:
        listing = read_record(Listing, self._file) if self._file.exists() else Listing(folders={})
        return {Path(path): queued for path, queued in listing.folders.items()}

    @contextmanager
    def _changing(self) -> Iterator[dict[Path, bool]]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "queue.lock"):
            folders = self.listed()
            yield folders
            write_record(self._file, Listing(folders={str(path): queued for path, queued in folders.items()}))

    def add(self, path: Path, queued: bool) -> None:
        with self._changing() as folders:
            folders[path] = queued or folders.get(path, False)
        if queued and self._worker and self._worker.poll():
            self._worker = None  # it has failed, but is worth another try

    def remove(self, path: Path) -> None:
        """Take it off the list, and leave its folder as it is."""
        with self._changing() as folders:
            folders.pop(path, None)

    def _runs(self) -> list[RunFolder]:
        runs = []
        for path, queued in self.listed().items():
            if queued:
                with suppress(UserError):
                    runs += runs_in(path)
        return runs

    def _studies_awaiting_tables(self) -> list[StudyFolder]:
        studies = [StudyFolder(path) for path, queued in self.listed().items() if queued]
        return [study for study in studies if study.awaits_tables]

    def keep_going(self) -> None:
        """Start the worker if there is work and no worker is running."""
        if self._worker:
            exit_code = self._worker.poll()
            if exit_code is None:
                return
            if exit_code:
                cause = last_line(self.folder / "worker.log") or f"exit code {exit_code}"
                raise UserError(f"The queue has stopped ({cause.rstrip('.')}). Resume a run to restart it.")
        has_work = any(map(is_pending, self._runs())) or self._studies_awaiting_tables()
        if has_work and not is_locked(self._lock):
            self._start_worker()

    def _start_worker(self) -> None:
        """It gets a session or process group of its own, so that closing the window's terminal does not end it."""
        flags = sum(getattr(subprocess, name, 0) for name in WINDOWS_FLAGS)
        with (self.folder / "worker.log").open("wb") as log:
            self._worker = subprocess.Popen(
                [sys.executable, "-P", "-m", __spec__.name],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=flags,
            )

    def work(self) -> None:
        with suppress(Timeout), FileLock(self._lock, timeout=WAIT_FOR_LOCK_S):
            supervise(self._runs, self._write_tables)

    def _write_tables(self) -> None:
        for study in self._studies_awaiting_tables():
            from octreview.reports.studies.tables import write_study

            try:
                write_study(study)
            except UserError as error:
                write_text(study.problem, str(error))


if __name__ == "__main__":
    try:
        Queue().work()
    except UserError as error:
        sys.exit(str(error))
