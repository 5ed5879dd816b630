"""An entry is all that is known about one scan of an open folder."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from octreview.domain.patient import GroupKey, group_key, visit_key
from octreview.domain.prediction import UNFAMILIAR, UNSURE, ModelId, Outcome, Prediction
from octreview.domain.scan import GONE, Scan
from octreview.domain.verdict import Urgency, Verdict
from octreview.models.card import Card
from octreview.models.seen import seen_by
from octreview.review.project.record import NO_WORK, Work


@dataclass(slots=True, eq=False)
class Entry:
    scan: Scan
    digest: str = ""  # empty until the file has been read
    origin: str = ""  # of its records, if it has ever had any
    work: Work = NO_WORK
    grade: str = ""  # the current reader's; while adjudicating, the adjudication
    alias: str = ""  # what a blinded reader knows it as
    hidden_visit: str = ""  # for a blinded reader, it is the same for the scans of one visit, and tells no more
    problem: str = ""
    predictions: dict[ModelId, Prediction] = field(default_factory=dict)
    declined: dict[ModelId, Prediction] = field(default_factory=dict)  # kept apart, so that none is taken for a call
    verdict: Verdict | None = None  # of its series, in an open folder, once any model has answered
    is_most_telling: bool = False  # of the slices of that series
    is_provisional: bool = False  # the verdict is, until every model has answered for the whole series
    index: int = 0  # among the entries of an open folder
    sample_key: int = field(init=False)  # the same on every computer, for drawing samples

    def __post_init__(self) -> None:
        self.sample_key = zlib.crc32(self.scan.path.encode(errors="replace")) << 24 ^ self.scan.frame

    @property
    def title(self) -> str:
        scan = self.scan
        if self.alias:
            return self.alias
        if scan.frame > 0 and not scan.volume:
            return f"{scan.path}, B-scan {scan.frame + 1}"
        if scan.frame > 0 or scan.volume.startswith(scan.path):
            return f"{scan.path}, slice {scan.frame + 1}"
        return scan.path

    @property
    def visit_key(self) -> GroupKey | str | None:
        """It is None for a scan that nothing ties to another."""
        if self.hidden_visit:
            return self.hidden_visit
        group = group_key(self.scan)
        return visit_key(group) if group else None

    @property
    def is_gone(self) -> bool:
        return self.scan.problem == GONE

    def call(self, model: ModelId) -> str:
        prediction = self.predictions.get(model)
        return prediction.call if prediction else ""

    def answer(self, model: ModelId) -> Prediction | None:
        """Return the model's prediction, with or without a call."""
        return self.predictions.get(model) or self.declined.get(model)

    def set_answer(self, model: ModelId, answer: Prediction | None) -> None:
        if answer is None:
            return
        if answer.call:
            self.predictions[model] = answer
        else:
            self.declined[model] = answer

    def with_answers(self, answers: Mapping[ModelId, Prediction]) -> "Entry":
        copy = replace(self, predictions={}, declined={})
        for model, answer in answers.items():
            copy.set_answer(model, answer)
        return copy

    @property
    def in_doubt(self) -> bool:
        is_unfamiliar = any(answer.status == UNFAMILIAR for answer in self.declined.values())
        return is_unfamiliar or any(prediction.status == UNSURE for prediction in self.predictions.values())

    @property
    def is_not_macula(self) -> bool:
        """Tell whether any model has passed over the scan as a circle scan or one through the optic disc."""
        return any(answer.not_macula for answer in self.declined.values())

    @property
    def reading_order(self) -> tuple[Urgency, bool]:
        """Series are read by their urgency, and the most telling slices before the others."""
        return self.verdict.urgency if self.verdict else Urgency.LAST, not self.is_most_telling

    def outcome(self, model: ModelId) -> Outcome:
        return Outcome(self.scan, self.digest, self.answer(model), self.problem)


def seen_entries(model: ModelId, card: Card, everything: Sequence[Entry]) -> set[Entry]:
    """Of a whole folder, return the scans that the model learned from and the others of the same patients."""
    scans = [entry.scan for entry in everything]
    digests = [entry.digest for entry in everything]
    matches = [answer.match if (answer := entry.answer(model)) else None for entry in everything]
    flags = seen_by(card, scans, digests, matches)
    return {entry for entry, is_seen in zip(everything, flags, strict=True) if is_seen}
