"""Labels and patients from the user's own table."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from octreview.domain.classes import NORMAL
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.decode import BY_SUFFIX, suffix_of
from octreview.scans.fields import eye_of, iso_date, known_id
from octreview.scans.labels import NEH, OCTDL
from octreview.support.tables import Row, plain_name, read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
# The names that each column may have, the surest first.
COLUMNS = {
    "file": ("path", "filepath", "imagepath", "file", "filename", "image", "imagename", "imageid", "scan", "directory"),
    "label": ("label", "bscanlabel", "diagnosis", "disease", "class"),
    "patient": ("patient", "patientid", "patientnumber", "subject", "subjectid"),
    "frame": ("frame",),
    "eye": ("eye", "laterality"),
    "date": ("date", "visitdate", "examdate"),
}
# Copies of labels that octreview wrote, which would go stale and then overrule the real ones.
OUR_OUTPUTS = ({"status", "prediction"}, {"reader", "grade"}, {"path", "patient", "label", "subset"})


@dataclass(frozen=True)
class Line:
    place: str
    parts: tuple[str, ...]  # of the path, without the extension
    suffix: str
    frame: int | None  # None is every frame
    facts: dict[str, Any]  # the fields of a scan that it fills


def read_lines(path: Path, chosen: bool) -> list[Line]:
    """None from a table of ours, unless the user has `chosen` it."""
    table = read_table(path, (COLUMNS["file"], COLUMNS["label"] + COLUMNS["patient"]))
    spelt = {plain_name(column): column.lower() for column in table.columns}
    if not chosen and (
        OUR_OUTPUTS[0] <= set(spelt) or OUR_OUTPUTS[1] <= set(spelt) or set(spelt) - {"frame"} == OUR_OUTPUTS[2]
    ):
        return []
    columns = {field: next((spelt[name] for name in names if name in spelt), None) for field, names in COLUMNS.items()}
    return [
        _line(row, {field: row.cells[name] for field, name in columns.items() if name})
        for row in table.rows
        if row.cells[columns["file"] or ""]
    ]


def _line(row: Row, cells: dict[str, str]) -> Line:
    facts: dict[str, Any] = {
        "label": " ".join(unicodedata.normalize("NFKC", known_id(cells.get("label"))).upper().split()).rstrip("."),
        "patient": re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", known_id(cells.get("patient"))),  # an id formatted as a number
        "eye": eye_of(cells.get("eye")),
        "date": iso_date(cells.get("date", "")),
    }
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", facts["patient"]):
        raise UserError(
            f"{row.place}: Excel has rounded the patient to {facts['patient']}. Format that column as text."
        )
    frame = row.number("frame") if cells.get("frame") else None
    if frame is not None and (frame < 0 or not frame.is_integer()):
        raise UserError(f"{row.place}: frame is {cells['frame']}, but frames are counted from 0.")
    filled = {field: value for field, value in facts.items() if value}
    return Line(row.place, *split_path(cells["file"]), None if frame is None else int(frame), filled)


def split_path(path: str) -> tuple[tuple[str, ...], str]:
    """So that spelling does not matter: case, slashes, composed accents, and whether the extension is given."""
    path = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    suffix = suffix_of(path) if suffix_of(path) in BY_SUFFIX else ""
    return tuple(part for part in path.removesuffix(suffix).split("/") if part not in ("", ".", "..")) or ("",), suffix


def apply_lines(lines: Sequence[Line], scans: Sequence[Scan], root: Path) -> tuple[list[Scan], list[Line]]:
    """The scans with what the lines say, and the lines that name no scan."""
    frames: dict[str, list[int]] = defaultdict(list)
    for index, scan in enumerate(scans):
        frames[scan.path].append(index)
    spelt = {path: split_path(path) for path in frames}
    by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for path, (parts, _) in spelt.items():
        for start in range(len(parts)):
            by_ending[parts[start:]].append(path)

    def named_by(line: Line) -> list[str]:
        """A line may give only the end of a path, or a longer one from another computer."""
        for start in range(len(line.parts)):
            found = [path for path in by_ending.get(line.parts[start:], ()) if line.suffix in ("", spelt[path][1])]
            whole = [path for path in found if spelt[path][0] == line.parts[start:]]
            if whole or (found and not start):
                return whole or found
            if line.parts[start] in folders and line.parts[start] not in above:
                break  # the file is missing from a folder that is here, so a namesake elsewhere is not meant
        return []

    above = split_path(root.as_posix())[0]
    folders = {part for parts, _ in spelt.values() for part in parts[:-1]}
    result, said, unmatched = list(scans), defaultdict[int, dict[str, tuple[str, str]]](dict), []
    for line in lines:
        paths = named_by(line)
        indices = [index for path in paths for index in _frames_of(line, frames[path], scans)]
        unmatched += [line] * (not indices)
        for index in indices:
            changes = _changes(line, scans[index])
            if len(paths) > 1 and {"label", "patient"} & changes.keys():
                raise UserError(f"{line.place} could mean {paths[0]} or {paths[1]}. Give the whole path in the table.")
            for field, value in line.facts.items():
                if (first := said[index].setdefault(field, (value, line.place)))[0] != value:
                    raise UserError(
                        f"{scans[index].path} has the {field} {first[0]} in {first[1]}, but {value} in {line.place}."
                    )
            if changes:
                result[index] = replace(result[index], **changes)
    return result, unmatched


def _frames_of(line: Line, indices: list[int], scans: Sequence[Scan]) -> list[int]:
    if line.frame is None:
        return indices
    direct = indices[line.frame : line.frame + 1]  # right unless the file has pages that are not scans
    return (
        direct
        if direct and scans[direct[0]].frame == line.frame
        else [at for at in indices if scans[at].frame == line.frame]
    )


def _changes(line: Line, scan: Scan) -> dict[str, Any]:
    """Less what only repeats the path in a data set's own shorthand."""
    changes = {field: value for field, value in line.facts.items() if value != getattr(scan, field)}
    if scan.source == OCTDL and changes.get("label") == "NO":
        changes["label"] = NORMAL
    if scan.source == NEH and scan.patient.endswith(f"-{changes.get('patient')}"):
        del changes["patient"]
    return changes
