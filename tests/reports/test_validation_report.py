"""A name is planted in each place from which a table's text can reach a validation report."""

import csv

import pytest
from made_up import made_up_question

from octreview.analysis.validation.run import validate
from octreview.analysis.validation.subgroups import cells_of, grouping_of
from octreview.domain.scan import Scan
from octreview.domain.vocabulary import Vocabulary
from octreview.reports.validation.files import validation_text, write_validation

FORMULA = "=1+1 <b>x</b>"
# A value for twelve patients, one for six, and one for a single patient.
COLUMNS = {
    "site": ("Bogotá", FORMULA, "ABBOTT"),
    "Surname": ("BAKER", "CLARK", "DAVIS"),
    "Nachname": ("BAUER", "FUCHS", "KRAUSE"),
    "ward": ("room of EVANS", "bed 7654321", "FOSTER"),
    "year": ("2023-01-05", "2024-02-06", "1931-03-07"),
}
PLANTED = (*("ABBOTT", "BAKER", "CLARK", "DAVIS", "EVANS", "7654321", "FOSTER", "1931"), "GRAHAM", "HUGHES", "IRWIN")


@pytest.fixture(scope="module")
def validation():
    labels = ["NORMAL", "GRAHAM"] * 9 + ["NORMAL", "HUGHES"]
    scans = [Scan(f"JONES {number}.png", 0, f"Evans^{number}", label) for number, label in enumerate(labels)]
    question = made_up_question(scans, {"IRWIN": ["NORMAL", "GRAHAM", "GRAHAM", "other"] * 5}, ["GRAHAM", "NORMAL"])
    question.cards["IRWIN"].files_digest = "0123abcd"
    values = {name: [many] * 12 + [some] * 6 + [one] * 2 for name, (many, some, one) in COLUMNS.items()}
    values["label"] = labels
    return validate(question, [grouping_of(name, cells_of(scans, cells)) for name, cells in values.items()])


@pytest.mark.parametrize("suffix", ["pdf", "html", "xlsx", "csv"])
def test_a_report_names_only_what_many_patients_share_and_text_stays_text(
    validation, suffix, tmp_path, text_of, pdf_writer
):
    if suffix == "pdf":
        pdf_writer()
    write_validation(path := tmp_path / f"v.{suffix}", validation, Vocabulary())
    text = text_of(path)
    assert not [name for name in (*PLANTED, "JONES", "Evans") if name in text]
    assert "Bogotá" in text and "2024" in text and "Group 3" in text and "Class 1" in text
    assert (FORMULA in text) == (suffix != "html") and ",=1+1" not in text


def test_asked_to_it_names_everything_and_so_does_the_screen(validation, tmp_path, text_of):
    write_validation(tmp_path / "v.html", validation, Vocabulary(), identify=True)
    for text in (text_of(tmp_path / "v.html"), validation_text(validation)):
        assert all(name in text for name in PLANTED)


def test_without_known_patients_no_value_is_taken_to_be_shared(tmp_path):
    scans = [Scan(f"{number}.png", label="CNV") for number in range(9)]
    by = grouping_of("who", cells_of(scans, ["KELLY"] * 9))
    write_validation(tmp_path / "v.csv", validate(made_up_question(scans, {"a": ["CNV"] * 9}), [by]), Vocabulary())
    with (tmp_path / "v.csv").open(encoding="utf-8-sig") as file:
        assert {row["group"] for row in csv.DictReader(file)} == {"", "Group 1"}


@pytest.mark.parametrize(
    ("column", "shown"),
    [("doctor name", "Group 1"), ("Operator", "Group 1"), ("patient study name", "Group 1"), ("device name", "KELLY")],
)
def test_staff_are_not_named_but_a_device_is(tmp_path, read_csv, column, shown):
    scans = [Scan(f"{number}.png", 0, str(number), "CNV") for number in range(9)]
    by = grouping_of(column, cells_of(scans, ["KELLY"] * 9))
    write_validation(tmp_path / "v.csv", validate(made_up_question(scans, {"a": ["CNV"] * 9}), [by]), Vocabulary())
    assert {row["group"] for row in read_csv(tmp_path / "v.csv")} == {"", shown}
