"""`octreview measure` writes its table and its outlines, with a stand-in for the segmenter."""

import math

import numpy as np
import pytest
from phantoms import MIDDLE, GreyOutliner, Phantom, as_picture, dome, raster
from PIL import Image

from octreview.domain.outline import Lesion
from octreview.domain.protocol import parse_protocol
from octreview.domain.scan import STACK, Scan
from octreview.review.measuring.folder_measurement import checked_outline, measure_folder, series_of
from octreview.review.project.corrections import open_folder, save_corrections
from octreview.review.project.file import Project
from octreview.scans.corrections import Corrections, ListingNotes
from octreview.scans.folder import ScanFolder

PROTOCOL = "raster:6x2x1,downwards"
WET = Phantom(lambda x, y: 300 + 0 * x, {Lesion.SRF: dome((MIDDLE[0] + 2, MIDDLE[1]), 0.8, 100)})


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setattr("octreview.inference.outliner.Outliner", GreyOutliner)
    monkeypatch.setattr("octreview.models.saved.SavedModel.open_segmenter", lambda name: None)


@pytest.fixture
def folder(tmp_path):
    """It holds a volume with one speck, a lone scan, a picture that is no scan, and a damaged file."""
    root = tmp_path / "in"
    (root / "OD").mkdir(parents=True)
    pictures = [as_picture(WET.outline(position)) for position in raster(9, height=2)]
    pictures[4][140:143, 50:52] = 40 * Lesion.IRF
    np.save(root / "OD/cube.npy", pictures)
    Image.fromarray(np.pad(pictures[4], ((0, 0), (2, 0)))).save(root / "=lone.png")
    Image.new("L", (99, 99), 9).save(root / "cat.png")
    (root / "damaged.jpg").touch()
    return root


@pytest.fixture
def measure(octreview, folder, tmp_path, read_csv):
    def run(*options, out=tmp_path / "m.csv"):
        octreview("measure", folder, "--out", out, *options)
        return {row["volume"]: row for row in read_csv(out)}

    return run


def filled(row):
    return {column for column, cell in row.items() if cell}


def test_a_row_for_each_series_has_what_its_geometry_gives(measure):
    rows = measure()
    assert ",".join(rows["cat.png"]).startswith(
        "volume,patient,eye,date,slices,status,cst_um,n1_um,s1_um,t1_um,i1_um,n2_um,s2_um,t2_um,i2_um,"
        "irf_slices,srf_slices,ped_slices,irf_nl,srf_nl,ped_nl,"
    )
    assert {name: (row["slices"], row["status"], row["irf_slices"]) for name, row in rows.items()} == {
        "'=lone.png": ("1", "ok", "1"),
        "cat.png": ("1", "unfamiliar", ""),
        "damaged.jpg": ("1", "unreadable: the file is empty", ""),
        "OD/cube.npy": ("9", "ok", "1"),
    }
    assert not [column for row in rows.values() for column in filled(row) if column.endswith(("_um", "_nl", "_mm"))]
    assert not [column for column in filled(rows["cat.png"]) if column.endswith("_px")]

    cube = measure("--protocol", PROTOCOL)["OD/cube.npy"]
    assert (cube["eye"], cube["cst_um"], cube["t2_um"], cube["s2_um"]) == ("OD", "300.0", "300.0", "")
    assert (cube["irf_slices"], cube["srf_slices"], cube["centred_on"]) == ("0", "7", "middle of the scan")
    assert float(cube["srf_nl"]) == pytest.approx(math.pi * 0.64 * 100 / 2, rel=0.03)


def test_the_stored_protocol_is_used_unless_the_command_states_another(measure, folder):
    opened = open_folder(folder, Project())
    save_corrections(opened, Project(), Corrections(protocol=parse_protocol(PROTOCOL)), opened.scans())
    assert open_folder(folder, Project()).corrections.protocol == parse_protocol(PROTOCOL)
    assert measure()["OD/cube.npy"]["cst_um"] == "300.0"
    assert measure("--protocol", "raster:6x2x2")["OD/cube.npy"]["cst_um"] == "600.0"
    assert measure("--protocol", "none")["OD/cube.npy"]["cst_um"] == ""


