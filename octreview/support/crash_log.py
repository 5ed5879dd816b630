"""The log of unexpected errors. It says where in the code they happened, and nothing of the data."""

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
    """One that is not the user's or the disk's is logged."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError) and error.errno:
        return UserError(f"{error.filename or 'Stopped'}: {cause_of(error)}.")
    return UserError(log_unexpected(error))


def log_unexpected(error: BaseException) -> str:
    """Gives the message for the user, which unlike the log may name a file."""
    trace = _traceback(error)
    message = f"Unexpected {type(error).__name__}: {cause_of(error).rstrip('.')}."
    system = f"octreview {version('octreview')}, Python {platform.python_version()}, {platform.platform()}"
    with suppress(OSError):
        with _opened() as file:
            file.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, {system}\n{trace}\n")
        message += f" {log_file()} has the details, without any name or scan."
    for listener in listeners:
        listener(message, trace)
    return message


def log_native_crashes() -> None:
    with suppress(OSError):
        faulthandler.enable(_opened())


def _opened() -> TextIO:
    path = log_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w" if path.exists() and path.stat().st_size > MOST_BYTES else "a", encoding="utf-8")


def _traceback(error: BaseException | None) -> str:
    """Without the errors' own texts, since any of them could quote a path, a patient or a note."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    lines = []
    for each in reversed(chain):
        for frame, line in traceback.walk_tb(each.__traceback__):
            lines.append(f"  {frame.f_globals.get('__name__')}, line {line}, in {frame.f_code.co_qualname}\n")
        lines.append(f"{type(each).__module__}.{type(each).__qualname__}\n".removeprefix("builtins."))
    return "".join(lines)
