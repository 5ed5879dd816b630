"""This says what was recognised in a folder and what was skipped, for the terminal and the window alike."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from octreview.domain.scan import Scan
from octreview.scans.corrections import ListingNotes
from octreview.support.text import counted

MOST_LABELS = 12
MOST_PROBLEMS = 12


@dataclass(frozen=True)
class FolderSummary:
    headline: str
    labels: Counter[str]
    recognised: list[str]
    skipped: list[str]
    warnings: list[str]


def summarise_folder(scans: Sequence[Scan], notes: ListingNotes) -> FolderSummary:
    labels = Counter(scan.label for scan in scans if scan.label)
    patients = Counter(scan.patient for scan in scans if scan.patient)
    sources = Counter(scan.source for scan in scans if scan.source)
    counts = ", ".join(_counts(scans, labels, patients, notes))
    kinds = [name for name, _ in sources.most_common(3)] + notes.tables[:2]
    return FolderSummary(
        headline=f"{', '.join(kinds)}: {counts}" if kinds else counts,
        labels=labels,
        recognised=list(_recognised(len(scans), labels, patients, sources, notes)),
        skipped=[*_skipped(notes), *_unreadable(scans)],
        warnings=notes.warnings,
    )


def listed(examples: Sequence[str], total: int) -> str:
    """Join the examples, and end in an ellipsis if there are more."""
    text = ", ".join(examples)
    return f"{text}, …" if total > len(examples) else text


def _counts(scans: Sequence[Scan], labels: Counter[str], patients: Counter[str], notes: ListingNotes) -> Iterator[str]:
    yield counted(len(scans), "scan")
    if volumes := {scan.volume for scan in scans if scan.volume}:
        yield counted(len(volumes), "volume")
    if patients:
        yield counted(len(patients), "patient" if patients.total() == len(scans) else "known patient")
    else:
        yield "no patients"
    yield counted(len(labels), "label") if labels else "no labels"
    if skipped_count := sum(skipped.count for skipped in notes.skipped.values()):
        yield f"{skipped_count:,} skipped"


def _recognised(
    total: int, labels: Counter[str], patients: Counter[str], sources: Counter[str], notes: ListingNotes
) -> Iterator[str]:
    if sources:
        by_source = [f"{name} ({count:,})" for name, count in sources.most_common()]
        yield f"Recognised: {', '.join(by_source)}."
    if notes.tables:
        yield f"Labels and patients from {', '.join(notes.tables)}."
    if labels:
        by_label = listed([f"{name} {count:,}" for name, count in sorted(labels.items())[:MOST_LABELS]], len(labels))
        if labels.total() < total:
            by_label += f", none {total - labels.total():,}"
        yield f"Labels: {by_label}."
    if 0 < patients.total() < total:
        yield f"No patient for {counted(total - patients.total(), 'scan')}."


def _skipped(notes: ListingNotes) -> Iterator[str]:
    for reason, skipped in notes.skipped.items():
        yield f"Skipped {skipped.count:,}, {reason}: {listed(skipped.examples, skipped.count)}"


def _unreadable(scans: Sequence[Scan]) -> Iterator[str]:
    problems = Counter(scan.problem for scan in scans if scan.problem)
    first_paths = {scan.problem: scan.path for scan in reversed(scans) if scan.problem}
    for problem, count in problems.most_common(MOST_PROBLEMS):
        yield f"Cannot read {count:,} ({listed([first_paths[problem]], count)}): {problem}"
