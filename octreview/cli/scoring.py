"""The commands that score models on a folder share these options and steps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from octreview.domain.scan import Scan
from octreview.reports.terminal import say
from octreview.review.project.grade_book import GradeBook
from octreview.support.parallel import Progress

if TYPE_CHECKING:
    from octreview.inference.predictor import Predictor

Reference = Annotated[str, typer.Option(metavar="labels|adjudicated|READER", help="What counts as right.")]
IncludeSeen = Annotated[bool, typer.Option("--include-seen", help="Also score patients the model learned from.")]
Identify = Annotated[bool, typer.Option("--identify", help="Give real names in the report, not pseudonyms.")]


def predictors_for(
    sources: Sequence[str], book: GradeBook, scans: Sequence[Scan], device: str, progress: Progress
) -> list["Predictor"]:
    """Open the models that the user has named, and download any weights that they borrow."""
    from octreview.analysis.asking import open_predictor
    from octreview.evaluation.predictions_model import FilePredictor

    predictors = [open_predictor(source, book, scans, device) for source in sources]
    for predictor in predictors:
        predictor.fetched(progress)
        if isinstance(predictor, FilePredictor):
            say(predictor.remark)
    return predictors
