"""Give verdicts to a folder as `octreview triage` does, and count them against the labels.

python benchmarks/triage.py SCANS [--model M]... [--segmenter M|none] [--every N]

Each volume is printed with its reason. Lone scans are counted by label, verdict and urgency; `--every` takes only every
Nth of them.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from octreview.cache import Cache
from octreview.cli.opening import segmenter_or_none
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.models.saved import SEGMENTER, STARTERS, SavedModel
from octreview.reports.eye.triage import triage_entries
from octreview.review.entry import Entry
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import no_progress


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--segmenter", default=SEGMENTER)
    parser.add_argument("--every", type=int, default=1)
    arguments = parser.parse_args()
    folder = ScanFolder(arguments.scans)
    cache = Cache()
    predictors = [Predictor(SavedModel.open(name), cache).fetched(no_progress) for name in arguments.model or STARTERS]
    segmenter = segmenter_or_none(arguments.segmenter)
    outliner = Outliner(segmenter, cache) if segmenter else None
    scans = [scan for number, scan in enumerate(folder.scans()) if scan.volume or number % arguments.every == 0]
    triage = triage_entries([Entry(scan) for scan in scans], folder, predictors, outliner, no_progress)

    by_label: dict[str, Counter[str]] = defaultdict(Counter)
    for series, verdict in triage.verdicts:
        outcome = f"{verdict.name or 'none'} ({verdict.urgency.value})"
        if series.is_volume:
            print(f"{series.scans[0].volume}: {outcome}, slice {verdict.telling_slice + 1}. {verdict.reason}")
        else:
            by_label[series.scans[0].label][outcome] += 1
    for label, counts in by_label.items():
        print(f"{counts.total()} {label}:", ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))


if __name__ == "__main__":
    main()
