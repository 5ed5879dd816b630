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
