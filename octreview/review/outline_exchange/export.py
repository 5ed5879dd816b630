"""One reader's masks, lines and marks are written into a new folder, with a manifest."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor
from PIL.PngImagePlugin import PngInfo

from octreview.domain.outline import FindingMask, LayerLines, Part
from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.errors import UserError, cause_of
from octreview.review.drawing.findings import Finding, findings_of
from octreview.review.drawing.store import Whose, checked_reader, drawn_records, read_parts, worked_entries
from octreview.review.entry import Entry
from octreview.review.exchange.coco import write_coco
from octreview.review.marks import marks_of
from octreview.review.measuring.folder_measurement import series_of
from octreview.review.outline_exchange.labelme import write_labelme
from octreview.review.outline_exchange.legend import NOT_OUTLINED
from octreview.review.outline_exchange.manifest import MANIFEST, ExportedPart, ExportedScan, Manifest
from octreview.review.outline_exchange.outline_folder import volume_name
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.record import Record
from octreview.review.readers.blinding import without_text
from octreview.scans.outline_files import lines_as_csv
from octreview.support.parallel import Progress, no_progress, watched
from octreview.support.storage import filling, is_in_use, replacing, write_text
from octreview.support.text import counted

COCO_FILE = "marks.json"


class MaskFormat(StrEnum):
    PNG = "png"
    NIFTI = "nifti"


class MarkFormat(StrEnum):
    COCO = "coco"
    LABELME = "labelme"


@dataclass
class Exported:
    reader: str
    masks: int = 0
    lines: int = 0
    marks: int = 0

    def in_words(self) -> str:
        lines = f"the lines of {counted(self.lines, 'scan')}"
        return f"{counted(self.masks, 'mask')}, {lines} and {counted(self.marks, 'mark')} by {self.reader}"


def readers_with_work(entries: Sequence[Entry]) -> list[str]:
    """Return those who have a mask, lines or a mark."""
    return sorted({record.reader for entry in entries for record in (*drawn_records(entry.work), *entry.work.marks)})


def export_outlines(
    book: GradeBook,
    scans: Sequence[Scan],
    out: Path,
    usual_colour: Callable[[str], str],
    reader: str = "",
    mask_format: MaskFormat = MaskFormat.PNG,
    mark_format: MarkFormat = MarkFormat.COCO,
    progress: Progress = no_progress,
) -> Exported:
    """The reader may be left out if there is only one. No proposal is written that the reader has not taken over."""
    _check_is_new(out, book.root)
    entries = worked_entries(book, scans)
    reader = _one_reader(reader, readers_with_work(entries))
    by_scan = {entry.scan: entry for entry in entries}
    worked = [series for series in series_of(scans) if not by_scan.keys().isdisjoint(series.scans)]
    with filling(out) as draft:
        writer = _Writer(book, draft, reader, usual_colour)
        for series in watched(worked, "Writing outlines", len(worked), progress):
            writer.write_series(series, [by_scan.get(scan) for scan in series.scans], mask_format)
        writer.write_marks(entries, mark_format)
        writer.write_manifest()
    return writer.counts


def _check_is_new(out: Path, scans_root: Path) -> None:
    """An earlier export may have been edited in another tool, so it is never replaced."""
    try:
        if is_in_use(out):
            raise UserError(f"{out} is in use. Give the outlines a new folder.")
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {cause_of(error)}.") from error
    if out.resolve().is_relative_to(scans_root.resolve()):
        raise UserError(f"{out} is among the scans, where nothing is written. Give the outlines another folder.")


def _one_reader(named: str, readers: Sequence[str]) -> str:
    if named:
        return checked_reader(named, readers, "outlines or marks")
    if not readers:
        raise UserError("No reader has outlined or marked these scans. `measure --outlines` writes the model's.")
    if len(readers) > 1:
        raise UserError(f"An export holds one reader's work. Name one with --reader: {', '.join(readers)}.")
    return readers[0]


class _Writer:
    def __init__(self, book: GradeBook, out: Path, reader: str, usual_colour: Callable[[str], str]) -> None:
        self.counts = Exported(reader)
        self._book = book
        self._out = out
        self._reader = reader
        self._usual_colour = usual_colour
        self._findings = findings_of(book.project)
        self._scans: list[ExportedScan] = []
        self._volume_files: set[str] = set()

    def write_series(self, series: Series, entries: Sequence[Entry | None], mask_format: MaskFormat) -> None:
        whose = Whose(self._reader, only=True)
        volume: dict[int, NDArray[np.uint8]] = {}
        volume_file = self._volume_file(series)
        for number, entry in enumerate(entries):
            records = whose.among(drawn_records(entry.work), entry.work) if entry else []
            if entry is None or not records:
                continue
            scan = entry.scan
            exported = ExportedScan(path=scan.path, frame=scan.frame, digest=entry.digest, pixels=entry.work.pixels)
            for record, part in zip(records, read_parts(self._book.project, records), strict=True):
                if isinstance(part, LayerLines):
                    exported.lines = _described(self._write_lines(scan, part), record, part)
                elif mask_format == MaskFormat.PNG:
                    exported.mask = _described(self._write_png(scan, part), record, part)
                else:
                    volume[number] = self._numbers(part)
                    exported.mask = _described(volume_file, record, part, number)
            self._scans.append(exported)
        if volume:
            self._write_volume(volume_file, series, volume)

    def write_marks(self, entries: Sequence[Entry], mark_format: MarkFormat) -> None:
        marked = {entry: marks for entry in entries if (marks := marks_of(entry.work, self._reader)[0])}
        self.counts.marks = sum(map(len, marked.values()))
        if marked and mark_format == MarkFormat.COCO:
            write_coco(self._out / COCO_FILE, ((entry.scan, entry.work) for entry in marked), self._reader)
            return
        for entry, marks in marked.items():
            (reading,) = self._book.folder.read_all([entry.scan])
            if reading.problem:
                raise UserError(f"{entry.title} cannot be read: {reading.problem}.")
            path = self._out / "labelme" / f"{entry.scan.path}.{entry.scan.frame}.json"
            write_labelme(path, without_text(reading), list(marks.values()), self._reader)

    def write_manifest(self) -> None:
        findings = [finding.model_copy(update={"colour": self._colour(finding)}) for finding in self._findings.items]
        manifest = Manifest(reader=self._reader, findings=findings, scans=self._scans)
        write_text(self._out / MANIFEST, json.dumps(manifest.model_dump(), indent=1))

    def _colour(self, finding: Finding) -> str:
        return finding.colour or self._usual_colour(finding.name)

    def _numbers(self, mask: FindingMask) -> NDArray[np.uint8]:
        """A finding that the project lacks, as another project's may, gets the next number."""
        self._findings = self._findings.including(mask.legend)
        numbers = [finding.number for name in mask.names if (finding := self._findings.named(name))]
        self.counts.masks += 1
        return np.array([0, *numbers], np.uint8)[mask.labels]

    def _write_png(self, scan: Scan, mask: FindingMask) -> str:
        image = Image.fromarray(self._numbers(mask))
        palette = np.zeros((256, 3), np.uint8)
        for finding in self._findings.items:
            palette[finding.number] = ImageColor.getrgb(self._colour(finding))
        image.putpalette(palette.tobytes())
        text = PngInfo()
        text.add_itxt("Author", self._reader)
        file = f"masks/{scan.path}.{scan.frame}.png"
        with replacing(self._out / file) as draft:
            image.save(draft, "PNG", pnginfo=text, compress_level=3)
        return file

    def _write_lines(self, scan: Scan, lines: LayerLines) -> str:
        """A column in which nothing is drawn is left out, since an empty row says that there is no retina."""
        header, *rows = lines_as_csv(lines.heights).splitlines(keepends=True)
        is_known = np.isfinite(lines.heights).any(axis=0) | lines.without_retina
        file = f"lines/{scan.path}.{scan.frame}.csv"
        with replacing(self._out / file) as draft:
            draft.write_bytes(header + b"".join(rows[column] for column in np.flatnonzero(is_known)))
        self.counts.lines += 1
        return file

    def _volume_file(self, series: Series) -> str:
        file = f"masks/{volume_name(series)}.nii.gz"
        if file.lower() in self._volume_files:
            file = f"masks/{volume_name(series)}-{len(self._volume_files) + 1}.nii.gz"
        self._volume_files.add(file.lower())
        return file

    def _write_volume(self, file: str, series: Series, masks: dict[int, NDArray[np.uint8]]) -> None:
        from octreview.review.outline_exchange.nifti_masks import write_nifti  # nibabel is slow to import

        shape, *other_shapes = {mask.shape for mask in masks.values()}
        if other_shapes:
            raise UserError(f"The slices of {series.scans[0].volume} differ in size. Export their masks as PNG.")
        volume = np.full((len(series.scans), *shape), NOT_OUTLINED, np.uint8)
        for number, mask in masks.items():
            volume[number] = mask
        write_nifti(self._out / file, self._book.folder, series, volume)


def _described(file: str, record: Record, part: Part, number: int = 0) -> ExportedPart:
    provenance = part.provenance
    return ExportedPart(
        file=file,
        slice=number,
        findings=part.names if isinstance(part, FindingMask) else [],
        began_as=provenance.began_as,
        proposed_by=provenance.proposed_by,
        based_on=provenance.based_on,
        last_action=provenance.action,
        time=record.time,
        revision=record.attachment,
    )
