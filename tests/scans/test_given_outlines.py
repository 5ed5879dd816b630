import numpy as np
import pytest
from PIL import Image

from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.given_outlines import OutlineFiles, find_outline_files, read_lines, read_mask


def found(folder, scans, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return find_outline_files(folder, scans)


@pytest.mark.parametrize(
    ("scan", "mask"),
    [
        ("images/a.jpg", "masks/a.png"),
        ("train/images/P1/A.JPG", "train/labels/P1/a.png"),
        ("CNV/a.jpg", "Ground Truth/CNV/a_mask.png"),
        ("P1/a.jpg", "P1/a_seg.tif"),
        ("P1/a.jpg", "outlines/P1/a.jpg.0.png"),
    ],
)
def test_a_mask_is_found_in_each_usual_layout_and_never_for_a_namesake(tmp_path, scan, mask):
    scans = [Scan(scan), Scan("P2/a.jpg")]
    assert found(tmp_path, scans, scan, "P2/a.jpg", mask) == [OutlineFiles(mask), OutlineFiles()]


def test_a_volume_has_one_mask_file_or_one_for_each_slice(tmp_path):
    scans = [Scan("A/oct.mhd", 0), Scan("A/oct.mhd", 1), Scan("b.vol", 0), Scan("b.vol", 1)]
    files = found(tmp_path, scans, "A/reference.mhd", "outlines/b.vol.1.png", "outlines/b.vol.1.csv")
    assert files[1] == OutlineFiles("A/reference.mhd", "", 1)
    assert files[2:] == [OutlineFiles(), OutlineFiles("outlines/b.vol.1.png", "outlines/b.vol.1.csv", 0)]


def test_an_ambiguous_mask_is_refused(tmp_path):
    with pytest.raises(UserError, match="could belong to"):
        found(tmp_path, [Scan("a.jpg"), Scan("a.png")], "masks/a.png")
    with pytest.raises(UserError, match="outline the same scan"):
        found(tmp_path, [Scan("a.jpg")], "a_mask.png")


def test_a_mask_gives_its_numbers_however_it_was_saved(tmp_path):
    numbers = np.array([[0, 1], [2, 3]], np.uint8)
    with_palette = Image.fromarray(numbers).convert("P")
    with_palette.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    grey = Image.fromarray(numbers)
    for image in (with_palette, grey, grey.convert("RGBA"), Image.fromarray(numbers.astype(np.uint16))):
        for name in ("a.png", "a.tif"):
            image.save(tmp_path / name)
            np.testing.assert_array_equal(read_mask(tmp_path, OutlineFiles(name)), numbers)
    with_palette.convert("RGB").save(tmp_path / "colour.png")
    grey.save(tmp_path / "a.jpg")
    (tmp_path / "empty.png").touch()
    for name, cause in (("colour.png", "in colour"), ("a.jpg", "JPEG"), ("empty.png", "Cannot read the mask")):
        with pytest.raises(UserError, match=cause):
            read_mask(tmp_path, OutlineFiles(name))


def test_what_is_transparent_in_a_mask_is_background(tmp_path):
    layer = np.array([[[255, 0], [255, 255]]], np.uint8)
    Image.fromarray(layer).save(tmp_path / "white.png")
    assert read_mask(tmp_path, OutlineFiles("white.png")).tolist() == [[0, 255]]
    Image.fromarray(layer * np.uint8([0, 1])).save(tmp_path / "black.png")
    with pytest.raises(UserError, match="black on a transparent ground"):
        read_mask(tmp_path, OutlineFiles("black.png"))


def test_a_line_table_tells_unknown_from_no_retina(tmp_path):
    (tmp_path / "a.csv").write_text("x;BM;ilm\n0;9,5;2\n1;;\n3;8;\n")
    lines, without_retina = read_lines(tmp_path / "a.csv", 4)
    np.testing.assert_array_equal(lines, [[2, *[np.nan] * 3], [np.nan] * 4, [9.5, np.nan, np.nan, 8]])
    assert without_retina.tolist() == [False, True, False, False]
    with pytest.raises(UserError, match="columns 0 to 2"):
        read_lines(tmp_path / "a.csv", 3)
    (tmp_path / "a.csv").write_text("slice,x,ilm\n0,0,5\n1,0,6\n")
    with pytest.raises(UserError, match="x is 0 again"):
        read_lines(tmp_path / "a.csv", 3)
