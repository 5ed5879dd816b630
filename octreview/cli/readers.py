"""These commands merge, export and compare the readers' work."""

import json
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import classified, entries_with_history, graded_folder, scans_of
from octreview.cli.options import MODEL_HELP, AsJson, Device, ProjectFile, Scans
from octreview.domain.classes import ClassMap
from octreview.errors import UserError
from octreview.reports.terminal import print_table, say, showing_progress
from octreview.review.project.grade_book import GradeBook
from octreview.scans.outputs import check_output
from octreview.support.storage import check_destination
from octreview.support.tables import write_table
from octreview.support.text import counted


def grades(
    path: Scans,
    imports: Annotated[
        list[Path] | None, typer.Option("--import", metavar="g.csv", help="Merge a grades file. May be repeated.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="g.csv", help="Write every reader's current work.")] = None,
    marks: Annotated[Path | None, typer.Option(metavar="m.json", help="Write the marks as COCO JSON.")] = None,
    history: Annotated[Path | None, typer.Option(metavar="h.csv", help="Write every change ever made.")] = None,
    project: ProjectFile = None,
) -> None:
    """Merge other readers' grades into the project, and export grades, marks or their history."""
    from octreview.reports.readers import HISTORY_COLUMNS, history_rows, merge_summary
    from octreview.review.exchange.coco import write_coco
    from octreview.review.exchange.export import export_grades
    from octreview.review.exchange.merge import import_grades

    if not (imports or out or marks or history):
        raise UserError("Give --import, --out, --marks or --history.")
    store, folder = graded_folder(path, project, may_be_new=bool(imports))
    for table in filter(None, (out, history)):
        check_output(check_destination(table), folder)
    scans = scans_of(folder)
    with closing(Cache()) as cache:
        for file in imports or ():
            merged = import_grades(GradeBook(store, folder, cache), scans, file)
            say(f"Merged {file}, {merge_summary(merged)}")
        book = GradeBook(store, folder, cache)
        if out:
            grade_count = export_grades(book, scans, out)
            say(f"Wrote {out}: {counted(grade_count, 'grade')}.")
        entries = entries_with_history(book, scans) if marks or history else []
    if marks:
        mark_count = write_coco(marks, ((entry.scan, entry.work) for entry, _ in entries))
        say(f"Wrote {marks}: {counted(mark_count, 'mark')}.")
    if history:
        rows = history_rows((entry.title, records) for entry, records in entries)
        write_table(history, HISTORY_COLUMNS, rows)
        say(f"Wrote {history}: {counted(len(rows), 'change')}.")


def agreement(
    path: Scans,
    model: Annotated[list[str] | None, typer.Option(help=f"{MODEL_HELP} May be repeated.")] = None,
    device: Device = "auto",
    as_json: AsJson = False,
    project: ProjectFile = None,
) -> None:
    """Cohen's and Fleiss' kappa between the readers of these scans, and against any --model."""
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import SavedModel
    from octreview.reports.readers import agreement_notes, agreement_table
    from octreview.review.agreement import measure_agreement

    store, folder = graded_folder(path, project, may_be_new=False)
    models = [SavedModel.open(name) for name in model or ()]
    with closing(Cache()) as cache, showing_progress() as progress:
        predictors = [Predictor(saved, cache, device).fetched(progress) for saved in models]
        entries = classified(GradeBook(store, folder, cache), folder, predictors, progress)
    cards = {saved.id: saved.card for saved in models}
    class_maps = {model: ClassMap(card.classes, folder.corrections.mapping) for model, card in cards.items()}
    result = measure_agreement(entries, cards, class_maps)
    if as_json:
        print(json.dumps(asdict(result), indent=1))
        return
    if result.comparisons:
        print_table(agreement_table(result))
    print(agreement_notes(result))
