"""Labelled posterior densities: of coefficients, of the shrinkage factor, and of predictions."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bmavs.arguments import flag, positions, probabilities, whole_number
from bmavs.data.newdata import realised_responses, regressor_rows
from bmavs.errors import DataWarning, InputError, warn
from bmavs.posterior.ensemble import Ensemble
from bmavs.posterior.marginals import Marginal
from bmavs.posterior.predictions import MODELS, Predictor
from bmavs.posterior.shrinkage import shrinkage_density, shrinkage_quantiles
from bmavs.records import Floats, GKind

QUARTILES = (0.25, 0.5, 0.75)
MAX_GRID_POINTS = 100_000
_GRID_TAILS = np.array([0.0005, 0.9995])


def _pointwise(function: Any, x: ArrayLike) -> Any:
    points = np.asarray(x, dtype=float)
    return function(points.ravel()).reshape(points.shape)[()]


def _points(n: int) -> int:
    return whole_number("n", n, 2, MAX_GRID_POINTS)


class CoefDensity:
    """The posterior of a slope: zero with probability 1 - ``pip``, otherwise a mixture of t's.

    Attributes
    ----------
    name : label
    pip : float
    mean, sd : float
        Given that the regressor is included.

    Examples
    --------
    >>> import bmavs
    >>> density = bmavs.bms(bmavs.datasets.attitude(), mprior="uniform").density("learning")
    >>> round(density.pip, 3), round(density.prob_positive(), 3)
    (0.406, 0.384)
    >>> density.quantile([0.5, 0.9]).round(3).tolist()
    [0.0, 0.337]
    """

    def __init__(self, name: Hashable, marginal: Marginal, n: int) -> None:
        self.name, self.pip, self.mean, self.sd = name, marginal.pip, marginal.mean, marginal.sd
        self._marginal, self._n = marginal, _points(n)

    def __repr__(self) -> str:
        return (
            f"Posterior of {self.name}: PIP {self.pip:.4f}; "
            f"given inclusion, mean {self.mean:.4g} and SD {self.sd:.4g}"
        )

    @cached_property
    def x(self) -> Floats:
        """``n`` even steps over the middle 99.9% of the curve."""
        low, high = self._marginal.mixture.quantiles(_GRID_TAILS)[0] * self._marginal.unit
        return np.linspace(low, high, self._n)

    @cached_property
    def y(self) -> Floats:
        """The density at :attr:`x`."""
        return self.pdf(self.x)

    def pdf(self, x: ArrayLike) -> Any:
        """The density away from zero. Its area is the PIP, less any models whose g is 0."""
        return _pointwise(lambda points: self._marginal.evaluate(points)[0], x)

    def cdf(self, x: ArrayLike) -> Any:
        """The probability of at most x, which jumps at zero."""
        return _pointwise(lambda points: self._marginal.evaluate(points)[1], x)

    def prob_positive(self, condi_coef: bool = False) -> float:
        """The probability that the slope is above zero; with ``condi_coef``, given inclusion."""
        probability = float(self._marginal.mass * self._marginal.positive_share)
        if flag("condi_coef", condi_coef):
            return probability / self.pip if self.pip else np.nan
        return probability

    def quantile(self, probs: ArrayLike = QUARTILES, condi_coef: bool = False) -> pd.Series:
        """Quantiles, with the point mass at zero. ``condi_coef`` gives R's, given inclusion."""
        levels = probabilities("probs", probs)
        found = self._marginal.quantiles(levels, flag("condi_coef", condi_coef))
        return pd.Series(found, index=levels, name=self.name)


class CoefDensities(Mapping[Hashable, CoefDensity]):
    """Several :class:`CoefDensity` objects, by name."""

    def __init__(self, densities: list[CoefDensity]) -> None:
        self._densities = densities
        self._names = pd.Index([density.name for density in densities], tupleize_cols=False)

    def __getitem__(self, name: Hashable) -> CoefDensity:
        return self._densities[self._names.get_loc(name)]  # type: ignore[index]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self._densities))

    def quantile(self, probs: ArrayLike = QUARTILES, condi_coef: bool = False) -> pd.DataFrame:
        """A row of :meth:`CoefDensity.quantile` for each slope."""
        rows = [density.quantile(probs, condi_coef).to_numpy() for density in self._densities]
        return pd.DataFrame(rows, index=self._names, columns=probabilities("probs", probs))

    def prob_positive(self, condi_coef: bool = False) -> pd.Series:
        """:meth:`CoefDensity.prob_positive` for each slope."""
        values = [density.prob_positive(condi_coef) for density in self._densities]
        return pd.Series(values, index=self._names, name="P(> 0)", dtype=float)


