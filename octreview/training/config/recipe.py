"""A recipe holds everything that decides a training run. It is TOML, checked against the schema here."""

import os
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from octreview.errors import UserError
from octreview.models.card import SPECS, CascadeSpec, HeadKind, MoESpec, SegmenterSpec, Strict, TrainableSpec
from octreview.models.saved import SEGMENTER, STARTERS, SavedModel
from octreview.support.storage import read_text, shipped_folder

SPLIT_SEED = 2026
SPLIT_SHARES = (0.7, 0.1, 0.2)
SPEC_BY_KIND: dict[str, type[Strict]] = {spec().kind: spec for spec in SPECS}


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 < bounds[0] <= bounds[1]:
        raise ValueError("give [lowest, highest], both above 0")
    return bounds


Factors = Annotated[tuple[float, float], AfterValidator(_ascending)]
Fraction = Annotated[float, Field(ge=0, le=1)]
NonNegative = Annotated[float, Field(ge=0)]
Sampler = Literal["mcsp", "shuffled stages", "random mixing", "full data", "balanced"]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Augmentation(Strict):
    """Each change is drawn anew for every scan presented. The defaults change nothing."""

    flip: bool = False
    rotation: NonNegative = Field(default=0, description="Degrees either way.")
    shift: Fraction = Field(default=0, description="A share of the side.")
    zoom: Factors = (1, 1)
    horizontal_scale: Factors = (1, 1)
    vertical_scale: Factors = (1, 1)
    bend: Fraction = Field(default=0, description="The height of a smooth wave along the scan, as a share of its own.")
    ripple: Fraction = Field(
        default=0, description="The chance of small waves through all layers, as from eye movement."
    )
    off_centre: Fraction = Field(
        default=0,
        description="The chance that only part of the width is shown: a normal scan's side, or a lesion's middle.",
    )
    mirror: Fraction = Field(default=0, description="The chance that uncovered sides show the scan mirrored.")
    white_border: Fraction = Field(default=0, description="The chance that uncovered corners are white, not black.")
    gamma: Factors = (1, 1)
    gain: Factors = (1, 1)
    offset: Fraction = Field(default=0, description="The largest change of brightness, where white is 1.")
    noise: Fraction = Field(default=0, description="The largest standard deviation, where white is 1.")
    blur: Fraction = Field(default=0, description="The chance of a slight blur.")
    shading: NonNegative = Field(default=0, description="How far the log of the brightness drifts over the scan.")
    speckle: Fraction = Field(default=0, description="The largest standard deviation, as a share of the brightness.")
    cut: Fraction = Field(default=0, description="The chance that the top and bottom are blank, as after a tight crop.")
    white_edge: Fraction = Field(default=0, description="The chance of white wedges at the top and bottom.")
    icon: Fraction = Field(default=0, description="The chance of a small patterned square at one side.")
    made_lesions: Fraction = Field(default=0, description="For a segmenter, the chance of a made lesion.")


class Schedule(Strict):
    sampler: Sampler = Field(default="mcsp", description="Each gets the updates and validation points of MCSP.")
    block_size: Annotated[int, Field(ge=1)] | Literal["smallest class", "whole class"] = Field(
        default="smallest class", description='Scans in a block: a number, "smallest class" or "whole class".'
    )
    cycles: int = Field(default=10, ge=1, le=10_000, description="The model is validated after each.")
    batch_size: int = Field(default=64, ge=2)
    min_updates: int = Field(
        default=0,
        ge=0,
        le=10**7,
        description="Above 0, stages repeat until it is reached and the batch shrinks to fit.",
    )


class Optimiser(Strict):
    learning_rate: float = Field(default=3e-4, gt=0)
    weight_decay: NonNegative = 1e-4
    warm_up: Fraction = Field(default=0.05, description="A share of all updates.")
    final_rate: Fraction = Field(default=0.05, description="A share of the learning rate.")


