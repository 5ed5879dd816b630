import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from octreview.errors import UserError
from octreview.support.tables import open_table, read_table, write_table


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, ("patient", "label"))


@pytest.mark.parametrize(
    "content",
    [
        "patient,label,p\n7,CNV,0.25\n",
        "\ufeffpatient;label;p\r\n7;CNV;0,25\r\n",
        "Results, March;;\n;;\n Patient ; LABEL ;P\n\n7;CNV;25%\n;;\n",
        "patient,label,p\n" + "7,CNV\0,0.25\n" + ",,\n" * 100,
        'sep=,\npatient,label,p\n7, "CNV","0,25"',
        "patient\tlabel\tp\t\n7\tCNV\t2.5E-01\t\npatient\tlabel\tp\t\n",
    ],
)
def test_tables_as_spreadsheets_save_them_read_alike(tmp_path, content):
    (row,) = read(tmp_path, content).rows
    assert (row.cells["patient"], row.cells["label"], row.number("p")) == ("7", "CNV", 0.25)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("patient,label,label\n", "more than one column named label"),
        ("patient,label,p\n7,CNV,0,25\n", "line 2: 4 cells under 3 columns"),
        (b"\xef\xbb\xbfpatient,label\nM\xef\xbf\xbdller,CNV", "damaged text"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("text", ["high", "nan", "1,234.5", ""])
def test_a_cell_that_is_no_number_names_its_line(tmp_path, text):
    with pytest.raises(UserError, match="line 2: p is"):
        read(tmp_path, f"patient;label;p\n7;CNV;{text}").rows[0].number("p")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("patient,label\n" + "7,A\n" * 2**20, "limit of 1,048,576 rows"),
        ("patient,label" + "," * 20_000 + "\n7" * 1000, "limit of 20,000,000 cells"),
        ("," * 4_000_001, "limit of 4,000,000 characters"),
    ],
    ids=["rows", "cells", "line"],
)
def test_a_table_past_a_limit_is_refused_before_any_row_is_read(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(UserError, match=cause), open_table(tmp_path / "t.csv", ("patient", "label")) as table:
        next(table.rows)


@settings(deadline=None)
@given(st.text("=+-@'\",; aé1").map(str.strip))
def test_text_survives_a_round_trip_and_never_starts_a_formula(tmp_path_factory, read_csv, text):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(path, ("patient", "label"), [(text, "CNV")])
    assert not next(iter(read_csv(path)[0].values())).startswith(("=", "+", "-", "@"))
    assert read_table(path, ("patient",)).rows[0].cells["patient"] == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_a_few_accents_are_read_right_in_each_of_excels_encodings(tmp_path, encoding):
    for name in ("Müller", "José", "Åsa", "Núñez", "Straße", "à", "œil", "5 €", "Šimon", "João", "ÄÖÜ"):
        (row,) = read(tmp_path, f"patient\tlabel\r\n{name}\tCNV\r\n".encode(encoding)).rows
        assert row.cells == {"patient": name, "label": "CNV"}


@pytest.mark.parametrize(
    ("encoding", "patient", "label"),
    [
        ("cp1251", "Иванова", "макулярный отёк"),
        ("cp1250", "Wiśniewski", "obrzęk plamki żółtej"),
        ("cp1253", "Παπαδόπουλος", "οίδημα ωχράς"),
        ("cp932", "山田", "黄斑浮腫"),
        ("utf-16", "上田", "上方の浮腫"),  # one of the bytes of 上 is that of a line's end
        ("gbk", "王伟", "黄斑水肿"),
    ],
)
def test_excels_csv_is_read_in_other_alphabets_too(tmp_path, encoding, patient, label):
    text = "patient;label\r\n" + "P1;NORMAL\r\n" * 30 + f"{patient};{label}\r\n"
    assert read(tmp_path, text.encode(encoding)).rows[-1].cells == {"patient": patient, "label": label}


def test_a_cell_that_is_merged_down_a_column_fills_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["label", "patient"], [], ["CNV", 7], ["DME"], [], [None, 8], ["a heading"], ["AMD"]):
        book.active.append(row)
    for cells in ("A1:A2", "B1:B2", "B3:B5", "A7:B7"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    rows = [list(row.cells.values()) for row in read_table(tmp_path / "t.xlsx", ("patient", "label")).rows]
    assert rows == [["CNV", "7"], ["DME", "7"], ["", "8"], ["a heading", ""], ["AMD", ""]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", ["", "A", "AA"])
def test_a_long_table_is_read_wherever_its_letters_are_cut_into_pieces(tmp_path, encoding, shift):
    text = f"patient,label\n{shift},CNV\n" + f"{'眼' * 1000},CNV\n" * 100
    assert read(tmp_path, text.encode(encoding)).rows[-1].cells["patient"] == "眼" * 1000


def test_an_accent_far_down_a_table_decides_its_encoding(tmp_path):
    text = "patient,label\n" + f"7,{'A' * 1000}\n" * 500 + "José,CNV\n"
    assert read(tmp_path, text.encode("cp1252")).rows[-1].cells["patient"] == "José"


@pytest.mark.parametrize(("name", "encoding"), [("Zoe", "ascii"), ("Zoë", "utf-8-sig")])
def test_only_a_table_with_other_letters_than_ascii_gets_a_bom(tmp_path, name, encoding):
    write_table(tmp_path / "t.csv", ["patient"], iter([["A" * 70_000], [name]]))
    assert (tmp_path / "t.csv").read_bytes() == f"patient\r\n{'A' * 70_000}\r\n{name}\r\n".encode(encoding)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def rows():
        yield ["new"]
        raise OSError(28, "No space left on device")

    path = tmp_path / "out" / "table.csv"
    write_table(path, ["old"], [])
    with pytest.raises(UserError, match="no space left"):
        write_table(path, ["new"], rows())
    assert path.read_text("utf-8").strip() == "old"
    assert list(path.parent.iterdir()) == [path]
