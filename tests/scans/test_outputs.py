import os
import shutil
from pathlib import Path

import pytest

from octreview.errors import UserError
from octreview.scans.corrections import Corrections, ListingNotes
from octreview.scans.folder import ScanFolder
from octreview.scans.outputs import check_output, remember_listing

LISTING = "path,frame,patient,label,status\na.png,0,7,CNV,ok\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/a.png").touch()
    return tmp_path / "set"


@pytest.mark.parametrize("table", ["", "none"])
def test_no_output_replaces_the_folders_table_by_any_name(root, tmp_path, table):
    (root / "labels.csv").write_text("file,label\na.png,CNV")
    os.link(root / "labels.csv", tmp_path / "link.csv")
    folder = ScanFolder(root, Corrections(table=table))
    for path in (root / "labels.csv", root / "LABELS.CSV", root / "../set/labels.csv", tmp_path / "link.csv"):
        with pytest.raises(UserError, match="labels or patients come from"):
            check_output(path, folder)
    assert check_output(root / "new.csv", folder) == root / "new.csv"


def test_an_earlier_output_may_be_replaced_unless_it_was_chosen_as_the_table(root):
    (split := root / "split.csv").write_text("path,patient,label,subset\na.png,7,CNV,test")
    assert check_output(split, ScanFolder(root)) == split
    with pytest.raises(UserError, match="come from"):
        check_output(split, ScanFolder(root, Corrections(table=str(split))))


@pytest.mark.parametrize("place", ["set", "."])
def test_a_listing_is_replaced_by_a_new_one_only_until_it_is_edited(root, tmp_path, place):
    (listing := tmp_path / place / "scans.csv").write_text(LISTING)
    remember_listing(listing)
    assert check_output(listing, ScanFolder(root), is_listing=True) == listing
    listing.write_text(LISTING.replace("CNV", "DME"))
    remember_listing(Path(shutil.copy(listing, tmp_path / "made-from-it.csv")))
    with pytest.raises(UserError, match="another name"):
        check_output(listing, ScanFolder(root), is_listing=True)
    table = "" if place == "set" else str(listing)
    assert ScanFolder(root, Corrections(table=table)).scans()[0].label == "DME"


def test_no_table_that_a_command_writes_is_taken_for_labels(scans, octreview):
    before = ScanFolder(scans).scans()
    octreview("predict", scans, "--out", scans / "p.csv")
    octreview("compare", scans / "p.csv", scans / "p.csv", "--out", scans / "d.csv")
    octreview("grades", scans, "--out", scans / "g.csv", "--history", scans / "h.csv")
    report = ("report", scans, "--errors", "all", "--include-seen", "--identify", "--model", "moe", "--out")
    for name in ("r.csv", "r.xlsx"):
        octreview(*report, scans / name)
    octreview("report", scans, "--model", "moe", "--out", scans / "k.xlsx", "--key", scans / "k.csv")
    assert ScanFolder(scans).scans(notes := ListingNotes()) == before
    assert (notes.tables, notes.warnings, ScanFolder(scans).label_tables()) == ([], [], [])