class Loss(Strict):
    kind: Literal["cross-entropy", "weighted", "focal", "class-balanced"] = "cross-entropy"
    focal_gamma: NonNegative = 2
    class_balanced_beta: float = Field(default=0.9999, ge=0, lt=1)
    label_smoothing: Fraction = 0.05
    balance: NonNegative = Field(default=0.05, description="The weight of the loss that spreads scans over experts.")
    decisiveness: NonNegative = Field(default=0, description="The weight of the loss that makes routers commit.")


class Split(Strict):
    protocol: Literal["holdout", "folds", "folders"] = "holdout"
    shares: tuple[Fraction, Fraction, Fraction] = Field(default=SPLIT_SHARES, description="Train, validation, test.")
    folds: int = Field(default=5, ge=2, le=20)
    seed: int = Field(default=SPLIT_SEED, ge=0)
    by_scan: bool = Field(default=False, description="Ignore patients, who may then be in several subsets.")

    @model_validator(mode="after")
    def _shares_are_whole(self) -> Self:
        if abs(sum(self.shares) - 1) > 1e-6 or not (self.shares[0] and self.shares[2]):
            raise ValueError("shares must add up to 1, with some for training and some for testing")
        return self


class AutoencoderTraining(Strict):
    epochs: int = Field(default=20, ge=1)
    learning_rate: float = Field(default=5e-3, gt=0)
    delta: float = Field(default=0.1, gt=0, description="Of the pseudo-Huber loss, where white is 1.")


class HeadTraining(Strict):
    epochs: int = Field(default=50, ge=1)
    batch_size: int = Field(default=128, ge=2)
    learning_rate: float = Field(default=1e-3, gt=0)
    label_smoothing: Fraction = 0
    balance_classes: bool = False
    augmented_copies: int = Field(default=0, ge=0)
    compare: tuple[HeadKind, ...] = Field(default=(), description="Further heads to cross-validate.")


class GateTraining(Strict):
    fresh: bool = Field(default=False, description="Train a new gate. Otherwise the starter's is tuned, if need be.")
    updates: int = Field(default=300, ge=1, le=100_000)


class Masks(Strict):
    """This is the legend of a segmenter's masks. A lesion without a number is one that the data set leaves out."""

    irf: tuple[int, ...] = Field(default=(1,), description="The masks' numbers for intraretinal fluid.")
    srf: tuple[int, ...] = Field(default=(2,), description="Those for subretinal fluid.")
    ped: tuple[int, ...] = Field(default=(3,), description="Those for drusen or a pigment epithelial detachment.")
    background: tuple[int, ...] = Field(default=(0,), description="Those for anything else.")
    maybe_ped: tuple[int, ...] = Field(default=(), description="Those for what is no fluid, but may be a detachment.")
    unknown: tuple[int, ...] = Field(default=(), description="Those for pixels that nobody has judged.")

    @property
    def numbers(self) -> list[int]:
        return [number for numbers in self.model_dump().values() for number in numbers]

    @model_validator(mode="after")
    def _each_number_has_one_meaning(self) -> Self:
        for number in self.numbers:
            if self.numbers.count(number) > 1:
                raise ValueError(f"{number} has two meanings; a lesion that the masks leave out is given as []")
        return self


class CardText(Strict):
    name: str = ""
    trained_on: str = ""
    limits: str = ""
    made_in: str = Field(default="", description="A subfolder of pictures that were made from other training scans.")


