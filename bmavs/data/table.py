"""Check a user's table and reduce it to complete rows of floats, with the response first."""

import re
from collections.abc import Hashable, Mapping
from decimal import Decimal
from numbers import Real
from os import PathLike

import numpy as np
import pandas as pd

from bmavs.arguments import positions
from bmavs.errors import DataWarning, InputError, abridged, quoted, warn
from bmavs.records import Floats

MIN_ROWS = 4  # posterior variances divide by n - 3, and a model has at most n - 3 regressors
MAX_REGRESSORS = 1_000_000

_SAVED_INDEX = re.compile(r"\s*|Unnamed: \d+(\.\d+)?|\.\.\.1|level_0")


def clean_table(data: object, response: Hashable | None) -> pd.DataFrame:
    """A float copy of the usable rows. The response is the first column unless it is named."""
    frame = as_frame(data)
    names = frame.columns
    if names.has_duplicates:
        repeated = quoted(names[names.duplicated()].unique())
        raise InputError(f"More than one column is named {repeated}. Rename or drop the repeats.")
    if not 2 <= len(names) <= MAX_REGRESSORS + 1:
        raise InputError(
            f"The data need a response and from 1 to {MAX_REGRESSORS:,} regressors, but have "
            f"{len(names):,} column(s): {quoted(names)}. If they come from a file, check its "
            "separator."
        )
    _check_row_count(len(frame), "")

    if response is None:
        _refuse_row_numbers(frame.iloc[:, 0])
    else:
        found = positions("response", response, names, "column")
        if len(found) != 1:
            raise InputError(f"response must name one column, not {response!r}.")
        frame = frame.take(np.r_[found, np.delete(np.arange(len(names)), found)], axis=1)

    values, index = as_floats(frame), frame.index
    missing = np.isnan(values)
    if missing.any():
        complete = _complete_rows(missing, frame.columns)
        values, index = values[complete], index[complete]
    if saved := [name for name in frame.columns[1:] if _is_saved_index(name)]:
        warn(
            f"The regressor {quoted(saved)} has no name of its own and may be row numbers. "
            "Read the file with index_col=0, or drop or rename the column.",
            DataWarning,
        )
    return pd.DataFrame(values, index=index, columns=frame.columns, copy=False)


def as_frame(data: object) -> pd.DataFrame:
    """A DataFrame as it is; the columns of an array get the names y, x1, x2 and so on."""
    if isinstance(data, pd.DataFrame):
        if isinstance(data.columns, pd.MultiIndex):
            return data.set_axis(data.columns.to_flat_index(), axis=1)
        return data
    if isinstance(data, str | PathLike):
        raise InputError(f"data must be a table, not {data!r}. Read a file with pandas.read_csv.")
    try:
        if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
            return pd.DataFrame(data)
        if np.ndim(data) == 2:  # type: ignore[arg-type]
            frame = pd.DataFrame(data)  # type: ignore[call-overload]
            numbered = ["y", *(f"x{place}" for place in range(1, frame.shape[1]))]
            return frame.set_axis(list(getattr(data, "columns", numbered)), axis=1)
    except ValueError as error:
        raise InputError(f"data is not a rectangular table: {error}") from error
    raise InputError(
        "data must be a DataFrame or a two-dimensional array that holds the response and the "
        f"regressors, not this {type(data).__name__}."
    )


def as_floats(frame: pd.DataFrame) -> Floats:
    """A column-major copy, with NaN for missing values. Anything but numbers is an error."""
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf":
            _check_cells(frame.iloc[:, place])
    if any(dtype.kind == "O" for dtype in frame.dtypes):
        frame = frame.astype(object).where(frame.notna(), np.nan)
    values = np.array(frame.to_numpy(dtype=float, na_value=np.nan), order="F")
    infinite = np.isinf(values)
    if infinite.any():
        raise InputError(
            f"Column {quoted(frame.columns[infinite.any(axis=0)])} has infinite values, first in "
            f"row {quoted(frame.index[infinite.any(axis=1)][:1])}, perhaps from log(0) or a "
            "division by zero. Replace them, or set them to NaN to drop those rows."
        )
    return values


def _check_cells(column: pd.Series) -> None:
    """Pass a column of another dtype only if each cell holds a number or nothing."""
    name = quoted([column.name])
    if column.dtype.kind in "mMc":
        raise InputError(
            f"Column {name} holds {column.dtype} values. Convert it to real numbers, or drop it."
        )
    cells = column.dropna()
    dummies = "Make dummies with pandas.get_dummies(data, drop_first=True), or drop the column."
    if isinstance(column.dtype, pd.CategoricalDtype):
        raise InputError(f"Column {name} is categorical. {dummies}")
    if all(isinstance(cell, Real | Decimal | np.bool_) for cell in cells):
        return
    stray = cells[pd.to_numeric(cells.astype(str), errors="coerce").isna().to_numpy()]
    if stray.empty:
        raise InputError(
            f"Column {name} holds numbers as text. Convert it with pandas.to_numeric, or drop it."
        )
    cell = f"{quoted(stray.iloc[:1])} in row {quoted(stray.index[:1])}"
    if len(stray) < len(cells):
        raise InputError(
            f"Column {name} has text among its numbers: {cell}. Correct the cell, or mark it as "
            "missing (na_values= in pandas.read_csv)."
        )
    if re.fullmatch(r"[-+]?[\d.]*,[\d,.]+", str(stray.iloc[0]).strip()):
        raise InputError(
            f"Column {name} holds text such as {cell}. Read the file with decimal=',' or "
            "thousands=','."
        )
    raise InputError(
        f"Column {name} is not numeric: it holds {cell}. If it names the rows, use "
        f"data.set_index({name}). Otherwise: {dummies}"
    )


def _is_saved_index(name: Hashable) -> bool:
    return isinstance(name, str) and _SAVED_INDEX.fullmatch(name) is not None


def _refuse_row_numbers(first: pd.Series) -> None:
    counts = (
        first.dtype.kind in "iuf"
        and first.name not in ("y", 0)
        and not first.hasnans
        and first.iloc[0] in (0, 1)
        and bool((np.diff(first.to_numpy()) == 1).all())
    )
    if counts or _is_saved_index(first.name) or first.name == "index":
        raise InputError(
            f"The first column, {quoted([first.name])}, looks like row numbers and would become "
            "the response. Read the file with index_col=0, drop the column, or name the "
            "response with response=."
        )


def _complete_rows(missing: np.ndarray, names: pd.Index) -> np.ndarray:
    counts = missing.sum(axis=0)
    if (empty := counts == len(missing)).any():
        raise InputError(f"Column {quoted(names[empty])} is empty. Drop it.")
    complete = missing.sum(axis=1) == 0
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    culprits = abridged([f"{quoted([names[place]])} ({counts[place]:,})" for place in worst])
    _check_row_count(
        complete.sum(), f" Values are missing in {culprits}: drop or fill those columns."
    )
    warn(
        f"Dropped {(~complete).sum():,} of {len(missing):,} rows for missing values in {culprits}.",
        DataWarning,
    )
    return complete


def _check_row_count(rows: int, advice: str) -> None:
    if rows < MIN_ROWS:
        raise InputError(
            f"The data have {rows} complete rows, but need at least {MIN_ROWS}.{advice}"
        )
