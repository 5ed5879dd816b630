import csv
import datetime
import io
import json
import unicodedata

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from octreview.domain.classes import ClassMap
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.corrections import Corrections, ListingNotes
from octreview.scans.fields import eye_of
from octreview.scans.folder import ScanFolder
from octreview.scans.labels.table import read_label_table
from octreview.scans.labels.table_facts import apply_tables

RIGHT = {"a/1.png": ("CNV", "7"), "a/Zoë.png": ("NORMAL", "8"), "b/1.png": ("", "")}


@pytest.fixture
def folder(tmp_path):
    for path in RIGHT:
        (tmp_path / "set" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / path).touch()
    return tmp_path / "set"


def found(folder, findings=None, **layout):
    return {scan.path: (scan.label, scan.patient) for scan in ScanFolder(folder, Corrections(**layout)).scans(findings)}


@pytest.mark.parametrize(
    "text",
    [
        "file,label,patient\na/1.png,CNV,7\na/Zoë.png,NORMAL,8\n",
        "\ufeffStudy 12;;\r\n;;\r\nFile Name;Diagnosis;Patient ID\r\n"
        "A\\1.PNG;cnv;7,00\r\n;;\r\nzoë;Normal;8\r\nb\\1;N/A;\r\n",
        "path\tclass\tlabel\tsubject\nC:\\Data\\set\\a\\1.png\tx\tCNV\t7.0\n./a/Zoë.png\tx\tNORMAL\t8\n",
        unicodedata.normalize("NFD", "image,disease,patient\na/1,CNV,7\nZoë.png,NORMAL,8\nZoë.png,NORMAL,8"),
    ],
)
def test_a_table_in_the_folder_is_used_as_excel_saves_it(folder, text):
    (folder / "my labels.csv").write_bytes(text.encode())
    assert found(folder, findings := ListingNotes()) == RIGHT
    assert (findings.tables, findings.warnings, findings.skipped) == (["my labels.csv"], [], {})


def test_a_workbook_with_a_title_and_typed_cells(folder, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Scans")
    for row in (
        ["Study 12"],
        [],
        ["File", "Label", "Patient", "Eye", "Date"],
        ["a\\1.png", "CNV", 7.0, "left", datetime.date(2026, 2, 1)],
        [],
        ["Zoë", "normal", 8, None, None, "ask Bo"],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert found(folder, table=str(tmp_path / "t.xlsx")) == RIGHT
    first = ScanFolder(folder, Corrections(table=str(tmp_path / "t.xlsx"))).scans()[0]
    assert (first.eye, first.iso_date) == ("OS", "2026-02-01")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,label\n1.png,CNV", "could mean a/1.png or b/1.png"),
        (b"file,label\na/1.png,CNV\na/1,DME", "label CNV in .*line 2, but DME in .*line 3"),
        (b"file,patient\na/1.png,1.23457E+11", "Excel has rounded"),
        (b"file,label,frame\na/1.png,CNV,-1", "counted from 0"),
        ("file,label\nZo\ufffd.png,CNV".encode(), "damaged text"),
    ],
)
def test_an_ambiguous_table_stops_a_command_and_is_left_out_in_the_window(folder, content, cause):
    (folder / "t.csv").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        found(folder)
    assert set(found(folder, findings := ListingNotes(tolerant=True)).values()) == {("", "")} and findings.warnings
    assert set(found(folder, table="none").values()) == {("", "")}


def test_other_tables_and_our_own_outputs_change_nothing(folder):
    (folder / "thickness.csv").write_bytes("Zone;µm\nC0;250".encode("cp1252"))
    (folder / "p.csv").write_text("path,frame,patient,label,status,prediction\na/1.png,0,7,CNV,ok,CNV")
    (folder / "s.csv").write_text("path,patient,label,subset\na/1.png,7,CNV,test")
    (folder / "a.csv").write_text("path,patient,question,answer,reader\na/1.png,7,fluid,yes,Ann")
    assert set(found(folder).values()) == {("", "")}


def test_lines_that_name_no_scan_are_counted_and_never_land_on_a_namesake(folder):
    (folder / "Zoë.png").touch()
    (folder / "t.csv").write_text("file,label\na/1.png,CNV\nb/Zoë.png,DME", encoding="utf-8")
    assert found(folder, findings := ListingNotes())["Zoë.png"] == ("", "")
    assert findings.warnings[0].startswith("1 of 2 lines name no scan")


@pytest.mark.parametrize(
    ("table", "lines", "label"),
    [
        ("study/t.csv", ["pA/visit/1.png,CNV"], ""),
        ("study/t.csv", ["D:/study/pA/visit/1.png,CNV"], ""),
        ("study/t.csv", ["pA/visit/1.png,CNV", "pB/visit/1.png,DME"], "DME"),
        ("study/t.csv", ["D:/x/pA/visit/1.png,CNV", "D:/x/pB/visit/1.png,DME"], "DME"),
        ("elsewhere/t.csv", ["pA/1.png,CNV"], ""),
        ("elsewhere/t.csv", ["pA/visit/1.png,CNV", "pC/visit/1.png,DME"], ""),
        ("study/pB/visit/t.csv", ["pA/1.png,CNV"], ""),
        ("study/pB/visit/t.csv", ["D:/copy/visit/1.png,CNV"], "CNV"),
    ],
)
def test_a_line_for_another_patients_folder_labels_no_namesake(tmp_path, table, lines, label):
    for name in ("study/pB/visit", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "study/pB/visit/1.png").touch()
    (tmp_path / table).write_text("\n".join(["file,label", *lines]))
    assert found(tmp_path / "study/pB/visit", table=str(tmp_path / table)) == {"1.png": (label, "")}


