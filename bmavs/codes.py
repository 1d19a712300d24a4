"""Models as dense rows, and as R's hexadecimal codes, whose highest bit is the first regressor."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bmavs.arguments import whole_number
from bmavs.errors import InputError
from bmavs.records import Integers, Members


def bin2hex(model: ArrayLike) -> str:
    """The code of a model given as a 0 or 1 for each of K regressors, in ceil(K / 4) digits.

    As in R, ``pmp()`` writes one more leading 0 when 4 divides K. Either form names the model.

    Examples
    --------
    >>> bin2hex([1, 0, 1, 0, 0, 0])
    '28'
    """
    bits = np.asarray(model)
    if bits.ndim != 1 or not len(bits) or not np.isin(bits, (0, 1)).all():
        raise InputError(f"model must have a 0 or 1 for each regressor, not {model!r}.")
    return hex_codes(np.flatnonzero(bits).astype(np.int32)[None], len(bits))[0][len(bits) // -4 :]


def hex2bin(code: str, regressors: int | None = None) -> Integers:
    """A code's bits: one for each of ``regressors`` or, by default and as in R, four a digit.

    Examples
    --------
    >>> hex2bin("28", 6).tolist()
    [1, 0, 1, 0, 0, 0]
    """
    if not (isinstance(code, str) and re.fullmatch("[0-9a-fA-F]+", code)):
        raise InputError(f"A model's code is a string of hexadecimal digits, not {code!r}.")
    count = 4 * len(code) if regressors is None else whole_number("regressors", regressors, 1)
    if int(code, 16) >> count:
        raise InputError(f"The code {code!r} has more bits than the {count} regressors.")
    return np.array(list(f"{int(code, 16):0{count}b}"), dtype=np.int64)


def hex_codes(members: Members, regressors: int) -> list[str]:
    """The code of each row of regressors, padded with -1, in K // 4 + 1 digits."""
    digits = regressors // 4 + 1
    return [
        f"{sum(1 << (regressors - 1 - member) for member in model if member >= 0):0{digits}x}"
        for model in members.tolist()
    ]


def indicators(members: Members, regressors: int) -> NDArray[np.bool_]:
    """Whether each model (a row) holds each regressor (a column)."""
    return scatter(members, members >= 0, regressors)


def scatter(regressors: np.ndarray, values: np.ndarray, width: int) -> np.ndarray:
    """Put each model's values in its regressors' columns, and zeros elsewhere."""
    dense = np.zeros((len(values), width + 1), values.dtype)
    np.put_along_axis(dense, regressors, values, axis=1)  # the padding lands in the spare column
    return dense[:, :-1]
