"""The object that ``bms`` returns."""

import pandas as pd

from bmavs import display, tables
from bmavs.arguments import flag
from bmavs.posterior.fitted import Posterior


class BMAResult:
    """A posterior over linear models, made by :func:`bmavs.bms`.

    Examples
    --------
    >>> import bmavs
    >>> fit = bmavs.bms(bmavs.datasets.attitude())
    >>> fit
    Bayesian model averaging of rating: 30 rows, 6 regressors
    <BLANKLINE>
    g-prior      UIP (g = 30)
    Model prior  random, mean size 3
    Sampler      enumerate, exact over 64 models
    ...
    """

    def __init__(self, posterior: Posterior, seconds: float) -> None:
        self._posterior = posterior
        self._seconds = seconds

    def __repr__(self) -> str:
        return display.as_text(self._posterior, self.coef())

    def _repr_html_(self) -> str:
        return display.as_html(self._posterior, self.coef())

    @property
    def pip(self) -> pd.Series:
        """Each regressor's posterior inclusion probability, in the order of the data."""
        return tables.pip_series(self._posterior)

    @property
    def converged(self) -> bool:
        """Whether every PIP has an MCSE within ``tol`` and an R-hat within 1.01."""
        return self._posterior.run.accuracy.converged

    @property
    def seed(self) -> int | None:
        """The seed that repeats this fit, given or drawn. None if nothing was sampled."""
        return self._posterior.run.seed

    def coef(
        self,
        exact: bool = False,
        order_by_pip: bool = True,
        include_constant: bool = False,
        incl_possign: bool = True,
        std_coefs: bool = False,
        condi_coef: bool = False,
    ) -> pd.DataFrame:
        """The model-averaged coefficients.

        Parameters
        ----------
        exact : bool
            Use only the stored models, weighted by their exact relative probabilities, as R
            does. This is usually the *less* exact choice, and warns if those models hold under
            90% of the posterior.
        order_by_pip : bool
            Sort by falling PIP, not in the order of the data.
        include_constant : bool
            Add a last row, ``(Intercept)``.
        incl_possign : bool
            Keep the column ``Cond.Pos.Sign``.
        std_coefs : bool
            Multiply each slope by sd(x) / sd(y), and divide the intercept by sd(y).
        condi_coef : bool
            Give each slope's mean and SD over the models that include it.

        Returns
        -------
        DataFrame
            ``PIP``, ``Post Mean``, ``Post SD``, ``Cond.Pos.Sign`` (among models with the
            regressor, the weight of those where its mean is positive) and ``Idx`` (its place
            among the regressors, from 1).

        Examples
        --------
        >>> import bmavs
        >>> bmavs.bms(bmavs.datasets.attitude(), mprior="uniform").coef().head(2).round(3)
                      PIP  Post Mean  Post SD  Cond.Pos.Sign  Idx
        complaints  1.000      0.684    0.130            1.0    1
        learning    0.406      0.096    0.151            1.0    3
        """
        return tables.coef_table(
            self._posterior,
            flag("exact", exact),
            flag("order_by_pip", order_by_pip),
            flag("include_constant", include_constant),
            flag("incl_possign", incl_possign),
            flag("std_coefs", std_coefs),
            flag("condi_coef", condi_coef),
        )

    def summary(self) -> pd.Series:
        """R's summary fields, then the sampler, its seed and its accuracy.

        Numbers are numbers, not R's rounded text, and ``Time`` is in seconds.

        Examples
        --------
        >>> import bmavs
        >>> bmavs.bms(bmavs.datasets.attitude()).summary()["Model Prior"]
        'random / 3'
        """
        return tables.summary_series(self._posterior, self._seconds)

    def diagnostics(self) -> pd.DataFrame:
        """The Monte Carlo accuracy of each PIP, in the order of the data.

        Returns
        -------
        DataFrame
            ``PIP``; ``MCSE``, its standard error; ``ESS``, the number of independent draws
            that would be as accurate; and the split ``R-hat`` of the inclusion indicator. An
            exact PIP has 0, infinity and 1.

        Examples
        --------
        >>> import bmavs
        >>> fit = bmavs.bms(bmavs.datasets.fls(), seed=1)
        >>> bool(fit.diagnostics()["MCSE"].max() <= 0.005)
        True
        """
        return tables.diagnostics_table(self._posterior)

    def pmp(self, oldstyle: bool = False) -> pd.DataFrame:
        """The posterior probabilities of the stored models, best first, by R's hex codes.

        Parameters
        ----------
        oldstyle : bool
            Scale ``PMP (Exact)`` to sum to 1 over the stored models.

        Returns
        -------
        DataFrame
            ``PMP (MCMC)`` is a model's share of the draws. ``PMP (Exact)`` shares out the same
            total in proportion to marginal likelihood times prior. After an enumeration both
            are the true probability.

        Examples
        --------
        >>> import bmavs
        >>> bmavs.bms(bmavs.datasets.attitude(), mprior="uniform").pmp().head(2).round(3)
            PMP (Exact)  PMP (MCMC)
        20        0.295       0.295
        28        0.166       0.166
        """
        return tables.pmp_table(self._posterior, flag("oldstyle", oldstyle))

    def topmodels(self) -> pd.DataFrame:
        """A column for each stored model: a 0 or 1 for each regressor, then its :meth:`pmp`.

        Examples
        --------
        >>> import bmavs
        >>> bmavs.bms(bmavs.datasets.attitude()).topmodels().iloc[:3, :2]
                     20   28
        complaints  1.0  1.0
        privileges  0.0  0.0
        learning    0.0  1.0
        """
        return tables.topmodels_table(self._posterior)

    def model_size(self, exact: bool = False) -> pd.DataFrame:
        """The ``Posterior`` and ``Prior`` probability of each number of regressors, 0 to K.

        As in R, the prior is shown before it is cut at n - 3. ``exact`` is as in :meth:`coef`.

        Examples
        --------
        >>> import bmavs
        >>> int(bmavs.bms(bmavs.datasets.attitude()).model_size()["Posterior"].idxmax())
        1
        """
        return tables.size_table(self._posterior, flag("exact", exact))
