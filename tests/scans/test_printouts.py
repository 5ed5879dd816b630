import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image
from printed_page import PANELS, fundus, page_with

from octreview.domain.patient import Series
from octreview.errors import UserError
from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.drawn.non_scans import non_scan
from octreview.imaging.false_colour import colours_of
from octreview.imaging.panels import find_panels
from octreview.review.measuring.en_face import en_face
from octreview.review.measuring.front_view import en_face_view
from octreview.review.readers.blinding import without_text
from octreview.scans.corrections import Corrections, ListingNotes, frame_name
from octreview.scans.decoding import pages
from octreview.scans.decoding.decode import read_values
from octreview.scans.folder import ScanFolder
from octreview.scans.fundus_panel import fundus_panel
from octreview.scans.listing import page_listing
from octreview.scans.near_duplicates import fingerprints_of


def readings(path, **corrections):
    folder = ScanFolder(path, Corrections(**corrections))
    return folder.read_all(folder.scans())


def shows(reading, scan):
    box = reading.crop or find_bscan(reading.pixels)
    one, other = (Image.fromarray(pixels).resize((24, 24)) for pixels in (reading.pixels[box.slices], scan))
    return np.corrcoef(np.ravel(one), np.ravel(other))[0, 1] > 0.95


def show(found, scans):
    return len(found) == len(scans) and all(map(shows, found, scans))


@pytest.mark.parametrize("suffix", ["jpg", "tif", "gif", "pdf"])
def test_each_bscan_of_a_printout_is_a_frame_and_nothing_else_is(tmp_path, slices, suffix):
    page_with(slices[:3]).save(tmp_path / f"page.{suffix}")
    found = readings(tmp_path)
    assert show(found, slices[:3])
    assert [(reading.scan.frame, reading.scan.volume) for reading in found] == [(0, ""), (1, ""), (2, "")]


def test_a_page_is_searched_once_however_often_its_frames_are_read(tmp_path, slices, monkeypatch):
    searched = []
    monkeypatch.setattr(pages, "_known_panels", {})
    monkeypatch.setattr(pages, "find_panels", lambda picture: searched.append(picture) or find_panels(picture))
    for shown in (slices[:3], slices[[2, 0, 1]]):
        page_with(shown).save(tmp_path / "page.png")
        assert show(readings(tmp_path), shown)
    assert len(searched) == 2


@pytest.mark.parametrize(("axis", "gap", "paper"), [(0, 8, 255), (1, 8, 0), (1, 2, 255)])
def test_two_scans_in_one_picture_are_two_frames(tmp_path, slices, axis, gap, paper):
    seam = np.full_like(slices[0], paper).take(range(gap), axis)
    Image.fromarray(np.concatenate([slices[0], seam, slices[2]], axis)).save(tmp_path / "pair.bmp")
    assert show(readings(tmp_path), slices[[0, 2]])


def test_two_scans_with_nothing_between_them_each_keep_their_retina(tmp_path, slices):
    Image.fromarray(np.vstack(slices[[0, 2]])).save(tmp_path / "pair.bmp")
    upper, lower = (reading.crop for reading in readings(tmp_path))
    assert upper.top == 0 and 400 < upper.bottom < 600 and 400 < lower.top < 600 and lower.bottom == 992


def test_false_colour_is_undone_on_a_page_and_alone_but_the_files_values_stay(tmp_path, slices):
    colours = colours_of("with cyan")[slices[2]]
    page_with([slices[0], colours]).save(tmp_path / "page.bmp")
    Image.fromarray(colours).save(tmp_path / "scan.png")
    assert show(readings(tmp_path), slices[[0, 2, 2]])
    assert np.array_equal(read_values(tmp_path / "scan.png", 0), Image.fromarray(colours).convert("L"))


def test_a_sideways_bscan_is_set_upright_after_the_others(tmp_path, slices):
    page = page_with(slices[:1])
    page.paste(Image.fromarray(np.rot90(slices[2], -1)).resize((220, 400)), (450, 480))
    page.save(tmp_path / "page.bmp")
    assert show(readings(tmp_path), slices[[0, 2]])


@pytest.mark.parametrize("angle", [90, 180])
def test_a_sheet_that_was_scanned_the_wrong_way_round_is_set_upright(tmp_path, slices, angle):
    page_with(slices[2:3]).rotate(angle, expand=True).save(tmp_path / "page.bmp")
    assert show(readings(tmp_path), slices[2:3])


