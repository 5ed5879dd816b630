"""This module finds a saved model and reads its card. It needs no torch, so cached results show without it."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from octreview.domain.prediction import ModelId
from octreview.errors import UserError, cause_of
from octreview.imaging.frames.framing import FIRST_VERSION, VERSIONS
from octreview.models.card import FORMAT, Card
from octreview.support.storage import read_text, shipped_folder, write_text

CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"
GATE_FILE = "gate.safetensors"
STARTERS = ("moe", "cascade")
SEGMENTER = "segmenter"  # the starter that outlines
FIRST_FORMAT_WITH_GATE = 3


@dataclass(frozen=True)
class SavedModel:
    folder: Path
    card: Card

    @classmethod
    def open(cls, name: str | Path) -> "SavedModel":
        """Open a classifier: a starter by its name, a model folder, or a run folder."""
        model = cls.open_any(name)
        if model.card.is_segmenter:
            raise UserError(f"{name} is a segmenter, which gives no class. It is for octreview measure.")
        return model

    @classmethod
    def open_segmenter(cls, name: str | Path = SEGMENTER) -> "SavedModel":
        model = cls.open_any(name)
        if not model.card.is_segmenter:
            raise UserError(f"{name} is a classifier, which draws no outlines. Give {SEGMENTER} or a run of one.")
        return model

    @classmethod
    def open_any(cls, name: str | Path) -> "SavedModel":
        """Open a model of either kind."""
        folder = model_folder(name)
        try:
            fields = json.loads(read_text(folder / CARD_FILE))
            _refuse_newer(fields, name)
            return cls(folder, Card.model_validate(fields))
        except (ValueError, AttributeError, TypeError) as error:
            raise UserError(f"The card of the model {name} is damaged: {cause_of(error)}.") from error

    @property
    def source(self) -> str:
        """This is what `open` takes. For a starter that is its name, which outlasts a reinstall."""
        if self.folder.parent == _starters_folder():
            return self.folder.name
        return str(self.folder.absolute())

    @cached_property
    def id(self) -> ModelId:
        """A scan's results are found under this. It may hold a path, so it is never shown or stored."""
        return f"{self.card.name} at {self.source}"

    @property
    def gate_file(self) -> Path:
        """Older models have no gate of their own, and use the first starter's."""
        if self.card.format < FIRST_FORMAT_WITH_GATE:
            return _starters_folder() / STARTERS[0] / GATE_FILE
        return self.folder / GATE_FILE

    @cached_property
    def identity(self) -> str:
        """This differs between any two models whose engines could answer differently."""
        fields: dict[str, Any] = {
            "network": True,
            "classes": True,
            "borrowed_digest": True,
            "calibration": {"temperature", "corrections"},
        }
        return hashlib.sha256(f"{self.card.model_dump_json(include=fields)} {self.check_files()}".encode()).hexdigest()

    def check_files(self) -> str:
        """Return the digest of the weights and the gate, or refuse them if they are not those that the card names."""
        digest = self._files_digest()
        if self.card.files_digest not in ("", digest):
            raise UserError(f"The weights in {self.folder} are damaged, or have been replaced since its card was read.")
        return digest

    def _files_digest(self) -> str:
        try:
            digest = hashlib.sha256((self.folder / WEIGHTS_FILE).read_bytes())
            if not self.card.is_segmenter:  # which says by itself where there is retina, and has no gate
                digest.update(self.gate_file.read_bytes())
            return digest.hexdigest()
        except OSError as error:
            raise UserError(f"Cannot read {error.filename}: {cause_of(error)}.") from error


def model_folder(name: str | Path) -> Path:
    """Return the folder that holds the card of a starter, a model or a run."""
    starters = (*STARTERS, SEGMENTER)
    is_starter = isinstance(name, str) and name.lower() in starters
    folder = _starters_folder() / str(name).lower() if is_starter else Path(name)
    try:
        if (folder / "model" / CARD_FILE).is_file():
            folder /= "model"
        if (folder / CARD_FILE).is_file():
            return folder
    except OSError as error:
        raise UserError(f"Cannot open the model {name}: {cause_of(error)}.") from error
    if folder.suffix == ".safetensors" or any(folder.glob("*.safetensors")):
        raise UserError(f"{name} is not yet a model. To use a timm network's weights, import them first.")
    raise UserError(f"{name} is not a model. Give {', '.join(starters)} or a folder that holds {CARD_FILE}.")


def save_card(folder: Path, card: Card) -> SavedModel:
    """Write a copy of the card with the digest of the weights and the gate, which must already be in the folder."""
    card = card.model_copy(update={"files_digest": SavedModel(folder, card)._files_digest()})
    write_text(folder / CARD_FILE, card.model_dump_json(indent=1) + "\n")
    return SavedModel(folder, card)


def _refuse_newer(fields: dict[str, Any], name: str | Path) -> None:
    """A newer card would also fail validation, but it would then be called damaged."""
    if fields.get("format", FORMAT) > FORMAT:
        raise UserError(f"The model {name} was saved by a newer octreview. Upgrade to use it.")
    preprocessing = fields.get("network", {}).get("preprocessing", FIRST_VERSION)
    if preprocessing > VERSIONS[-1]:
        raise UserError(
            f"The model {name} needs version {preprocessing} of the preprocessing, which only a newer octreview has. "
            "Upgrade to use it."
        )


def _starters_folder() -> Path:
    return shipped_folder("resources") / "models"
