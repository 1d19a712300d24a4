"""Labelled posterior densities: of coefficients, of the shrinkage factor, and of predictions."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:  # matplotlib is slow to load, so each plot imports it when called
    from matplotlib.axes import Axes

    from bmavs.plots.curves import Curve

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

    def plot(self, addons: str = "lemsz", *, ax: "Axes | None" = None) -> "Axes":
        """Draw the curve, whose area is the PIP. The marks are given inclusion.

        Parameters
        ----------
        addons : str
            R's letters: ``e`` the mean, ``s`` two SDs each side, ``m`` the median, ``b`` the
            means in the likeliest models, ``p`` a bar for the PIP, ``z`` a line at zero, ``g`` a
            grid and ``l`` a legend. ``E`` and ``S`` are the same as ``e`` and ``s``.
        ax : Axes, optional

        Examples
        --------
        >>> import bmavs
        >>> fit = bmavs.bms(bmavs.datasets.attitude(), mprior="uniform")
        >>> fit.density("learning").plot().get_title()
        'learning: PIP 0.406'
        """
        from bmavs.plots import curves

        letters = curves.check_addons(addons, curves.COEFFICIENT)
        if not self._marginal.mass:
            raise InputError(
                f"The slope of {self.name!r} is 0 in every model, so it has no density to draw. "
                "Put it in fixed_reg to see its posterior given inclusion."
            )
        return curves.single(self._curve(), letters, ax)

    def _curve(self) -> "Curve":
        from bmavs.plots.curves import Curve

        mixture, spread = self._marginal.mixture, bool(self._marginal.mass)
        return Curve(
            name=self.name,
            detail=f"PIP {self.pip:.3f}" if spread else "always 0",
            quantity="Coefficient",
            x=self.x if spread else np.empty(0),
            y=self.y if spread else np.empty(0),
            mean=self.mean,
            sd=self.sd,
            median=lambda: self.quantile(0.5, condi_coef=True).iloc[0],
            models=lambda: (mixture.centres[0] * self._marginal.unit, mixture.weights),
            pip=self.pip,
        )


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

    def plot(
        self,
        addons: str = "lemsz",
        *,
        top: int | None = None,
        ax: "Axes | Iterable[Axes] | None" = None,
    ) -> np.ndarray:
        """Draw a grid of :meth:`CoefDensity.plot`, and return its axes as a flat array.

        Parameters
        ----------
        addons : str
            As in :meth:`CoefDensity.plot`.
        top : int, optional
            The most panels: by default 9, or one for each of ``ax``. If there are more
            densities, those with the highest PIP are shown, and the figure says so.
        ax : several Axes, optional

        Examples
        --------
        >>> import bmavs
        >>> len(bmavs.bms(bmavs.datasets.attitude()).density().plot(top=4))
        4
        """
        from bmavs.plots import curves, rows

        letters, shown = curves.check_addons(addons, curves.COEFFICIENT), self._densities
        if not shown:
            raise InputError("There is no density to draw. Name at least one regressor in reg.")
        if len(shown) > (count := curves.panel_count(top, ax)):
            pips = np.array([density.pip for density in shown])
            shown = [shown[place] for place in rows.leading(pips, count)]
        note = rows.leading_note(len(shown), len(self))
        return curves.grid([density._curve() for density in shown], letters, note, ax)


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

    def plot(self, addons: str = "zles", *, ax: "Axes | None" = None) -> "Axes":
        """Draw the curve. ``addons`` is as in :meth:`CoefDensity.plot`, with ``f`` for ``b``.

        Examples
        --------
        >>> import bmavs
        >>> bmavs.bms(bmavs.datasets.attitude(), g="hyper=3").gdensity().plot().get_title()
        'Shrinkage factor: mean 0.946'
        """
        from bmavs.plots import curves

        letters = curves.check_addons(addons, curves.SHRINKAGE)
        curve = curves.Curve(
            name="Shrinkage factor",
            detail=f"mean {self.mean:.3f}",
            quantity="g / (1 + g)",
            x=self.x,
            y=self.y,
            mean=self.mean,
            sd=self.sd,
            median=lambda: self.quantile(0.5).iloc[0],
            models=lambda: (1 - self._ensemble.fits.q, self._ensemble.sample.weights),
        )
        return curves.single(curve, letters, ax)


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
        _, _, x, y = self._outlines(places, n)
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

    def plot(
        self,
        rows: Any = None,
        addons: str = "eslz",
        realized_y: ArrayLike | None = None,
        *,
        top: int | None = None,
        ax: "Axes | Iterable[Axes] | None" = None,
    ) -> Any:
        """Draw the curve of one row, or a grid of several.

        Parameters
        ----------
        rows : label or labels, optional
            R's ``predict_index``, by label. By default, all the rows.
        addons : str
            Any of ``esmzgl``, as in :meth:`CoefDensity.plot`.
        realized_y : number or sequence, optional
            Responses to mark: one for each of ``rows``, or for each row of the new data.
        top : int, optional
            The most panels: by default one for each of ``ax``, or else for each of ``rows``, or
            else 9. If there are more rows, the first are shown, and the figure says so.
        ax : Axes or several, optional

        Returns
        -------
        Axes for one row, and otherwise a flat array of them

        Examples
        --------
        >>> import bmavs
        >>> data = bmavs.datasets.attitude()
        >>> forecast = bmavs.bms(data[:25]).pred_density(data[25:])
        >>> forecast.plot(27, realized_y=data["rating"][25:]).get_title()
        'Row 27'
        """
        from bmavs.plots import curves

        letters, places = curves.check_addons(addons, curves.PREDICTION), self._places(rows)
        if np.isnan(self._rows[places]).any(axis=1).all():
            raise InputError("There is no density to draw. Choose rows without missing values.")
        realised = self._realised(places, realized_y)
        shown = places[: curves.panel_count(top, ax, 0 if rows is None else len(places))]
        found = [
            curves.Curve(
                name=label if isinstance(label, str) else f"Row {label}",
                detail="missing values" if np.isnan(mean) else "",
                quantity=self.response,
                x=x[~np.isnan(x)],
                y=y[~np.isnan(x)],
                mean=mean,
                sd=sd,
                median=partial(self._median, place),
                realised=response,
            )
            for place, label, response, mean, sd, x, y in zip(
                shown, self.index[shown], realised, *self._outlines(shown, 300), strict=False
            )
        ]
        if len(places) == 1:
            return curves.single(found[0], letters, ax)
        note = f"The first {len(shown):,} of {len(places):,} rows" * (len(shown) < len(places))
        return curves.grid(found, letters, note, ax)

    def _outlines(self, places: np.ndarray, n: int) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean, the SD, and the curve's x and y for some rows."""
        mean, sd = self._predictor.summarise(self._rows[places], np.empty(0)).T
        x = mean[:, None] + np.outer(sd, np.linspace(-4, 4, _points(n)))
        return mean, sd, x, self._predictor.densities(self._rows[places], x)

    def _median(self, place: int) -> float:
        return float(self._predictor.summarise(self._rows[[place]], np.array([0.5]))[0, 2])

    def _realised(self, places: np.ndarray, given: ArrayLike | None) -> Floats:
        """The responses at some rows, from those of all the rows or of just these."""
        if given is None:
            return np.full(len(places), np.nan)
        if isinstance(given, pd.Series):
            for_all = given.index.equals(self.index)
        else:
            for_all = np.size(given) == len(self) != len(places)
        if for_all:
            return realised_responses(self._observed, self._response, given)[places]
        return realised_responses(self._observed.iloc[places], self._response, given)

    def _places(self, rows: Any) -> np.ndarray:
        if rows is None:
            return np.arange(len(self))
        labels = self.index.unique()
        return self.index.get_indexer_for(labels[positions("rows", rows, labels, "row")])