def test_the_numbers_that_rest_on_a_jump_are_named(measure, folder):
    pictures = np.load(folder / "OD/cube.npy")
    pictures[1, 70:110, 100:140] = 200
    np.save(folder / "OD/cube.npy", pictures)
    cube = measure("--protocol", PROTOCOL)["OD/cube.npy"]
    assert cube["slices_in_doubt"] == "2"
    assert {"s1_um", "srf_nl"} <= set(cube["in_doubt"].split())
    assert not {"cst_um", "i1_um"} & set(cube["in_doubt"].split())


def test_outlines_have_the_scans_size_and_agree_with_the_counts(measure, tmp_path, read_csv):
    out = tmp_path / "outlines"
    rows = measure("--protocol", PROTOCOL, "--outlines", out)
    masks = [np.asarray(Image.open(out / f"OD/cube.npy.{frame}.png")) for frame in range(9)]
    assert np.unique(masks).tolist() == [0, Lesion.SRF]
    assert np.count_nonzero(masks) == int(rows["OD/cube.npy"]["srf_px"])
    assert sorted(path.name for path in out.glob("*.*")) == ["=lone.png.0.csv", "=lone.png.0.png"]
    assert Image.open(out / "=lone.png.0.png").size == (242, 200)
    lines = read_csv(out / "=lone.png.0.csv")
    assert len(lines) == 242
    assert lines[1:3] == [
        {"x": "1", "ilm": "", "rpe": "", "bm": ""},
        {"x": "2", "ilm": "110.00", "rpe": "166.00", "bm": "170.00"},
    ]


@pytest.mark.parametrize("place", ["outlines", ".", "OD"])
def test_outputs_inside_the_folder_are_neither_scans_nor_labels(measure, folder, place):
    before = ScanFolder(folder).scans()
    first = measure("--outlines", folder / place, out=folder / "m.csv")
    notes = ListingNotes()
    assert ScanFolder(folder).scans(notes) == before
    assert notes.tables == notes.warnings == []
    assert measure("--outlines", folder / place, out=folder / "m.csv") == first


def test_a_scan_that_is_now_declined_loses_its_old_outline(measure, folder, tmp_path):
    measure("--outlines", tmp_path / "outlines")
    (folder / "cat.png").replace(folder / "=lone.png")
    measure("--outlines", tmp_path / "outlines")
    assert not list((tmp_path / "outlines").glob("*.*"))


def test_outputs_replace_nothing_else_and_stay_in_their_folder(octreview, folder, tmp_path):
    def refusal(out, outlines):
        return octreview("measure", folder, "--out", out, "--outlines", outlines, fails=True)

    out, outlines = tmp_path / "m.csv", tmp_path / "outlines"
    Image.new("L", (99, 99)).save(folder / "=lone.png.0.png")
    assert "would be replaced" in refusal(out, folder)
    (folder / "labels.csv").write_text("file,label\ncat.png,CNV\n")
    assert "another name" in refusal(folder / "labels.csv", outlines)
    (folder / "labels.csv").unlink()
    assert "another name" in refusal(outlines / "cat.png.0.csv", outlines)
    assert "is a file" in refusal(out, folder / "cat.png")
    outlines.mkdir()
    (outlines / "OD").symlink_to(folder / "OD")
    assert "leads out of" in refusal(out, outlines)
    assert not out.exists()
    assert [path.name for path in (folder / "OD").iterdir()] == ["cube.npy"]


def test_scans_are_outlined_as_their_series_comes_up(folder):
    outliner = GreyOutliner()
    opened = ScanFolder(folder)
    next(measure_folder(opened, opened.scans(), outliner))
    assert len(outliner.outlined) == 1


def test_a_data_set_in_one_file_is_not_held_as_one_volume():
    scans = [Scan("all.npy", frame, source=STACK, volume="all.npy") for frame in range(3000)]
    assert [len(series.scans) for series in series_of(scans)] == [1] * 3000


def test_one_slices_outline_is_checked_as_in_its_whole_series(folder):
    outliner = GreyOutliner()
    opened = ScanFolder(folder, Corrections(protocol=parse_protocol(PROTOCOL)))
    *_, cube = series_of(opened.scans())
    assert np.unique(checked_outline(opened, cube, cube.scans[4], outliner).mask).tolist() == [0, Lesion.SRF]
    assert len(outliner.outlined) == 3
