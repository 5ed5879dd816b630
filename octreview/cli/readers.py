"""These commands merge, export and compare the readers' work."""

import json
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import classified, graded_folder, named_project, scans_of
from octreview.cli.options import MODEL_HELP, AsJson, Device, ProjectFile, Scans
from octreview.domain.classes import ClassMap
from octreview.errors import UserError
from octreview.reports.terminal import print_table, say, showing_progress
from octreview.review.folder_entries import entries_with_history
from octreview.review.project.grade_book import GradeBook
from octreview.scans.outputs import check_output
from octreview.support.storage import check_destination
from octreview.support.tables import write_table
from octreview.support.text import counted, joined


def grades(
    path: Scans,
    imports: Annotated[
        list[Path] | None, typer.Option("--import", metavar="g.csv", help="Merge grades or answers. May be repeated.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="g.csv", help="Write every reader's current work.")] = None,
    answers: Annotated[Path | None, typer.Option(metavar="a.csv", help="Write a tidy table of the answers.")] = None,
    marks: Annotated[Path | None, typer.Option(metavar="m.json", help="Write the marks as COCO JSON.")] = None,
    history: Annotated[Path | None, typer.Option(metavar="h.csv", help="Write every change ever made.")] = None,
    project: ProjectFile = None,
) -> None:
    """Merge other readers' grades into the project, and export grades, marks or their history."""
    from octreview.reports.readers import HISTORY_COLUMNS, history_rows, merge_summary
    from octreview.review.exchange.coco import write_coco
    from octreview.review.exchange.export import export_answers, export_grades
    from octreview.review.exchange.merge import import_grades

    if not (imports or out or answers or marks or history):
        raise UserError("Give --import, --out, --answers, --marks or --history.")
    store, folder = graded_folder(path, project, may_be_new=bool(imports))
    for table in filter(None, (out, answers, history)):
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
        if answers:
            answer_count = export_answers(book, scans, answers)
            say(f"Wrote {answers}: {counted(answer_count, 'answer')}.")
        entries = entries_with_history(book, scans) if marks or history else []
    if marks:
        mark_count = write_coco(marks, ((entry.scan, entry.work) for entry, _ in entries))
        say(f"Wrote {marks}: {counted(mark_count, 'mark')}.")
    if history:
        rows = history_rows((entry.title, records) for entry, records in entries)
        write_table(history, HISTORY_COLUMNS, rows)
        say(f"Wrote {history}: {counted(len(rows), 'change')}.")


def form(
    use: Annotated[
        str | None,
        typer.Option(metavar="FORM", help="A TOML file, or four-classes, neovascular-amd or diabetic-oedema."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="f.toml", help="Write the project's form.")] = None,
    project: ProjectFile = None,
) -> None:
    """Show, change or export the grading form of the project."""
    from octreview.reports.readers import form_in_words
    from octreview.review.forms.changes import answers_set_aside
    from octreview.review.forms.files import open_form, write_form

    if out:
        check_destination(out, (".toml",))
    store = named_project(project, may_be_new=bool(use))
    if use:
        new_form = open_form(use)
        notice = answers_set_aside(store.form(), new_form, store.answer_counts())
        store.set_form(new_form)
        say(joined(f"The project's form is now {new_form.name or use}.", notice))
    if out:
        write_form(store.form(), out)
        say(f"Wrote {out}.")
    if not use and not out:
        print(form_in_words(store.form()))


def agreement(
    path: Scans,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME|DIR", help=f"{MODEL_HELP} May be repeated.")] = None,
    device: Device = "auto",
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(metavar="k.csv", help="Write the figures as a table.")] = None,
    plots: Annotated[Path | None, typer.Option(metavar="p.svg", help="Write the Bland–Altman plots.")] = None,
    project: ProjectFile = None,
) -> None:
    """Agreement between the readers of these scans on each question, and with any --model on the diagnosis."""
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import SavedModel
    from octreview.reports.bland_altman import write_plots
    from octreview.reports.readers import agreement_notes, agreement_table, differences_in_words, write_agreement
    from octreview.review.readers.agreement import measure_agreement

    store, folder = graded_folder(path, project, may_be_new=False)
    if out:
        check_output(check_destination(out), folder)
    if plots:
        check_output(check_destination(plots, (".svg",)), folder)
    models = [SavedModel.open(name) for name in model or ()]
    with closing(Cache()) as cache, showing_progress() as progress:
        predictors = [Predictor(saved, cache, device).fetched(progress) for saved in models]
        entries = classified(GradeBook(store, folder, cache), folder, predictors, progress)
    cards = {saved.id: saved.card for saved in models}
    class_maps = {model: ClassMap(card.classes, folder.corrections.mapping) for model, card in cards.items()}
    result = measure_agreement(entries, cards, class_maps, store.form())
    if out:
        write_agreement(out, result)
    if plots:
        write_plots(plots, result.plotted)
    if as_json:
        print(json.dumps(asdict(result), indent=1))
        return
    if result.comparisons or result.questions:
        print_table(agreement_table(result))
    for row in result.plotted:
        say(differences_in_words(row))
    print(agreement_notes(result))
