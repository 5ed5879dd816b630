"""Finding a saved model and reading its card. Nothing here needs torch, so cached results show without it."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from octreview.errors import UserError, cause_of
from octreview.models.card import FORMAT, Card
from octreview.storage import read_text, shipped_folder

CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"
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
    def identity(self) -> str:
        """Differs between any two models that could answer differently."""
        digest = hashlib.sha256(self.card.model_dump_json(include={"network", "classes", "borrowed_digest"}).encode())
        try:
            digest.update((self.folder / WEIGHTS_FILE).read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read the weights in {self.folder}: {cause_of(error)}.") from error
        return digest.hexdigest()
