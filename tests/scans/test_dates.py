import h5py
import pytest

from octreview.scans.corrections import ListingNotes
from octreview.scans.dates import read_dates
from octreview.scans.folder import ScanFolder


def understood(cells):
    dates = read_dates(cells).dates
    return [str(dates.get(cell, "")) for cell in cells]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-28", "2025-02-03"),
        ("2024-01-28T23:30:00-05:00", "2025-02-03 08:15"),
        ("2024/1/28", "2025.02.03."),
        ("28/01/2024", "03/02/2025"),
        ("1/28/2024 2:05 PM", "2/3/2025 12:00:00 AM"),
        ("28.01.24", "3. 2. 25"),
        ("01/28/24", "02/03/25"),
        ("28-01-2024", "03-02-2025"),
        ("28-Jan-24", "03-FEB-25"),
        ("Sunday, January 28, 2024", "3rd February 2025"),
        ("28JAN2024", "Feb 3, 2025 8:15 AM"),
        ("20240128", "20250203081500"),
        ("45319", "45691,75"),
    ],
    ids=lambda cells: cells[0],
)
def test_each_usual_spelling_of_a_date(cells):
    assert understood(cells) == ["2024-01-28", "2025-02-03"]


def test_dots_mean_day_first_unless_the_column_shows_otherwise():
    assert understood(["03.02.2025"]) == ["2025-02-03"]
    assert understood(["03.02.2025", "01.28.2024"]) == ["2025-03-02", "2024-01-28"]


@pytest.mark.parametrize("cell", ["2024", "March 2024", "3 March", "31/02/2024", "1899-12-30", "12", "decide later"])
def test_half_a_date_is_never_completed(cell):
    assert "not understood" in read_dates([cell]).problems[cell]


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        (["03/02/2025", "01/01/2024", "2024-05-06"], ["", "2024-01-01", "2024-05-06"]),
        (["03/02/2025", "28/01/2024", "01/29/2024"], ["", "2024-01-28", "2024-01-29"]),
    ],
)
def test_a_column_that_leaves_the_order_open_keeps_only_its_certain_dates(cells, dates):
    assert understood(cells) == dates
    assert read_dates(cells).problems["03/02/2025"].startswith("could be day first or month first")


@pytest.mark.parametrize(("in_header", "date"), [("20250203", "2025-06-05"), ("20250302", "2025-05-06"), ("", "")])
def test_the_files_own_dates_settle_the_order(tmp_path, slices, write_dicom, in_header, date):
    write_dicom(tmp_path / "a.dcm", slices[0], StudyDate=in_header)
    (tmp_path / "b.png").touch()
    (tmp_path / "t.csv").write_text("file,patient,date\na.dcm,1,03/02/2025\nb.png,1,05/06/2025")
    scans = ScanFolder(tmp_path).scans(notes := ListingNotes())
    assert (scans[1].patient, scans[1].iso_date) == ("1", date)
    assert any("line 2: '03/02/2025' could be day first or month first" in line for line in notes.warnings) == (
        not date
    )


def test_the_dates_of_an_array_file_are_read_as_one_column(tmp_path, slices):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, date in {"a": "28/01/2024", "b": "03/02/2025", "c": 45319, "d": "soon"}.items():
            file.create_dataset(name, data=slices[0]).attrs["Date"] = date
    scans = ScanFolder(tmp_path).scans(notes := ListingNotes())
    assert [scan.iso_date for scan in scans] == ["2024-01-28", "2025-02-03", "2024-01-28", ""]
    assert notes.warnings[0].startswith("a.h5: 'soon' is not understood as a date")
