"""`classify` gives what `octreview predict` writes."""

from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from octreview.api.folder import PathName
from octreview.api.inputs import Inputs, Labels, select
from octreview.api.models import load_model
from octreview.api.results import Results, Row
from octreview.domain.prediction import Outcome
from octreview.domain.scan import status_of
from octreview.inference.answers import EMBEDDING
from octreview.models.card import Card
from octreview.models.seen import seen_by
from octreview.support.parallel import Progress, no_progress


@dataclass(frozen=True, eq=False)
class Classification:
    """This is a model's answer for one scan."""

    path: str  # relative to the folder; for the first array that was given, array-0 and a suffix
    frame: int
    patient: str
    label: str  # the data set's
    call: str  # empty unless the status is ok or unsure
    status: str  # ok, unsure, other, unfamiliar, optic disc, circle scan, or unreadable with its cause
    probabilities: dict[str, float]  # by class; they stay where there is no call, and are empty if it is unreadable
    experts: str  # a mixture's path, such as 2-4-1; otherwise empty
    embedding: NDArray[np.float32] | None = field(repr=False)  # 128 values of unit length; None if it is unreadable
    seen: bool  # whether the model learned from the scan or its patient
    other_probability: float | None  # of a disease that is none of the classes, if the model knows of such

    def row(self) -> Row:
        return {
            "path": self.path,
            "frame": self.frame,
            "patient": self.patient,
            "label": self.label,
            "status": self.status,
            "prediction": self.call,
            **{f"p_{name}": probability for name, probability in self.probabilities.items()},
            "experts": self.experts,
            "seen": self.seen,
            "embedding": self.embedding,
        }


class Classifications(Results[Classification]):
    def embeddings(self) -> NDArray[np.float32]:
        """Return them as (scans, 128). An unreadable scan's row is NaN."""
        missing = np.full(EMBEDDING, np.nan, np.float32)
        return np.array([missing if result.embedding is None else result.embedding for result in self])


def classify(
    scans: Inputs,
    model: PathName = "moe",
    *,
    device: str = "auto",
    exact: bool = False,
    labels: Labels = "",
    project: PathName | None = None,
    progress: Progress = no_progress,
) -> Classifications:
    """Return a list with an item for each scan, in the order given.

    `scans` is a folder or a file, an array, a tensor or a Pillow image, anything that `octreview.open` lists, or a
    list of one of these kinds. `model` is a starter's name, a model's or a run's folder, or a `Model`.
    `labels` is a table as for `octreview.open`, or a label for each scan.
    `progress` is called with what is being done, how much of it, and out of how much.
    """
    loaded = load_model(model, device=device, exact=exact)
    with closing(select(scans, labels, project=project)) as selection, loaded.classifying() as predictor:
        predictor.fetched(progress)
        outcomes = list(predictor.predict_all(selection.folder, selection.scans, progress))
    digests = [outcome.digest for outcome in outcomes]
    seen = seen_by(loaded.card, selection.scans, digests, [outcome.match for outcome in outcomes])
    return Classifications(
        _classification(outcome, loaded.card, is_seen) for outcome, is_seen in zip(outcomes, seen, strict=True)
    )


def _classification(outcome: Outcome, card: Card, seen: bool) -> Classification:
    scan, prediction = outcome.scan, outcome.prediction
    if prediction is None:
        status = status_of(outcome.problem)
        return Classification(scan.path, scan.frame, scan.patient, scan.label, "", status, {}, "", None, seen, None)
    return Classification(
        path=scan.path,
        frame=scan.frame,
        patient=scan.patient,
        label=scan.label,
        call=prediction.call,
        status=prediction.status,
        probabilities=dict(zip(card.classes, prediction.probabilities.tolist(), strict=True)),
        experts=prediction.experts,
        embedding=prediction.embedding.copy(),
        seen=seen,
        other_probability=prediction.other_probability,
    )
