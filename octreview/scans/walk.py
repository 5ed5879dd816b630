"""From the files under a folder to scans."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from octreview.domain.scan import Scan
from octreview.errors import UserError, cause_of
from octreview.scans.corrections import Corrections, ListingNotes, Origin
from octreview.scans.decode import BY_SUFFIX, CLOSED_FORMATS, PICTURE, TIFF, scans_in, suffix_of
from octreview.scans.formats.heidelberg_xml import read_export
from octreview.scans.labels import DUKE, NEH, SUBSET_FOLDERS, class_folders, eye_in, stated_by
from octreview.scans.limits import LOCALIZER, NotAScan, UnreadableScan
from octreview.support.parallel import giving_way

DIGITS = re.compile(r"[0-9]+")
JUNK_STARTS, JUNK = (".", "__MACOSX", "~$"), {"thumbs.db", "desktop.ini"}
LOCALIZER_NAME = re.compile(r"(?:^|[_ -])(?:locali[sz]er|slo|fundus|en-?face)[_ -]?\d*\.\w+$", re.IGNORECASE)
NUMBERED = re.compile(r"(.*?)(\d{1,4})(\D*)", re.DOTALL)
OTHER_FILES = dict.fromkeys(
    (".txt", ".json", ".csv", ".tsv", ".xlsx", ".pdf", ".md", ".zip", ".log"), "not a scan format"
)
OTHER_FILES |= dict.fromkeys((".xls", ".ods"), "a table that is read only if saved as XLSX or CSV")
SLICES_IN_A_VOLUME = range(5, 1025)
SLICES = "Numbered slices"


@dataclass(frozen=True)
class Place:
    """A folder on the way down."""

    path: Path
    prefix: str  # relative to the opened folder, ending in a slash unless empty
    label: str = ""  # of the nearest class folder
    in_other_subsets: tuple[str, ...] = ()  # the subfolders of a sibling, where this is train or test


class Walk:
    def __init__(self, corrections: Corrections, findings: ListingNotes, tables: set[str]) -> None:
        self._corrections, self._findings, self._tables = corrections, findings, tables
        self._visited: set[Path] = set()

    def folder(self, place: Place) -> Iterator[Scan]:
        """In natural order, each folder's scans as soon as it is listed."""
        if (target := place.path.resolve()) in self._visited:
            self._findings.skip(place.prefix, "a link to a folder that is already listed")
            return
        self._visited.add(target)
        try:
            files, folders = _listing(place.path)
        except OSError as error:
            if not place.prefix:
                raise UserError(f"Cannot open {place.path}: {cause_of(error)}.") from error
            yield Scan(place.prefix)  # so that it shows as unreadable instead of vanishing with its scans
            return
        yield from self.files(place, files)
        classes = class_folders(folders, place.in_other_subsets)
        subsets = [name for name in folders if name.upper() in SUBSET_FOLDERS]
        for name in folders:
            others: list[str] = []
            if name in subsets and len(subsets) > 1:
                with suppress(OSError):
                    others = _listing(place.path / subsets[subsets.index(name) - 1])[1]
            label = name.upper() if name in classes else place.label
            yield from self.folder(Place(place.path / name, f"{place.prefix}{name}/", label, tuple(others)))

    def files(self, place: Place, names: list[str]) -> Iterator[Scan]:
        above = place.path.as_posix().upper()
        claimed = set() if place.prefix else set(self._tables)
        exported = set()
        for name in [name for name in names if name[-4:].lower() == ".xml"]:
            for scan in self._export(place, name, claimed):
                exported.add(suffix_of(scan.path))
                yield self._named(scan, place, above, scan.path, scan.volume)
        # Left from another export, it could be a localizer or someone else's scan.
        for name in [name for name in names if exported and name not in claimed and suffix_of(name) in exported]:
            claimed.add(name)
            self._findings.skip(place.prefix + name, "not listed in the Heidelberg XML beside it")
        kinds = {name: BY_SUFFIX.get(suffix_of(name)) for name in names if name not in claimed}
        names = [name for name, kind in kinds.items() if self._may_be_scan(place, name, kind, len(names))]
        pictures = [name for name in names if kinds[name] in (PICTURE, TIFF)]
        slices = (place.prefix or "./") * self._are_slices(pictures, above, place)
        lone = Scan("", source=SLICES * bool(slices))
        series: dict[str, list[tuple[int, Scan]]] = defaultdict(list)
        for name in names:
            if kinds[name] == PICTURE:  # never opened here, or a large folder would list slowly
                yield self._named(lone, place, above, name, slices)
                continue
            try:
                contents = scans_in(place.path / name)
            except NotAScan as error:
                self._findings.skip(place.prefix + name, str(error))
                continue
            except UnreadableScan as error:
                if suffix_of(name) in BY_SUFFIX | CLOSED_FORMATS or _holds_bytes(place.path / name):
                    yield self._named(Scan("", problem=str(error)), place, above, name, slices)
                else:
                    self._findings.skip(place.prefix + name, str(error))
                continue
            for part, reason in contents.skipped:
                self._findings.skip(f"{place.prefix}{name}: {part}", reason)
            for scan in contents.scans:
                if contents.series:
                    series[contents.series].append((contents.place, self._named(scan, place, above, name, "")))
                elif len(contents.scans) > 1:
                    yield self._named(scan, place, above, name, f"{place.prefix}{name} {scan.volume}".strip())
                else:
                    yield self._named(scan if scan.source else lone, place, above, name, slices * (not scan.source))
        for own in series.values():
            ordered = [scan for _, scan in sorted(own, key=lambda pair: pair[0])]
            yield from (replace(scan, volume=f"series of {ordered[0].path}" * (len(own) > 1)) for scan in ordered)

    def _may_be_scan(self, place: Place, name: str, kind: str | None, among: int) -> bool:
        """DICOM files often have no extension, or dots in their names, so all but the known others are looked into."""
        reason = None
        if kind is None:
            reason = OTHER_FILES.get(suffix_of(name))
        elif kind in (PICTURE, TIFF) and LOCALIZER_NAME.search(name):
            reason = LOCALIZER
        if reason and among > 1:
            self._findings.skip(place.prefix + name, reason)
        return not (reason and among > 1)

    def _export(self, place: Place, name: str, claimed: set[str]) -> Iterator[Scan]:
        claimed.add(name)
        try:
            scans, others = read_export(place.path / name)
            on_disk = {each.lower(): each for each in _listing(place.path)[0]}
        except NotAScan as error:
            self._findings.skip(place.prefix + name, str(error))
            return
        except UnreadableScan as error:
            yield Scan(name, problem=str(error))
            return
        for other in {on_disk[each.lower()] for each in others if each.lower() in on_disk} - claimed:
            claimed.add(other)
            self._findings.skip(place.prefix + other, LOCALIZER)
        sizes = Counter(scan.volume for scan in scans)
        for scan in scans:
            if (file := on_disk.get(scan.path.lower(), scan.path)) not in claimed:
                claimed.add(file)
                volume = f"{place.prefix}{name} {scan.volume}" * (sizes[scan.volume] > 1)
                yield replace(scan, path=file, volume=volume)

    def _are_slices(self, pictures: list[str], above: str, place: Place) -> bool:
        if not self._corrections.slices or len(pictures) < 2:
            return False
        stated = stated_by(above, pictures[0], place.label)
        if stated.source in (DUKE, NEH):
            return True
        if stated.patient or stated.label == above.rpartition("/")[2] or len(pictures) not in SLICES_IN_A_VOLUME:
            return False
        parts = [match for name in pictures if (match := NUMBERED.fullmatch(name))]
        numbers = [int(match[2]) for match in parts]
        alike = len({(match[1], match[3]) for match in parts}) == 1
        return alike and numbers in (list(range(len(pictures))), list(range(1, len(pictures) + 1)))

    def _named(self, header: Scan, place: Place, above: str, name: str, volume: str) -> Scan:
        """What a file says of itself comes before what its path says."""
        stated, path = stated_by(above, name, place.label), place.prefix + name
        return Scan(
            path,
            header.frame,
            _chosen(self._corrections.patients, header.patient or stated.patient, place),
            _chosen(self._corrections.labels, stated.label, place).upper(),
            stated.source if stated.patient and not header.patient else header.source or stated.source,
            volume,
            header.eye or eye_in(path if place.prefix else f"{place.path.name}/{name}"),
            header.date,
            header.spacing,
            header.problem,
            header.pattern,
            header.position,
        )


def _chosen(origin: Origin, recognised: str, place: Place) -> str:
    if origin == "recognised":
        return recognised
    folders = [name for name in place.prefix.split("/")[:-1] if name.upper() not in {"OD", "OS", *SUBSET_FOLDERS}]
    return folders[-1 if origin == "own folder" else 0] if folders and origin != "none" else ""


def _listing(folder: Path) -> tuple[list[str], list[str]]:
    """The names of its files and of its folders."""
    files: list[str] = []
    folders: list[str] = []
    with os.scandir(folder) as entries:
        for entry in giving_way(entries):
            if not entry.name.startswith(JUNK_STARTS) and entry.name.lower() not in JUNK:
                # Unlike the entry's own test, this one survives a link that points at itself.
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
                (folders if is_folder else files).append(entry.name)
    return sorted(files, key=natural_order), sorted(folders, key=natural_order)


def natural_order(name: str) -> str:
    """2 before 10. natsort's key alone takes longer than listing a folder should, and comparing its tuples would hold
    the window."""
    return DIGITS.sub(_by_length, normalize("NFD", name.casefold()))


def _by_length(number: re.Match) -> str:
    return f"\0{chr(len(digits := number[0].lstrip('0')))}{digits}"


def _holds_bytes(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