class Recipe(Strict):
    name: str
    seed: Seed = 17
    pretrained: bool = Field(default=True, description="Start from ImageNet's weights, not random ones.")
    start_from: str = Field(default="", description="A starter model's name, or a model or run folder, to fine-tune.")
    normal_against_abnormal: bool = Field(default=False, description="Join every class but NORMAL into ABNORMAL.")
    other_diseases: bool | Literal["inherit"] = Field(
        default="inherit", description="Scans labelled OTHER teach the status other, and are no class of their own."
    )
    saved_bits: Literal[8, 16] = Field(default=16, description="How the saved model stores its large tensors.")
    bm_offset: float = Field(
        default=0, ge=-4, le=4, description="For a segmenter, the frame's rows that are added to Bruch's membrane."
    )
    expert_gain: float = Field(default=1, gt=0, description="The scale that each expert's output starts with.")
    checkpoint_seconds: NonNegative = Field(default=60, description="The most training that a crash can cost.")
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    test_robustness: bool = Field(default=False, description="Also test on changed copies of the test scans.")
    tie_break: Literal["earliest", "validation loss"] = "earliest"
    network: TrainableSpec = MoESpec()
    split: Split = Split()
    schedule: Schedule = Schedule()
    optimiser: Optimiser = Optimiser()
    loss: Loss = Loss()
    augmentation: Augmentation = Augmentation()
    autoencoder: AutoencoderTraining = AutoencoderTraining()
    heads: HeadTraining = HeadTraining()
    gate: GateTraining = GateTraining()
    masks: Masks = Masks()
    card: CardText = CardText()

    @property
    def is_segmenter(self) -> bool:
        return isinstance(self.network, SegmenterSpec)

    @property
    def uses_loop(self) -> bool:
        """Say whether `schedule`, `optimiser` and `loss` apply, and a validation subset is needed."""
        return not isinstance(self.network, CascadeSpec) or self.network.tuned_block > 0

    @property
    def needs_imagenet(self) -> bool:
        return isinstance(self.network, CascadeSpec) or (self.pretrained and not self.start_from)

    @property
    def head_kinds(self) -> list[HeadKind]:
        if not isinstance(self.network, CascadeSpec):
            return []
        return list(dict.fromkeys([self.network.head, *self.heads.compare]))

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        cascade = isinstance(self.network, CascadeSpec)
        if cascade and not self.pretrained:
            raise ValueError("the cascade's backbone is frozen, so it must be pretrained")
        if self.heads.compare and not (cascade and self.split.protocol == "folds"):
            raise ValueError("heads.compare needs a cascade and split.protocol=folds")
        if self.is_segmenter and self.split.protocol != "holdout":
            raise ValueError("a segmenter takes only split.protocol=holdout")
        if self.is_segmenter and not self.schedule.min_updates:
            raise ValueError("a segmenter needs schedule.min_updates, which is its number of updates")
        return self


def recipe_names() -> list[str]:
    return sorted(path.stem for path in shipped_folder("recipes").glob("*.toml"))


def recipe_path(name: str, beside: Path = Path()) -> Path:
    path = shipped_folder("recipes") / f"{name}.toml" if name in recipe_names() else beside / name
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises an error if the name is too long)
        raise UserError(f"There is no recipe {name}. Give a TOML file or one of: {', '.join(recipe_names())}.")
    return path.resolve()


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except ValueError as error:  # a number with thousands of digits gives no TOMLDecodeError
        raise UserError(f"{path.name} is not valid TOML: {error}.") from error


def opening_comment(path: Path) -> str:
    """Return what a recipe or study says of itself."""
    comment_lines = takewhile(lambda line: line.startswith("#"), read_text(path).splitlines())
    return " ".join(line.lstrip("# ") for line in comment_lines)


def load_recipe(name: str, settings: Sequence[str] = (), beside: Path = Path()) -> Recipe:
    """Load a shipped recipe or a TOML file, changed by `KEY=VALUE` settings such as `schedule.cycles=3`."""
    changes = [_parse_setting(setting) for setting in settings]
    fields = _merge(_read_fields(name, beside, fine_tuning=False), *changes)
    if fields.get("start_from"):
        fields = _merge(_read_fields(name, beside, fine_tuning=True), *changes)
    try:
        recipe = Recipe.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"Recipe {name}: {_describe_error(error)}.") from error
    if recipe.start_from.lower() not in ("", *STARTERS, SEGMENTER):
        recipe.start_from = str(Path(recipe.start_from).resolve())  # the run may resume from another working folder
    if recipe.start_from and not any("preprocessing" in change.get("network", {}) for change in changes):
        _keep_preprocessing(recipe)
    return recipe