def test_the_pages_of_a_tiff_keep_their_frames_and_further_bscans_follow(tmp_path, slices):
    page_with(slices[:2]).save(tmp_path / "pages.tif", save_all=True, append_images=[page_with(slices[2:4])])
    found = readings(tmp_path)
    assert show(found, slices[:4]) and [reading.scan.frame for reading in found] == [0, 2, 1, 3]


def add_picture(document, page, pixels, left, bottom, width, height):
    picture = pdfium.PdfImage.new(document)
    picture.set_bitmap(pdfium.PdfBitmap.from_pil(Image.fromarray(pixels)))
    picture.set_matrix(pdfium.PdfMatrix().scale(width, height).translate(left, bottom))
    page.insert_obj(picture)


def test_a_pdf_gives_its_embedded_picture_and_renders_one_that_is_cut_into_strips(tmp_path, slices):
    document = pdfium.PdfDocument.new()
    document.new_page(595, 842)
    page = document.new_page(595, 842)
    add_picture(document, page, np.full((84, 60), 250, np.uint8), 0, 0, 595, 842)
    add_picture(document, page, slices[0], 50, 500, 256, 248)
    for number, strip in enumerate(np.split(slices[2], 4)):
        add_picture(document, page, strip, 50, 300 - 62 * number, 256, 62)
    page.gen_content()
    document.save(tmp_path / "report.pdf")
    document.close()
    folder, notes = ScanFolder(tmp_path), ListingNotes()
    embedded, rendered = folder.read_all(folder.scans(notes))
    assert np.array_equal(embedded.pixels, slices[0]) and shows(rendered, slices[2])
    assert notes.skipped["a page on which no B-scan was found"].examples == ["report.pdf: page 1"]


def test_a_pdf_without_a_bscan_says_so_and_a_damaged_one_is_unreadable(tmp_path):
    page_with([]).save(tmp_path / "maps.pdf")
    with pytest.raises(UserError, match="a PDF in which no B-scan was found"):
        ScanFolder(tmp_path).scans()
    (tmp_path / "cut.pdf").write_bytes((tmp_path / "maps.pdf").read_bytes()[:2000])
    assert [reading.problem.partition(":")[0] for reading in readings(tmp_path)] == ["damaged file"]


def test_a_report_of_our_own_is_no_printout(tmp_path, slices):
    page_with(slices[:1]).save(tmp_path / "report.pdf", creator="octreview")
    with pytest.raises(UserError, match="a report that octreview wrote"):
        ScanFolder(tmp_path).scans()


def test_a_blinded_reader_sees_each_bscan_and_nothing_around_it(tmp_path, slices):
    page_with(slices[:3]).save(tmp_path / "page.bmp")
    for reading, panel, scan in zip(map(without_text, readings(tmp_path)), PANELS, slices, strict=False):
        assert shows(reading, scan)
        reading.pixels[panel.slices] = 0
        assert not reading.pixels.any()


def test_the_bscans_of_one_printout_are_no_copies_of_each_other(tmp_path, slices, cache):
    page_with(slices[:3]).save(tmp_path / "page.bmp")
    folder = ScanFolder(tmp_path)
    assert len(set(fingerprints_of(folder, folder.scans(), cache))) == 3


def test_a_crop_of_the_whole_file_stays_with_the_first_frame_and_no_bscan_is_lost(tmp_path, slices):
    page_with(slices[:3]).save(tmp_path / "page.bmp")
    digest = readings(tmp_path)[0].digest
    for key in (digest, "750×1000"):
        found = readings(tmp_path, crops={key: PANELS[1]})
        assert show(found, slices[[1, 0, 2]])
        assert (found[0].crop, found[0].pixels.shape) == (PANELS[1], (1000, 750))


def test_a_crop_of_one_frame_changes_no_other(tmp_path, slices):
    page_with(slices[:2]).save(tmp_path / "page.bmp")
    first, second = readings(tmp_path)
    crops = {frame_name(first.digest, 1): Box(400, 530, 680, 700)}
    assert [reading.crop for reading in readings(tmp_path, crops=crops)] == [first.crop, *crops.values()]
    plain, cropped = ScanFolder(tmp_path), ScanFolder(tmp_path, Corrections(crops=crops))
    assert plain.content_key(second.scan, first.digest) != cropped.content_key(second.scan, first.digest)


