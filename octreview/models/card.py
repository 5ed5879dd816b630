"""The card that says what a saved model is, what it learned from and how it did."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1
SEEN_DIGEST_LENGTH = 16


class Strict(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class MoESpec(Strict):
    kind: Literal["moe"] = "moe"
    input_size: int = Field(default=224, ge=64, le=1024)
    standardise_routers: bool = False


class Estimate(Strict):
    """A figure with its 95% interval from resampling patients. None is undefined."""

    value: float | None
    low: float | None = None
    high: float | None = None


class Subset(Strict):
    scans: dict[str, int]  # by class
    patients: int | None  # None where the scans name no patient


class Card(Strict):
    format: int = FORMAT
    name: str
    network: MoESpec
    classes: list[str] = Field(min_length=2)
    recipe: str = ""
    trained_on: str = ""
    limits: str = ""
    subsets: dict[str, Subset] = {}
    patients_may_overlap: bool = False
    test: dict[str, Estimate] = {}
    seen: list[str] = []  # the scans it was trained or selected on, as `seen_key` gives them


def seen_key(digest: str) -> str:
    """Enough of a file's digest to recognise it again. It says nothing about the patient."""
    return digest[:SEEN_DIGEST_LENGTH]
