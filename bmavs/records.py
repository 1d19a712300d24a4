"""The records that the layers pass to each other."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

# What is averaged over models for each coefficient b, whose posterior in one model has the
# mean s * (least squares): 1[included], the mean, the mean of (s * least squares)^2,
# n - 3 times the variance that is left given s, and 1[mean > 0].
MOMENTS = 5
INCLUDED, MEAN, SQUARE, VARIANCE, POSITIVE = range(MOMENTS)


@dataclass(frozen=True, eq=False)
class Design:
    """Checked data. Arrays have an entry for each regressor, and then one for the response."""

    data: pd.DataFrame  # the rows used, with the response first
    means: Floats
    scales: Floats  # the length of each centred column; 0 for a constant
    # Any matrix whose cross-products are the correlations, with as few rows as possible.
    factor: Floats
    # A standardised column with a smaller residual sum of squares is within rounding of
    # the columns that it was regressed on.
    resolution: float

    @property
    def rows(self) -> int:
        return len(self.data)

    @property
    def names(self) -> pd.Index:
        return self.data.columns[1:]

    @property
    def regressors(self) -> int:
        return len(self.means) - 1

    @property
    def offsets(self) -> Floats:
        """The regressors' means on the standardised scale, which carry slopes to the intercept."""
        return self.means[:-1] / np.where(self.scales[:-1] > 0, self.scales[:-1], np.inf)


class GKind(IntEnum):
    """How a model's g is found."""

    FIXED = 0
    LOCAL = 1
    MIXTURE = 2


@dataclass(frozen=True, eq=False)
class GTable:
    """A prior on g for one data set, in terms of q = 1 / (1 + g)."""

    label: str
    kind: GKind
    prior_q: float  # the means of q and q^2 in the null model, where the data say nothing
    prior_q2: float
    nodes: Floats = field(default_factory=lambda: np.empty(0))  # of a mixture's quadrature
    log_weights: Floats = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True, eq=False)
class ModelTable:
    """A prior on models: an entry by size, plus the log odds of each regressor included."""

    name: str
    mean_size: float
    by_size: Floats  # sizes count the fixed regressors
    log_odds: Floats
    fixed: Integers


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that defines a posterior."""

    design: Design
    g: GTable
    prior: ModelTable

    @property
    def max_size(self) -> int:
        return min(self.design.regressors, self.design.rows - 3)

    @property
    def free(self) -> Integers:
        """The regressors that some models include and others do not."""
        varies = self.design.scales[:-1] > 0
        varies[self.prior.fixed] = False
        return np.flatnonzero(varies)

    def log_prior_of_size(self, sizes: Integers) -> Floats:
        """The prior's entries for any sizes; minus infinity for those that no model has."""
        possible = (sizes >= len(self.prior.fixed)) & (sizes <= self.max_size)
        return np.where(possible, self.prior.by_size.take(sizes, mode="clip"), -np.inf)


@dataclass(frozen=True, eq=False)
class Averages:
    """Averages over models, on the standardised scale."""

    moments: Floats  # (moment, regressor); the intercept is last
    sizes: Floats  # the probability of each size
    q: float
    q2: float
    noise: float  # (n - 3) sigma^2


@dataclass(frozen=True, eq=False)
class Models:
    """A list of models with their shares of the posterior, best first."""

    members: NDArray[np.int32]  # a row of regressors for each model, padded with -1
    scores: Floats  # log Bayes factor plus log prior
    shares: Floats  # the probability if enumerated, the share of the draws if sampled

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def sizes(self) -> Integers:
        return (self.members >= 0).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The Monte Carlo error of each inclusion probability."""

    mcse: Floats
    ess: Floats
    r_hat: Floats
    converged: bool


@dataclass(frozen=True, eq=False)
class Run:
    """What an enumeration or a set of chains found."""

    method: str
    averages: Averages
    best: Models
    accuracy: Accuracy
    draws: int
    visited: int
    burn: int = 0
    chains: int = 0
    seed: int | None = None

    @property
    def enumerated(self) -> bool:
        return not self.chains
