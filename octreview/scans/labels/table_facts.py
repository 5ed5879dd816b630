"""This gives scans the labels, patients, eyes and dates that label tables state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from octreview.domain.classes import NORMAL
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.corrections import ListingNotes
from octreview.scans.dates import DateColumn, read_dates
from octreview.scans.fields import eye_of
from octreview.scans.labels.from_paths import NEH, OCTDL
from octreview.scans.labels.table import LabelTable, Line
from octreview.scans.labels.table_paths import PathIndex
from octreview.support.tables import Place

Facts = dict[str, Any]  # by the name of a field of `Scan`


@dataclass(frozen=True, slots=True)
class Match:
    line: Line
    paths: list[str]  # more than one if the line gives a name that several files have
    indices: list[int]  # of their scans


def apply_tables(tables: Sequence[LabelTable], scans: Sequence[Scan], root: Path, notes: ListingNotes) -> list[Scan]:
    """Return the scans with what the tables state. Nothing is noted if a table is refused."""
    listing = _Listing(scans, root)
    used, warnings = [], []
    for table in tables:
        matches, unmatched = listing.match(table)
        known_dates = (
            (match.line.date, date) for match in matches if match.line.date and (date := scans[match.indices[0]].date)
        )
        dates = read_dates((line.date for line in table.lines if line.date), known_dates)
        for match in matches:
            listing.apply(match, _facts(match.line, dates))
        if matches:
            used.append(table.path.name)
        if unmatched:
            count = f"{len(unmatched):,} of {len(table.lines):,}"
            warnings.append(f"{count} lines name no scan, the first being {unmatched[0].place}.")
        warnings += _cells_left_out([match.line for match in matches], dates)
    notes.tables += used
    notes.warnings += warnings
    return listing.result()


def _facts(line: Line, dates: DateColumn) -> Facts:
    facts = {"label": line.label, "patient": line.patient, "eye": eye_of(line.eye), "date": dates.dates.get(line.date)}
    return {field: value for field, value in facts.items() if value}


def _cells_left_out(lines: list[Line], dates: DateColumn) -> Iterator[str]:
    """Count the eyes and dates that were not understood, and name the first for each cause."""
    by_cause: dict[str, list[tuple[Place, str]]] = defaultdict(list)
    for line in lines:
        if line.eye and not eye_of(line.eye):
            by_cause["is not understood as an eye. Write OD or OS"].append((line.place, line.eye))
        if line.date in dates.problems:
            by_cause[dates.problems[line.date]].append((line.place, line.date))
    for cause, cells in by_cause.items():
        place, text = cells[0]
        yield f"{place}: {text!r} {cause}. Such cells are not used ({len(cells):,} in all)."


class _Listing:
    """A folder's scans, with what the lines have stated about them so far."""

    def __init__(self, scans: Sequence[Scan], root: Path) -> None:
        self._scans = scans
        self._frames: dict[str, dict[int, int]] = defaultdict(dict)  # the index of each frame of each file
        for index, scan in enumerate(scans):
            self._frames[scan.path][scan.frame] = index
        self._paths = PathIndex(self._frames, root)
        self._stated: dict[int, dict[str, tuple[Any, Place]]] = defaultdict(dict)
        self._changes: dict[int, Facts] = defaultdict(dict)
        self._applied: set[tuple] = set()

    def match(self, table: LabelTable) -> tuple[list[Match], list[Line]]:
        """Return the lines that name scans, and those that name none."""
        matches, unmatched = [], []
        found: dict[tuple, list[int]] = {}  # a name that many files have is looked up once, however many lines give it
        for line, paths in zip(table.lines, self._paths.files_named(table), strict=True):
            key = (line.file, line.frame)
            if paths and key not in found:
                found[key] = self._indices(paths, line.frame)
            if indices := found.get(key):
                matches.append(Match(line, paths, indices))
            else:
                unmatched.append(line)
        return matches, unmatched

    def _indices(self, paths: list[str], frame: int | None) -> list[int]:
        if frame is None:
            return [index for path in paths for index in self._frames[path].values()]
        return [self._frames[path][frame] for path in paths if frame in self._frames[path]]

    def apply(self, match: Match, facts: Facts) -> None:
        line = match.line
        if len(match.indices) > 1:  # repeating such a line would repeat the work for all of its scans
            statement = (match.paths[0], line.file, line.frame, *facts.items())
            if statement in self._applied:
                return
            self._applied.add(statement)
        for index in match.indices:
            changes = _changes(facts, self._scans[index])
            if len(match.paths) > 1 and not self._suits_namesake(changes, index, match):
                one, other = match.paths[:2]
                raise UserError(f"{line.place} could mean {one} or {other}. Give the whole path in the table.")
            self._refuse_conflict(index, facts, line.place)
            self._changes[index] |= changes

    def _suits_namesake(self, changes: Facts, index: int, match: Match) -> bool:
        """A line for several files may change nothing, or only the eye and date of files of one known patient."""
        if not changes:
            return True
        patient = self._scans[index].patient
        is_one_patient = bool(patient) and patient == self._scans[match.indices[0]].patient
        return is_one_patient and changes.keys() <= {"eye", "date"}

    def _refuse_conflict(self, index: int, facts: Facts, place: Place) -> None:
        for field, value in facts.items():
            earlier, earlier_place = self._stated[index].setdefault(field, (value, place))
            if earlier != value:
                path = self._scans[index].path
                raise UserError(f"{path} has the {field} {earlier} in {earlier_place}, but {value} in {place}.")

    def result(self) -> list[Scan]:
        scans = list(self._scans)
        for index, changes in self._changes.items():
            if changes:
                scans[index] = replace(scans[index], **changes)
        return scans


def _changes(facts: Facts, scan: Scan) -> Facts:
    """Leave out what the scan has already, even where a data set's own table puts it in its shorthand."""
    changes = {field: value for field, value in facts.items() if value != getattr(scan, field)}
    if scan.source == OCTDL and changes.get("label") == "NO":
        changes["label"] = NORMAL
    if scan.source == NEH and scan.patient.endswith(f"-{changes.get('patient')}"):
        del changes["patient"]
    return changes
