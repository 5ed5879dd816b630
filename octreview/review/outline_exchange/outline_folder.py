"""Masks and lines in files are matched to the scans that they outline, and read as drawings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from octreview.cache import Cache
from octreview.domain.outline import Drawing, FindingMask, LayerLines, Part, Provenance, Source
from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.drawing.lines import uncrossed
from octreview.review.drawing.packing import pack
from octreview.review.measuring.folder_measurement import series_of
from octreview.review.outline_exchange.legend import NOT_OUTLINED, SEGMENTER_LEGEND, Legend, mask_from
from octreview.review.outline_exchange.manifest import MANIFEST, ExportedPart, ExportedScan, Manifest, read_manifest
from octreview.review.project.record import attachment_digest
from octreview.scans.decoding.digests import digests_of
from octreview.scans.decoding.pixel_digests import cached_pixel_digest
from octreview.scans.folder import ScanFolder
from octreview.scans.given_outlines import OutlineFiles, files_under, find_outline_files, read_lines, read_mask
from octreview.scans.outline_files import is_outline_file

NIFTI = (".nii", ".nii.gz")
SAMPLED_MASKS = 300
MOST_NUMBERS = 40  # a picture with more is no mask
Key = tuple[str, int]  # a scan's path and frame


@dataclass
class OutlineFolder:
    """Make one with `beside_scans` or `at`. It is thread-safe."""

    root: Path
    folder: ScanFolder  # of the scans
    source: Source
    files: dict[Key, OutlineFiles]
    series: dict[Key, Series]
    legend: Legend | None = None  # if the files state it
    reader: str = ""  # likewise
    exported: dict[Key, ExportedScan] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)  # the files, or the exported scans, that no scan here fits

    @classmethod
    def beside_scans(cls, folder: ScanFolder, scans: Sequence[Scan]) -> "OutlineFolder":
        """Find the data set's own outlines."""
        found = _by_key(scans, find_outline_files(folder.root, scans))
        return cls(folder.root, folder, Source.DATA_SET, found, _series_by_key(scans))

    @classmethod
    def at(cls, path: Path, folder: ScanFolder, scans: Sequence[Scan], cache: Cache) -> "OutlineFolder":
        """Take a folder of outlines, or one file of them."""
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        root = path if path.is_dir() else path.parent
        outlines = cls(root, folder, Source.FILE, {}, _series_by_key(scans))
        manifest = next((place / MANIFEST for place in (root, *root.parents) if (place / MANIFEST).is_file()), None)
        if manifest:
            outlines._follow(read_manifest(manifest), manifest.parent, path, scans, cache)
        if not (outlines.files or outlines.unmatched):
            outlines.root = root
            outlines._match_by_name(list(files_under(path)) if path.is_dir() else [path.name], scans)
        return outlines

    @property
    def has_masks(self) -> bool:
        return any(files.mask for files in self.files.values())

    def numbers(self, scans: Sequence[Scan]) -> list[int]:
        """Return those that the masks hold, less 0. Of many masks, an even sample is read."""
        masked = [scan for scan in scans if self.files.get(_key(scan), OutlineFiles()).mask]
        found: set[int] = set()
        for scan in masked[:: len(masked) // SAMPLED_MASKS + 1]:
            pixels = self.folder.read(scan).pixels if self._is_nifti(scan) else np.zeros((0, 0))
            numbers = None if pixels is None else self._numbers(scan, pixels.shape)
            if numbers is not None:
                found.update(np.unique(numbers[numbers != 0]).astype(int).tolist())
            if len(found) > MOST_NUMBERS:
                raise UserError(f"{self.files[_key(scan)].mask} has too many grey levels to be a mask.")
        return sorted(found)

    def drawing(self, scan: Scan, shape: tuple[int, ...], legend: Legend) -> Drawing:
        """`shape` is that of the scan's picture."""
        files = self.files.get(_key(scan), OutlineFiles())
        mask = self._mask(scan, shape, legend) if files.mask else None
        lines = self._lines(files.lines, shape) if files.lines else None
        exported = self.exported.get(_key(scan))
        drawing = Drawing()
        for part, stated in ((mask, exported and exported.mask), (lines, exported and exported.lines)):
            provenance = Provenance(
                began_as=self.source, proposed_by="segmenter" if self.source == Source.MODEL else ""
            )
            if part and stated:
                provenance = _stated_provenance(part, stated)
            if part:
                drawing = drawing.with_part(replace(part, provenance=provenance))
        return drawing

    def _is_nifti(self, scan: Scan) -> bool:
        return self.files[_key(scan)].mask.lower().endswith(NIFTI)

    def _numbers(self, scan: Scan, shape: tuple[int, ...]) -> NDArray | None:
        files = self.files[_key(scan)]
        if not self._is_nifti(scan):
            return read_mask(self.root, files)
        from octreview.review.outline_exchange.nifti_masks import read_nifti  # nibabel is slow to import

        numbers = read_nifti(self.root / files.mask, self.folder, self.series[_key(scan)], shape)[files.mask_frame]
        return None if (numbers == NOT_OUTLINED).all() else numbers

    def _mask(self, scan: Scan, shape: tuple[int, ...], legend: Legend) -> FindingMask | None:
        file = self.files[_key(scan)].mask
        numbers = self._numbers(scan, shape)
        if numbers is None:
            return None
        if numbers.shape != shape:
            raise UserError(
                f"{file} is {numbers.shape[1]} × {numbers.shape[0]}, but its scan is {shape[1]} × {shape[0]}."
            )
        exported = self.exported.get(_key(scan))
        if exported and exported.mask:
            spoken_for = exported.mask.findings
            legend = {
                number: mask_class
                for number, mask_class in legend.items()
                if mask_class is None or mask_class.name in spoken_for or (numbers == number).any()
            }
        return mask_from(numbers, legend, file)

    def _lines(self, file: str, shape: tuple[int, ...]) -> LayerLines | None:
        """Graders' lines may cross by a hair, or leave the picture at its edge."""
        rows, columns = shape
        heights, without_retina = read_lines(self.root / file, columns)
        if np.isnan(heights).all() and not without_retina.any():
            return None
        if ((heights < 0) | (heights > rows)).sum() > np.isfinite(heights).sum() / 2:
            raise UserError(f"{file} has most of its lines outside the scan's {rows} rows. Give heights in pixels.")
        ordered = uncrossed(heights)
        if (ordered > heights + 1).sum() > np.isfinite(heights).sum() / 4:
            raise UserError(f"{file} has its lines out of order. Heights count down from the top of the picture.")
        return LayerLines(ordered.clip(0, rows), without_retina, rows)

    def _follow(self, manifest: Manifest, root: Path, chosen: Path, scans: Sequence[Scan], cache: Cache) -> None:
        """Outlines follow a renamed file, and never go to pixels that have changed."""
        self.root = root
        within = PurePosixPath(chosen.relative_to(root).as_posix())
        find = _finder(self.folder, scans, cache)
        for exported in manifest.scans:
            mask, lines = (
                part if part and PurePosixPath(part.file).is_relative_to(within) else None
                for part in (exported.mask, exported.lines)
            )
            if not (mask or lines):
                continue
            self.reader = manifest.reader
            self.legend = {finding.number: finding.mask_class for finding in manifest.findings}
            if scan := find(exported):
                self.exported[_key(scan)] = exported
                files = OutlineFiles(lines=lines.file if lines else "")
                self.files[_key(scan)] = files._replace(mask=mask.file, mask_frame=mask.slice) if mask else files
                if mask and mask.slice >= len(self.series[_key(scan)].scans):
                    raise UserError(f"{mask.file} has more slices than its series has here.")
            else:
                self.unmatched.append(exported.path)

    def _match_by_name(self, paths: Sequence[str], scans: Sequence[Scan]) -> None:
        own = {(self.folder.root / scan.path).resolve() for scan in scans} if _overlap(self.root, self.folder) else ()
        paths = [path for path in paths if not own or (self.root / path).resolve() not in own]
        self.files = _by_key(scans, find_outline_files(self.root, scans, paths))
        used = {path for files in self.files.values() for path in (files.mask, files.lines)}
        volumes = [series for series in series_of(scans) if series.is_volume]
        niftis = [path for path in paths if path.lower().endswith(NIFTI)]
        for path in set(niftis) - used:
            named = [series for series in volumes if path.endswith(f"{volume_name(series)}.nii.gz")]
            fitting = volumes if len(niftis) == len(volumes) == 1 else named
            if len(fitting) == 1:
                used.add(path)
                for number, scan in enumerate(fitting[0].scans):
                    files = self.files.get(_key(scan), OutlineFiles())
                    self.files[_key(scan)] = files._replace(mask=path, mask_frame=number)
        self.unmatched = sorted(path for path in paths if path not in used and path.lower().endswith((*NIFTI, ".png")))
        masks = [self.root / files.mask for files in self.files.values() if files.mask]
        if masks and all(mask.suffix == ".png" and is_outline_file(mask) for mask in masks):
            self.legend = SEGMENTER_LEGEND
            self.source = Source.MODEL


def volume_name(series: Series) -> str:
    """Name a series' file of masks. It is safe as a file's name, but need not be unique."""
    first = series.scans[0]
    name = first.volume if series.is_volume else f"{first.path}.{first.frame}"
    return re.sub(r"[^\w.-]+", "_", name).strip("._")[-150:] or "volume"


def _stated_provenance(part: Part, stated: ExportedPart) -> Provenance:
    """An outline that was drawn from nothing stays so, unless it has been edited with who knows what in sight."""
    began_as = stated.began_as
    if began_as == Source.NONE and attachment_digest(pack(part)) != stated.revision:
        began_as = Source.FILE
    return Provenance("", began_as, stated.proposed_by, stated.based_on)


def _finder(folder: ScanFolder, scans: Sequence[Scan], cache: Cache) -> Callable[[ExportedScan], Scan | None]:
    by_key = {_key(scan): scan for scan in scans}
    by_digest: dict[Key, list[Scan]] = {}

    def find(exported: ExportedScan) -> Scan | None:
        if scan := by_key.get((exported.path, exported.frame)):
            file = folder.root / scan.path
            if digests_of([file], cache) == [exported.digest]:
                return scan
            if exported.pixels and cached_pixel_digest(file, scan.frame, cache) == exported.pixels:
                return scan
        if not by_digest:  # only now is every file read
            for scan, digest in zip(scans, digests_of([folder.root / scan.path for scan in scans], cache), strict=True):
                by_digest.setdefault((digest, scan.frame), []).append(scan)
        copies = by_digest.get((exported.digest, exported.frame), [])
        return copies[0] if len(copies) == 1 else None

    return find


def _overlap(root: Path, folder: ScanFolder) -> bool:
    one, other = root.resolve(), folder.root.resolve()
    return one.is_relative_to(other) or other.is_relative_to(one)


def _key(scan: Scan) -> Key:
    return scan.path, scan.frame


def _by_key(scans: Sequence[Scan], found: Sequence[OutlineFiles]) -> dict[Key, OutlineFiles]:
    return {_key(scan): files for scan, files in zip(scans, found, strict=True) if files.mask or files.lines}


def _series_by_key(scans: Sequence[Scan]) -> dict[Key, Series]:
    return {_key(scan): series for series in series_of(scans) for scan in series.scans}
