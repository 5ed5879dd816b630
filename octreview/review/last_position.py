"""Where a reader stopped in a folder. It is kept apart from the project, which moving between scans never writes."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from octreview.errors import UserError
from octreview.support.storage import data_folder, read_text, write_text


class Place(BaseModel):
    lot: int | None = None  # of the scan, which names no patient as its path might
    worklist: str = ""
    sample: tuple[int, int] = (50, 1)  # size and seed


def _file(folder: Path, who: object) -> Path:
    name = hashlib.sha256(f"{folder} {who}".encode(errors="replace")).hexdigest()[:24]
    return data_folder() / "places" / f"{name}.json"


def load_place(folder: Path, who: object) -> Place:
    with suppress(UserError, ValueError):
        return Place.model_validate_json(read_text(_file(folder, who)))
    return Place()


def save_place(folder: Path, who: object, place: Place) -> None:
    with suppress(UserError):  # losing it costs a little scrolling
        write_text(_file(folder, who), place.model_dump_json())
