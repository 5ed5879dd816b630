"""A list of results turns into rows, or into a data frame."""

from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from octreview.errors import UserError

if TYPE_CHECKING:
    import pandas

Row = dict[str, Any]


class HasRow(Protocol):
    def row(self) -> Row: ...


Result = TypeVar("Result", bound=HasRow)


class Results(list[Result]):
    """This is a plain list, with two more methods."""

    def rows(self) -> list[Row]:
        """Return a dict for each item, by the columns of the command's table. Any library's data frame takes these."""
        return [item.row() for item in self]

    def to_frame(self) -> "pandas.DataFrame":
        """Return the rows as a pandas data frame."""
        return frame_of(self.rows())


def frame_of(rows: list[Row]) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise UserError("A data frame needs pandas: pip install pandas. `rows()` does without it.") from error
    return pandas.DataFrame(rows)
