"""Where a reader stopped in a folder is kept apart from the project, which moving between scans never writes."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, field_validator

from octreview.errors import UserError
from octreview.review.project.circumstances import Term, parse_selection
from octreview.review.readers.roles import Role
from octreview.support.storage import data_folder, read_text, write_text


class LastPosition(BaseModel):
    # This is the scan's sample key, which names no patient as its path might. Release 0.3 stored it as `lot`.
    scan: int | None = Field(default=None, validation_alias=AliasChoices("scan", "lot"))
    worklist: Term = ()
    sample: tuple[int, int] = (50, 1)  # size and seed
    was_on_screen: bool = Field(default=False, exclude=True)  # the folder is only being read again

    @field_validator("worklist", mode="before")
    @classmethod
    def _from_words(cls, stored: Term | str) -> Term:
        """Release 0.3 stored the worklist's wording, and a reader must not drop out of their sample."""
        if isinstance(stored, str):
            return next(iter(parse_selection(stored)), ())
        return stored


def load_position(folder: Path, role: Role) -> LastPosition:
    with suppress(UserError, ValueError):
        return LastPosition.model_validate_json(read_text(_file(folder, role)))
    return LastPosition()


def save_position(folder: Path, role: Role, position: LastPosition) -> None:
    with suppress(UserError):  # losing it costs a little scrolling
        write_text(_file(folder, role), position.model_dump_json())


def _file(folder: Path, role: Role) -> Path:
    key = f"{folder} Role(reader={role.reader!r}, blind={role.blind}, adjudicating={role.adjudicating})"
    return data_folder() / "places" / f"{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:24]}.json"
