"""Masks, lines and marks go out to files and come back. Each format is also read by its own library."""

import base64
import io
import json
import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outlined import HEIGHT, WIDTH, outlined_scan, write_outlined_folder
from PIL import Image
from pycocotools.coco import COCO

from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.drawing.findings import DEFAULT_FINDINGS
from octreview.review.drawing.store import MASK, provenance_of, read_parts
from octreview.review.exchange.coco import write_coco
from octreview.review.marks import POINTS, Mark, mark_topic
from octreview.review.outline_exchange.labelme import write_labelme
from octreview.review.outline_exchange.legend import parse_legend
from octreview.review.outline_exchange.mark_files import read_mark_files
from octreview.review.project.file import Project
from octreview.review.project.grade_book import blank_record
from octreview.review.project.record import NO_WORK
from octreview.scans.folder import Reading

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
SHAPES = [
    {"label": "PED", "shape_type": "rectangle", "points": [[10, 10], [30, 20]]},
    {"label": "scar", "shape_type": "polygon", "points": [[40, 40], [80, 40], [40, 60]]},
    {"label": "drusen", "shape_type": "point", "points": [[5, 6]]},
    {"label": "caliper", "shape_type": "line", "points": [[100, 10], [100, 50]]},
]
LABELME = {"shapes": SHAPES, "imagePath": "..\\images\\eye a.png", "imageWidth": WIDTH, "imageHeight": HEIGHT}


@pytest.fixture
def data_set(tmp_path):
    """Give a folder of scans, and another with their masks, lines and marks."""
    given = write_outlined_folder(tmp_path / "given", patients=2)
    scans = shutil.move(given / "images", tmp_path / "scans")
    (given / "labels.csv").unlink()
    (given / "eye a.json").write_text(json.dumps(LABELME))
    return scans, given


@pytest.fixture
def imported(data_set, octreview):
    scans, given = data_set
    octreview("outlines", scans, "--import", given, "--reader", "Zoë", "--legend", "1=srf")
    return scans


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "outlines.json")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def masks():
    return read_parts(Project(), [record for record in Project().history() if record.topic == MASK])


@pytest.mark.parametrize("formats", [(), ("--masks", "nifti", "--marks", "labelme")])
def test_an_export_reads_back_unchanged(imported, tmp_path, octreview, formats):
    octreview("outlines", imported, "--out", tmp_path / "out", *formats)
    count = len(Project().history())
    octreview("outlines", imported, "--import", tmp_path / "out")
    assert len(Project().history()) == count == 8
    elsewhere = ("--project", tmp_path / "other.octreview")
    octreview("outlines", imported, *elsewhere, "--import", tmp_path / "out", "--out", tmp_path / "back", *formats)
    assert contents(tmp_path / "back") == contents(tmp_path / "out") and len(contents(tmp_path / "out")) == 5


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_each_format_is_read_by_its_own_library(imported, tmp_path, octreview, read_csv):
    picture, mask, lines = outlined_scan(0)
    octreview("outlines", imported, "--out", tmp_path / "a")
    octreview("outlines", imported, "--out", tmp_path / "b", "--masks", "nifti", "--marks", "labelme")
    with Image.open(tmp_path / "a/masks/eye a.png.0.png") as image:
        assert image.mode == "P" and np.array_equal(image, 2 * mask)
    assert np.array_equal(nibabel.load(tmp_path / "b/masks/eye_a.png.0.nii.gz").dataobj[:, :, 0].T, 2 * mask)
    rows = read_csv(tmp_path / "a/lines/eye a.png.0.csv")
    assert [float(row["bm"]) for row in rows] == pytest.approx(lines[2], abs=0.051)
    coco = COCO(tmp_path / "a/marks.json")
    areas = {annotation["shape"]: coco.annToMask(annotation).sum() for annotation in coco.anns.values()}
    assert areas == {"box": 200, "polygon": pytest.approx(400, abs=10), "point": 4, "caliper": 84}
    document = json.loads((tmp_path / "b/labelme/eye a.png.0.json").read_text())
    assert [{key: shape[key] for key in SHAPES[0]} for shape in document["shapes"]] == SHAPES
    assert Image.open(io.BytesIO(base64.b64decode(document["imageData"]))).size == picture.shape[::-1]


