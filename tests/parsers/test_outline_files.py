"""Outlines read back as they were written, and a damaged file is imported or refused with nothing stored."""

import gzip
import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from damage import corrupted, for_any, mistyped, unless_refused, with_wrong_value
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from reading_centre import write_clinic

from octreview.cache import Cache
from octreview.domain.outline import Outline, OutlineOutcome
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.inference.outlines.packed_outline import STEPS_A_PIXEL, pack, unpack
from octreview.review.outline_exchange.export import MaskFormat, export_outlines
from octreview.review.outline_exchange.importing import import_outlines, look_into
from octreview.review.outline_exchange.manifest import MANIFEST
from octreview.review.outline_exchange.mark_files import read_mark_files, scans_of_images
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.folder import ScanFolder
from octreview.scans.given_outlines import OutlineFiles, read_lines, read_mask
from octreview.scans.outline_files import outline_paths, write_outline

HEIGHTS = arrays(np.float32, (3, 5), elements=st.floats(0, 2000, width=32) | st.just(np.nan))
MASKS = arrays(np.uint8, (6, 5), elements=st.integers(0, 3))
SCAN = Scan("a.tif", 1)


@for_any(HEIGHTS, MASKS, st.booleans())
def test_an_outline_reads_back_from_the_cache_and_from_its_files(new_folder, lines, mask, in_doubt):
    outline, folder = Outline(lines, mask, (1, 4), in_doubt, (0, 5)), new_folder()
    cached = unpack(pack(outline))
    assert (cached.mask.tolist(), cached.columns, cached.in_doubt, cached.rows) == (
        mask.tolist(),
        (1, 4),
        in_doubt,
        (0, 5),
    )
    np.testing.assert_allclose(cached.lines, lines, atol=0.5 / STEPS_A_PIXEL)
    write_outline(folder, OutlineOutcome(SCAN, outline=outline))
    lines_path, mask_path = outline_paths(folder, SCAN)
    assert read_mask(folder, OutlineFiles(mask=mask_path.name)).tolist() == mask.tolist()
    np.testing.assert_allclose(read_lines(lines_path, 5)[0], lines, atol=0.006)


def import_into(project, scans, source, reader=""):
    folder = ScanFolder(scans)
    with closing(Cache()) as cache:
        book = GradeBook(project, folder, cache)
        return import_outlines(look_into(source, book, folder.scans()), book, folder.scans(), reader)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """This folder holds the scans, and an export with masks in each format."""
    root = tmp_path_factory.mktemp("outlines")
    folder = ScanFolder(write_clinic(root / "scans"))
    lines = np.float32([[10], [30], [40]]).repeat(64, axis=1)
    write_outline(root / "model", OutlineOutcome(SCAN, outline=Outline(lines, np.eye(64, dtype=np.uint8), (0, 64))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCTREVIEW_HOME", str(root))
        import_into(Project(), folder.path, root / "model", "Ann")
        with closing(Cache()) as cache:
            for masks in MaskFormat:
                book = GradeBook(Project(), folder, cache)
                export_outlines(book, folder.scans(), root / masks, lambda _: "#ffffff", mask_format=masks)
    return root


DAMAGE = {
    "png/masks/a.tif.1.png": lambda content: corrupted(content, [*range(8, 90), *range(-90, -8)]),
    "png/lines/a.tif.1.csv": lambda content: mistyped(content.decode()).map(str.encode),
    f"png/{MANIFEST}": lambda content: with_wrong_value(json.loads(content)).map(json.dumps).map(str.encode),
    "nifti/masks/a.tif.nii.gz": lambda content: (
        corrupted(content)
        | corrupted(gzip.decompress(content), [*range(40, 124, 2), *range(252, 348, 2)]).map(gzip.compress)
    ),
}


@pytest.mark.parametrize("file", DAMAGE)
@for_any(st.data(), examples=20)
def test_a_damaged_export_is_imported_or_refused(new_folder, exports, file, data):
    export, _, name = file.partition("/")
    copy = shutil.copytree(exports / export, new_folder() / export)
    (copy / name).write_bytes(data.draw(DAMAGE[file]((exports / file).read_bytes())))
    project = Project(copy.with_suffix(".octreview"))
    imported = unless_refused(import_into, project, exports / "scans", copy)
    assert len(project.history()) == (imported.masks + imported.lines if imported else 0)


@pytest.mark.parametrize(
    ("file", "sound", "damaged", "cause"),
    [
        ("masks/a.tif.1.png", b"\rIHDR", b"\1IHDR", "Cannot read the mask"),
        (MANIFEST, b"masks/a.tif.1.png", b"x", "Cannot read the mask"),
        ("lines/a.tif.1.csv", b"40.00", b"1e39", "no height in pixels"),
    ],
)
def test_rare_damage_is_named(exports, tmp_path, file, sound, damaged, cause):
    copy = shutil.copytree(exports / "png", tmp_path / "png")
    (copy / file).write_bytes((copy / file).read_bytes().replace(sound, damaged))
    with pytest.raises(UserError, match=cause):
        import_into(Project(), exports / "scans", copy)


def test_an_image_whose_numbers_are_written_as_text_finds_its_scan(tmp_path):
    image = {"id": 1, "file_name": "a.tif", "frame": "1", "width": "64", "height": "64"}
    (tmp_path / "m.json").write_text(json.dumps({"images": [image], "annotations": [], "categories": []}))
    images = read_mark_files(tmp_path / "m.json")
    assert scans_of_images(images, [Scan("a.tif", 0), SCAN]) == [SCAN] and images[0].size == (64, 64)
