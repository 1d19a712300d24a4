"""What the densities share: their grids and default quantiles."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bmavs.arguments import whole_number
from bmavs.errors import InputError

QUARTILES = (0.25, 0.5, 0.75)
MAX_GRID_POINTS = 100_000
GRID_TAILS = np.array([0.0005, 0.9995])


def pointwise(function: Any, x: ArrayLike) -> Any:
    """Apply a function of a flat array to numbers of any shape."""
    points = np.asarray(x)
    if points.dtype.kind not in "iuf":
        raise InputError(f"x must be a number or an array of numbers, not {x!r}.")
    return np.where(
        np.isnan(points), np.nan, function(points.astype(float).ravel()).reshape(points.shape)
    )[()]


def grid_size(n: int) -> int:
    """The checked number of points in a curve."""
    return whole_number("n", n, 2, MAX_GRID_POINTS)
