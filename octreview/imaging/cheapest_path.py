"""A layer line is the cheapest way across a picture of costs."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def cheapest_path(costs: NDArray, step_cost: float) -> NDArray:
    """Return, for costs as (..., rows, columns), each column's row on the cheapest way from left to right.

    Each row up or down adds `step_cost`.
    """
    by_column = np.moveaxis(costs, -1, 0).copy()
    steps = step_cost * np.arange(by_column.shape[-1], dtype=np.float32)
    for before, column in pairwise(by_column):
        # Two running minima give the cheapest way into every row at once.
        from_above = np.minimum.accumulate(before - steps, axis=-1) + steps
        from_below = np.minimum.accumulate((before + steps)[..., ::-1], axis=-1)[..., ::-1] - steps
        column += np.minimum(from_above, from_below)
    rows = [by_column[-1].argmin(axis=-1)]
    for column in by_column[-2::-1]:
        rows.append((column + np.abs(steps - steps[rows[-1], None])).argmin(axis=-1))
    return np.stack(rows[::-1], axis=-1)
