"""These commands score predictions files."""

import json
from pathlib import Path
from typing import Annotated

import typer

from octreview.cli.options import AsJson, Mappings
from octreview.domain.classes import parse_mapping
from octreview.reports import figures
from octreview.reports.terminal import print_table
from octreview.scans.outputs import check_output
from octreview.support.storage import check_destination
from octreview.support.text import counted

IncludeSeen = Annotated[bool, typer.Option("--include-seen", help="Also score the rows whose `seen` is yes.")]


def evaluate(
    predictions: Annotated[Path, typer.Argument(help="A CSV file with patient, label and p_<CLASS> columns.")],
    mappings: Mappings = None,
    as_json: AsJson = False,
    include_seen: IncludeSeen = False,
) -> None:
    """Score predictions against their labels, with intervals from resampling patients."""
    from octreview.evaluation.predictions_file import evaluate_file

    result = evaluate_file(predictions, parse_mapping(mappings or ()), include_seen)
    if as_json:
        print(json.dumps(result, indent=1))
        return
    print("\n".join(figures.evaluation_notes(result)))
    if result["seen"]:
        print(f"Left out, the model learned from the scan or its patient: {counted(result['seen'], 'scan')}.")
    for table in figures.evaluation_tables(result):
        print_table(table)


def compare(
    first: Annotated[Path, typer.Argument(metavar="A.csv")],
    second: Annotated[Path, typer.Argument(metavar="B.csv")],
    out: Annotated[
        Path | None, typer.Option(metavar="d.csv", help="Write the scans on which the calls differ.")
    ] = None,
    mappings: Mappings = None,
    as_json: AsJson = False,
    include_seen: IncludeSeen = False,
) -> None:
    """Compare two predictions files on the scans they share: a paired bootstrap, and a paired t-test over any folds."""
    from octreview.evaluation.comparison import compare_files

    if out:
        check_output(check_destination(out))
    result = compare_files(first, second, parse_mapping(mappings or ()), out, include_seen)
    if as_json:
        print(json.dumps(result, indent=1))
        return
    print(f"{counted(result['scans'], 'shared scan')}; the calls differ on {result['calls_differ']:,}.")
    if result["seen"]:
        print(f"Left out, a model learned from the scan or its patient: {counted(result['seen'], 'scan')}.")
    if result["unpaired"]:
        print(f"Left out, scored in only one file: {counted(result['unpaired'], 'scan')}.")
    print_table(figures.comparison_table(result))
