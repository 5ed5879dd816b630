"""This command writes error reports and patients' summaries."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import classified, segmenter_or_none
from octreview.cli.options import MODEL_HELP, Device, LabelTable, ProjectFile, Scans, Segmenter
from octreview.domain.classes import ClassMap
from octreview.errors import UserError
from octreview.reports.terminal import say, showing_progress
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook, checked_reference
from octreview.scans.outputs import check_output
from octreview.support.storage import check_destination
from octreview.support.text import counted

if TYPE_CHECKING:
    from octreview.models.saved import SavedModel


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
    patient: Annotated[str, typer.Option(metavar="ID", help="Write this patient's summary instead.")] = "",
    outlines: Annotated[bool, typer.Option("--outlines", help="Show each case's layer lines and fluid.")] = False,
    segmenter: Segmenter = "segmenter",
    device: Device = "auto",
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Report a model's errors between two classes, or summarise one patient."""
    from octreview.analysis.cohort import Question, gather
    from octreview.inference.outliner import Outliner
    from octreview.inference.predictor import Predictor
    from octreview.reports.errors.files import SUFFIXES, write_report
    from octreview.reports.errors.report import Choices, build_report, check_pair, parse_pair
    from octreview.reports.pages import PAGE_SUFFIXES
    from octreview.reports.patient_summary import scans_of_patient, summarise_patient
    from octreview.reports.scan_details import free_text_of
    from octreview.review.project.pseudonyms import write_key

    check_destination(out, PAGE_SUFFIXES if patient else SUFFIXES)
    if key:
        _check_key(key, out, has_pseudonyms=not (patient or identify))
    if outlines and (patient or out.suffix.lower() not in PAGE_SUFFIXES):
        raise UserError("Only an error report as .pdf or .html can show outlines.")
    models = _open_models(model)
    saved_segmenter = segmenter_or_none(segmenter) if outlines or patient else None
    pair = parse_pair(errors)
    store = Project(project)
    folder = open_folder(path, store, labels)
    check_output(out, folder)
    if key:
        check_output(key, folder)
    judged = models[0].id
    cards = {saved.id: saved.card for saved in models}
    class_maps = {saved.id: ClassMap(saved.card.classes, folder.corrections.mapping) for saved in models}

    with closing(Cache()) as cache, showing_progress() as progress:
        book = GradeBook(store, folder, cache)
        predictors = [Predictor(saved, cache, device) for saved in models]
        outliner = Outliner(saved_segmenter, cache, device) if saved_segmenter else None
        asked_for = len(model) if model else 1  # a companion that nobody asked for downloads nothing
        for predictor in predictors[:asked_for]:
            predictor.fetched(progress)
        if patient:
            entries = scans_of_patient(patient, classified(book, folder, (), progress))
            summarise_patient(entries, folder, predictors, outliner, progress).write(out)
            say(f"Wrote {out}.")
            return
        check_pair(pair, class_maps[judged].classes)
        entries = classified(book, folder, predictors[:1], progress)
        reader = "" if reference == "labels" else checked_reference(reference, [entry.work for entry in entries])
        cohort = gather(Question(entries, entries, cards, class_maps, judged, reader, unseen_only=not include_seen))
        choices = Choices(pair, identify, free_text=free_text_of(cohort.entries) if notes else ())
        error_report = build_report(cohort, choices, folder, store, predictors, progress)
        write_report(out, error_report, folder, predictors[0], progress, outliner)
    if key:
        write_key(store, folder, key)
    say(f"Wrote {out}. {error_report.title}: {len(error_report.cases):,} among {counted(len(cohort.entries), 'scan')}.")
    for remark in error_report.remarks:
        say(remark)


def _check_key(key: Path, out: Path, has_pseudonyms: bool) -> None:
    if not has_pseudonyms:
        raise UserError("That report has no pseudonyms, so leave --key out.")
    check_destination(key)
    if str(key.resolve()).casefold() == str(out.resolve()).casefold():
        raise UserError("The key names the patients. Give it another file than the report.")


def _open_models(names: list[str] | None) -> list["SavedModel"]:
    """Open the models that were named, or else the starters. A lone model gets a starter of another kind beside it."""
    from octreview.models.saved import STARTERS, SavedModel

    models = [SavedModel.open(name) for name in names or STARTERS]
    if len(models) > 1:
        return models
    (judged,) = models
    starters = map(SavedModel.open, STARTERS)
    companion = next(starter for starter in starters if starter.card.network.kind != judged.card.network.kind)
    return [judged, companion]
