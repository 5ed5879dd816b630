"""This command imports, exports and compares the readers' masks, layer lines and marks."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from octreview.cache import Cache
from octreview.cli.opening import graded_folder, scans_of
from octreview.cli.options import ProjectFile, Scans
from octreview.errors import UserError
from octreview.reports.terminal import say, showing_progress
from octreview.review.project.grade_book import GradeBook
from octreview.scans.outputs import check_output
from octreview.support.storage import check_destination
from octreview.support.tables import write_table
from octreview.support.text import counted

IMPORT_HELP = "Import masks (PNG, NIfTI), lines (CSV) or marks (COCO, labelme) from a file or a folder."
LEGEND_HELP = "What the imported masks' numbers mean, such as 1=irf,2=srf,3=drusen,4=none."


def outlines(
    path: Scans,
    source: Annotated[Path | None, typer.Option("--import", metavar="FILE|DIR", help=IMPORT_HELP)] = None,
    legend: Annotated[str, typer.Option(metavar="NUMBER=FINDING,…", help=LEGEND_HELP)] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Import over what the reader has drawn.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Export one reader's work to a new folder.")] = None,
    masks: Annotated[Literal["png", "nifti"], typer.Option(help="The exported masks' format.")] = "png",
    marks: Annotated[Literal["coco", "labelme"], typer.Option(help="The exported marks' format.")] = "coco",
    reader: Annotated[str, typer.Option(metavar="NAME", help="Whose work is imported or exported.")] = "",
    agreement: Annotated[
        Path | None, typer.Option(metavar="a.csv", help="Write Dice and line distance for each pair of readers.")
    ] = None,
    project: ProjectFile = None,
) -> None:
    """Import, export or compare the readers' masks, layer lines and marks."""
    from octreview.reports.colours import finding_colour_code
    from octreview.review.drawing.findings import findings_of
    from octreview.review.outline_exchange.agreement import AGREEMENT_COLUMNS, outline_agreement
    from octreview.review.outline_exchange.export import MarkFormat, MaskFormat, export_outlines
    from octreview.review.outline_exchange.importing import import_outlines, look_into
    from octreview.review.outline_exchange.legend import parse_legend

    if not (source or out or agreement):
        raise UserError("Give --import, --out or --agreement.")
    store, folder = graded_folder(path, project, may_be_new=bool(source))
    parsed_legend = parse_legend(legend, findings_of(store)) if legend else None
    if agreement:
        check_output(check_destination(agreement), folder)
    scans = scans_of(folder)
    lines = []
    with closing(Cache()) as cache, showing_progress() as progress:
        book = GradeBook(store, folder, cache)
        if source:
            offer = look_into(source, book, scans)
            imported = import_outlines(offer, book, scans, reader, parsed_legend, replace, progress)
            lines.append(imported.in_words() + (" --replace replaces those." if imported.kept else ""))
            book = GradeBook(store, folder, cache)
        if out:
            formats = MaskFormat(masks), MarkFormat(marks)
            exported = export_outlines(book, scans, out, finding_colour_code, reader, *formats, progress)
            lines.append(f"Wrote {out}: {exported.in_words()}.")
        if agreement:
            rows = outline_agreement(book, scans)
            if not rows:
                raise UserError("No two readers have outlined the same scan here.")
            write_table(agreement, AGREEMENT_COLUMNS, rows)
            lines.append(f"Wrote {agreement}: {counted(len(rows), 'figure')}.")
    say("\n".join(lines))
