"""The command that writes reports."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import classified
from octreview.cli.options import MODEL_HELP, Device, LabelTable, ProjectFile, Scans
from octreview.domain.classes import ClassMap
from octreview.errors import UserError
from octreview.reports.figures import counted
from octreview.reports.terminal import say, showing_progress
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook, checked_reference
from octreview.scans.outputs import check_output
from octreview.support.storage import check_destination


def report(
    path: Scans,
    out: Annotated[Path, typer.Option("--out", metavar="r.pdf|.html|.xlsx|.csv", help="The report to write.")],
    model: Annotated[
        list[str] | None, typer.Option(help=f"{MODEL_HELP} The first is judged, any others shown beside it.")
    ] = None,
    errors: Annotated[
        str, typer.Option(metavar="CLASS:CLASS|all", help="Which errors, in both directions.")
    ] = "DRUSEN:CNV",
    reference: Annotated[
        str, typer.Option(metavar="labels|adjudicated|READER", help="What counts as right.")
    ] = "labels",
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Also score patients the model learned from.")
    ] = False,
    identify: Annotated[bool, typer.Option("--identify", help="Name patients and files, not pseudonyms.")] = False,
    notes: Annotated[bool, typer.Option("--notes", help="Include readers' notes, which may name patients.")] = False,
    key: Annotated[Path | None, typer.Option(metavar="k.csv", help="Also write what the pseudonyms stand for.")] = None,
    patient: Annotated[str, typer.Option(metavar="ID", help="Write this patient's one-page summary instead.")] = "",
    device: Device = "auto",
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Report a model's errors between two classes, or summarise one patient."""
    from octreview.analysis.cohort import Question, gather
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import STARTERS, SavedModel
    from octreview.reports.error_files import SUFFIXES, write_report
    from octreview.reports.error_report import Choices, build_report, check_pair, free_text_of, parse_pair
    from octreview.reports.pages import PAGE_SUFFIXES
    from octreview.reports.patient_summary import scans_of_patient, summarise_patient
    from octreview.review.project.pseudonyms import write_key

    check_destination(out, PAGE_SUFFIXES if patient else SUFFIXES)
    if key and (patient or identify):
        raise UserError("That report has no pseudonyms, so leave --key out.")
    if key and str(check_destination(key).resolve()).casefold() == str(out.resolve()).casefold():
        raise UserError("The key names the patients. Give it another file than the report.")
    models = [SavedModel.open(name) for name in model or STARTERS]
    if len(models) == 1:
        models += [
            each for each in map(SavedModel.open, STARTERS) if each.card.network.kind != models[0].card.network.kind
        ][:1]
    store = Project(project)
    folder, pair = open_folder(path, store, labels), parse_pair(errors)
    for output in filter(None, (out, key)):
        check_output(output, folder)
    cards, judged = {saved.id: saved.card for saved in models}, models[0].id
    class_maps = {model: ClassMap(card.classes, folder.corrections.mapping) for model, card in cards.items()}
    with closing(Cache()) as cache, showing_progress() as progress:
        book, predictors = GradeBook(store, folder, cache), [Predictor(each, cache, device) for each in models]
        for asked in predictors[: max(1, len(model or ()))]:  # a companion that nobody asked for downloads nothing
            asked.fetched(progress)
        if patient:
            own = scans_of_patient(patient, classified(book, folder, (), progress))
            summarise_patient(own, folder, predictors, progress).write(out)
            say(f"Wrote {out}.")
            return
        check_pair(pair, class_maps[judged].classes)
        entries = classified(book, folder, predictors[:1], progress)
        reader = "" if reference == "labels" else checked_reference(reference, [entry.work for entry in entries])
        cohort = gather(Question(entries, entries, cards, class_maps, judged, reader, not include_seen))
        choices = Choices(pair, identify, free_text_of(cohort.entries) if notes else ())
        made = build_report(cohort, choices, folder, store, predictors, progress)
        write_report(out, made, folder, predictors[0], progress)
    if key:
        write_key(store, folder, key)
    found = f"{made.title}: {len(made.cases):,} among {counted(len(cohort.entries), 'scan')}."
    say("\n".join([f"Wrote {out}. {found}", *made.remarks]))
