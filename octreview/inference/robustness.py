"""The robustness test shows a model its scans as another scanner or export would show them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import NORMAL, class_of
from octreview.domain.prediction import OTHER_DISEASE, Prediction
from octreview.domain.scan import Scan
from octreview.domain.vocabulary import OTHER
from octreview.imaging.depth import Pixels
from octreview.imaging.drawn.distortions import CHANGES, TURNS, distorted
from octreview.inference.answers import BATCH, prediction_of
from octreview.inference.predictor import Predictor
from octreview.models.card import Robustness
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, batches, in_parallel, watched


def measure_robustness(
    predictor: Predictor, folder: ScanFolder, scans: Sequence[Scan], progress: Progress
) -> dict[str, Robustness]:
    """Return the figures under each distortion. The scans must be labelled and readable."""
    card = predictor.model.card
    changes = CHANGES | TURNS

    def calls_under_each_change(positions: Sequence[int]) -> list[tuple[str, ...]]:
        pictures = _cropped_pictures(folder, [scans[position] for position in positions])
        calls = []
        for change in changes.values():
            changed = [distorted(pixels, change, seed) for seed, pixels in zip(positions, pictures, strict=True)]
            answers = predictor.engine().run(np.stack([card.network.framing.framed(pixels) for pixels in changed]))
            calls.append([_call_or_other(prediction_of(answer, card)) for answer in answers])
        return list(zip(*calls, strict=True))

    calls_by_scan = chain.from_iterable(in_parallel(calls_under_each_change, batches(range(len(scans)), BATCH)))
    calls_by_change = np.array(list(watched(calls_by_scan, "Testing robustness", len(scans), progress))).T
    truth = np.array([class_of(scan.label, card.classes) for scan in scans])
    if card.knows_other:
        truth = np.where(truth == OTHER, OTHER_DISEASE, truth)
    return {
        name: _figures(calls, truth, turned=name in TURNS) for name, calls in zip(changes, calls_by_change, strict=True)
    }


def _call_or_other(prediction: Prediction) -> str:
    """Another disease is no class, but it is abnormal and no refusal."""
    return OTHER_DISEASE if prediction.is_other_disease else prediction.call


def _cropped_pictures(folder: ScanFolder, scans: Sequence[Scan]) -> list[Pixels]:
    """A user's crop is applied first, since it would no longer fit a distorted picture."""
    pictures = []
    for scan in scans:
        reading = folder.read(scan)
        if reading.pixels is not None:
            pictures.append(reading.pixels[reading.crop.slices] if reading.crop else reading.pixels)
    return pictures


def _figures(calls: NDArray, truth: NDArray, turned: bool) -> Robustness:
    """A scan without a class counts as an error, so that refusing hard scans cannot raise a figure."""
    unfamiliar = float((calls == "").mean())
    if turned:
        return Robustness(unfamiliar=unfamiliar)
    sensitivities = [(calls[truth == name] == name).mean() for name in set(truth)]
    normal = truth == NORMAL
    normal_against_abnormal = None
    if normal.any():
        right_side = (calls != "") & ((calls == NORMAL) == normal)
        normal_against_abnormal = (right_side[normal].mean() + right_side[~normal].mean()) / 2
    return Robustness(
        unfamiliar=unfamiliar,
        balanced_accuracy=np.mean(sensitivities).item(),
        normal_against_abnormal=normal_against_abnormal,
    )
