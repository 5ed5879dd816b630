"""This reads a MetaImage's header. metaimageio gives that of a compressed file only together with all its pixels."""

from pathlib import Path

HEADER_BYTES = 2**16
LAST_KEY = "elementdatafile"
NOT_IN_A_NAME = set("%/\\\0")  # the first makes a pattern for many files


def read_header(path: Path) -> dict[str, str]:
    """Return its values by their keys in lower case."""
    with path.open("rb") as file:
        lines = file.read(HEADER_BYTES).decode(errors="replace").splitlines()
    header = {}
    for line in lines:
        key, _, value = line.partition("=")
        header[key.strip().lower()] = value.strip()
        if LAST_KEY in header:
            break
    return header


def data_file_of(path: Path) -> Path | None:
    """Return the file that holds the pixels, or None unless that is this one or a single one beside it."""
    name = read_header(path).get(LAST_KEY, "").removeprefix("./")
    if name.upper() == "LOCAL":
        return path
    if not name or name.upper().split()[0] == "LIST" or NOT_IN_A_NAME.intersection(name):
        return None
    return path.parent / name
