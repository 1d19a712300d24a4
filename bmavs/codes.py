"""R's hexadecimal codes for models, in which the first regressor is the highest bit."""

import numpy as np
from numpy.typing import NDArray


def hex_codes(members: NDArray[np.int32], regressors: int) -> list[str]:
    """The code of each row of regressors, padded with -1, in K // 4 + 1 digits."""
    digits = regressors // 4 + 1
    return [
        f"{sum(1 << (regressors - 1 - member) for member in model if member >= 0):0{digits}x}"
        for model in members.tolist()
    ]


def indicators(members: NDArray[np.int32], regressors: int) -> NDArray[np.bool_]:
    """Whether each model (a row) holds each regressor (a column)."""
    held = np.zeros((len(members), regressors + 1), dtype=bool)
    np.put_along_axis(held, members, True, axis=1)  # the padding lands in the spare column
    return held[:, :-1]