def _keep_preprocessing(recipe: Recipe) -> None:
    """A fine-tuned model goes on with the version of the frame that it learned with."""
    with suppress(UserError):  # preparing the run says what is wrong with the model
        earlier = SavedModel.open(recipe.start_from).card.network
        if earlier.view == recipe.network.view and not recipe.is_segmenter:
            recipe.network = recipe.network.model_copy(update={"preprocessing": earlier.preprocessing})


def _describe_error(error: ValidationError) -> str:
    first = error.errors()[0]
    is_unknown_key = first["type"] == "extra_forbidden"
    key, section = _locate_key(first["loc"], is_unknown_key)
    if is_unknown_key:
        cause = "this recipe has no such key"
        if similar := get_close_matches(key[-1], section.model_fields, 1):
            cause += f"; did you mean {similar[0]}"
    elif first["type"] == "string_pattern_mismatch":
        cause = "give a timm name with its tag, such as densenet121.tv_in1k"
    else:
        cause = " ".join(first["msg"].removeprefix("Value error, ").split())  # it may quote a line break
    return f"{'.'.join(key)}: {cause}" if key else cause


def _locate_key(location: Sequence[Any], is_unknown_key: bool) -> tuple[list[str], type[Strict]]:
    """Return the key as the user writes it, and its section. Pydantic's location also holds the names of types."""
    section: type[Strict] = Recipe
    key: list[str] = []
    for part in location:
        if key == ["network"] and part in SPEC_BY_KIND:
            section = SPEC_BY_KIND[part]
        elif part in section.model_fields:
            key.append(part)
            default = section.model_fields[part].default
            if isinstance(default, Strict):
                section = type(default)
        elif is_unknown_key:
            key.append(str(part))
    return key, section


def _read_fields(name: str, beside: Path, fine_tuning: bool, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Read a recipe's file on top of those that it extends."""
    path = recipe_path(name, beside)
    if path in children:
        raise UserError(f"Recipe {name} extends itself.")
    fields = {"name": path.stem} | read_toml(path)
    parent = fields.pop("extends", None)
    fine_tuning_fields = fields.pop("fine_tuning", {})
    if not isinstance(fine_tuning_fields, dict):
        raise UserError(f"Recipe {name}: fine_tuning must be a section. To fine-tune, set start_from.")
    base: dict[str, Any] = {"network": {"kind": "moe"}}
    if parent:
        base = _read_fields(str(parent), path.parent, fine_tuning, (*children, path))
    if fine_tuning:
        return _merge(base, fields, fine_tuning_fields)
    return _merge(base, fields)


def _parse_setting(setting: str) -> dict[str, Any]:
    """Turn `a.b=1` into `{"a": {"b": 1}}`."""
    key, equals, text = setting.partition("=")
    if not equals:
        raise UserError(f"--set takes KEY=VALUE, not {setting!r}.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        value = text  # the shell has removed its quotes
    if key.strip().startswith(("card.", "start_from")) and not isinstance(value, str):
        value = text  # a name may look like a number or a date
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return value


def _merge(base: dict[str, Any], *layers: dict[str, Any]) -> dict[str, Any]:
    """Lay each of `layers` over `base` in turn, section by section."""
    merged = dict(base)
    for layer in layers:
        for key, value in layer.items():
            inherited = merged.get(key)
            if isinstance(value, dict) and isinstance(inherited, dict):
                if key == "network":
                    inherited = _inherited_network_keys(inherited, value)
                value = _merge(inherited, value)
            merged[key] = value
    return merged


def _inherited_network_keys(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    """Another kind of network has other keys, so it inherits only those that it knows."""
    if "kind" not in child or child["kind"] == parent.get("kind"):
        return parent
    spec = SPEC_BY_KIND.get(str(child["kind"]))
    return {key: value for key, value in parent.items() if spec and key in spec.model_fields}
