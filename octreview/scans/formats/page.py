"""A page is one picture of a file. Unlike a volume's slice, it may show several B-scans and other things."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from numpy.typing import NDArray
from PIL import Image

from octreview.domain.scan import Scan
from octreview.imaging.panels import Panel
from octreview.scans.formats.contents import Contents

MAX_PAGES = 100  # a longer PDF is no printout, and a longer TIFF is a stack of slices


class Page(NamedTuple):
    values: NDArray  # grey and upright, at the file's own depth
    colours: Image.Image | None = None  # the same in RGB, where the file has colours of 8 bits
    panel: Panel | None = None  # where its one B-scan is, if that is known already
    is_part: bool = False  # other frames of the file may show the same picture


PageReader = Callable[[BinaryIO, int], Page]


@dataclass(frozen=True)
class Pages(Contents):
    """These are the contents of a file of pictures, with a scan for each page."""

    read_page: PageReader = field(kw_only=True)

    @classmethod
    def of(cls, scans: Sequence[Scan], read_page: PageReader, skipped: Sequence[tuple[str, str]] = ()) -> "Pages":
        return cls(scans, lambda file, frame: read_page(file, frame).values, skipped=skipped, read_page=read_page)
