"""Centre and scale a clean table, and reduce it to a square root of its correlation matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmavs.errors import InputError, quoted
from bmavs.records import Design, Floats, Integers

_EPSILON = np.finfo(float).eps
# Bounds on the relative size of a residual that counts as rounding error.
_FINEST, _COARSEST = 1e-9, 1e-5
_BLOCK_ROWS = 2048


def build_design(table: pd.DataFrame) -> Design:
    """Standardise a table of floats whose first column is the response."""
    values = np.roll(table.to_numpy(), -1, axis=1)
    high, low = values.max(axis=0), values.min(axis=0)
    magnitude = np.maximum(high, -low)
    constant = high / 2 - low / 2 <= 2 * _EPSILON * magnitude
    if constant[-1]:
        raise InputError(
            f"The response, {quoted(table.columns[:1])}, is constant, so there is nothing to "
            "explain. Name another column with response=."
        )

    # Powers of two scale without rounding, and keep squares from overflowing.
    unit = np.ldexp(0.5, np.frexp(magnitude)[1])
    values /= unit
    means = np.zeros(len(unit))
    for _ in range(2):  # the second pass removes the rounding error of a large offset
        shift = values.mean(axis=0)
        values -= shift
        means += shift
    lengths = np.where(constant, np.inf, np.sqrt(np.einsum("ij,ij->j", values, values)))
    values /= lengths

    # A column far from zero was rounded more coarsely, relative to its spread.
    rounding = 8 * _EPSILON * np.sqrt(len(values)) / lengths.min()
    return Design(
        data=table,
        means=means * unit,
        scales=np.where(constant, 0.0, lengths) * unit,
        factor=_square_root(values),
        resolution=float(np.clip(rounding, _FINEST, _COARSEST) ** 2),
    )


def _square_root(values: Floats) -> Floats:
    """The triangular QR factor, by blocks of rows that fit in cache. Wide data stay as they are."""
    rows, columns = values.shape
    if rows <= columns:
        return values
    block = max(_BLOCK_ROWS, 8 * columns)
    parts = [np.linalg.qr(values[start : start + block], "r") for start in range(0, rows, block)]
    return _square_root(np.vstack(parts))


@dataclass(frozen=True, eq=False)
class Partial:
    """Some columns and then y, regressed on the regressors that are held.

    The coefficients are those of the held regressors and then the intercept, which is one
    more linear function of the slopes. For y, the intercept is less its mean.
    """

    slopes: Floats  # (coefficient, column)
    root: Floats  # root @ root.T is the coefficients' inverse cross-products
    rest: Floats  # the upper QR factor of the residuals, with no negative pivot
    least_pivot: float


def partial_out(design: Design, held: Integers, others: Integers) -> Partial:
    """Regress the other regressors and the response on those held."""
    order, count = np.r_[held, others, design.regressors], len(held)
    upper = np.asarray(np.linalg.qr(design.factor[:, order], "r"))
    upper *= np.where(np.diagonal(upper) < 0, -1, 1)[:, None]
    inverse, least_pivot = invert_triangles(upper[:count, :count])
    root = np.vstack([inverse, -design.offsets[held] @ inverse])
    slopes = root @ upper[:count, count:]
    slopes[-1, :-1] += design.offsets[others]
    return Partial(slopes, root, upper[count:, count:], float(least_pivot))


def invert_triangles(triangles: Floats) -> tuple[Floats, Floats]:
    """The inverses, and the smallest squared pivots. A singular triangle gives the identity."""
    least_pivot = (np.diagonal(triangles, 0, -2, -1) ** 2).min(axis=-1, initial=1)
    usable = np.where(least_pivot[..., None, None] > 1e-60, triangles, np.eye(triangles.shape[-1]))
    return np.linalg.inv(usable), least_pivot
