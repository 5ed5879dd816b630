"""This command writes error reports and the pages of patients' visits."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import graded_folder, scans_of, segmenter_or_none
from octreview.cli.options import MODEL_HELP, Device, LabelTable, Mappings, ProjectFile, Scans, Segmenter
from octreview.cli.scoring import Identify, IncludeSeen, Reference, predictors_for
from octreview.domain.classes import ClassMap, parse_mapping
from octreview.errors import UserError
from octreview.reports.terminal import say, showing_progress
from octreview.review.folder_entries import entries_of
from octreview.review.project.grade_book import GradeBook
from octreview.scans.outputs import check_distinct, check_outputs
from octreview.support.storage import check_destination
from octreview.support.text import counted


def report(
    path: Scans,
    out: Annotated[Path, typer.Option("--out", metavar="r.pdf|.html|.xlsx|.csv", help="The report to write.")],
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|DIR",
            help=f"{MODEL_HELP} Or a predictions file. The first is judged, any others shown beside it.",
        ),
    ] = None,
    errors: Annotated[
        str, typer.Option(metavar="CLASS:CLASS|all", help="Which errors, in both directions, if not DRUSEN:CNV.")
    ] = "",
    mappings: Mappings = None,
    reference: Reference = "labels",
    include_seen: IncludeSeen = False,
    identify: Identify = False,
    notes: Annotated[bool, typer.Option("--notes", help="Include readers' notes, which may name patients.")] = False,
    key: Annotated[Path | None, typer.Option(metavar="k.csv", help="Also write what the pseudonyms stand for.")] = None,
    corrected_labels: Annotated[
        Path | None, typer.Option(metavar="l.csv", help="Also write the labels as the judgements correct them.")
    ] = None,
    patient: Annotated[str, typer.Option(metavar="ID", help="Write the page of this patient's visit instead.")] = "",
    visit: Annotated[str, typer.Option(metavar="YYYY-MM-DD", help="The patient's visit, if not the latest.")] = "",
    outlines: Annotated[
        bool | None, typer.Option(help="Show each case's layer lines and fluid. Judged errors have them by default.")
    ] = None,
    segmenter: Segmenter = "segmenter",
    device: Device = "auto",
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Report a model's errors between two classes, or write the page of one patient's visit."""
    from octreview.analysis.asking import ask, companions_of, open_predictor
    from octreview.analysis.cohort import gather
    from octreview.analysis.judging.label_table import check_label_table_output, write_corrected_labels
    from octreview.evaluation.predictions_model import is_predictions_file
    from octreview.inference.outliner import Outliner
    from octreview.models.saved import STARTERS
    from octreview.reports.errors.files import SUFFIXES, write_error_report
    from octreview.reports.errors.pairs import check_pair, has_judged_errors, parse_pair, usual_pair
    from octreview.reports.errors.report import Choices
    from octreview.reports.eye.scan_details import free_text_of
    from octreview.reports.pages import PAGE_SUFFIXES
    from octreview.reports.visit_page.page import Sources, day_of_visit, days_of, make_page, scans_of_patient
    from octreview.review.project.pseudonyms import write_key

    check_destination(out, PAGE_SUFFIXES if patient else SUFFIXES)
    if key:
        _check_key(key, has_pseudonyms=not (patient or identify))
    if visit and not patient:
        raise UserError("Say whose visit it is, with --patient.")
    if outlines and (patient or out.suffix.lower() not in PAGE_SUFFIXES):
        raise UserError("Only an error report as .pdf or .html can show outlines.")
    if patient and (mappings or corrected_labels or any(map(is_predictions_file, model or ()))):
        raise UserError("--map, --corrected-labels and predictions files are for an error report, not for --patient.")
    saved_segmenter = segmenter_or_none(segmenter)
    mapping = parse_mapping(mappings or ())
    store, folder = graded_folder(path, project, may_be_new=not patient, table=labels)  # pseudonyms may start one
    check_outputs([out, key], folder, model or ())
    if corrected_labels:
        check_distinct([corrected_labels], [out, key, *(model or ())])
        check_label_table_output(corrected_labels, folder)
    scans = scans_of(folder)

    with closing(Cache()) as cache, showing_progress() as progress:
        book = GradeBook(store, folder, cache)
        predictors = predictors_for(model or STARTERS[:1], book, scans, device, progress)
        companions = companions_of([predictor.model for predictor in predictors])
        predictors += [open_predictor(name, book, scans, device) for name in companions]
        outliner = Outliner(saved_segmenter, cache, device) if saved_segmenter else None
        if patient:
            entries = scans_of_patient(patient, entries_of(book, scans))
            sources = Sources(folder, store, predictors, outliner)
            page = make_page(entries, day_of_visit(entries, visit), sources, progress)
            page.write(out)
            say(f"Wrote {out}: {page.title}.")
            if len(days := days_of(entries)) > 1 and not visit:
                say(f"--visit chooses among {', '.join(days)}.")
            return
        judged, *others = predictors
        classes = ClassMap(judged.model.card.classes, folder.corrections.mapping | mapping).classes
        pair = parse_pair(errors) if errors else usual_pair(classes)
        check_pair(pair, classes)
        cohort = gather(ask(book, scans, [judged], mapping, reference, include_seen, progress, shown_beside=others))
        choices = Choices(pair, identify, free_text=free_text_of(cohort.entries) if notes else ())
        if outlines is None:
            outlines = has_judged_errors(cohort, pair)
        outliner = outliner if outlines else None
        error_report = write_error_report(out, cohort, choices, folder, store, predictors, outliner, progress)
    if corrected_labels:
        changed = write_corrected_labels(corrected_labels, cohort.question, folder)
        say(f"Wrote {corrected_labels}, with {counted(changed, 'label')} changed.")
    if key:
        write_key(store, folder, key)
    say(f"Wrote {out}. {error_report.title}: {len(error_report.cases):,} among {counted(len(cohort.entries), 'scan')}.")
    for remark in error_report.remarks:
        say(remark)


def _check_key(key: Path, has_pseudonyms: bool) -> None:
    if not has_pseudonyms:
        raise UserError("That report has no pseudonyms, so leave --key out.")
    check_destination(key)