class ShrinkageDensity:
    """The posterior of the shrinkage factor g / (1 + g), with its ``mean`` and ``sd``.

    Examples
    --------
    >>> import bmavs
    >>> bmavs.bms(bmavs.datasets.attitude(), g="hyper=3", mprior="uniform").gdensity()
    Posterior of g / (1 + g): mean 0.9414 and SD 0.05546
    """

    def __init__(self, ensemble: Ensemble, n: int) -> None:
        table, averages = ensemble.problem.g, ensemble.averages
        if table.kind != GKind.MIXTURE:
            raise InputError(
                f"Under the prior {table.label}, g has no density. Fit with one such as g='hyper'."
            )
        self.mean, self.sd = float(1 - averages.q), averages.shrinkage_sd
        self._ensemble, self._n = ensemble.thinned(MODELS), _points(n)

    def __repr__(self) -> str:
        return f"Posterior of g / (1 + g): mean {self.mean:.4g} and SD {self.sd:.4g}"

    @cached_property
    def x(self) -> Floats:
        """``n`` even steps over the middle 99.9% of the curve, or up to just below 1."""
        low, high = self.quantile(_GRID_TAILS)
        return np.linspace(low, min(high, 1 - (1 - low) / self._n), self._n)

    @cached_property
    def y(self) -> Floats:
        """The density at :attr:`x`."""
        return self.pdf(self.x)

    def pdf(self, x: ArrayLike) -> Any:
        """The density."""
        return _pointwise(lambda points: shrinkage_density(self._ensemble, points), x)

    def quantile(self, probs: ArrayLike = QUARTILES) -> pd.Series:
        """Quantiles, by numerical integration of the density."""
        levels = probabilities("probs", probs)
        return pd.Series(
            shrinkage_quantiles(self._ensemble, levels), index=levels, name="Shrinkage"
        )


class PredictiveDensity:
    """The posterior of a new response at each row. A row with a missing value gives NaN.

    Attributes
    ----------
    index : Index
        The rows' labels.
    response : label

    Examples
    --------
    >>> import bmavs
    >>> data = bmavs.datasets.attitude()
    >>> bmavs.bms(data, mprior="uniform").pred_density(data.iloc[[0, 4]]).table().round(2)
       Exp.Val.  Std.Err.
    0     52.48      7.78
    4     73.30      7.45
    """

    def __init__(self, ensemble: Ensemble, frame: pd.DataFrame) -> None:
        design = ensemble.design
        self.index, self.response = frame.index, design.data.columns[0]
        self._rows, self._response = regressor_rows(design, frame), design.data.columns[:1]
        self._observed = frame.loc[:, frame.columns.isin(self._response)].copy()
        self._predictor = Predictor(ensemble.thinned(MODELS), new_response=True)

    def __repr__(self) -> str:
        return f"Predictive density of {self.response}\n{self.table()!r}"

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def _moments(self) -> Floats:
        return self._predictor.summarise(self._rows, np.empty(0))

    def table(self) -> pd.DataFrame:
        """The mean and SD of each row, under R's headings."""
        return pd.DataFrame(self._moments, self.index, ["Exp.Val.", "Std.Err."], copy=True)

    @property
    def fit(self) -> pd.Series:
        """The means."""
        return self.table()["Exp.Val."]

    @property
    def std_err(self) -> pd.Series:
        """The standard deviations, which include the spread between models."""
        return self.table()["Std.Err."]

    def quantile(self, probs: ArrayLike = QUARTILES) -> pd.DataFrame:
        """A column for each probability."""
        levels = probabilities("probs", probs)
        return pd.DataFrame(
            self._predictor.summarise(self._rows, levels)[:, 2:], self.index, levels
        )

    def densities(self, n: int = 300, rows: Any = None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The x and y of each row's curve, at ``n`` points over four SDs on each side.

        ``rows`` picks rows by label.
        """
        places = self._places(rows)
        mean, sd = self._predictor.summarise(self._rows[places], np.empty(0)).T
        x = mean[:, None] + np.outer(sd, np.linspace(-4, 4, _points(n)))
        y = self._predictor.densities(self._rows[places], x)
        return pd.DataFrame(x, self.index[places]), pd.DataFrame(y, self.index[places])

    def log_dyf(self, realized_y: ArrayLike | None = None) -> pd.Series:
        """The log density of each realised response: by default, the new data's own."""
        responses = realised_responses(self._observed, self._response, realized_y)
        return pd.Series(self._predictor.log_densities(self._rows, responses), self.index)

    def dyf(self, realized_y: ArrayLike | None = None) -> pd.Series:
        """The density of each realised response."""
        return pd.Series(np.exp(self.log_dyf(realized_y)), self.index)

    def lps(self, realized_y: ArrayLike | None = None) -> float:
        """The log predictive score: minus the mean log density. Lower is better."""
        scores = self.log_dyf(realized_y)
        if missing := scores.isna().sum():
            warn(
                f"Left {missing:,} of {len(scores):,} rows out of the score for missing values.",
                DataWarning,
            )
        return float(-scores.mean())

    def _places(self, rows: Any) -> np.ndarray:
        if rows is None:
            return np.arange(len(self))
        labels = self.index.unique()
        return self.index.get_indexer_for(labels[positions("rows", rows, labels, "row")])
