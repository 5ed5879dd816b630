"""This command validates models on a labelled folder from elsewhere."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import graded_folder, scans_of
from octreview.cli.options import AsJson, Device, LabelTable, Mappings, ProjectFile, Scans
from octreview.cli.scoring import Identify, IncludeSeen, Reference, predictors_for
from octreview.domain.classes import ABNORMAL, parse_mapping
from octreview.errors import UserError
from octreview.reports.terminal import say, showing_progress
from octreview.review.project.grade_book import GradeBook
from octreview.scans.outputs import check_outputs
from octreview.support.storage import check_destination

MODELS_HELP = "A starter's name, a model or run folder, or a predictions file. Repeat it for more. A starter is added."
BY_HELP = "Break the figures down by a column of the label table: site, age, age:50,70 or grade:each."


def validate(
    path: Scans,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME|DIR", help=MODELS_HELP)] = None,
    mappings: Mappings = None,
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help=BY_HELP)] = None,
    out: Annotated[Path | None, typer.Option(metavar="v.pdf|.html|.xlsx|.csv", help="Also write a report.")] = None,
    sensitivity: Annotated[str, typer.Option(metavar="0.95", help="Choose an operating point for this.")] = "",
    target: Annotated[str, typer.Option(metavar="CLASS", help="What it is to find, if not any disease.")] = "",
    save_point: Annotated[Path | None, typer.Option(metavar="p.json", help="Save that point for other scans.")] = None,
    point: Annotated[Path | None, typer.Option(metavar="p.json", help="Apply a saved operating point.")] = None,
    every_figure: Annotated[bool, typer.Option("--every-figure", help="Show all figures, not the main ones.")] = False,
    reference: Reference = "labels",
    include_seen: IncludeSeen = False,
    identify: Identify = False,
    as_json: AsJson = False,
    device: Device = "auto",
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Score models on the same labelled scans, by scan, by eye and by subgroup, without what they learned from."""
    from octreview.analysis.asking import ask, open_predictor, starters_beside
    from octreview.analysis.validation import operating_point, run
    from octreview.analysis.validation.columns import TableColumns
    from octreview.reports.validation.files import SUFFIXES, validation_text, write_validation
    from octreview.reports.validation.remarks import suggested_mappings

    operating: operating_point.OperatingPoint | run.Wanted | None = None
    if sensitivity and point:
        raise UserError("Either choose an operating point with --sensitivity, or apply one with --point.")
    if sensitivity:
        operating = run.Wanted(operating_point.parse_sensitivity(sensitivity), target.strip().upper() or ABNORMAL)
    elif target or save_point:
        raise UserError("Say what sensitivity the operating point is for, as in --sensitivity 0.95.")
    elif point:
        operating = operating_point.OperatingPoint.read(point)
    if out:
        check_destination(out, SUFFIXES)
    if save_point:
        check_destination(save_point, [operating_point.SUFFIX])
    mapping = parse_mapping(mappings or ())
    store, folder = graded_folder(path, project, may_be_new=False, table=labels)
    check_outputs([out, save_point], folder, model or ())
    scans = scans_of(folder)
    groupings = TableColumns(folder, scans).groupings(by) if by else []

    with closing(Cache()) as cache, showing_progress() as progress:
        book = GradeBook(store, folder, cache)
        predictors = predictors_for(model or (), book, scans, device, progress)
        starters = starters_beside([predictor.model for predictor in predictors])
        predictors += [open_predictor(name, book, scans, device) for name in starters]
        question = ask(book, scans, predictors, mapping, reference, include_seen, progress)
        validation = run.validate(question, groupings, operating, progress)
    print(json.dumps(validation.to_json(), indent=1) if as_json else validation_text(validation, every_figure))
    for setting in suggested_mappings(question):
        say(f"To score more scans among the classes, add --map {setting}.")
    if save_point and validation.operating_point:
        validation.operating_point.save(save_point)
        say(f"Wrote {save_point}. Apply it to other scans with --point.")
    if out:
        names = write_validation(out, validation, store.vocabulary(), identify, every_figure)
        say(f"Wrote {out}.")
        if names.stand_ins:
            say(f"Unless you add --identify, it numbers the subgroups that could name a patient. {names.key}")