def test_a_name_that_two_patients_share_gives_neither_a_date(folder):
    (folder / "t.csv").write_text("file,label,date\n1.png,,2024-01-28")
    with pytest.raises(UserError, match="could mean"):
        found(folder)


def test_cells_that_are_not_understood_are_counted_and_named(folder):
    (folder / "t.csv").write_text(
        "file,label,eye,date\na/1,CNV,OU,spring\nb/1,DME,2,N/A\nZoë,DME,O.D.,28/01/24", "utf-8"
    )
    scans = ScanFolder(folder).scans(notes := ListingNotes())
    assert [(scan.label, scan.eye, scan.iso_date) for scan in scans] == [
        ("CNV", "", ""),
        ("DME", "OD", "2024-01-28"),
        ("DME", "", ""),
    ]
    eyes, dates = notes.warnings
    assert "line 2: 'OU' is not understood as an eye" in eyes and "(2 in all)" in eyes
    assert "line 2: 'spring' is not understood as a date" in dates and "(1 in all)" in dates


@pytest.mark.parametrize(
    ("cell", "eye"), [("OD.", "OD"), ("left eye", "OS"), ("R (OD)", "OD"), ("OD/OS", ""), ("eye", "")]
)
def test_an_eye_in_any_usual_spelling(cell, eye):
    assert eye_of(cell) == eye


def test_the_data_sets_own_tables_agree_with_their_paths(tmp_path):
    for path in ("OCTDL/NO/no_1409061_5.jpg", "NEH/CNV/1/000_Drusen.jpg"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch()
    (tmp_path / "OCTDL_labels.csv").write_text(
        "file_name,disease,condition,patient_id,eye\nno_1409061_5,NO,NO,1409061,OS"
    )
    (tmp_path / "neh.csv").write_text("Patient ID,Class,Label,Directory\n1,CNV,drusen,CNV/1/000_Drusen.jpg")
    assert list(found(tmp_path).values()) == [("DRUSEN", "CNV-1"), ("NORMAL", "1409061")]


@settings(deadline=None)
@given(
    st.dictionaries(
        st.text("ab ,;é\"'", min_size=1).map("f{}f".format),
        st.text('xé,; "', min_size=1).map("p{}p".format),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
    st.permutations(range(3)),
    st.sampled_from(["{}.png", "dir\\{}", "D:/x/dir/{}.PNG"]),
)
def test_any_names_in_any_dialect_reach_their_scans(tmp_path_factory, patients, separator, order, spelling):
    rows = [("File", "Label", "Patient"), *((spelling.format(name), "cnv", own) for name, own in patients.items())]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([row[at] for at in order] for row in rows)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(f"Title\n\n{text.getvalue()}", encoding="utf-8-sig")
    tables, notes = [read_label_table(path, chosen=True)], ListingNotes()
    scans = apply_tables(tables, [Scan(f"dir/{name}.png") for name in patients], path.parent, notes)
    assert not notes.warnings and [(scan.label, scan.patient) for scan in scans] == [
        ("CNV", own) for own in patients.values()
    ]


def test_a_label_the_model_lacks_is_left_out_until_it_is_mapped(tmp_path, octreview):
    rows = ("1,AMD,.3,.4,.3,0,DME", "2,AMD,.1,0,.9,0,DRUSEN", "3,CNV,0,0,1,0,DRUSEN", "4,NORMAL,0,0,0,1,NORMAL")
    (path := tmp_path / "p.csv").write_text(
        "\n".join(["patient,label,p_CNV,p_DME,p_DRUSEN,p_NORMAL,prediction", *rows])
    )
    plain = json.loads(octreview("evaluate", path, "--json"))
    assert (plain["scans"], plain["other_label"], plain["accuracy"]) == (2, 2, 0.5)
    mapped = json.loads(octreview("evaluate", path, "--json", "--map", "amd=CNV,DRUSEN"))
    assert (mapped["classes"], mapped["confusion"]) == (["AMD", "DME", "NORMAL"], [[2, 1, 0], [0, 0, 0], [0, 0, 1]])
    assert "p_ column" in octreview("evaluate", path, "--map", "AMD=ERM", fails=True)


def test_mappings_apply_only_to_a_model_that_lacks_the_label():
    mapping = {"AMD": ("CNV", "DRUSEN"), "CNV": ("AMD",)}
    duke = ClassMap(["AMD", "DME", "NORMAL"], mapping)
    assert (duke.classes, duke.of("CNV"), duke.of("DRUSEN")) == (["AMD", "DME", "NORMAL"], "AMD", "DRUSEN")
    with pytest.raises(UserError, match="share some"):
        ClassMap(["CNV", "DME", "DRUSEN"], mapping | {"FLUID": ("CNV", "DME")})
