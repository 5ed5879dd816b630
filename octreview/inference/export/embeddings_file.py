"""A file of embeddings has a row for each row of a predictions file."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from octreview.domain.prediction import Outcome
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.inference.answers import EMBEDDING
from octreview.scans.folder import ScanFolder
from octreview.scans.outputs import check_output
from octreview.support.storage import check_destination, replacing
from octreview.support.tables import write_table

NUMPY, TABLE = ".npy", ".csv"


class EmbeddingsFile:
    """A wrong name is refused at once. The row of an unreadable scan is NaN in an array, and empty in a table."""

    def __init__(self, path: Path, folder: ScanFolder, table: Path) -> None:
        self._path = check_output(check_destination(path, (NUMPY, TABLE)), folder)
        self._is_array = path.suffix.lower() == NUMPY
        self._rows = np.empty((0, EMBEDDING), np.float32)
        if path.resolve() == table.resolve():
            raise UserError("The embeddings need another file than the predictions.")
        if self._is_array and path.resolve().is_relative_to(folder.path.resolve()):
            raise UserError(f"{path} would pass for a scan, or replace one. Write it outside {folder.path}.")

    def collecting(self, outcomes: Iterable[Outcome], count: int) -> Iterator[Outcome]:
        """Pass the outcomes on, and keep their embeddings."""
        self._rows = np.full((count, EMBEDDING), np.nan, np.float32)
        for row, outcome in zip(self._rows, outcomes, strict=True):
            if outcome.prediction:
                row[:] = outcome.prediction.embedding
            yield outcome

    def write(self, scans: Sequence[Scan]) -> None:
        if self._is_array:
            with replacing(self._path) as draft, draft.open("wb") as file:
                np.save(file, self._rows)
            return
        columns = ["path", "frame", *(f"e_{number}" for number in range(EMBEDDING))]
        rows = ([scan.path, scan.frame, *_cells(row)] for scan, row in zip(scans, self._rows, strict=True))
        write_table(self._path, columns, rows)


def _cells(row: np.ndarray) -> list[object]:
    """Numbers stay numbers, since text with a minus sign would be guarded as a formula."""
    if np.isnan(row).any():
        return [""] * EMBEDDING
    return list(row.astype(float).round(7).tolist())
