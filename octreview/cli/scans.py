"""These commands write a row for each scan."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import folder_at, scans_of
from octreview.cli.options import MODEL_HELP, ByScan, Device, Exact, LabelTable, OutTable, ProjectFile, Scans
from octreview.domain.scan import DETAIL_COLUMNS, SCAN_COLUMNS, status_of
from octreview.reports import figures
from octreview.reports.folder_summary import summarise_folder
from octreview.reports.terminal import say, say_left_out, say_written, showing_progress
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import Reading, ScanFolder
from octreview.scans.outputs import check_output, remember_listing
from octreview.support.tables import write_table

UNREADABLE = "unreadable"


def scan(
    path: Scans,
    out: OutTable,
    details: Annotated[
        bool, typer.Option("--details", help="Add each scan's eye, date, volume, spacing, pattern and quality.")
    ] = False,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """List the scans with their patients and labels, and check that each can be read."""
    folder = folder_at(path, project, labels)
    check_output(out, folder, is_listing=True)
    notes = ListingNotes()
    scans = folder.scans(notes)
    with closing(Cache()) as cache, showing_progress() as progress:
        readings = folder.check(scans, cache, progress)
    if details:
        _write_details(out, folder, readings)
    else:
        write_table(out, SCAN_COLUMNS, map(_scan_row, readings))
    remember_listing(out)
    summary = summarise_folder(scans, notes)
    say("\n".join([f"{summary.headline}.", *summary.recognised, *summary.skipped, *summary.warnings]))
    say_written(out, Counter(UNREADABLE if reading.problem else "ok" for reading in readings))


def predict(
    path: Scans,
    out: OutTable,
    model: Annotated[str, typer.Option(metavar="NAME|DIR", help=MODEL_HELP)] = "moe",
    device: Device = "auto",
    exact: Exact = False,
    embeddings: Annotated[
        Path | None, typer.Option(metavar="e.npy|e.csv", help="Also write each scan's embedding, in the table's order.")
    ] = None,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Classify every scan. The cascade downloads its ImageNet weights on first use."""
    from octreview.domain.prediction import Outcome
    from octreview.inference.answers import write_folder_predictions
    from octreview.inference.export.embeddings_file import EmbeddingsFile
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import SavedModel

    folder = folder_at(path, project, labels)
    check_output(out, folder)
    embeddings_file = EmbeddingsFile(embeddings, folder, table=out) if embeddings else None
    saved = SavedModel.open(model)
    scans = scans_of(folder)
    statuses = Counter[str]()

    def count_status(outcome: Outcome) -> Outcome:
        statuses[outcome.prediction.status if outcome.prediction else UNREADABLE] += 1
        return outcome

    with closing(Cache()) as cache, showing_progress() as progress:
        predictor = Predictor(saved, cache, device, exact).fetched(progress)
        if device != "auto":
            predictor.engine()  # refuse a wrong device even when every result is cached
        outcomes: Iterable[Outcome] = map(count_status, predictor.predict_all(folder, scans, progress))
        if embeddings_file:
            outcomes = embeddings_file.collecting(outcomes, len(scans))
        seen = write_folder_predictions(out, saved.card, outcomes)
    say_written(out, statuses)
    if embeddings_file:
        embeddings_file.write(scans)
        say(f"Wrote {embeddings}.")
    if seen:
        say(f"The model learned from the patients of {seen:,} of these scans, which the column `seen` marks.")


def split(
    path: Annotated[Path, typer.Argument(metavar="PATH|NAMES.txt", help="A folder, or a list with one path a line.")],
    out: OutTable,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same split.")] = 2026,
    by_scan: ByScan = False,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Split labelled scans 70/10/20 into train, validation and test, with no patient in two subsets."""
    from octreview.scans.labels.from_paths import read_name_list
    from octreview.training.config.recipe import Split
    from octreview.training.data.protocol import split_folder, split_names
    from octreview.training.data.split import SUBSETS, write_split

    folder = folder_at(path, project, labels)
    check_output(out, folder)
    settings = Split(seed=seed, by_scan=by_scan)
    if path.is_dir():
        found = scans_of(folder)
        with closing(Cache()) as cache, showing_progress() as progress:
            scans, subsets = split_folder(folder, found, settings, cache, progress)
    else:
        found = read_name_list(path)
        scans, subsets = split_names(found, settings)
    write_split(out, scans, subsets)
    sizes = Counter(subsets)
    say(f"Wrote {out}: {', '.join(f'{name} {sizes[name]:,}' for name in SUBSETS)}.")
    say_left_out(len(found) - len(scans))
    if by_scan:
        say(figures.PATIENTS_MAY_OVERLAP)


def _scan_row(reading: Reading) -> list[object]:
    return reading.scan.row(status_of(reading.problem))


def _write_details(out: Path, folder: ScanFolder, readings: Sequence[Reading]) -> None:
    from octreview.reports.eye.scan_details import ACQUISITION_COLUMNS, acquisition_cells

    cells = acquisition_cells(folder, [reading.scan for reading in readings])
    rows = (_scan_row(reading) + reading.scan.details() + cells[reading.scan] for reading in readings)
    write_table(out, (*SCAN_COLUMNS, *DETAIL_COLUMNS, *ACQUISITION_COLUMNS), rows)
