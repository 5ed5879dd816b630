"""Recipes: everything that decides a training run, as TOML checked against one schema."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError

from octreview.errors import UserError, cause_of
from octreview.models.card import MoESpec, Strict
from octreview.storage import read_text, shipped_folder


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
    block_size: Annotated[int, Field(ge=1)] | Literal["smallest class"] = "smallest class"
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
    seed: int = Field(default=2026, ge=0)
    by_scan: bool = False


class CardText(Strict):
    name: str = ""
    trained_on: str = ""
    limits: str = ""


class Recipe(Strict):
    name: str
    seed: int = Field(default=17, ge=0)
    pretrained: bool = True
    expert_gain: float = Field(default=1, gt=0)  # the scale that each expert's last normalisation starts with
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    tie_break: Literal["earliest", "validation loss"] = "earliest"
    network: MoESpec = MoESpec()
    split: Split = Split()
    schedule: Schedule = Schedule()
    optimiser: Optimiser = Optimiser()
    loss: Loss = Loss()
    augmentation: Augmentation = Augmentation()
    card: CardText = CardText()


def recipe_names() -> list[str]:
    return sorted(path.stem for path in shipped_folder("recipes").glob("*.toml"))


def load_recipe(name: str, settings: Sequence[str] = ()) -> Recipe:
    """A shipped recipe or a TOML file, changed by `KEY=VALUE` settings such as `schedule.cycles=3`."""
    fields = _fields(name, Path(), ())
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
