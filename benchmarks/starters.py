"""Measure classifiers on held-out patients, on other scanners' scans and on whole volumes.

python benchmarks/starters.py GATHERED CHECK [--model M]... [--subset validation] [--write-card]

GATHERED is what scripts/gather_classifier_scans.py wrote. A refused scan counts by its largest probability. The status
`other` counts as abnormal, and as an error among the four classes. --write-card puts the results on each model's card.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from octreview.cache import Cache
from octreview.domain.classes import DEFAULT_CLASSES, NORMAL
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR, Prediction
from octreview.imaging.drawn.distortions import CHANGES, distorted
from octreview.inference.answers import BATCH, prediction_of
from octreview.inference.predictor import Predictor
from octreview.models.saved import STARTERS, SavedModel, save_card
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import batches

Answered = list[tuple[str, Prediction]]  # each scan's path with its prediction
HARD_CHANGE = "Cropped, flattened and speckled"
VOLUMES = {
    "heidelberg-healthy": "a healthy eye",
    "noisy-normal": "a healthy eye, noisily scanned",
    "heidelberg-amd": "an eye with drusen",
    "heidelberg-wet-amd": "an eye with wet AMD",
    "erm-beside-fundus": "an eye with a membrane",
}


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


def tally(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).most_common())


def four_classes(answers: Answered) -> str:
    calls = {name: [call_of(p) for _, p in starting_with(name, answers)] for name in DEFAULT_CLASSES}
    balanced = np.mean([called.count(name) / len(called) for name, called in calls.items()])
    by_class = "; ".join(f"{name} is called {tally(called)}" for name, called in calls.items())
    return f"{balanced:.1%} balanced accuracy. {by_class}"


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
    volumes = {name: answered(predictor, check / "volumes" / name) for name in VOLUMES}
    slices = [answer for answers in volumes.values() for answer in answers]
    membranes = starting_with("erm", held_out)
    return {
        "Ordinary Kermany scans, with every scan counted": four_classes(held_out),
        "Normal Optovue scans not called NORMAL": share(starting_with("no", held_out), is_abnormal),
        "Optovue membranes with a confident class": share(membranes, lambda prediction: prediction.status == "ok"),
        "Optovue membranes called another disease": share(membranes, lambda prediction: prediction.is_other_disease),
        "Cirrus scans, normal against abnormal": normal_against_abnormal(cirrus),
        "The same, cropped and speckled": normal_against_abnormal(answered_when_changed(predictor, check / "cirrus")),
        "Cirrus scans called another disease": share(cirrus, lambda prediction: prediction.is_other_disease),
        "Duke's scans of DME": tally(call_of(prediction) for _, prediction in duke),
        **{f"Slices of {VOLUMES[name]}": tally(p.verdict for _, p in answers) for name, answers in volumes.items()},
        "Refused slices of volumes": share(slices, lambda prediction: prediction.status == UNFAMILIAR),
        "Refused lone scans": share(held_out + cirrus + duke, lambda prediction: prediction.status == UNFAMILIAR),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gathered", type=Path)
    parser.add_argument("check", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--subset", default="test", choices=("validation", "test"))
    parser.add_argument("--write-card", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.model or STARTERS:
        model = SavedModel.open(name)
        with closing(Predictor(model, Cache())) as predictor:
            results = measure(predictor, arguments.gathered, arguments.check, arguments.subset)
        for figure, result in results.items():
            print(f"{name}: {figure}: {result}")
        if arguments.write_card:
            save_card(model.folder, model.card.model_copy(update={"outside": results}))
