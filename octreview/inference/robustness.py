"""How a model does when its scans are shown as another scanner or export would show them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from octreview.domain.classes import NORMAL, class_of
from octreview.domain.scan import Scan
from octreview.imaging.distortions import CHANGES, TURNS, distorted
from octreview.inference.answers import BATCH, prediction_of
from octreview.inference.predictor import Predictor
from octreview.models.card import Robustness
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, batches, in_parallel, watched


def measure_robustness(
    predictor: Predictor, folder: ScanFolder, scans: Sequence[Scan], progress: Progress
) -> dict[str, Robustness]:
    """On labelled scans that are readable."""
    card, changes = predictor.model.card, CHANGES | TURNS

    def calls_under_each_change(places: Sequence[int]) -> list[tuple[str, ...]]:
        readings = [folder.read(scans[place]) for place in places]
        pictures = [
            each.pixels[each.crop.slices] if each.crop else each.pixels for each in readings if each.pixels is not None
        ]
        calls = []
        for change in changes.values():
            changed = (distorted(pixels, change, seed) for seed, pixels in zip(places, pictures, strict=True))
            answers = predictor.engine().run(np.stack([card.network.framing.framed(each) for each in changed]))
            calls.append([prediction_of(values, card).call for values in answers])
        return list(zip(*calls, strict=True))

    rows = chain.from_iterable(in_parallel(calls_under_each_change, batches(range(len(scans)), BATCH)))
    calls = np.array(list(watched(rows, "Testing robustness", len(scans), progress))).T
    truth = np.array([class_of(scan.label, card.classes) for scan in scans])
    return {name: _figures(own, truth, name in TURNS) for name, own in zip(changes, calls, strict=True)}


def _figures(calls: np.ndarray, truth: np.ndarray, turned: bool) -> Robustness:
    """A scan without a class counts as an error, so that refusing hard scans cannot raise a figure."""
    unfamiliar = float((calls == "").mean())
    if turned:
        return Robustness(unfamiliar=unfamiliar)
    normal, right_side = truth == NORMAL, (calls != "") & ((calls == NORMAL) == (truth == NORMAL))
    return Robustness(
        unfamiliar=unfamiliar,
        balanced_accuracy=np.mean([(calls[truth == name] == name).mean() for name in set(truth)]).item(),
        normal_against_abnormal=(right_side[normal].mean() + right_side[~normal].mean()) / 2 if normal.any() else None,
    )
