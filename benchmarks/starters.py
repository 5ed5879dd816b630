"""Measure classifiers on held-out patients, on other scanners' scans and on whole volumes.

python benchmarks/starters.py GATHERED CHECK [--model M]... [--subset validation]

GATHERED is what scripts/gather_classifier_scans.py wrote. A refused scan counts by its largest probability. The status
`other` counts as abnormal, and as an error among the four classes.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from octreview.cache import Cache
from octreview.domain.classes import DEFAULT_CLASSES, NORMAL
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR, Prediction
from octreview.imaging.distortions import CHANGES, distorted
from octreview.inference.answers import BATCH, prediction_of
from octreview.inference.predictor import Predictor
from octreview.models.saved import STARTERS, SavedModel
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import batches

Answered = list[tuple[str, Prediction]]  # each scan's path with its prediction
HARD_CHANGE = "Cropped, flattened and speckled"


def answered(predictor: Predictor, path: Path) -> Answered:
    folder = ScanFolder(path)
    outcomes = predictor.predict_all(folder, folder.scans(), lambda *_: None)
    return [(outcome.scan.path, outcome.prediction) for outcome in outcomes if outcome.prediction]


def answered_when_changed(predictor: Predictor, path: Path) -> Answered:
    folder = ScanFolder(path)
    card = predictor.model.card
    found: Answered = []
    for scans in batches(folder.scans(), BATCH):
        pictures = [distorted(folder.read(scan).pixels, CHANGES[HARD_CHANGE], len(found)) for scan in scans]
        answers = predictor.engine().run(np.stack([card.network.framing.framed(picture) for picture in pictures]))
        found += [(scan.path, prediction_of(answer, card)) for scan, answer in zip(scans, answers, strict=True)]
    return found


def call_of(prediction: Prediction) -> str:
    if prediction.is_other_disease:
        return OTHER_DISEASE
    return prediction.call or DEFAULT_CLASSES[prediction.probabilities.argmax()]


def share(answers: Answered, counts: Callable[[Prediction], bool]) -> str:
    count = sum(counts(prediction) for _, prediction in answers)
    return f"{count} of {len(answers)}"


def starting_with(prefix: str, answers: Answered) -> Answered:
    return [(path, prediction) for path, prediction in answers if Path(path).name.startswith(prefix)]


def is_abnormal(prediction: Prediction) -> bool:
    return call_of(prediction) != NORMAL


def four_classes(answers: Answered) -> str:
    calls = {name: Counter(call_of(p) for _, p in starting_with(name, answers)) for name in DEFAULT_CLASSES}
    balanced = np.mean([counts[name] / counts.total() for name, counts in calls.items()])
    return f"{balanced:.1%} balanced; " + "; ".join(f"{name} {dict(counts)}" for name, counts in calls.items())


def normal_against_abnormal(answers: Answered) -> str:
    is_diseased = np.array([NORMAL not in path for path, _ in answers])
    is_called = np.array([is_abnormal(prediction) for _, prediction in answers])
    sensitivity, specificity = is_called[is_diseased].mean(), 1 - is_called[~is_diseased].mean()
    return f"{(sensitivity + specificity) / 2:.1%} (sensitivity {sensitivity:.1%}, specificity {specificity:.1%})"


def measure(predictor: Predictor, gathered: Path, check: Path, subset: str) -> dict[str, str]:
    held_out = answered(predictor, gathered / "scans" / subset)
    if subset == "test":
        held_out += answered(predictor, gathered / "held-out")
    cirrus = answered(predictor, check / "cirrus")
    duke = answered(predictor, check / "duke" / "images")
    volumes = {path.name: answered(predictor, path) for path in sorted((check / "volumes").iterdir())}
    slices = [answer for answers in volumes.values() for answer in answers]
    membranes = starting_with("erm", held_out)
    return {
        "Ordinary Kermany scans": four_classes(held_out),
        "Normal Optovue scans not called NORMAL": share(starting_with("no", held_out), is_abnormal),
        "Optovue membranes with a confident class": share(membranes, lambda prediction: prediction.status == "ok"),
        "Optovue membranes called another disease": share(membranes, lambda prediction: prediction.is_other_disease),
        "Cirrus": normal_against_abnormal(cirrus),
        "Cirrus, cropped and speckled": normal_against_abnormal(answered_when_changed(predictor, check / "cirrus")),
        "Cirrus scans called another disease": share(cirrus, lambda prediction: prediction.is_other_disease),
        "Duke DME": str(dict(Counter(call_of(prediction) for _, prediction in duke))),
        **{name: str(dict(Counter(p.verdict for _, p in answers))) for name, answers in volumes.items()},
        "Refused slices of volumes": share(slices, lambda prediction: prediction.status == UNFAMILIAR),
        "Refused lone scans": share(held_out + cirrus + duke, lambda prediction: prediction.status == UNFAMILIAR),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gathered", type=Path)
    parser.add_argument("check", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--subset", default="test", choices=("validation", "test"))
    arguments = parser.parse_args()
    for name in arguments.model or STARTERS:
        with closing(Predictor(SavedModel.open(name), Cache())) as predictor:
            for figure, result in measure(predictor, arguments.gathered, arguments.check, arguments.subset).items():
                print(f"{name}: {figure}: {result}")
