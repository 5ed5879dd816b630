"""This command gives each series one verdict."""

from collections import Counter
from contextlib import closing
from typing import Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import folder_with_protocol, scans_of, segmenter_or_none
from octreview.cli.options import (
    MODEL_HELP,
    NONE,
    CorrectedBy,
    Device,
    Exact,
    LabelTable,
    OutTable,
    ProjectFile,
    Protocol,
    Scans,
    Segmenter,
)
from octreview.errors import UserError
from octreview.reports.terminal import say, showing_progress
from octreview.review.entry import Entry
from octreview.scans.outputs import check_output
from octreview.support.text import counted


def triage(
    path: Scans,
    out: OutTable,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|DIR", help=f"{MODEL_HELP} Give several, or {NONE}. The default is both starters."),
    ] = None,
    segmenter: Segmenter = "segmenter",
    reader: CorrectedBy = "",
    protocol: Protocol = "",
    device: Device = "auto",
    exact: Exact = False,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Give each volume and lone scan a verdict, an urgency and a reason, to order the reading."""
    from octreview.inference.outliner import Outliner
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import STARTERS, SavedModel
    from octreview.reports.eye.triage import triage_entries, write_triage
    from octreview.review.drawing.store import Drawings

    store, folder = folder_with_protocol(path, project, labels, protocol)
    check_output(out, folder)
    opened = [SavedModel.open(name) for name in model or STARTERS if name.lower() != NONE]
    classifiers = {saved.id: saved for saved in opened}  # a model that is named twice is still one witness
    saved_segmenter = segmenter_or_none(segmenter)
    if not classifiers and not saved_segmenter:
        raise UserError("A verdict needs a classifier or a segmenter.")
    scans = scans_of(folder)
    with closing(Cache()) as cache, showing_progress() as progress:
        predictors = [Predictor(saved, cache, device, exact) for saved in classifiers.values()]
        outliner = Outliner(saved_segmenter, cache, device, exact) if saved_segmenter else None
        if model:  # a starter that nobody asked for downloads nothing
            for predictor in predictors:
                predictor.fetched(progress)
        if device != "auto":
            (outliner or predictors[0]).engine()  # refuse a wrong device even when every result is cached
        drawings = None if reader == NONE else Drawings.of_folder(store, folder, cache, scans, reader)
        result = triage_entries([Entry(scan) for scan in scans], folder, predictors, outliner, progress, drawings)
    write_triage(out, result)
    for remark in result.remarks:
        say(f"{remark} `--model moe --model cascade` downloads them.")
    names = Counter(verdict.name or "without a verdict" for _, verdict in result.verdicts)
    counts = ", ".join(f"{count:,} {name}" for name, count in names.most_common())
    say(f"Wrote {out}: {names.total():,} series of {counted(len(scans), 'scan')}: {counts}.")
