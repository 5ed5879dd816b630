"""A measured amount is written in the same way in the window and on paper."""

from octreview.anatomy.slices import Quantity
from octreview.support.text import joined

NO_VALUE = "–"


def amount(quantity: Quantity | None, unit: str = "", decimals: int = 0, signed: bool = False) -> str:
    """A question mark says that the number rests on lines in doubt. A `signed` amount is a change."""
    if quantity is None:
        return NO_VALUE
    sign = "+" if signed and round(quantity.value, decimals) else ""
    text = joined(f"{quantity.value:{sign}z,.{decimals}f}", unit)
    return f"{text}?" if quantity.in_doubt else text
