"""Errors that a user can act on."""

from pydantic import ValidationError


class UserError(Exception):
    """A problem with the user's files or choices. Its message is one line, shown without a traceback."""


def cause_of(error: BaseException) -> str:
    """One line on why `error` happened, without the errno and path that an OSError adds."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}".lstrip(": ")
    return next(iter(str(error).splitlines()), type(error).__name__)


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether a GPU's memory ran out. Torch and each of its libraries have their own type for that, or none."""
    return any(sign in str(error) for sign in ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED"))


def is_out_of_any_memory(error: BaseException) -> bool:
    """Torch reports the CPU's memory running out as a plain RuntimeError."""
    return isinstance(error, MemoryError) or "allocate memory" in str(error) or is_out_of_memory(error)
