"""These tables count the readers' judgements of errors, and set the corrected figures beside those as labelled."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from octreview.analysis.cohort import Cohort, Question, Subset
from octreview.analysis.judging.corrected import Corrected, corrected
from octreview.analysis.judging.judgement import DISPUTED, Judgement, judgement_of_error
from octreview.evaluation.estimates import Estimate, Resampled
from octreview.evaluation.named_figures import COUNTED
from octreview.evaluation.summary import Scored
from octreview.reports.drill_down import DrillDownTable, Row
from octreview.reports.estimates import estimate_text
from octreview.reports.figures import figure_name, percent
from octreview.review.entry import Entry
from octreview.support.text import capitalised, counted, joined

NOT_JUDGED = "Not judged"
FLATTERS = (
    "Only errors were judged, by readers who saw the call, so the corrected figures flatter the model. "
    "Report those as labelled first."
)


def judgement_words(judgement: str) -> str:
    if judgement == DISPUTED:
        return capitalised(DISPUTED)
    return Judgement(judgement).words if judgement else NOT_JUDGED


def by_judgement(question: Question, errors: Sequence[Entry]) -> list[Subset]:
    """Return a subset for each judgement, then any errors on which readers disagree, and then those not judged."""
    found = defaultdict(list)
    for entry in errors:
        found[judgement_of_error(question, entry)].append(entry)
    judgements = [*Judgement, DISPUTED, ""] if DISPUTED in found else [*Judgement, ""]
    return [Subset(judgement_words(judgement), found[judgement]) for judgement in judgements]


def accuracy_in_words(labelled: Scored, result: Corrected) -> str:
    lines = [f"Accuracy as labelled: {_accuracy(labelled)}"]
    if result.judged and len(result.scored.truth):
        lines.append(f"As corrected: {_accuracy(result.scored)}")
    return "\n".join(lines)


def _accuracy(scored: Scored) -> str:
    return f"{percent((scored.truth == scored.calls).mean())} of {len(scored.truth):,}"


def judged_tables(cohort: Cohort, errors: Sequence[Entry], class_name: Callable[[str], str]) -> list[DrillDownTable]:
    """Return nothing until a scan of the cohort has been judged."""
    result = corrected(cohort)
    if not result.judged and not result.changed_since:
        return []
    counts: list[Row] = [["Judgement", "Errors"]]
    counts += [[subset.name, subset] for subset in by_judgement(cohort.question, errors)]
    return [
        DrillDownTable("How the errors were judged", counts),
        DrillDownTable(
            "Figures as labelled and as corrected",
            _figures(cohort.scored, result.scored, class_name),
            _about_corrections(result),
        ),
    ]


def _figures(labelled: Scored, as_corrected: Scored, class_name: Callable[[str], str]) -> list[Row]:
    both = (labelled, as_corrected)
    resampled = [Resampled.of(scored, with_probabilities=False) if len(scored.truth) else None for scored in both]
    rows: list[Row] = [["Figure", "As labelled", "As corrected"]]
    rows.append(["Scans scored", *(f"{len(scored.truth):,}" for scored in both)])
    rows.append(["Errors", *(f"{(scored.truth != scored.calls).sum():,}" for scored in both)])
    keys = [("", figure) for figure in COUNTED]
    keys += [(name, figure) for name in labelled.classes for figure in ("sensitivity", "specificity")]
    for of_class, figure in keys:
        estimates = [of.estimate(joined(of_class, figure)) if of else Estimate(None) for of in resampled]
        name = figure_name(joined(class_name(of_class), figure))
        rows.append([name, *(estimate_text(estimate, figure) for estimate in estimates)])
    return rows


def _about_corrections(result: Corrected) -> str:
    note = (
        f"As corrected, the label is changed for {counted(result.relabelled, 'scan')}, either finding is right for "
        f"{result.with_two_findings:,}, and there is no right class for {result.left_out:,}, as for an ambiguous scan. "
        f"That takes in the judgements of every model's errors. {FLATTERS}"
    )
    if result.changed_since:
        scans = counted(result.changed_since, "scan")
        note += f" The labels of {scans} were changed after a judgement, so the figures as labelled flatter it too."
    return note