def test_a_labelme_file_holds_the_picture_as_a_blinded_reader_sees_it(imported, tmp_path, octreview, monkeypatch):
    monkeypatch.setattr("octreview.review.readers.blinding.identifying_pixels", lambda pixels, crop: np.s_[:9])
    octreview("outlines", imported, "--out", tmp_path / "out", "--marks", "labelme")
    document = json.loads((tmp_path / "out/labelme/eye a.png.0.json").read_text())
    picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(document["imageData"]))))
    assert not picture[:9].any() and np.array_equal(picture[9:], outlined_scan(0)[0][9:])


def test_an_export_that_was_edited_elsewhere_comes_back_but_replaces_no_newer_work(imported, tmp_path, octreview):
    for name in ("first", "second"):
        octreview("outlines", imported, "--out", tmp_path / name)
    for name, number in (("first", 1), ("second", 0)):
        Image.new("L", (WIDTH, HEIGHT), number).save(tmp_path / name / "masks/eye a.png.0.png")
        octreview("outlines", imported, "--import", tmp_path / name)
    assert masks()[-1].region("intraretinal fluid").all()
    coco = json.loads((tmp_path / "second/marks.json").read_text())
    (tmp_path / "second/marks.json").write_text(json.dumps(coco | {"annotations": coco["annotations"][:1]}))
    octreview("outlines", imported, "--import", tmp_path / "second", "--replace", "--out", tmp_path / "last")
    assert not masks()[-1].region("subretinal fluid").any() and len(COCO(tmp_path / "last/marks.json").anns) == 1


def test_imported_outlines_stay_with_a_file_that_is_saved_again(imported, tmp_path, octreview):
    Image.open(imported / "eye a.png").save(imported / "eye a.png", compress_level=0)
    octreview("outlines", imported, "--out", tmp_path / "out")
    assert (tmp_path / "out" / "masks" / "eye a.png.0.png").exists()


def test_outlines_follow_a_renamed_scan_and_not_changed_pixels(imported, tmp_path, octreview):
    octreview("outlines", imported, "--out", tmp_path / "out")
    (imported / "eye a.png").rename(imported / "renamed.png")
    Image.fromarray(outlined_scan(9)[0]).save(imported / "eye b.png")
    octreview("outlines", imported, "--project", tmp_path / "p", "--import", tmp_path / "out")
    drawn = [record for record in Project(tmp_path / "p").history() if record.topic == MASK]
    assert [(record.path, record.reader, provenance_of(record).began_as) for record in drawn] == [
        ("renamed.png", "Zoë", "file")
    ]


@pytest.mark.parametrize("saved", ["as it is", "turned", "without a place"])
def test_a_nifti_mask_lands_on_the_voxels_of_its_scan(tmp_path, octreview, saved):
    pictures, cysts, _ = (np.stack(arrays) for arrays in zip(*map(outlined_scan, range(3)), strict=True))
    affine = np.diag([-0.01, 0.004, -0.1, 1])
    (tmp_path / "scans").mkdir()
    nibabel.Nifti1Image(pictures.T, affine).to_filename(tmp_path / "scans/eye.nii")
    mask = nibabel.Nifti1Image(cysts.T, np.eye(4) if saved == "without a place" else affine)
    if saved == "turned":
        mask = mask.as_reoriented([[1, -1], [0, 1], [2, -1]])
    mask.to_filename(tmp_path / "fluid.nii.gz")
    source = ("--import", tmp_path / "fluid.nii.gz", "--reader", "a", "--legend", "1=irf")
    octreview("outlines", tmp_path / "scans", *source, "--out", tmp_path / "out", "--masks", "nifti")
    assert np.array_equal([mask.labels for mask in masks()], cysts)
    (written,) = map(nibabel.load, (tmp_path / "out/masks").iterdir())
    assert np.array_equal(written.dataobj, cysts.T) and np.allclose(written.affine, affine)


