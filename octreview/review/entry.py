"""What is known about one scan of an open folder."""

from dataclasses import dataclass, field

from octreview.inference.prediction import Outcome, Prediction
from octreview.scans.scan import Scan


@dataclass(slots=True, eq=False)
class Entry:
    scan: Scan
    grade: str = ""  # the current reader's
    digest: str = ""  # empty until the file has been read
    origin: str = ""  # of its grades, if it has ever had any
    problem: str = ""
    predictions: dict[int, Prediction] = field(default_factory=dict)  # by the model's place in the session

    def call(self, model: int) -> str:
        prediction = self.predictions.get(model)
        return prediction.call if prediction else ""

    def outcome(self, model: int) -> Outcome:
        return Outcome(self.scan, self.digest, self.predictions.get(model), self.problem)
