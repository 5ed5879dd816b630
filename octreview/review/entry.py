"""What is known about one scan of an open folder."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from octreview.domain.prediction import UNSURE, Outcome, Prediction
from octreview.domain.scan import Scan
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
    problem: str = ""
    predictions: dict[int, Prediction] = field(default_factory=dict)  # by the model's place in the session
    declined: dict[int, Prediction] = field(default_factory=dict)  # kept apart, so that nothing takes one for a call
    lot: int = field(init=False)  # the same on every computer, for drawing samples

    def __post_init__(self) -> None:
        self.lot = zlib.crc32(self.scan.path.encode(errors="replace")) << 24 ^ self.scan.frame

    @property
    def title(self) -> str:
        scan = self.scan
        return self.alias or scan.path + f", slice {scan.frame + 1}" * (
            scan.frame > 0 or scan.volume.startswith(scan.path)
        )

    def call(self, model: int) -> str:
        prediction = self.predictions.get(model)
        return prediction.call if prediction else ""

    def answer(self, model: int) -> Prediction | None:
        """With or without a call."""
        return self.predictions.get(model) or self.declined.get(model)

    def note(self, model: int, answer: Prediction | None) -> None:
        if answer:
            (self.predictions if answer.call else self.declined)[model] = answer

    def answered(self, answers: dict[int, Prediction]) -> "Entry":
        copy = replace(self, predictions={}, declined={})
        for model, answer in answers.items():
            copy.note(model, answer)
        return copy

    @property
    def in_doubt(self) -> bool:
        return bool(self.declined) or any(each.status == UNSURE for each in self.predictions.values())

    def outcome(self, model: int) -> Outcome:
        return Outcome(self.scan, self.digest, self.answer(model), self.problem)


def seen_entries(card: Card, everything: Sequence[Entry]) -> set[Entry]:
    """Of a whole folder: those that the model learned from, and the others of the same patients."""
    flags = seen_by(card, [entry.scan for entry in everything], [entry.digest for entry in everything])
    return {entry for entry, own in zip(everything, flags, strict=True) if own}
