"""What was recognised in a folder and what was skipped, the same in the terminal and the window."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from octreview.domain.scan import Scan
from octreview.reports.figures import counted, joined
from octreview.scans.corrections import ListingNotes

MOST_LABELS = 12


@dataclass(frozen=True)
class FolderSummary:
    headline: str
    labels: Counter[str]
    recognised: list[str]
    skipped: list[str]
    warnings: list[str]


def summarise_folder(scans: Sequence[Scan], findings: ListingNotes) -> FolderSummary:
    labels = Counter(scan.label for scan in scans if scan.label)
    patients = Counter(scan.patient for scan in scans)
    unknown = patients.pop("", 0)
    sources = Counter(scan.source for scan in scans if scan.source)
    volumes = len({scan.volume for scan in scans} - {""})
    skipped = sum(own.count for own in findings.skipped.values())
    kinds = joined(*(name for name, _ in sources.most_common(3)), *findings.tables[:2], by=", ")
    headline = joined(
        joined(kinds and f"{kinds}:", counted(len(scans), "scan")),
        volumes and counted(volumes, "volume"),
        counted(len(patients), "known patient" if unknown else "patient") if patients else "no patients",
        counted(len(labels), "label") if labels else "no labels",
        skipped and f"{skipped:,} skipped",
        by=", ",
    )
    by_label = [f"{name} {count:,}" for name, count in sorted(labels.items())[:MOST_LABELS]]
    by_label += ["…"] * (len(labels) > MOST_LABELS)
    unlabelled = len(scans) - labels.total()
    recognised = [
        sources
        and f"Recognised: {joined(*(f'{name} ({count:,})' for name, count in sources.most_common()), by=', ')}.",
        findings.tables and f"Labels and patients from {', '.join(findings.tables)}.",
        labels and f"Labels: {joined(*by_label, unlabelled and f'none {unlabelled:,}', by=', ')}.",
        patients and unknown and f"No patient for {counted(unknown, 'scan')}.",
    ]
    reasons = [
        f"Skipped {own.count:,}, {reason}: {joined(*own.examples, own.count > len(own.examples) and '…', by=', ')}"
        for reason, own in findings.skipped.items()
    ]
    problems = Counter(scan.problem for scan in scans if scan.problem)
    example = {scan.problem: scan.path for scan in reversed(scans) if scan.problem}
    reasons += [
        f"Cannot read {count:,} ({example[problem]}{', …' * (count > 1)}): {problem}"
        for problem, count in problems.most_common(MOST_LABELS)
    ]
    return FolderSummary(headline, labels, [str(line) for line in recognised if line], reasons, findings.warnings)
