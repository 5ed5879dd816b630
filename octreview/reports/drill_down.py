"""The Analysis tab's tables. A cell that counts scans carries them, so the list it opens has exactly that count."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from octreview.analysis.audit import Audit, Group
from octreview.analysis.cohort import Cohort, Question, Subset, gather
from octreview.analysis.routing import Routing
from octreview.domain.prediction import ModelId
from octreview.evaluation.comparison import compare_scored
from octreview.evaluation.named_figures import BY_CLASS
from octreview.evaluation.routing import routing_entropy
from octreview.evaluation.summary import summarise
from octreview.reports.figures import (
    NAMES,
    PERCENTAGES,
    comparison_table,
    counted,
    decimal,
    figure_name,
    joined,
    percent,
    span,
)
from octreview.review.project.record import ADJUDICATED

Cell = str | Subset


@dataclass(frozen=True)
class LinkTable:
    title: str
    rows: Sequence[Sequence[Cell]]  # the first is the header
    note: str = ""


def reference_name(reference: str) -> str:
    return {"": "the data set's labels", ADJUDICATED: "the adjudicated grades"}.get(reference, f"{reference}'s grades")


def grading_note(cohort: Cohort) -> str:
    if not cohort.grading:
        return ""
    blind, selective = cohort.grading
    return joined(
        f"Of these grades {blind:.0%} were given blind, and {selective:.0%} came from a selective worklist.",
        blind < 1 and "Seeing a call pulls a grade towards it.",
        selective > 0 and "Selected scans are not typical ones.",
    )


def figure_tables(cohort: Cohort) -> list[LinkTable]:
    scored, figures = cohort.scored, summarise(cohort.scored)

    def cell(own: dict, key: str) -> str:
        show = percent if key in (*PERCENTAGES, "sensitivity", "specificity", "precision", "f1") else decimal
        bounds = own["intervals"][key]
        return joined(
            show(own[key]), own[key] is not None and bounds and bounds[0] < bounds[1] and f"({span(bounds, show)})"
        )

    wrong = scored.truth != scored.calls
    overall: list[Sequence[Cell]] = [
        ["Figure", "Value (95% interval)"],
        *([name, cell(figures, key)] for key, name in NAMES.items()),
    ]
    overall += [["Right", cohort.subset("Called right", ~wrong)], ["Wrong", cohort.subset("Called wrong", wrong)]]
    classes = list(enumerate(scored.classes))
    by_class: list[Sequence[Cell]] = [
        ["", *scored.classes],
        *([figure_name(key), *(cell(figures["per_class"][name], key) for name in scored.classes)] for key in BY_CLASS),
        ["Scans", *(cohort.subset(f"All {name}", scored.truth == at) for at, name in classes)],
        ["Missed", *(cohort.subset(f"{name} missed", (scored.truth == at) & wrong) for at, name in classes)],
        [
            "False calls",
            *(cohort.subset(f"Wrongly called {name}", (scored.calls == at) & wrong) for at, name in classes),
        ],
    ]
    note = joined(
        "Intervals come from resampling patients; a figure with too few errors has none.",
        figures["scans_without_patient"]
        and "Scans with no patient are resampled one by one, which may make them too narrow.",
    )
    return [LinkTable("Each class against the rest", by_class, note), LinkTable("Overall", overall)]


def routing_tables(routing: Routing) -> list[LinkTable]:
    counts, paths = routing.counts, routing.paths
    shares: list[Sequence[Cell]] = [
        ["Stage", *(f"Expert {at + 1}" for at in range(counts.shape[1])), "Shares", "Entropy"]
    ]
    for stage, own in enumerate(counts):
        experts = (
            routing.subset(f"Stage {stage + 1}, expert {at + 1}", paths[:, stage] == at) for at in range(len(own))
        )
        percents = " / ".join(f"{100 * count / own.sum():.0f}" for count in own)
        shares.append([str(stage + 1), *experts, f"{percents}%", f"{routing_entropy(own):.2f}"])
    by_path: list[Sequence[Cell]] = [["Path", "Scans", *["Wrong", "Error rate"] * (routing.wrong is not None)]]
    distinct, sizes = np.unique(paths, axis=0, return_counts=True)
    for path in distinct[np.argsort(-sizes, kind="stable")]:
        name, taken = "-".join(map(str, path + 1)), (paths == path).all(1)
        row: list[Cell] = [name, routing.subset(f"Path {name}", taken)]
        if routing.wrong is not None:
            row += [routing.subset(f"Path {name}, wrong", taken & routing.wrong), percent(routing.wrong[taken].mean())]
        by_path.append(row)
    return [LinkTable("Scans by expert", shares, "An entropy of 1 is even use."), LinkTable("By path", by_path)]


def comparison_tables(question: Question, other: ModelId) -> list[LinkTable]:
    """On the scans that both models score, which leaves out those that either learned from."""
    first, second = gather(question), gather(question.about(other))
    a, b = question.card.name, question.cards[other].name
    places = {entry: place for place, entry in enumerate(second.entries)}
    shared = np.array([(own, places[entry]) for own, entry in enumerate(first.entries) if entry in places]).reshape(
        -1, 2
    )
    if set(first.scored.classes) != set(second.scored.classes):
        return [LinkTable(f"{a} and {b} have different classes, so their figures cannot be compared.", [])]
    if not len(shared):
        return [LinkTable(f"No scan is scored for both {a} and {b} yet.", [])]
    one, two = first.scored.only(shared[:, 0]), second.scored.only(shared[:, 1])
    result = compare_scored(one, two)
    right = [each.truth == each.calls for each in (one, two)]
    kinds = {
        "The calls differ": np.array(one.classes)[one.calls] != np.array(two.classes)[two.calls],
        f"Only {a} is right": right[0] & ~right[1],
        f"Only {b} is right": ~right[0] & right[1],
        "Both are wrong": ~right[0] & ~right[1],
        "Both are right": right[0] & right[1],
    }
    scans: list[Sequence[Cell]] = [["Where", "Scans"]]
    scans += [[name, Subset(name, [first.entries[at] for at in shared[own, 0]])] for name, own in kinds.items()]
    (_, *body) = comparison_table(result | {"folds": 0})
    note = "The interval comes from 5,000 resamplings of the same patients for both."
    title = f"On the {counted(len(shared), 'scan')} that both score"
    return [
        LinkTable(title, [["Figure", a, b, "Difference", "95% interval"], *body], note),
        LinkTable("Scan by scan", scans),
    ]


def audit_tables(audit: Audit) -> list[LinkTable]:
    def row(name: str, groups: list[Group]) -> list[Cell]:
        return [name, f"{len(groups):,}", Subset(name, list(chain(*groups)))]

    noun = audit.question.noun
    rows: list[Sequence[Cell]] = [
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
    return [LinkTable(f"Audit of {counted(len(audit.question.listed), 'scan')}", rows, note)]
