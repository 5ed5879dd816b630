import pytest
from PIL import Image
from printed_page import PANELS, page_with

from octreview.review.project.corrections import open_folder, save_corrections
from octreview.review.project.file import Project
from octreview.scans.corrections import frame_name
from octreview.scans.listing import page_listing


@pytest.fixture
def folder(tmp_path, slices):
    (tmp_path / "scans/later").mkdir(parents=True)
    Image.fromarray(slices[0]).save(tmp_path / "scans/first.bmp")
    page_with(slices[:3]).save(tmp_path / "scans/later/page.bmp")
    return tmp_path / "scans"


@pytest.mark.parametrize("blind", [False, True])
def test_the_bscans_that_a_quick_listing_passed_over_join_the_list(folder, sit, monkeypatch, blind):
    monkeypatch.setattr(page_listing, "QUICK_PATIENCE", 1)
    desk = sit(folder, blind=blind)
    assert desk.session.listing_notes.has_unopened_pictures
    assert sorted(entry.scan.frame for entry in desk.listed) == [0, 0, 1, 2]
    assert len({entry.title for entry in desk.listed}) == 4


def test_the_project_keeps_a_crop_for_its_own_frame_alone(folder):
    opened = open_folder(folder / "later", Project())
    scans = opened.scans()
    before = opened.read_all(scans)
    crop = PANELS[1]._replace(top=540)
    corrections = opened.corrections.model_copy(update={"crops": {frame_name(before[1].digest, 1): crop}})
    save_corrections(opened, Project(), corrections, scans, scans[1])
    after = open_folder(folder / "later", Project()).read_all(scans)
    assert [reading.crop for reading in after] == [before[0].crop, crop, before[2].crop]
