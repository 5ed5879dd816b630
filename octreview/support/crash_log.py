"""This logs unexpected errors. The log says where in the code they happened, and nothing of the data."""

import faulthandler
import platform
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TextIO

from octreview.errors import UserError, cause_of
from octreview.support.storage import data_folder

MOST_BYTES = 2**20
listeners: list[Callable[[str, str], object]] = []  # called on any thread, with the message and the traceback


def log_file() -> Path:
    return data_folder() / "errors.log"


def as_user_error(error: BaseException) -> UserError:
    """Put an error in words for the user. One that is neither the user's nor the disk's is also logged."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError) and error.errno:
        return UserError(f"{error.filename or 'Stopped'}: {cause_of(error)}.")
    return UserError(log_unexpected(error))


def log_unexpected(error: BaseException) -> str:
    """Log an error and return the message for the user, which unlike the log may name a file."""
    trace = _traceback(error)
    message = f"Unexpected {type(error).__name__}: {cause_of(error).rstrip('.')}."
    system = f"octreview {version('octreview')}, Python {platform.python_version()}, {platform.platform()}"
    with suppress(OSError):
        with _open_log() as file:
            file.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, {system}\n{trace}\n")
        message += f" {log_file()} has the details, without any name or scan."
    for listener in listeners:
        listener(message, trace)
    return message


def log_native_crashes() -> None:
    with suppress(OSError):
        faulthandler.enable(_open_log())


def _open_log() -> TextIO:
    path = log_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    is_full = path.exists() and path.stat().st_size > MOST_BYTES
    return path.open("w" if is_full else "a", encoding="utf-8")


def _traceback(error: BaseException | None) -> str:
    """Leave out the errors' own texts, since any of them could quote a path, a patient or a note."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    lines = []
    for cause in reversed(chain):
        for frame, line in traceback.walk_tb(cause.__traceback__):
            lines.append(f"  {frame.f_globals.get('__name__')}, line {line}, in {frame.f_code.co_qualname}\n")
        lines.append(f"{type(cause).__module__}.{type(cause).__qualname__}\n".removeprefix("builtins."))
    return "".join(lines)
