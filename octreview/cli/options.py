"""Several commands share these arguments and options."""

from pathlib import Path
from typing import Annotated

import typer

from octreview.domain.protocol import USUAL_PROTOCOLS
from octreview.support.storage import check_destination

Scans = Annotated[Path, typer.Argument(metavar="PATH", help="A folder of B-scans, or one scan.")]
OutTable = Annotated[
    Path,
    typer.Option(
        "--out", metavar="t.csv", help="The CSV file to write.", callback=lambda path: check_destination(path)
    ),
]
ProjectFile = Annotated[
    Path | None,
    typer.Option("--project", metavar="FILE", help="The project file of grades, if not the one in your data folder."),
]
LabelTable = Annotated[
    str,
    typer.Option(
        "--labels", metavar="TABLE|none", help="A table of file, label and patient, if not one in the folder."
    ),
]
Mappings = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="LABEL=CLASS,…", help="The calls that are right for another label: AMD=CNV,DRUSEN."),
]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Exact = Annotated[bool, typer.Option("--exact", help="Plain FP32: slower, and the reference.")]
ByScan = Annotated[bool, typer.Option("--by-scan", help="Split scans that name no patient. Patients may overlap.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print fractions as JSON.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe: schedule.cycles=3.")
]
Reference = Annotated[
    str,
    typer.Option(metavar="labels|adjudicated|READER", help="Whose work counts. Add :CODE for a question of the form."),
]
SEGMENTER_HELP = "The starter segmenter's name, or a segmenter's model or run folder."
MODEL_HELP = "A starter model's name, or a model or run folder."
NONE = "none"
CORRECTED_BY_HELP = f"Count only this reader's corrections, or {NONE}. By default each scan's latest count."
CorrectedBy = Annotated[str, typer.Option(metavar="NAME", help=CORRECTED_BY_HELP)]
Segmenter = Annotated[
    str, typer.Option(metavar="NAME|DIR", help=f"{SEGMENTER_HELP} Give {NONE} to do without outlines.")
]
PROTOCOL_HELP = (
    "The scans' size in mm where their files state none, in place of the project's: raster:WIDTHxHEIGHTxDEPTH, "
    f"radial:WIDTHxDEPTH, line:WIDTHxDEPTH, {', '.join(USUAL_PROTOCOLS)} or {NONE}. "
    "A raster may end in ,horizontal or ,downwards or ,upwards."
)
Protocol = Annotated[str, typer.Option(metavar="NAME|SIZE", help=PROTOCOL_HELP)]
