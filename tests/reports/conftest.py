import re

import openpyxl
import pypdfium2
import pytest


@pytest.fixture(autouse=True)
def no_backbone(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def pdf_writer(request):
    """Ask for this before writing a PDF: the window's tests need the one Qt application to be of their kind."""

    def start():
        pytest.importorskip("PySide6.QtWidgets")
        request.getfixturevalue("qapp")

    return start


@pytest.fixture(scope="session")
def text_of():
    """Read all the text of a report in any format, with the file's metadata and without its pictures."""

    def read(path):
        if path.suffix == ".pdf":
            document = pypdfium2.PdfDocument(path)
            pages = [page.get_textpage().get_text_range() for page in document]
            return "\n".join([*pages, *document.get_metadata_dict().values()])
        if path.suffix == ".xlsx":
            workbook = openpyxl.load_workbook(path)
            cells = [cell for sheet in workbook for row in sheet for cell in row]
            assert "f" not in {cell.data_type for cell in cells}
            properties = [value for value in vars(workbook.properties).values() if isinstance(value, str)]
            return "\n".join([*(str(cell.value) for cell in cells), *workbook.sheetnames, *properties])
        return re.sub(r"base64,[^\"]*", "", path.read_text(encoding="utf-8"))

    return read
