"""Load the reference cases, and make simulated data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bmavs
from bmavs.errors import DataWarning

REFERENCE = Path(__file__).parent / "reference"


def load_cases(name, keep=lambda case: True):
    cases = json.loads((REFERENCE / name).read_text())
    return [pytest.param(case, id=case["id"]) for case in cases if keep(case)]


def case_data(case):
    spec = case["data"]
    path = REFERENCE / spec["file"]
    if path.exists():
        data = pd.read_csv(path, dtype=object).map(
            float
        )  # exact, unlike the parser of older pandas
    else:
        data = getattr(bmavs.datasets, path.stem)()
    data = data[[spec["response"], *spec["regressors"]]]
    return pd.concat([data] * (spec.get("tile") or 1), ignore_index=True)


def fit_case(case, **changes):
    arguments = {name.replace(".", "_"): value for name, value in case["args"].items()} | changes
    if case.get("fault") != "singular_design":
        return bmavs.bms(case_data(case), **arguments)
    with pytest.warns(DataWarning, match="Rank-deficient"):
        return bmavs.bms(case_data(case), **arguments)


def expected(case, field):
    return np.array(case["fields"][field]["expected"], dtype=float)


def assert_fields(case, found, rtol=1e-8):
    """Every field of the case must have been found."""
    for field in case["fields"]:
        wanted = expected(case, field)
        atol = 1e-12 * np.nanmax(np.abs(wanted))
        np.testing.assert_allclose(np.ravel(found[field]), wanted, rtol, atol, err_msg=field)


def simulate(rows, regressors, seed=0, correlation=0.5, signal=(1.0, -0.5, 0.3), noise=1.0):
    """Equicorrelated regressors, of which the first few matter."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, regressors)) * np.sqrt(1 - correlation)
    x += rng.normal(size=(rows, 1)) * np.sqrt(correlation) + rng.normal(size=regressors)
    signal = np.array(signal[:regressors])
    y = 2 + x[:, : len(signal)] @ signal + noise * rng.normal(size=rows)
    names = ["y", *(f"x{place + 1}" for place in range(regressors))]
    return pd.DataFrame(np.column_stack([y, x]), columns=names)
