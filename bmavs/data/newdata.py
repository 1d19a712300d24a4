"""Line up new values of the regressors with those of a fit."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bmavs.arguments import positions
from bmavs.data.table import as_floats, as_frame
from bmavs.errors import InputError, quoted, suggestion
from bmavs.records import Design, Floats


def new_frame(design: Design, newdata: object) -> pd.DataFrame:
    """A labelled table. A Series or a dict of numbers is one row; None is the fitted data."""
    if newdata is None:
        return design.data
    if isinstance(newdata, pd.Series):
        return newdata.to_frame().T
    if hasattr(newdata, "_asdict"):
        return pd.DataFrame([newdata])
    if isinstance(newdata, Mapping) and all(np.ndim(value) == 0 for value in newdata.values()):
        return pd.DataFrame([newdata])
    if isinstance(newdata, list | tuple) and newdata and _has_names(newdata[0]):
        return pd.DataFrame(list(newdata))
    if isinstance(newdata, list | tuple) or (
        isinstance(newdata, np.ndarray) and not newdata.dtype.names
    ):
        one_row = len(newdata) and np.ndim(newdata[0]) == 0
        frame = as_frame([newdata] if one_row else newdata)
        if frame.shape[1] != design.regressors:
            raise InputError(
                f"newdata has {frame.shape[1]} unnamed columns, but needs the "
                f"{design.regressors} regressors {quoted(design.names)} and no response."
            )
        return frame.set_axis(design.names, axis=1)
    return as_frame(newdata)


def regressor_rows(design: Design, frame: pd.DataFrame) -> Floats:
    """The regressors' columns, by name. Other columns are not looked at."""
    return _named_columns(frame, design.names, "Add it, or rename the column that holds it.")


def realised_responses(frame: pd.DataFrame, response: pd.Index, given: object) -> Floats:
    """The responses to score at the rows of a frame: those given, or else its own column."""
    if given is None:
        return _named_columns(frame, response, "Add it, or give realized_y.")[:, 0]
    if isinstance(given, pd.Series | pd.DataFrame) and not given.index.equals(frame.index):
        raise InputError(
            "realized_y has another index than newdata. Reorder it, or pass its .to_numpy()."
        )
    values = as_floats(pd.DataFrame({"realized_y": np.ravel(np.asarray(given))}))[:, 0]
    if len(values) != len(frame):
        raise InputError(f"realized_y has {len(values)} values for {len(frame)} rows of newdata.")
    return values


def scenarios(design: Design, values: object) -> tuple[Floats, pd.Index]:
    """Rows that hold the given values of some regressors, and the means of the others."""
    frame = new_frame(design, {} if values is None else values)
    chosen = positions("values", list(frame.columns), design.names)
    rows = np.tile(design.means[:-1], (len(frame), 1))
    rows[:, chosen] = _named_columns(frame, design.names[chosen], "")
    return rows, frame.index


def _has_names(row: object) -> bool:
    return isinstance(row, Mapping | pd.Series) or hasattr(row, "_asdict")


def _named_columns(frame: pd.DataFrame, names: pd.Index, remedy: str) -> Floats:
    places, absent = np.full(len(names), -1), np.arange(len(names))
    if len(frame.columns):  # pandas 2.2 cannot search an empty index
        places, absent = frame.columns.get_indexer_non_unique(names)
    if len(absent):
        hint = suggestion(names[int(absent[0])], frame.columns.delete(places[places >= 0]))
        raise InputError(f"newdata has no column {quoted(names[absent])}.{hint} {remedy}")
    needed = frame.take(places, axis=1)
    if len(places) > len(names):
        repeated = quoted(needed.columns[needed.columns.duplicated()].unique())
        raise InputError(f"newdata has more than one column named {repeated}. Drop the repeats.")
    return as_floats(needed)
