"""Classic data sets. Each call returns a new DataFrame whose first column is the response."""

from importlib.resources import files

import pandas as pd

__all__ = ["attitude", "fls", "pima", "uscrime"]


def fls() -> pd.DataFrame:
    """Growth of GDP per head from 1960 to 1992 in 72 countries, with 41 regressors.

    The index is the two-letter country code. From Fernandez, Ley and Steel (2001), "Model
    uncertainty in cross-country growth regressions", Journal of Applied Econometrics 16,
    563-576; the same values as ``datafls`` in R's BMS.

    Examples
    --------
    >>> fls().shape
    (72, 42)
    """
    return _read("fls").set_index("country")


def attitude() -> pd.DataFrame:
    """The overall rating, and six other survey scores, of clerical staff in 30 departments.

    From Chatterjee and Price (1977), Regression Analysis by Example; as in R's ``datasets``.

    Examples
    --------
    >>> attitude().shape
    (30, 7)
    """
    return _read("attitude")


def uscrime() -> pd.DataFrame:
    """Crime rates in 47 US states in 1960, with 15 regressors. All but ``So`` are logged.

    From Ehrlich (1973), Journal of Political Economy 81, as corrected by Vandaele (1978); as
    ``UScrime`` in R's MASS.

    Examples
    --------
    >>> uscrime().shape
    (47, 16)
    """
    return _read("uscrime")


def pima() -> pd.DataFrame:
    """Diabetes (``type`` is 1) in 200 women of Pima heritage, with seven measurements.

    Collected by the US National Institute of Diabetes and Digestive and Kidney Diseases
    (Smith et al. 1988); as ``Pima.tr`` in R's MASS.

    Examples
    --------
    >>> pima().shape
    (200, 8)
    """
    return _read("pima")


def _read(name: str) -> pd.DataFrame:
    with (files(__name__) / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, keep_default_na=False)