def test_a_quick_walk_leaves_pictures_unopened_and_their_bscans_are_found_later(tmp_path, slices, monkeypatch):
    monkeypatch.setattr(page_listing, "QUICK_PATIENCE", 1)
    for name in ("CNV", "DME"):
        (tmp_path / name).mkdir()
    Image.fromarray(slices[0]).save(tmp_path / "CNV/CNV-1-1.png")
    page_with(slices[:3]).save(tmp_path / "DME/DME-2-1.png")
    folder, notes = ScanFolder(tmp_path), ListingNotes(quick=True)
    listed = folder.scans(notes)
    assert len(listed) == 2 and notes.has_unopened_pictures
    assert listed + folder.overlooked(listed, lambda: True) == folder.scans()
    assert [scan.label for scan in folder.scans()] == ["CNV", "DME", "DME", "DME"]


def test_listing_decodes_no_bare_scan_and_a_printout_only_until_it_changes(tmp_path, slices, monkeypatch):
    Image.fromarray(slices[0]).save(tmp_path / "bare.png")
    Image.fromarray(slices[0]).resize((1536, 496)).save(tmp_path / "bare.jpg")
    page_with(slices[:2]).save(tmp_path / "page.bmp")
    opened, frames_of_printout = [], page_listing.frames_of_printout
    monkeypatch.setattr(
        page_listing, "frames_of_printout", lambda path: opened.append(path.name) or frames_of_printout(path)
    )
    assert [len(ScanFolder(tmp_path).scans()) for _ in range(2)] == [4, 4] and opened == ["page.bmp"]
    page_with(slices[:3]).save(tmp_path / "page.bmp")
    assert len(ScanFolder(tmp_path).scans()) == 5


@pytest.mark.parametrize("brightness", [0.3, 1])
def test_a_fundus_image_is_the_localizer_and_no_part_of_the_bscan(tmp_path, slices, brightness):
    Image.fromarray(np.hstack([fundus(brightness), slices[1]])).save(tmp_path / "export.bmp")
    (reading,) = readings(tmp_path)
    assert reading.pixels.shape == (496, 1008) and 492 <= (reading.crop or find_bscan(reading.pixels)).left <= 504
    assert np.array_equal(fundus_panel([tmp_path / "export.bmp"], 0)[:, :460], fundus(brightness)[:, :460])


def test_the_marked_line_on_the_fundus_image_sets_the_en_face_view_the_right_way_up(tmp_path, slices):
    views = []
    for name, rows in (("down", range(100, 400, 60)), ("up", range(400, 100, -60))):
        (tmp_path / name).mkdir()
        for number, row in enumerate(rows):
            marked = fundus(0.6).copy()
            marked[row : row + 2] = 255
            Image.fromarray(np.hstack([marked, np.roll(slices[1], 3 * number, 1)])).save(
                tmp_path / name / f"{number}.bmp"
            )
        folder = ScanFolder(tmp_path / name)
        series = Series(tuple(folder.scans()))
        view = en_face_view(series, (), en_face(series, folder.read, lambda: True))
        assert view.nearest_slice(view.corners[0]) == (0 if name == "down" else len(rows) - 1)
        views.append(view.pixels)
    down, up = (view[:, -500:].astype(int) for view in views)
    assert np.abs(down - up[::-1]).mean() < 3 < np.abs(down - up).mean()
    assert fundus_panel(sorted((tmp_path / "up").iterdir()), 0).max() < 255


@pytest.mark.parametrize("bscans", [1, 2])
def test_numbered_printouts_of_different_patients_are_no_volume(tmp_path, synthetic, bscans):
    for number, path in enumerate(sorted(synthetic.glob("*/*"))[::8], 1):
        page_with([np.asarray(Image.open(path))] * bscans).save(tmp_path / f"{number}.bmp")
    assert {scan.volume for scan in ScanFolder(tmp_path).scans()} == {""}


def test_pictures_without_a_bscan_stay_whole_for_the_gate_to_judge(tmp_path):
    page_with([]).save(tmp_path / "maps.bmp")
    for seed in range(9):
        Image.fromarray(non_scan(seed)).save(tmp_path / f"{'abcdefghi'[seed]}.bmp")
    assert [reading.crop for reading in readings(tmp_path)] == [None] * 10


def test_no_real_lone_scan_is_split_or_cut(shared):
    for name in ("check/cirrus", "octdl-more", "kermany-outlined/images", "layers/images"):
        for path in sorted((shared / "data" / name).rglob("*.*g"))[::40]:
            assert [reading.crop for reading in readings(path)] == [None], path
