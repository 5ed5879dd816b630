"""Recipes: everything that decides a training run, as TOML checked against one schema."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from octreview.errors import UserError, cause_of
from octreview.models.card import CascadeSpec, HeadKind, MoESpec, Spec, Strict
from octreview.storage import read_text, shipped_folder
from octreview.training.split import SEED, SHARES


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 < bounds[0] <= bounds[1]:
        raise ValueError("give [lowest, highest], both above 0")
    return bounds


Factors = Annotated[tuple[float, float], AfterValidator(_ascending)]
Fraction = Annotated[float, Field(ge=0, le=1)]
NonNegative = Annotated[float, Field(ge=0)]


class Augmentation(Strict):
    """Each change is drawn anew for every scan presented. The defaults change nothing."""

    flip: bool = False
    rotation: NonNegative = 0  # degrees either way
    shift: Fraction = 0  # of the side
    zoom: Factors = (1, 1)
    horizontal_scale: Factors = (1, 1)
    vertical_scale: Factors = (1, 1)
    white_border: Fraction = 0  # chance that what the geometry uncovers is white instead of black
    gamma: Factors = (1, 1)
    gain: Factors = (1, 1)
    offset: Fraction = 0
    noise: Fraction = 0  # the largest standard deviation
    blur: Fraction = 0  # chance


class Schedule(Strict):
    block_size: Annotated[int, Field(ge=1)] | Literal["smallest class", "whole class"] = "smallest class"
    cycles: int = Field(default=10, ge=1)
    batch_size: int = Field(default=64, ge=2)
    min_updates: int = Field(default=0, ge=0)  # above 0, stages repeat until it is reached and the batch shrinks to fit


class Optimiser(Strict):
    learning_rate: float = Field(default=3e-4, gt=0)
    weight_decay: NonNegative = 1e-4
    warm_up: Fraction = 0.05  # of all updates
    final_rate: Fraction = 0.05  # of the learning rate


class Loss(Strict):
    label_smoothing: Fraction = 0.05
    balance: NonNegative = 0.05
    decisiveness: NonNegative = 0


class Split(Strict):
    protocol: Literal["holdout", "folds", "folders"] = "holdout"
    shares: tuple[Fraction, Fraction, Fraction] = SHARES  # train, validation, test
    folds: int = Field(default=5, ge=2, le=20)
    seed: int = Field(default=SEED, ge=0)
    by_scan: bool = False

    @model_validator(mode="after")
    def _shares_are_whole(self) -> Self:
        if abs(sum(self.shares) - 1) > 1e-6 or not (self.shares[0] and self.shares[2]):
            raise ValueError("shares must add up to 1, with some for training and some for testing")
        return self


class AutoencoderTraining(Strict):
    epochs: int = Field(default=20, ge=1)
    learning_rate: float = Field(default=5e-3, gt=0)
    delta: float = Field(default=0.1, gt=0)  # of the pseudo-Huber loss, for pixels in [0, 1]


class HeadTraining(Strict):
    epochs: int = Field(default=50, ge=1)
    batch_size: int = Field(default=128, ge=2)
    learning_rate: float = Field(default=1e-3, gt=0)
    label_smoothing: Fraction = 0
    balance_classes: bool = False
    augmented_copies: int = Field(default=0, ge=0)
    compare: tuple[HeadKind, ...] = ()  # further heads to cross-validate on the same features


class CardText(Strict):
    name: str = ""
    trained_on: str = ""
    limits: str = ""


class Recipe(Strict):
    name: str
    seed: int = Field(default=17, ge=0)
    pretrained: bool = True
    normal_against_abnormal: bool = False
    expert_gain: float = Field(default=1, gt=0)  # the scale that each expert's last normalisation starts with
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    tie_break: Literal["earliest", "validation loss"] = "earliest"
    network: Spec = MoESpec()
    split: Split = Split()
    schedule: Schedule = Schedule()
    optimiser: Optimiser = Optimiser()
    loss: Loss = Loss()
    augmentation: Augmentation = Augmentation()
    autoencoder: AutoencoderTraining = AutoencoderTraining()
    heads: HeadTraining = HeadTraining()
    card: CardText = CardText()

    @property
    def uses_loop(self) -> bool:
        """Whether `schedule`, `optimiser` and `loss` apply, and a validation subset is needed."""
        return not isinstance(self.network, CascadeSpec) or self.network.tuned_block > 0

    @property
    def head_kinds(self) -> list[HeadKind]:
        own = [self.network.head] if isinstance(self.network, CascadeSpec) else []
        return list(dict.fromkeys([*own, *self.heads.compare]))

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        cascade = isinstance(self.network, CascadeSpec)
        if cascade and not self.pretrained:
            raise ValueError("the cascade's backbone is frozen, so it must be pretrained")
        if self.heads.compare and not (cascade and self.split.protocol == "folds"):
            raise ValueError("heads.compare needs a cascade and split.protocol=folds")
        return self


def recipe_names() -> list[str]:
    return sorted(path.stem for path in shipped_folder("recipes").glob("*.toml"))


def load_recipe(name: str, settings: Sequence[str] = ()) -> Recipe:
    """A shipped recipe or a TOML file, changed by `KEY=VALUE` settings such as `schedule.cycles=3`."""
    fields = _merged({"network": {"kind": "moe"}}, _fields(name, Path(), ()))
    for setting in settings:
        fields = _merged(fields, _parsed(setting))
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"Recipe {name}: {cause_of(error)}.") from error


def _fields(name: str, beside: Path, chain: tuple[Path, ...]) -> dict[str, Any]:
    path = (shipped_folder("recipes") / f"{name}.toml" if name in recipe_names() else beside / name).resolve()
    if not path.is_file():
        raise UserError(f"There is no recipe {name}. Give a TOML file or one of: {', '.join(recipe_names())}.")
    if path in chain:
        raise UserError(f"Recipe {name} extends itself.")
    try:
        fields = {"name": path.stem} | tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"Recipe {name} is not valid TOML: {error}.") from error
    parent = fields.pop("extends", None)
    return _merged(_fields(str(parent), path.parent, (*chain, path)), fields) if parent else fields


def _parsed(setting: str) -> dict[str, Any]:
    key, equals, text = setting.partition("=")
    if not equals:
        raise UserError(f"--set takes KEY=VALUE, not {setting!r}.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # the shell has eaten its quotes
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return value


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }
