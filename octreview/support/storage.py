"""This says where octreview keeps its own files, and writes files so that none is ever half written."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

import platformdirs

from octreview.errors import UserError, cause_of

Result = TypeVar("Result")
UNFINISHED = ".unfinished"
# Windows refuses a file for the moment that another process, or a virus scanner, reads or replaces it.
WAITS_FOR_FILE_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1) if sys.platform == "win32" else ()


def data_folder() -> Path:
    """Return the folder for what cannot be made again, such as grades."""
    home = os.environ.get("OCTREVIEW_HOME")
    return Path(home, "data") if home else platformdirs.user_data_path("octreview", appauthor=False)


def cache_folder() -> Path:
    """Return the folder for what can be deleted at any time."""
    home = os.environ.get("OCTREVIEW_HOME")
    return Path(home, "cache") if home else platformdirs.user_cache_path("octreview", appauthor=False)


def shipped_folder(name: str) -> Path:
    """Return the installed `resources` or `recipes` folder."""
    return Path(str(files(f"octreview.{name}")))


def check_destination(path: Path, suffixes: Sequence[str] = (".csv",)) -> Path:
    """Refuse a wrong name before the work starts. The suffix keeps a slip from replacing a scan or a project."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UserError(f"{path} is not the name of a {' or '.join(suffixes)} file.")
    return path


def storable(path: str | Path) -> str:
    """Escape the surrogates that stand for undecodable bytes in a file name, which SQLite and XLSX refuse."""
    return str(path).encode(errors="backslashreplace").decode()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is complete."""
    draft = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        _retrying(partial(draft.replace, path))
    except OSError as error:
        raise UserError(f"Cannot write {path}: {_cause_of_not_writing(error)}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _cause_of_not_writing(error: OSError) -> str:
    """A file that is being made can be missing only because its folder is."""
    is_gone = isinstance(error, FileNotFoundError) and not Path(error.filename or "").parent.exists()
    return "its folder is gone" if is_gone else cause_of(error)


def is_in_use(folder: Path) -> bool:
    """Tell whether it is a file, or holds more than what a killed `filling` has left."""
    if not folder.is_dir():
        return folder.exists()
    return any(path.name != UNFINISHED for path in folder.iterdir())


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a draft of a folder that is not in use. What is written there moves into `folder` once it is complete.

    The draft lies within the folder, which may be a drive of its own and so cannot be replaced.
    """
    draft = folder / UNFINISHED
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(parents=True)
        (draft / UNFINISHED).touch()
        yield draft
        (draft / UNFINISHED).unlink()  # fails if the folder went meanwhile, and later files have made it anew
        for path in sorted(draft.iterdir(), key=lambda path: path.suffix == ".json"):  # a manifest or card last
            _retrying(partial(path.rename, folder / path.name))
    except FileNotFoundError as error:
        raise UserError(f"Cannot write to {folder}: it was moved or deleted meanwhile.") from error
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {cause_of(error)}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def read_text(path: Path) -> str:
    try:
        return _retrying(partial(path.read_text, encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise UserError(f"Cannot read {path}: {cause_of(error)}.") from error


def _retrying(action: Callable[[], Result]) -> Result:
    for seconds in WAITS_FOR_FILE_S:
        with suppress(PermissionError):
            return action()
        time.sleep(seconds)
    return action()
