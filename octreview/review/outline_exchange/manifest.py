"""An export's manifest says whose its outlines are, what their numbers mean, and which pixels they belong to."""

import json
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field, field_validator

from octreview.domain.outline import Source
from octreview.errors import UserError, cause_of
from octreview.models.card import Strict
from octreview.review.drawing.findings import Finding
from octreview.support.storage import read_text

MANIFEST = "outlines.json"


class ExportedPart(Strict):
    file: str  # within the export
    slice: int = Field(default=0, ge=0)  # within a volume's file
    findings: list[str] = Field(default_factory=list)  # those that a mask speaks for; the others were not looked for
    began_as: Source
    proposed_by: str
    based_on: str
    last_action: str
    time: str
    revision: str  # of the reader's outline, by which an import tells whether that has changed since

    @field_validator("file")
    @classmethod
    def _lies_within_the_export(cls, file: str) -> str:
        if Path(file).anchor or ".." in PurePosixPath(file.replace("\\", "/")).parts:
            raise ValueError("it leads out of the folder")
        return file


class ExportedScan(Strict):
    path: str
    frame: int
    digest: str  # of the file
    pixels: str  # of the frame's pixels
    mask: ExportedPart | None = None
    lines: ExportedPart | None = None


class Manifest(Strict):
    format: Literal["octreview outlines 1"] = "octreview outlines 1"
    reader: str
    findings: list[Finding]
    scans: list[ExportedScan]


def read_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate(json.loads(read_text(path)))
    except ValueError as error:
        raise UserError(f"{path} is damaged or from a newer octreview: {cause_of(error)}.") from error
