"""These types hold the user's corrections to how a folder is read, and the notes that listing it leaves."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from octreview.domain.protocol import ScanProtocol
from octreview.imaging.crop import Box

Origin = Literal["recognised", "own folder", "top folder", "none"]  # of labels, or of patients
NO_TABLE = "none"
MOST_EXAMPLES = 3


class Identity(NamedTuple):
    """A field that is None stays as the file has it, and an empty one becomes unknown."""

    patient: str | None = None
    eye: str | None = None
    date: str | None = None  # in ISO form


class StatedIdentity(NamedTuple):
    """It is what a reader has stated for one scan, with all that the scan can be found by."""

    digest: str  # of the file
    frame: int
    size: int  # of the file
    path: str
    pixels: str  # the digest of the frame's pixels
    identity: Identity | None  # None takes back what was stated before


class Corrections(BaseModel):
    model_config = ConfigDict(frozen=True)

    labels: Origin = "recognised"
    patients: Origin = "recognised"
    table: str = ""  # a file, or NO_TABLE; empty takes those in the folder
    slices: bool = True  # numbered pictures that look like neighbouring slices are one volume
    mapping: dict[str, tuple[str, ...]] = {}  # for a label that a model does not know: the calls that are right
    crops: dict[str, Box] = {}  # where the B-scan is, by `frame_name`, by a file's digest or by `size_name`
    protocol: ScanProtocol | None = None  # the scans' size and pattern, where their files state none
    # These name patients, and are stored apart, so they are left out of whatever is written from this.
    identities: tuple[StatedIdentity, ...] = Field(default=(), exclude=True, repr=False)


def size_name(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}×{shape[0]}"


def frame_name(digest: str, frame: int) -> str:
    """Name one of a printout's B-scans, each of which has a crop of its own."""
    return f"{digest} {frame}"


@dataclass
class Skipped:
    count: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class ListingNotes:
    skipped: dict[str, Skipped] = field(default_factory=lambda: defaultdict(Skipped))  # by reason
    tables: list[str] = field(default_factory=list)  # the names of those that were used
    warnings: list[str] = field(default_factory=list)
    tolerant: bool = False  # a bad table is a warning and is not used; otherwise it is an error
    quick: bool = False  # pictures may be left unopened; `ScanFolder.overlooked` then finds their further B-scans
    has_unopened_pictures: bool = False
    folder_times: dict[str, int] = field(default_factory=dict)  # each subfolder's modification time, by its prefix

    def skip(self, path: str, reason: str) -> None:
        skipped = self.skipped[reason]
        skipped.count += 1
        if len(skipped.examples) < MOST_EXAMPLES:
            skipped.examples.append(path)