def test_a_bad_import_names_its_cause_and_saves_nothing(data_set, octreview):
    scans, given = data_set

    def refusal(*options):
        return octreview("outlines", scans, "--import", given, *options, fails=True)

    named = ("--reader", "a", "--legend", "1=irf")
    assert "--reader" in refusal() and "--legend 1=NAME" in refusal("--reader", "a")
    (given / "lines/eye b.csv").write_text("x,ilm,bm\n0,80,40\n1,80,40")
    assert "lines out of order" in refusal(*named)
    Image.new("L", (WIDTH, HEIGHT), 7).save(given / "masks/eye b.png")
    assert "eye b.png holds the number 7" in refusal(*named)
    Image.new("L", (80, 60)).save(given / "masks/eye b.png")
    assert "is 80 × 60, but its scan is 160 × 120" in refusal(*named)
    (given / "eye a.json").write_text(json.dumps(LABELME | {"imageWidth": 80}))
    assert "are for 80 × 120 pixels" in refusal(*named)
    assert not Project().path.exists() or not Project().history()


def test_an_export_needs_a_new_folder_outside_the_scans(imported, data_set, octreview):
    assert "is in use" in octreview("outlines", imported, "--out", data_set[1], fails=True)
    assert "among the scans" in octreview("outlines", imported, "--out", imported / "out", fails=True)


@st.composite
def marks(draw):
    shape = draw(st.sampled_from(list(POINTS)))
    point = st.tuples(st.integers(0, 10 * WIDTH), st.integers(0, 10 * HEIGHT)).map(lambda xy: (xy[0] / 10, xy[1] / 10))
    points = draw(st.lists(point, min_size=POINTS[shape][0], max_size=min(POINTS[shape][-1], 6)))
    finding = draw(st.text('ab "\\ü眼', min_size=0 if shape == "caliper" else 1, max_size=5))
    return Mark(shape=shape, finding=finding, points=tuple(points), size=(WIDTH, HEIGHT))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("marks") / "marks.json"


def write_both(path, drawn):
    """Yield once the marks are in the file as COCO, and once as labelme."""
    scan = Scan("a.png")
    blank = blank_record(path.parent, scan, "digest", 0, "", "a")
    records = [replace(blank, topic=mark_topic(str(at)), value=mark.model_dump_json()) for at, mark in enumerate(drawn)]
    yield write_coco(path, [(scan, NO_WORK.after(records))])
    yield write_labelme(path, Reading(scan, pixels=np.zeros((HEIGHT, WIDTH), np.uint8)), drawn, "a")


@seeded
@given(drawn=st.lists(marks(), min_size=1, max_size=4))
def test_any_marks_read_back_from_coco_and_labelme(scratch, drawn):
    for _ in write_both(scratch, drawn):
        (image,) = read_mark_files(scratch)
        assert image.marks == [("a", mark) for mark in drawn]


JUNK = st.sampled_from([None, True, -1, 1e999, float("nan"), 10**400, "", "x", [], [[]], [1, "a"], {}, {"a": 1}])


@settings(seeded, max_examples=150)
@given(mark=marks(), steps=st.lists(st.integers(0, 20), min_size=1, max_size=5), junk=JUNK)
def test_a_file_with_any_wrong_value_is_refused_or_gives_sound_marks(scratch, mark, steps, junk):
    for _ in write_both(scratch, [mark]):
        node = document = json.loads(scratch.read_text())
        for step in steps:
            if node and isinstance(node, dict | list):
                parent, key = node, (list(node) if isinstance(node, dict) else range(len(node)))[step % len(node)]
                node = parent[key]
        parent[key] = junk
        scratch.write_text(json.dumps(document))
        try:
            images = read_mark_files(scratch)
        except UserError as error:
            assert "marks.json" in str(error)
        else:
            assert all(np.isfinite(found.points).all() for image in images for _, found in image.marks)


@settings(seeded, max_examples=150)
@given(st.text("0123=, irfsnoe²٣", max_size=14))
def test_any_legend_is_understood_or_refused(text):
    try:
        legend = parse_legend(text, DEFAULT_FINDINGS)
    except UserError as error:
        assert "1=irf" in str(error)
    else:
        assert list(legend) == [int(item.split("=")[0]) for item in text.split(",")]
