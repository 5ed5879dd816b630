"""These are the Analysis tab's tables. A cell that counts scans carries them, so a click lists exactly those."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from octreview.analysis.audit import Audit, Group
from octreview.analysis.cohort import Cohort, Question, Subset, gather
from octreview.analysis.routing import Routing
from octreview.domain.prediction import ModelId
from octreview.evaluation.comparison import compare_scored
from octreview.evaluation.named_figures import BY_CLASS
from octreview.evaluation.routing import routing_entropy
from octreview.evaluation.summary import Scored, summarise
from octreview.reports.figures import (
    CLASS_FIGURES,
    NAMES,
    PERCENTAGES,
    Rows,
    comparison_table,
    decimal,
    figure_name,
    percent,
    span,
)
from octreview.review.entry import Entry
from octreview.review.project.references import reference_in_words
from octreview.support.text import counted

Cell = str | Subset
Row = Sequence[Cell]


@dataclass(frozen=True)
class DrillDownTable:
    title: str
    rows: Sequence[Row] = ()  # the first is the header, and any of one cell a heading; without any, it is a message
    note: str = ""

    @property
    def text_rows(self) -> Rows:
        """These are for a file or a terminal, where a count lists nothing."""
        return [[cell if isinstance(cell, str) else f"{len(cell.entries):,}" for cell in row] for row in self.rows]


def reference_name(reference: str, others: Sequence[str] = ()) -> str:
    return reference_in_words(reference, others) if reference else "the data set's labels"


def grading_note(cohort: Cohort) -> str:
    if not cohort.grading:
        return ""
    blind, selective, is_shared = cohort.grading
    note = f"Of these grades {blind:.0%} were given blind, and {selective:.0%} came from a selective worklist."
    if blind < 1:
        note += " Seeing a call pulls a grade towards it."
    if selective > 0:
        note += " Selected scans are not typical ones."
    if is_shared:
        note += " Each slice takes the answer for its whole series or visit, though it may not show the finding."
    return note


def figure_tables(cohort: Cohort) -> list[DrillDownTable]:
    figures = summarise(cohort.scored)
    return [_figures_by_class(cohort, figures), _overall_figures(cohort, figures)]


def _figures_by_class(cohort: Cohort, figures: dict[str, Any]) -> DrillDownTable:
    scored = cohort.scored
    rows: list[Row] = [["", *scored.classes]]
    for key in BY_CLASS:
        rows.append([figure_name(key), *(_with_interval(figures["per_class"][name], key) for name in scored.classes)])
    wrong = scored.truth != scored.calls
    scans, missed, false_calls = [], [], []
    for index, name in enumerate(scored.classes):
        scans.append(cohort.subset(f"All {name}", scored.truth == index))
        missed.append(cohort.subset(f"{name} missed", wrong & (scored.truth == index)))
        false_calls.append(cohort.subset(f"Wrongly called {name}", wrong & (scored.calls == index)))
    rows += [["Scans", *scans], ["Missed", *missed], ["False calls", *false_calls]]
    note = "Intervals come from resampling patients; a figure with too few errors has none."
    if figures["scans_without_patient"]:
        note += " Scans with no patient are resampled one by one, which may make them too narrow."
    return DrillDownTable("Each class against the rest", rows, note)


def _overall_figures(cohort: Cohort, figures: dict[str, Any]) -> DrillDownTable:
    wrong = cohort.scored.truth != cohort.scored.calls
    rows: list[Row] = [
        ["Figure", "Value (95% interval)"],
        *([name, _with_interval(figures, key)] for key, name in NAMES.items()),
        ["Right", cohort.subset("Called right", ~wrong)],
        ["Wrong", cohort.subset("Called wrong", wrong)],
    ]
    return DrillDownTable("Overall", rows)


def _with_interval(figures: dict[str, Any], key: str) -> str:
    show = percent if key in PERCENTAGES or key in CLASS_FIGURES else decimal
    value, bounds = figures[key], figures["intervals"][key]
    if value is not None and bounds and bounds[0] < bounds[1]:
        return f"{show(value)} ({span(bounds, show)})"
    return show(value)


def routing_tables(routing: Routing) -> list[DrillDownTable]:
    return [_scans_by_expert(routing), _scans_by_path(routing)]


def _scans_by_expert(routing: Routing) -> DrillDownTable:
    counts = routing.counts
    experts = range(counts.shape[1])
    rows: list[Row] = [["Stage", *(f"Expert {expert + 1}" for expert in experts), "Shares", "Entropy"]]
    for stage, stage_counts in enumerate(counts):
        subsets = [
            routing.subset(f"Stage {stage + 1}, expert {expert + 1}", routing.paths[:, stage] == expert)
            for expert in experts
        ]
        shares = " / ".join(f"{100 * count / stage_counts.sum():.0f}" for count in stage_counts)
        rows.append([str(stage + 1), *subsets, f"{shares}%", f"{routing_entropy(stage_counts):.2f}"])
    return DrillDownTable("Scans by expert", rows, "An entropy of 1 is even use.")


def _scans_by_path(routing: Routing) -> DrillDownTable:
    header = ["Path", "Scans"]
    if routing.wrong is not None:
        header += ["Wrong", "Error rate"]
    rows: list[Row] = [header]
    paths, sizes = np.unique(routing.paths, axis=0, return_counts=True)
    for path in paths[np.argsort(-sizes, kind="stable")]:
        name = "-".join(str(expert + 1) for expert in path)
        on_path = (routing.paths == path).all(1)
        row: list[Cell] = [name, routing.subset(f"Path {name}", on_path)]
        if routing.wrong is not None:
            row.append(routing.subset(f"Path {name}, wrong", on_path & routing.wrong))
            row.append(percent(routing.wrong[on_path].mean()))
        rows.append(row)
    return DrillDownTable("By path", rows)


def comparison_tables(question: Question, other: ModelId) -> list[DrillDownTable]:
    """Compare two models on the scans that both score, which leaves out those that either learned from."""
    cohort_a, cohort_b = gather(question), gather(question.about(other))
    name_a, name_b = question.card.name, question.cards[other].name
    if set(cohort_a.scored.classes) != set(cohort_b.scored.classes):
        return [DrillDownTable(f"{name_a} and {name_b} have different classes, so their figures cannot be compared.")]
    scored_for_b = set(cohort_b.entries)
    shared = [entry for entry in cohort_a.entries if entry in scored_for_b]
    if not shared:
        return [DrillDownTable(f"No scan is scored for both {name_a} and {name_b} yet.")]
    a, b = _scored_on(cohort_a, shared), _scored_on(cohort_b, shared)

    _, *figures = comparison_table(compare_scored(a, b) | {"folds": 0})
    figure_table = DrillDownTable(
        f"On the {counted(len(shared), 'scan')} that both score",
        [["Figure", name_a, name_b, "Difference", "95% interval"], *figures],
        "The interval comes from 5,000 resamplings of the same patients for both.",
    )
    a_right, b_right = a.truth == a.calls, b.truth == b.calls
    masks = {
        "The calls differ": a.call_names != b.call_names,
        f"Only {name_a} is right": a_right & ~b_right,
        f"Only {name_b} is right": ~a_right & b_right,
        "Both are wrong": ~a_right & ~b_right,
        "Both are right": a_right & b_right,
    }
    rows: list[Row] = [["Where", "Scans"]]
    rows += [[name, Subset.where(name, shared, mask)] for name, mask in masks.items()]
    return [figure_table, DrillDownTable("Scan by scan", rows)]


def _scored_on(cohort: Cohort, entries: Sequence[Entry]) -> Scored:
    positions = {entry: position for position, entry in enumerate(cohort.entries)}
    return cohort.scored.only(np.array([positions[entry] for entry in entries]))


def audit_tables(audit: Audit) -> list[DrillDownTable]:
    def row(name: str, groups: list[Group]) -> Row:
        return [name, f"{len(groups):,}", Subset(name, list(chain.from_iterable(groups)))]

    noun = audit.question.noun
    rows: list[Row] = [
        ["Finding", "Groups", "Scans"],
        row("Identical files", audit.identical),
        row("Near-identical pictures", audit.near_identical),
        row(f"Copies with conflicting {noun}s", audit.conflicting),
        row("Copies in more than one subset", audit.copies_across_subsets),
        row("Patients in more than one subset", audit.patients_across_subsets),
        [f"Probable {noun} errors", "", Subset(f"Probable {noun} errors", audit.suspects)],
    ]
    note = (
        "A list keeps each group together, and puts the likeliest error first. Subsets are folders such as train and "
        f"test. Errors are sought among the {counted(audit.judged, 'scan')} of patients that the model "
        "did not learn from; they are for a person to check."
    )
    return [DrillDownTable(f"Audit of {counted(len(audit.question.listed), 'scan')}", rows, note)]
