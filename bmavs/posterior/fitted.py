"""A computed posterior, and the views of it that the stored models give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmavs.errors import CoverageWarning, InputError, warn
from bmavs.posterior.models import ModelFits, average, fit_models
from bmavs.records import Averages, Design, Floats, Models, Problem, Run

_LITTLE_COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Posterior:
    """A problem and the run that solved it."""

    problem: Problem
    run: Run

    @property
    def design(self) -> Design:
        return self.problem.design

    @property
    def best(self) -> Models:
        """The stored models, for a result that cannot do without them."""
        if not len(self.run.best):
            raise InputError("This needs stored models, and the fit has none. Fit with nmodel > 0.")
        return self.run.best

    @property
    def coverage(self) -> float:
        """The share of the posterior that the stored models hold."""
        return min(float(self.run.best.shares.sum()), 1.0)

    @cached_property
    def best_fits(self) -> ModelFits:
        return fit_models(self.problem, self.best.members)

    @cached_property
    def best_weights(self) -> Floats:
        """The stored models' probabilities among themselves."""
        weights = np.exp(self.best.scores - self.best.scores[0])
        return weights / weights.sum()

    def averages(self, exact: bool) -> Averages:
        """Averages over the whole posterior or, in R's sense of exact, over the stored models."""
        if not exact:
            return self.run.averages
        averages = average(self.best_fits, self.best_weights, self.design.regressors)
        self.check_coverage()
        return averages

    def check_coverage(self) -> None:
        """Warn if the stored models are a poor stand-in for the posterior."""
        if self.coverage < _LITTLE_COVERAGE:
            warn(
                f"exact=True uses only the {len(self.best):,} stored models, which hold "
                f"{self.coverage:.1%} of the posterior. Leave it out to use all of it, or "
                "raise nmodel.",
                CoverageWarning,
            )
