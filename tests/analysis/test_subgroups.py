import pytest

from octreview.analysis.validation.columns import TableColumns
from octreview.analysis.validation.numbers import numbers_among
from octreview.analysis.validation.subgroups import MOST_GROUPS, cells_of, grouping_of
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.folder import ScanFolder


def groups_of(values, edges=""):
    scans = [Scan(f"{number}.png") for number in range(len(values))]
    grouping = grouping_of("column", cells_of(scans, values), edges)
    return [grouping.group_of_scans([scan]) for scan in scans]


@pytest.mark.parametrize(
    ("values", "edges", "groups"),
    [
        (["49.9", "50", "70,5", "n/a"], "70,50", ["under 50", "50 to under 70", "70 and over", "not stated"]),
        ([41, 55, 62, 68, 77], "", ["under 50", "50 to under 60", "60 to under 70", "60 to under 70", "70 and over"]),
        ([41, 55, 62, 68, 77], "each", ["41", "55", "62", "68", "77"]),
        ([0, 1, 2, 3, 4], "", ["0", "1", "2", "3", "4"]),
        (["2023-05-01", "17/02/2024"], "", ["2023", "2024"]),
        (["Site A", "site  a", "none", None], "", ["Site A", "Site A", "none", "not stated"]),
    ],
)
def test_numbers_fall_into_bands_dates_into_years_and_spellings_together(values, edges, groups):
    assert groups_of(values, edges) == groups


def test_the_smallest_of_too_many_groups_are_joined():
    assert groups_of([f"site {number}" for number in range(MOST_GROUPS + 3)]).count("all others") == 3


@pytest.mark.parametrize(
    "cells", [("1,250.5", "1,012"), ("1.250,5", "1.012"), ("1\u00a0250,5", "1 012"), ("1250.5", "1'012")]
)
def test_numbers_are_read_as_any_spreadsheet_groups_them(cells):
    assert numbers_among("thickness", [*cells, "thin"]) == dict(zip(cells, (1250.5, 1012), strict=True))


def test_a_number_that_could_be_read_in_two_ways_is_refused():
    assert numbers_among("logmar", ["1,250", "0,3"])["1,250"] == 1.25
    with pytest.raises(UserError, match="1,250 could be read in two ways"):
        numbers_among("thickness", ["1,250", "300"])


def test_any_column_of_the_label_table_and_what_the_scans_say_can_divide_them(scans):
    lines = [f"{path.name};{path.parent.name};{'AB'[number % 2]}" for number, path in enumerate(scans.glob("*/*"))]
    (scans / "labels.csv").write_text("\n".join(["File name;Diagnosis;Scanner model", *lines]))
    folder = ScanFolder(scans)
    columns = TableColumns(folder, folder.scans())
    assert columns.names == ["Scanner model", "label", "folder", "patient"]
    assert sorted(columns.grouping("scanner_model").group_of.values()) == list("AAAABBBB")
    assert set(columns.grouping("diagnosis").group_of.values()) == {"CNV", "DME", "DRUSEN", "NORMAL"}
    mistakes = {("site",): "divided by Scanner model", ("scanner model:1,2",): "no numbers", ("label",) * 2: "once"}
    for requests, cause in mistakes.items():
        with pytest.raises(UserError, match=cause):
            columns.groupings(requests)
