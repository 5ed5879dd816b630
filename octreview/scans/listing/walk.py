"""This walks down a folder and turns its files into scans."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from unicodedata import normalize

from octreview.cache import Cache
from octreview.domain.scan import PRINTOUT, Scan
from octreview.errors import UserError, cause_of
from octreview.scans.corrections import Corrections, ListingNotes, Origin
from octreview.scans.decoding.decode import BY_SUFFIX, CLOSED_FORMATS, PDF, PICTURE, PICTURES, scans_in, suffix_of
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.dicom.series import FolderSeries, Localizer
from octreview.scans.formats.heidelberg.xml_export import read_export
from octreview.scans.formats.page import Pages
from octreview.scans.labels.from_paths import DUKE, NEH, SUBSET_FOLDERS, class_folders, eye_in, stated_by
from octreview.scans.limits import LOCALIZER, NotAScan, UnreadableScan
from octreview.scans.listing.heyex_names import PictureFinder, exports_among
from octreview.scans.listing.masks import MASKS, mask_files, mask_folders
from octreview.scans.listing.numbered import SLICES, SLICES_IN_A_VOLUME, VolumeCheck, missing_numbers
from octreview.scans.listing.page_listing import LOOKED_AT_ONCE, PageListing
from octreview.scans.outline_files import OUTLINES, outlines_among
from octreview.support.parallel import QUICK_ITEMS, batches, giving_way
from octreview.support.text import numbers_in_words

NUMBER = re.compile(r"([0-9]+)")
KEYS_AT_ONCE = 500  # names are joined for their sort keys, since a call for each takes twice as long
JUNK_STARTS = (".", "__MACOSX", "~$")
JUNK_NAMES = {"thumbs.db", "desktop.ini"}
LOCALIZER_NAME = re.compile(
    r"(?:.*[_ -])?(?:locali[sz]er|slo|fundus|en-?face)[_ -]?\d*\.\w+", re.IGNORECASE | re.DOTALL
)
OTHER_FILES = {
    **dict.fromkeys((".txt", ".json", ".csv", ".tsv", ".xlsx", ".md", ".zip", ".log"), "not a scan format"),
    **dict.fromkeys((".raw", ".zraw"), "bare pixels, which are read only through an .mhd file"),
    **dict.fromkeys((".xls", ".ods"), "a table that is read only if saved as XLSX or CSV"),
}
DICOM_INDEX = "DICOMDIR"
NOT_NAMES = {"OD", "OS", *SUBSET_FOLDERS}  # folders that name neither a patient nor a class


@dataclass(frozen=True)
class Subfolder:
    """The opened folder, or one on the way down from it."""

    path: Path
    prefix: str = ""  # relative to the opened folder, ending in a slash unless empty
    label: str = ""  # of the nearest class folder
    in_other_subsets: tuple[str, ...] = ()  # the subfolders of a sibling, where this is train or test

    @cached_property
    def in_capitals(self) -> str:
        return self.path.as_posix().upper()

    @cached_property
    def names_by_origin(self) -> dict[Origin, str]:
        """The folder names that the user can choose as labels or patients."""
        names = [name for name in self.prefix.split("/")[:-1] if name.upper() not in NOT_NAMES]
        return {"own folder": names[-1], "top folder": names[0]} if names else {}

    @cached_property
    def picture_finder(self) -> PictureFinder:
        return PictureFinder([name for name in _listing(self.path)[0] if BY_SUFFIX.get(suffix_of(name)) in PICTURES])


class Walk:
    """One pass over a folder. It yields scans in natural order, and those of each folder as soon as it is listed."""

    def __init__(
        self,
        corrections: Corrections,
        notes: ListingNotes,
        table_names: set[str],
        cache: Cache,
        only: Collection[str] | None = None,
    ) -> None:
        """With `only`, it lists just the files of the subfolders that have those prefixes."""
        self._only = only
        self._corrections = corrections
        self._notes = notes
        self._table_names = table_names
        self._visited: set[Path] = set()
        self._volume_check = VolumeCheck(cache)
        self._pages = PageListing(cache, notes.quick)
        self._header_warnings: list[str] = []
        self._volumes_with_gaps: list[str] = []

    def scans(self, root: Path, only_file: str = "") -> Iterator[Scan]:
        if only_file:
            yield from self._files(Subfolder(root), [only_file])
        else:
            yield from self._folder(Subfolder(root))
        self._notes.has_unopened_pictures = self._pages.has_left_unopened
        if warnings := self._header_warnings:
            self._notes.warnings.append(f"{warnings[0]}. Such dates are not used ({len(warnings):,} in all).")
        if gaps := self._volumes_with_gaps:
            self._notes.warnings.append(f"{gaps[0]}. Such a volume is read as lone scans ({len(gaps):,} in all).")

    def _folder(self, folder: Subfolder) -> Iterator[Scan]:
        if self._only is not None and not any(prefix.startswith(folder.prefix) for prefix in self._only):
            return
        target = folder.path.resolve()
        if target in self._visited:
            self._notes.skip(folder.prefix, "a link to a folder that is already listed")
            return
        self._visited.add(target)
        self._notes.folder_times[folder.prefix] = modification_time(folder.path)
        try:
            file_names, folder_names = _listing(folder.path)
        except OSError as error:
            if not folder.prefix:
                raise UserError(f"Cannot open {folder.path}: {cause_of(error)}.") from error
            yield Scan(folder.prefix)  # so that it shows as unreadable instead of vanishing with its scans
            return
        if self._only is None or folder.prefix in self._only:
            yield from self._files(folder, file_names)
        masks = mask_folders(folder_names, file_names)
        for name in masks:
            self._notes.skip(f"{folder.prefix}{name}/", MASKS)
        for subfolder in _subfolders(folder, [name for name in folder_names if name not in masks]):
            yield from self._folder(subfolder)

    def _files(self, folder: Subfolder, names: list[str]) -> Iterator[Scan]:
        handled = set() if folder.prefix else set(self._table_names)
        if len(names) > 1:
            for name in sorted(outlines_among(folder.path, names)):
                handled.add(name)
                self._notes.skip(folder.prefix + name, OUTLINES)
        yield from self._heidelberg_exports(folder, names, handled)
        kinds = {name: BY_SUFFIX.get(suffix_of(name)) for name in names if name not in handled}
        if len(names) > 1:  # a file on its own is always tried
            for name, reason in _ruled_out_by_name(kinds):
                self._notes.skip(folder.prefix + name, reason)
                del kinds[name]
        yield from self._exports_without_xml(folder, kinds)
        picture = self._picture_header(folder, _pictures(kinds))
        series = FolderSeries()
        for batch in batches(list(kinds), LOOKED_AT_ONCE):
            printouts = self._pages.printouts(folder.path, [name for name in batch if kinds[name] in PICTURES])
            for name in batch:
                if name in printouts:
                    yield from self._lone_frames(folder, name, printouts[name], Scan(""))
                elif kinds[name] == PICTURE:
                    yield self._scan(picture, folder, name, picture.volume)
                elif kinds[name] == PDF:
                    yield from self._pdf(folder, name)
                else:
                    yield from self._file(folder, name, picture, series)
        for path in sorted(series.referenced_paths()):
            self._notes.skip(path, LOCALIZER)
        yield from series.scans()

    def _lone_frames(self, folder: Subfolder, name: str, frames: Sequence[int], header: Scan) -> Iterator[Scan]:
        """The B-scans of a printout form no volume, since they may be of both eyes or of several visits."""
        for frame in frames:
            yield self._scan(replace(header, frame=frame, source=PRINTOUT), folder, name, "")

    def _pdf(self, folder: Subfolder, name: str) -> Iterator[Scan]:
        try:
            listing = self._pages.pdf(folder.path / name)
        except UnreadableScan as error:
            yield self._scan(Scan("", problem=str(error)), folder, name, "")
            return
        if listing.refusal:
            self._notes.skip(folder.prefix + name, listing.refusal)
        for part, reason in listing.skipped:
            self._notes.skip(f"{folder.prefix}{name}: {part}", reason)
        yield from self._lone_frames(folder, name, range(listing.frames), Scan(""))

    def _file(self, folder: Subfolder, name: str, picture: Scan, series: FolderSeries) -> Iterator[Scan]:
        contents = self._open(folder, name, series)
        if isinstance(contents, UnreadableScan):
            yield self._scan(Scan("", problem=str(contents)), folder, name, picture.volume)
        elif contents is None:
            return
        elif frames := self._frames_of_filed_printout(contents, folder.path / name):
            yield from self._lone_frames(folder, name, frames, contents.scans[0])
        elif contents.placements:
            yield from series.add(contents, list(self._scans_of_file(contents, picture, folder, name)))
        else:
            yield from self._scans_of_file(contents, picture, folder, name)

    def _frames_of_filed_printout(self, contents: Contents, path: Path) -> list[int]:
        """An archive files a printout as DICOM: as a PDF within it, or as a capture of the page."""
        if not isinstance(contents, Pages) or BY_SUFFIX.get(suffix_of(path.name)) in PICTURES:
            return []
        if contents.scans[0].source == PRINTOUT:
            return [scan.frame for scan in contents.scans]
        return self._pages.frames_of(path)

    def _open(self, folder: Subfolder, name: str, series: FolderSeries) -> Contents | UnreadableScan | None:
        """Return what the header says, or why a scan cannot be read, or None for a file that is skipped."""
        try:
            contents = scans_in(folder.path / name)
        except UnreadableScan as error:
            if isinstance(error, Localizer):
                series.add_localizer(error)
            may_be_scan = suffix_of(name) in BY_SUFFIX | CLOSED_FORMATS or _holds_bytes(folder.path / name)
            if may_be_scan and not isinstance(error, NotAScan):
                return error
            self._notes.skip(folder.prefix + name, str(error))
            return None
        for part, reason in contents.skipped:
            self._notes.skip(f"{folder.prefix}{name}: {part}", reason)
        self._header_warnings += [f"{folder.prefix}{name}: {problem}" for problem in contents.date_problems]
        return contents

    def _scans_of_file(self, contents: Contents, picture: Scan, folder: Subfolder, name: str) -> Iterator[Scan]:
        if len(contents.scans) > 1:
            for header in contents.scans:
                yield self._scan(header, folder, name, f"{folder.prefix}{name} {header.volume}".strip())
        elif contents.scans[0].source:
            yield self._scan(contents.scans[0], folder, name, "")
        else:  # a TIFF of one page is a picture like any other
            yield self._scan(picture, folder, name, picture.volume)

    def _heidelberg_exports(self, folder: Subfolder, names: list[str], handled: set[str]) -> Iterator[Scan]:
        """Yield the scans that XML files list, and add each file that is dealt with to `handled`."""
        exported_suffixes = set()
        for name in names:
            if name[-4:].lower() == ".xml":
                for header in self._heidelberg_export(folder, name, handled):
                    exported_suffixes.add(suffix_of(header.path))
                    yield self._scan(header, folder, header.path, header.volume)
        if not exported_suffixes:
            return
        for name in names:
            # Left from another export, it could be a localizer or someone else's scan.
            if name not in handled and suffix_of(name) in exported_suffixes:
                handled.add(name)
                self._notes.skip(folder.prefix + name, "not listed in the Heidelberg XML beside it")

    def _heidelberg_export(self, folder: Subfolder, name: str, handled: set[str]) -> Iterator[Scan]:
        handled.add(name)
        try:
            headers, localizers = read_export(folder.path / name)
        except NotAScan as error:
            self._notes.skip(folder.prefix + name, str(error))
            return
        except UnreadableScan as error:
            yield Scan(name, problem=str(error))
            return
        for listed in localizers:
            file = folder.picture_finder.find(listed)
            if file not in handled and (folder.path / file).is_file():
                handled.add(file)
                self._notes.skip(folder.prefix + file, LOCALIZER)
        slice_counts = Counter(header.volume for header in headers)
        for header in headers:
            file = folder.picture_finder.find(header.path)
            if file not in handled:
                handled.add(file)
                volume = f"{folder.prefix}{name} {header.volume}" if slice_counts[header.volume] > 1 else ""
                yield replace(header, path=file, volume=volume)

    def _exports_without_xml(self, folder: Subfolder, kinds: dict[str, str | None]) -> Iterator[Scan]:
        """Yield the volumes among pictures that HEYEX has named, and take their files out of `kinds`."""
        if not self._corrections.slices:
            return
        for localizer, slices in exports_among(folder.path, _pictures(kinds)):
            if len(slices) not in SLICES_IN_A_VOLUME or not self._volume_check.is_volume(folder.path, slices):
                continue
            if localizer:
                self._notes.skip(folder.prefix + localizer, LOCALIZER)
                del kinds[localizer]
            header = Scan("", source=SLICES, starts_below=True)  # as HEYEX exports a raster
            for name in slices:
                yield self._scan(header, folder, name, f"series of {folder.prefix}{slices[0]}")
                del kinds[name]

    def _picture_header(self, folder: Subfolder, pictures: list[str]) -> Scan:
        """Pictures have no header of their own. Return the one that those of this folder share."""
        if self._are_slices(folder, pictures):
            return Scan("", source=SLICES, volume=folder.prefix or "./")
        return Scan("")

    def _are_slices(self, folder: Subfolder, pictures: list[str]) -> bool:
        if not self._corrections.slices or len(pictures) < 2:
            return False
        stated = stated_by(folder.in_capitals, pictures[0], folder.label)
        if stated.source in (DUKE, NEH):
            return True
        if stated.patient or stated.label == folder.path.name.upper():
            return False
        missing = missing_numbers(pictures)
        if missing is None or not self._volume_check.is_volume(folder.path, pictures):
            return False
        if missing:
            name = folder.prefix or folder.path.name
            self._volumes_with_gaps.append(f"{name} lacks {numbers_in_words(missing, 'slice')}")
        return not missing

    def _scan(self, header: Scan, folder: Subfolder, name: str, volume: str) -> Scan:
        """Add what the path says to a header. What a file says of itself comes first."""
        stated = stated_by(folder.in_capitals, name, folder.label)
        path = folder.prefix + name
        patient = header.patient or stated.patient
        if self._corrections.patients == "none":
            patient = ""
        elif not patient and self._corrections.patients != "recognised":
            patient = folder.names_by_origin.get(self._corrections.patients, "")
        label = stated.label
        if self._corrections.labels != "recognised":
            label = folder.names_by_origin.get(self._corrections.labels, "").upper()
        source = header.source or stated.source
        if stated.patient and not header.patient:
            source = stated.source
        eye = header.eye or eye_in(path if folder.prefix else f"{folder.path.name}/{name}")
        # `replace` would be plainer, but takes several times as long for each of a hundred thousand files.
        return Scan(
            path,
            header.frame,
            patient,
            label,
            source,
            volume,
            eye,
            header.date,
            header.spacing,
            header.problem,
            header.pattern,
            header.position,
            header.slice_gap,
            header.optic_disc,
            header.starts_below,
        )


def modification_time(folder: Path) -> int:
    """It is 0 for a folder that has gone."""
    try:
        return folder.stat().st_mtime_ns
    except OSError:
        return 0


def _pictures(kinds: dict[str, str | None]) -> list[str]:
    return [name for name, kind in kinds.items() if kind in PICTURES]


def _ruled_out_by_name(kinds: dict[str, str | None]) -> list[tuple[str, str]]:
    """Return names with reasons. DICOM files often have no extension, or dots in their names, so those are tried."""
    all_names = "/".join(kinds).lower()  # one search of this spares most folders a search of each name
    has_localizers = any(word in all_names for word in ("locali", "slo", "fundus", "face"))
    masks = mask_files(kinds, all_names)
    if not masks and not has_localizers and all(kinds.values()):
        return []
    ruled_out = []
    for name, kind in kinds.items():
        if name in masks:
            ruled_out.append((name, MASKS))
        elif kind is None and suffix_of(name) in OTHER_FILES:
            ruled_out.append((name, OTHER_FILES[suffix_of(name)]))
        elif kind is None and name.upper() == DICOM_INDEX:
            ruled_out.append((name, "an index of DICOM files, which are read themselves"))
        elif has_localizers and kind in PICTURES and LOCALIZER_NAME.fullmatch(name):
            ruled_out.append((name, LOCALIZER))
    return ruled_out


def _subfolders(parent: Subfolder, names: list[str]) -> Iterator[Subfolder]:
    classes = class_folders(names, parent.in_other_subsets)
    subsets = [name for name in names if name.upper() in SUBSET_FOLDERS]
    for name in names:
        in_other_subset: list[str] = []
        if name in subsets and len(subsets) > 1:
            other_subset = subsets[subsets.index(name) - 1]
            with suppress(OSError):
                in_other_subset = _listing(parent.path / other_subset)[1]
        label = name.upper() if name in classes else parent.label
        yield Subfolder(parent.path / name, f"{parent.prefix}{name}/", label, tuple(in_other_subset))


def _listing(folder: Path) -> tuple[list[str], list[str]]:
    """Return the names of its files and of its folders."""
    files: list[str] = []
    folders: list[str] = []
    with os.scandir(folder) as entries:
        for entry in giving_way(entries, QUICK_ITEMS):
            name = entry.name
            if name.startswith(JUNK_STARTS) or name.lower() in JUNK_NAMES:
                continue
            # Unlike the entry's own test for a folder, isdir survives a link that points at itself.
            if entry.is_file(follow_symlinks=False) or not os.path.isdir(entry):  # noqa: PTH112
                files.append(name)
            else:
                folders.append(name)
    return _in_natural_order(files), _in_natural_order(folders)


def _in_natural_order(names: list[str]) -> list[str]:
    """Sort 2 before 10.

    natsort's key alone takes longer than listing a folder should, and comparing its tuples would hold the window.
    """
    keys: list[str] = []
    for batch in giving_way(batches(names, KEYS_AT_ONCE)):
        pieces = NUMBER.split(normalize("NFD", "/".join(batch).casefold()))  # text and numbers alternate
        pieces[1::2] = map(_length_then_digits, pieces[1::2])
        keys += "".join(pieces).split("/")
    order = sorted(range(len(names)), key=keys.__getitem__)
    return [names[place] for place in order]


@lru_cache(8192)
def _length_then_digits(number: str) -> str:
    digits = number.lstrip("0")
    return f"\0{chr(len(digits))}{digits}"


def _holds_bytes(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
