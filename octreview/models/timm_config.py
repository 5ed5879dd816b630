"""This module works out how a timm network was built and fed, from what its owner says and its config.json."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, JsonValue, TypeAdapter

from octreview.errors import UserError, cause_of
from octreview.scans.labels.table import tidy_label
from octreview.support.storage import read_text

MOST_DIGITS = 9
CONFIG_FILE = "config.json"
WEIGHTS_SUFFIX = ".safetensors"
PREPROCESSING_KEYS = ("input_size", "mean", "std", "crop_pct", "crop_mode", "interpolation")


@dataclass(frozen=True)
class Description:
    """This is what the owner says of a network. What is left empty comes from config.json, or else from timm."""

    architecture: str = ""
    classes: Sequence[str] = ()  # in the order of its outputs
    input_size: int | tuple[int, int] | None = None  # a side, or the height and the width
    mean: Sequence[float] = ()
    std: Sequence[float] = ()
    crop_pct: float | None = None
    crop_mode: str = ""
    interpolation: str = ""


class TimmConfig(BaseModel):
    """These are the keys that matter of the config.json which timm, or transformers' wrapper of it, saves."""

    architecture: str = ""
    label_names: list[str] | dict[int, str] | None = None
    id2label: dict[int, str] | None = None  # in transformers
    arguments: dict[str, JsonValue] | None = Field(default=None, validation_alias="model_args")
    pretrained_cfg: dict[str, Any] = {}

    @property
    def classes(self) -> list[str]:
        names = self.label_names or self.id2label or []
        if isinstance(names, dict):
            return [name for _, name in sorted(names.items())]
        return names


def weights_file(source: Path) -> Path:
    """Return the safetensors file that `source` is or holds."""
    if not source.exists():
        raise UserError(f"{source} does not exist.")
    if source.is_dir():
        files = sorted(source.glob(f"*{WEIGHTS_SUFFIX}"))
        if len(files) != 1:
            raise UserError(f"{source} holds {len(files)} {WEIGHTS_SUFFIX} files. Name the one with the weights.")
        return files[0]
    if source.suffix.lower() != WEIGHTS_SUFFIX:
        raise UserError(
            f"{source} is not a {WEIGHTS_SUFFIX} file, and other kinds can run code when they are opened. "
            "Save the weights with safetensors.torch.save_model."
        )
    return source


def read_config(weights: Path) -> TimmConfig:
    """Read the config.json beside the weights. Without one, the result is empty."""
    path = weights.with_name(CONFIG_FILE)
    if not path.is_file():
        return TimmConfig()
    try:
        fields = json.loads(read_text(path))
        if "pretrained_cfg" not in fields:  # early releases of timm kept its keys at the top
            fields = {"pretrained_cfg": fields, "label_names": fields.get("labels"), **fields}
        return TimmConfig.model_validate(fields)
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not a configuration of timm's: {cause_of(error)}.") from error


def stated_in(config: TimmConfig) -> Description:
    """Return what a configuration says, for its owner to check."""
    settings = preprocessing_of(Description(), config, usual={})
    try:
        if "input_size" in settings:
            settings["input_size"] = tuple(settings["input_size"][-2:])
        return TypeAdapter(Description).validate_python(
            {"architecture": config.architecture, "classes": config.classes, **settings}
        )
    except (ValueError, TypeError) as error:
        raise UserError(f"{CONFIG_FILE} is not a configuration of timm's: {cause_of(error)}.") from error


def class_names(description: Description, config: TimmConfig) -> list[str]:
    """Return the classes as labels are written, in capitals."""
    classes = [tidy_label(name) for name in description.classes or config.classes]
    if len(classes) < 2:
        raise UserError("Name the network's classes in the order of its outputs, such as CNV,DME,DRUSEN,NORMAL.")
    if not all(classes) or len(set(classes)) < len(classes):
        raise UserError("Each of the network's classes needs a name of its own.")
    return classes


def preprocessing_of(description: Description, config: TimmConfig, usual: dict[str, Any]) -> dict[str, Any]:
    """Return timm's settings by `PREPROCESSING_KEYS`. `usual` has those of the architecture's published weights."""
    stated = {key: getattr(description, key) for key in PREPROCESSING_KEYS}
    if isinstance(description.input_size, int):
        stated["input_size"] = (description.input_size, description.input_size)
    settings: dict[str, Any] = {}
    for source in (usual, config.pretrained_cfg, stated):
        settings |= {key: source[key] for key in PREPROCESSING_KEYS if source.get(key) not in (None, "", (), [])}
    return settings


def parse_numbers(text: str, what: str) -> tuple[float, ...]:
    """Read numbers with commas between them."""
    try:
        return tuple(float(word) for word in text.replace(",", " ").split())
    except ValueError as error:
        raise UserError(f"The {what} is one number or three, such as 0.485,0.456,0.406; not {text!r}.") from error


def parse_share(text: str) -> float | None:
    try:
        return float(text) if text.strip() else None
    except ValueError as error:
        raise UserError(f"The share that is kept is a number such as 0.875; not {text!r}.") from error


def parse_size(text: str) -> tuple[int, int] | None:
    """Read a side, or HEIGHTxWIDTH."""
    sides = [side.strip() for side in text.lower().replace("×", "x").split("x")]
    if sides == [""]:
        return None
    if len(sides) > 2 or not all(side.isdecimal() and len(side) <= MOST_DIGITS for side in sides):
        raise UserError(f"The input size is a side or HEIGHTxWIDTH in pixels, such as 224; not {text!r}.")
    return int(sides[0]), int(sides[-1])


def parse_classes(text: str) -> tuple[str, ...]:
    return tuple(text.split(",")) if text.strip() else ()
