import re

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from octreview.imaging.drawn.synthetic import synthetic_scan

NOTE, SECRETS = "<script>alert(1)</script>", ("90001", "90002", "Jane", "secret")


@pytest.fixture
def mislabelled(tmp_path, octreview, read_csv):
    """Twelve pictures, each labelled both CNV and DRUSEN, so that any call of either class is an error once."""
    for label, patient in (("CNV", 90001), ("DRUSEN", 90002)):
        (folder := tmp_path / "secret" / label).mkdir(parents=True)
        for number in range(12):
            picture = Image.fromarray(synthetic_scan(("CNV", "DRUSEN")[number % 2], number))
            picture.save(folder / f"{label}-{patient}-{number}.png", compress_level=len(label))
    octreview("predict", folder.parent, "--out", out := tmp_path / "p.csv")
    wrong = [row for row in read_csv(out) if {row["label"], row["prediction"]} == {"CNV", "DRUSEN"}]
    assert len(wrong) > 3
    notes = tmp_path / "notes.csv"
    notes.write_text(f"path,reader,grade,note\n{wrong[0]['path']},=1+1,CNV,Jane {NOTE}\n")
    octreview("grades", folder.parent, "--import", notes)
    return folder.parent, wrong


@pytest.fixture
def report(octreview, tmp_path, pdf_writer, text_of):
    def write(folder, name, *options):
        if name.endswith(".pdf"):
            pdf_writer()
        octreview("report", folder, "--out", tmp_path / name, *options)
        return text_of(tmp_path / name)

    return write


@pytest.mark.parametrize("suffix", ["pdf", "html", "xlsx", "csv"])
def test_a_report_names_nobody_unless_asked_and_text_stays_text(mislabelled, report, suffix):
    folder, wrong = mislabelled
    text = report(folder, f"r.{suffix}")
    assert len(set(re.findall(r"S-\d{4}", text))) == len(wrong) == text.count("The same pixels have the label")
    assert not [secret for secret in SECRETS if secret in text]
    text = report(folder, f"named.{suffix}", "--identify", "--notes")
    assert wrong[0]["path"] in text and "Jane" in text and (NOTE in text) == (suffix != "html")
    assert ",=1+1" not in text


def test_cases_come_most_confident_first_and_the_key_undoes_lasting_pseudonyms(mislabelled, report, read_csv, tmp_path):
    folder, wrong = mislabelled
    assert report(folder, "r.csv") == report(folder, "again.csv", "--key", tmp_path / "key.csv")
    key = {row["pseudonym"]: row["stands for"] for row in read_csv(tmp_path / "key.csv")}
    cases = read_csv(tmp_path / "r.csv")
    assert {(key[row["scan"]], key[row["patient"]]) for row in cases} == {
        (row["path"], row["patient"]) for row in wrong
    }
    assert (np.diff([float(row["confidence"]) for row in cases]) <= 0).all()


def test_no_errors_is_said(scans, report):
    (scans / "CNV").rename(scans.parent / "CNV")
    (scans / "DRUSEN").rename(scans.parent / "DRUSEN")
    assert "No errors of this kind" in report(scans, "r.html")


def test_a_patients_page_is_of_the_latest_visit_unless_another_is_named(tmp_path, write_dicom, slices, report):
    for eye in "LR":
        for month in range(1, 4):
            write_dicom(tmp_path / "in" / f"{eye}{month}", slices[:2], ImageLaterality=eye, StudyDate=f"20260{month}01")
    for visit, months in (((), ["03", "02"]), (("--visit", "2026-02-01"), ["02", "01"])):
        report(tmp_path / "in", "p.pdf", "--patient", "P 7", "--segmenter", "none", *visit)
        with pypdfium2.PdfDocument(tmp_path / "p.pdf") as (page,):
            text = page.get_textpage().get_text_range()
            assert len(list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) >= 2
        assert re.findall(r"Patient P 7|\w+ eye \(", text) == ["Patient P 7", "Right eye (", "Left eye ("]
        assert list(dict.fromkeys(re.findall(r"2026-(\d\d)-01", text))) == months


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--errors", "CNV:AMD"), "two of CNV, DME"),
        (("--patient", "nobody"), "No scan here"),
        (("--patient", "1000", "--visit", "1/2/26"), "no visit on"),
        (("--reference", "Ann"), "Readers with grades here: none"),
        (("--patient", "1000", "--key", "k.csv"), "no pseudonyms"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(scans, octreview, tmp_path, options, cause):
    assert cause in octreview("report", scans, "--out", tmp_path / "r.html", *options, fails=True)
    assert not list(tmp_path.glob("*.html*"))


def test_the_key_cannot_take_the_reports_place(scans, octreview, tmp_path):
    assert "another file" in octreview("report", scans, "--out", out := tmp_path / "r.csv", "--key", out, fails=True)
