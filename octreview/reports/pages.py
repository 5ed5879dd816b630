"""A report is made of blocks of HTML, which become one self-contained web page or a PDF."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from octreview.errors import UserError
from octreview.reports.figures import NOT_A_DEVICE
from octreview.support.storage import check_destination, read_text, replacing, shipped_folder

PAGE_SUFFIXES = (".pdf", ".html")


@cache
def macros() -> Any:
    """Return the template's macros. They keep to the HTML that Qt's rich text knows, so they serve both formats."""
    template = read_text(shipped_folder("resources") / "report.html")
    return jinja2.Template(template, autoescape=True).module


def style_sheet() -> str:
    return str(macros().style())


def write_pages(path: Path, title: str, blocks: Iterable[str], cover: str = "") -> None:
    """Write the blocks in order. In a PDF, a cover has the first page to itself."""
    write = _write_pdf if path.suffix.lower() == ".pdf" else _write_html
    with replacing(check_destination(path, PAGE_SUFFIXES)) as draft:
        write(draft, title, blocks, cover)


def _write_html(path: Path, title: str, blocks: Iterable[str], cover: str) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(macros().opening(title))
        file.write(cover)
        file.writelines(blocks)
        file.write(macros().closing(NOT_A_DEVICE))


def _write_pdf(path: Path, title: str, blocks: Iterable[str], cover: str) -> None:
    try:
        from octreview.reports.pdf import write_pdf
    except ImportError as error:
        raise UserError(f"A PDF needs Qt, which cannot be loaded ({error}). Write .html instead.") from error
    write_pdf(path, title, style_sheet(), blocks, cover)
