"""Finding a saved model and reading its card. Nothing here needs torch, so cached results show without it."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from octreview.domain.prediction import ModelId
from octreview.errors import UserError, cause_of
from octreview.models.card import FORMAT, Card
from octreview.support.storage import read_text, shipped_folder, write_text

CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"
GATE_FILE = "gate.safetensors"
STARTERS = ("moe", "cascade")


@dataclass(frozen=True)
class SavedModel:
    folder: Path
    card: Card

    @classmethod
    def open(cls, name: str | Path) -> "SavedModel":
        """A starter model by name, a model folder, or a run folder."""
        starter = isinstance(name, str) and name.lower() in STARTERS
        folder = shipped_folder("resources") / "models" / str(name).lower() if starter else Path(name)
        if (folder / "model" / CARD_FILE).is_file():
            folder /= "model"
        if not (folder / CARD_FILE).is_file():
            raise UserError(f"{name} is not a model. Give {', '.join(STARTERS)} or a folder that holds {CARD_FILE}.")
        try:
            fields = json.loads(read_text(folder / CARD_FILE))
            if fields.get("format", FORMAT) > FORMAT:
                raise UserError(f"The model {name} was saved by a newer octreview. Upgrade to use it.")
            return cls(folder, Card.model_validate(fields))
        except (ValueError, AttributeError, TypeError) as error:
            raise UserError(f"The card of the model {name} is damaged: {cause_of(error)}.") from error

    @property
    def source(self) -> str:
        """What `open` takes. For a starter that is its name, which outlasts a reinstall."""
        return (
            self.folder.name
            if self.folder.parent == shipped_folder("resources") / "models"
            else str(self.folder.absolute())
        )

    @cached_property
    def id(self) -> ModelId:
        """A scan's results are found under this. It may hold a path, so it is never shown or stored."""
        return f"{self.card.name} at {self.source}"

    @property
    def gate_file(self) -> Path:
        """Cards before format 3 have no gate of their own."""
        return (self if self.card.format >= 3 else SavedModel.open(STARTERS[0])).folder / GATE_FILE

    @cached_property
    def identity(self) -> str:
        """Differs between any two models whose engines could answer differently."""
        fields: dict = dict.fromkeys(("network", "classes", "borrowed_digest"), True)
        fields["calibration"] = {"temperature", "corrections"}
        return hashlib.sha256(f"{self.card.model_dump_json(include=fields)} {self.check_files()}".encode()).hexdigest()

    def check_files(self) -> str:
        """Gives their digest."""
        if self.card.files_digest not in ("", digest := self._files_digest()):
            raise UserError(f"The weights in {self.folder} are damaged, or have been replaced since its card was read.")
        return digest

    def _files_digest(self) -> str:
        try:
            digest = hashlib.sha256((self.folder / WEIGHTS_FILE).read_bytes())
            digest.update(self.gate_file.read_bytes())
            return digest.hexdigest()
        except OSError as error:
            raise UserError(f"Cannot read {error.filename}: {cause_of(error)}.") from error


def save_card(folder: Path, card: Card) -> SavedModel:
    """Write a copy of the card with the digest of the weights and the gate, which must already be in the folder."""
    card = card.model_copy(update={"files_digest": SavedModel(folder, card)._files_digest()})
    write_text(folder / CARD_FILE, card.model_dump_json(indent=1) + "\n")
    return SavedModel(folder, card)
