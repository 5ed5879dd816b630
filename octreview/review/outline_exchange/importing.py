"""Masks, lines and marks from files become a reader's records: all of them, or none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from octreview.domain.outline import Drawing, FindingMask, LayerLines, MaskClass, Part, Source
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.drawing.corrected import laid_over
from octreview.review.drawing.findings import add_findings, findings_of
from octreview.review.drawing.packing import pack, unpack
from octreview.review.drawing.store import read_parts, topic_of, value_of
from octreview.review.marks import Mark, MarkedImage, mark_topic, marks_of, new_mark_id
from octreview.review.outline_exchange.legend import Legend
from octreview.review.outline_exchange.mark_files import read_mark_files, scans_of_images
from octreview.review.outline_exchange.outline_folder import OutlineFolder
from octreview.review.project.contents import learn_pixels
from octreview.review.project.grade_book import GradeBook, ScanRecords
from octreview.review.project.readers import known_spelling, tidy_name
from octreview.review.project.record import SIGN_OFF, Record, attachment_digest
from octreview.scans.folder import Reading
from octreview.support.parallel import Progress, no_progress, watched
from octreview.support.text import counted

IMPORTED = "imported"


@dataclass
class Offer:
    """It is what a file or a folder holds for some scans."""

    outlines: OutlineFolder
    marks: dict[Scan, list[MarkedImage]]
    unmatched: list[str]

    @property
    def needs_legend(self) -> bool:
        return self.outlines.has_masks and self.outlines.legend is None

    @property
    def needs_reader(self) -> bool:
        """Tell whether anything in it does not say whose it is."""
        readers = [reader for images in self.marks.values() for image in images for reader, _ in image.marks]
        return not self.outlines.reader and (bool(self.outlines.files) or not all(readers))

    def in_words(self) -> str:
        files = self.outlines.files.values()
        masks, lines = sum(bool(file.mask) for file in files), sum(bool(file.lines) for file in files)
        marks = sum(len(image.marks) for images in self.marks.values() for image in images)
        return f"{counted(masks, 'mask')}, the lines of {counted(lines, 'scan')} and {counted(marks, 'mark')}"


@dataclass
class Imported:
    masks: int = 0
    lines: int = 0
    marks: int = 0
    removed_marks: int = 0
    unchanged: int = 0
    kept: int = 0  # the reader's own masks and lines that differ, and were not replaced
    locked: int = 0  # scans of signed visits
    unmatched: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # shapes that are no mark, by their kind

    def in_words(self) -> str:
        lines = f"the lines of {counted(self.lines, 'scan')}"
        sentences = [f"Imported {counted(self.masks, 'mask')}, {lines} and {counted(self.marks, 'mark')}."]
        if self.removed_marks:
            sentences.append(f"Removed, since the files lack them: {counted(self.removed_marks, 'mark')}.")
        if self.unchanged:
            sentences.append(f"Already there, unchanged: {self.unchanged:,}.")
        if self.kept:
            sentences.append(f"Not replaced, since the reader has drawn them otherwise: {self.kept:,}.")
        if self.locked:
            sentences.append(f"Left alone, since the visit is signed: {counted(self.locked, 'scan')}.")
        if self.unmatched:
            sentences.append(f"No scan here fits {len(self.unmatched):,}, such as {self.unmatched[0]}.")
        if self.left_out:
            shapes = ", ".join(f"{count:,} × {kind}" for kind, count in self.left_out.items())
            sentences.append(f"Left out, as no mark has that shape: {shapes}.")
        return " ".join(sentences)


def look_into(path: Path, book: GradeBook, scans: Sequence[Scan]) -> Offer:
    path = path.absolute()
    outlines = OutlineFolder.at(path, book.folder, scans, book.cache)
    book.folder.check_present()  # or its scans would fit none of the files
    images = [image for image in read_mark_files(path) if image.marks or image.left_out]
    offer = Offer(outlines, defaultdict(list), list(outlines.unmatched))
    for image, scan in zip(images, scans_of_images(images, scans), strict=True):
        if scan:
            offer.marks[scan].append(image)
        else:
            offer.unmatched.append(image.file)
    if not (outlines.files or offer.marks):
        example = f" No scan fits {offer.unmatched[0]}." if offer.unmatched else ""
        raise UserError(f"{path} holds no masks, lines or marks of these scans.{example}")
    return offer


def import_outlines(
    offer: Offer,
    book: GradeBook,
    scans: Sequence[Scan],
    reader: str = "",
    legend: Legend | None = None,
    replacing: bool = False,
    progress: Progress = no_progress,
) -> Imported:
    """A reader and a legend that are given take the place of those that the files state."""
    if offer.needs_reader and not tidy_name(reader):
        raise UserError("These files do not say whose work they are. Name a reader with --reader.")
    if offer.needs_legend and legend is None:
        example = ",".join(f"{number}=NAME" for number in offer.outlines.numbers(scans)) or "1=NAME"
        raise UserError(f"These masks do not say what their numbers mean. Say it with --legend {example}.")
    importer = _Importer(offer, book, tidy_name(reader), legend or offer.outlines.legend or {}, replacing)
    found = zip(scans, book.look_up(scans), strict=True)
    wanted = [pair for pair in found if pair[0] in offer.marks or (pair[0].path, pair[0].frame) in offer.outlines.files]
    for scan, known in watched(wanted, "Reading outlines", len(wanted), progress):
        importer.add_scan(scan, known)
    findings_of(book.project).including(importer.mask_classes)  # refuses too many before anything is written
    if importer.records:
        book.project.add(*importer.records, attachments=importer.attachments)
        add_findings(book.project, importer.mask_classes)
        frames = {(record.place, record.digest, record.frame) for record in importer.records if not record.pixels}
        with suppress(UserError):  # the outlines are saved, and the window makes up for this
            learn_pixels(book.project, book.cache, frames)
    return importer.counts


class _Importer:
    def __init__(self, offer: Offer, book: GradeBook, reader: str, legend: Legend, replacing: bool) -> None:
        self.counts = Imported(unmatched=offer.unmatched)
        self.records: list[Record] = []
        self.attachments: list[bytes] = []
        self.mask_classes: dict[MaskClass, None] = {}
        self._offer = offer
        self._book = book
        self._named_reader = reader
        self._legend = legend
        self._replacing = replacing

    def add_scan(self, scan: Scan, known: ScanRecords) -> None:
        (reading,) = self._book.folder.read_all([scan])
        if reading.pixels is None:
            raise UserError(f"{scan.path} cannot be read: {reading.problem}.")
        height, width = reading.pixels.shape
        work: list[tuple[str, Part | Mark]] = []
        work += [("", part) for part in self._offer.outlines.drawing(scan, (height, width), self._legend).parts]
        for image in self._offer.marks.get(scan, ()):
            if image.size != (width, height):
                stated = " × ".join(map(str, image.size))
                raise UserError(f"The marks of {image.file} are for {stated} pixels, but it is {width} × {height}.")
            work += image.marks
            self.counts.left_out.update(image.left_out)
        is_locked = False
        marks_by_reader = defaultdict(list)
        for stated_reader, item in work:
            reader = self._named_reader or stated_reader or self._offer.outlines.reader
            blank = self._blank(reading, known, reader)
            if known.work.value(blank.reader, SIGN_OFF):
                is_locked = True
            elif isinstance(item, Mark):
                marks_by_reader[blank.reader].append(item)
            else:
                self._add_part(blank, known, item, scan)
        for reader, marks in marks_by_reader.items():
            self._add_marks(self._blank(reading, known, reader), known, marks)
        if is_locked:
            self.counts.locked += 1

    def _blank(self, reading: Reading, known: ScanRecords, reader: str) -> Record:
        spelling = known_spelling(reader, self._book.all_readers)
        return self._book.new_record(reading.scan, reading.digest, known, spelling)

    def _add_marks(self, blank: Record, known: ScanRecords, marks: Sequence[Mark]) -> None:
        """Marks have no names in other tools, so one that was moved there arrives as a new one."""
        own, _ = marks_of(known.work, blank.reader)
        for mark in marks:
            if mark in own.values():
                self.counts.unchanged += 1
            else:
                self.records.append(replace(blank, topic=mark_topic(new_mark_id()), value=mark.model_dump_json()))
                self.counts.marks += 1
        for mark_id, mark in own.items():
            if self._replacing and mark not in marks:
                self.records.append(replace(blank, topic=mark_topic(mark_id), value=""))
                self.counts.removed_marks += 1

    def _add_part(self, blank: Record, known: ScanRecords, part: Part, scan: Scan) -> None:
        topic = topic_of(part)
        part = replace(unpack(pack(part)), provenance=part.provenance)  # so that it compares as it will be stored
        standing = known.work.record(blank.reader, topic)
        if standing and standing.value:
            (own,) = read_parts(self._book.project, [standing])
            part = _merged(part, own)
            if _keeps(part, own) and _keeps(own, part):
                self.counts.unchanged += 1
                return
            if not (_keeps(part, own) or self._replacing or standing.attachment in self._exported_revisions(scan)):
                self.counts.kept += 1
                return
        content = pack(part)
        provenance = part.provenance._replace(action=IMPORTED)
        record = replace(blank, topic=topic, value=value_of(provenance), proposed_by=provenance.proposed_by)
        self.records.append(replace(record, attachment=attachment_digest(content)))
        self.attachments.append(content)
        if isinstance(part, FindingMask):
            self.mask_classes |= dict.fromkeys(part.legend)
            self.counts.masks += 1
        else:
            self.counts.lines += 1

    def _exported_revisions(self, scan: Scan) -> list[str]:
        """An outline that has not changed since its export gives way to what was made of that elsewhere."""
        exported = self._offer.outlines.exported.get((scan.path, scan.frame))
        return [part.revision for part in (exported.mask, exported.lines) if part] if exported else []


def _merged(part: Part, own: Part) -> Part:
    """Keep the reader's findings and lines of which the file says nothing."""
    if part.shape != own.shape:
        return part
    provenance = part.provenance._replace(proposed_by=part.provenance.proposed_by or own.provenance.proposed_by)
    if provenance.began_as == Source.NONE:  # what is kept of the reader's own may have begun as somebody else's
        provenance = provenance._replace(began_as=own.provenance.began_as, based_on=own.provenance.based_on)
    if isinstance(part, LayerLines):
        assert isinstance(own, LayerLines)
        lines = laid_over(Drawing(lines=part), Drawing(lines=own)).lines or part
        without_retina = part.without_retina | (np.isnan(lines.heights).all(axis=0) & own.without_retina)
        return replace(lines, without_retina=without_retina, provenance=provenance)
    assert isinstance(own, FindingMask)
    whole = part.covering(*(mask_class for mask_class in own.legend if mask_class.name not in part.names))
    labels = part.labels.copy()
    for name in whole.names[len(part.legend) :]:
        labels[own.region(name) & (part.labels == 0)] = whole.label_of(name)
    return replace(whole, labels=labels, provenance=provenance)


def _keeps(part: Part, other: Part) -> bool:
    """Tell whether the part has all that the other has, unchanged."""
    if part.shape != other.shape:
        return False
    if isinstance(part, FindingMask) and isinstance(other, FindingMask):
        return all(name in part.names and np.array_equal(part.region(name), other.region(name)) for name in other.names)
    assert isinstance(part, LayerLines) and isinstance(other, LayerLines)
    is_drawn = np.isfinite(other.heights)
    has_the_gaps = bool(part.without_retina[other.without_retina].all())
    return has_the_gaps and np.array_equal(part.heights[is_drawn], other.heights[is_drawn])
