"""These are the errors that a user can act on, and the wording of their causes."""

from pydantic import ValidationError


class UserError(Exception):
    """This is a problem with the user's files or choices. Its message is one line, shown without a traceback."""


def cause_of(error: BaseException) -> str:
    """Say in one line why `error` happened, without the errno and path that an OSError adds."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        message = first["msg"].removeprefix("Value error, ")
        return f"{field}: {message}" if field else message
    lines = str(error).splitlines()
    return lines[0] if lines else type(error).__name__


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether a GPU's memory ran out. Torch and each of its libraries have their own type for that, or none."""
    return any(sign in str(error) for sign in ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED"))


def is_out_of_any_memory(error: BaseException) -> bool:
    """Torch reports the CPU's memory running out as a plain RuntimeError."""
    return isinstance(error, MemoryError) or "allocate memory" in str(error) or is_out_of_memory(error)
