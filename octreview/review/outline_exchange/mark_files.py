"""COCO and labelme files are read, and their images are matched to scans."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from octreview.domain.scan import Scan
from octreview.errors import UserError, cause_of
from octreview.review.exchange.coco import marks_in_coco
from octreview.review.marks import MarkedImage
from octreview.review.outline_exchange.labelme import marks_in_labelme
from octreview.review.project.grade_book import shared_ending
from octreview.scans.given_outlines import files_under
from octreview.support.storage import read_text

MOST_BYTES = 500_000_000


def read_mark_files(path: Path) -> list[MarkedImage]:
    """Take one file, or a folder in which any JSON of another kind is passed over."""
    if not path.is_dir():
        return _read(path, "", is_chosen=True) if path.suffix.lower() == ".json" else []
    files = sorted(file for file in files_under(path) if file.lower().endswith(".json"))
    return [image for file in files for image in _read(path / file, str(PurePosixPath(file).parent), is_chosen=False)]


def _read(path: Path, folder: str, is_chosen: bool) -> list[MarkedImage]:
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over {MOST_BYTES // 1_000_000} MB. Split it.")
    try:
        document = json.loads(read_text(path))
        if isinstance(document, dict) and "annotations" in document:
            return marks_in_coco(document)
        if isinstance(document, dict) and "shapes" in document:
            return [marks_in_labelme(document, folder)]
    except KeyError as error:
        raise UserError(f"Cannot read the marks in {path}: it lacks {error}.") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"Cannot read the marks in {path}: {cause_of(error)}.") from error
    if is_chosen:
        raise UserError(f"{path} is neither COCO nor labelme JSON.")
    return []


def scans_of_images(images: Sequence[MarkedImage], scans: Sequence[Scan]) -> list[Scan | None]:
    """Match by the file's name, and among equal names by its folders. An image that two scans fit gets none."""
    by_name = defaultdict(list)
    for scan in scans:
        by_name[PurePosixPath(scan.path).name].append(scan)
    matched = []
    for image in images:
        path = Path(PureWindowsPath(image.file).as_posix())
        fitting = [scan for scan in by_name[path.name] if image.frame in (None, scan.frame)]
        best = [scan for scan in fitting if scan.path == path.as_posix()]
        if not best:
            most = max((shared_ending(path, Path(scan.path)) for scan in fitting), default=0)
            best = [scan for scan in fitting if shared_ending(path, Path(scan.path)) == most]
        matched.append(best[0] if len(best) == 1 else None)
    return matched
