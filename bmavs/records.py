"""The records that the layers pass to each other."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Members: TypeAlias = NDArray[np.int32]  # a sorted row of regressors for each model, padded with -1

MAX_R_HAT = 1.01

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
    def divisors(self) -> Floats:
        """What standardises each centred regressor: infinity for a constant, which becomes 0."""
        return np.where(self.scales[:-1] > 0, self.scales[:-1], np.inf)

    @property
    def offsets(self) -> Floats:
        """The regressors' means on the standardised scale, which carry slopes to the intercept."""
        return self.means[:-1] / self.divisors


class GKind(IntEnum):
    """How a model's g is found. Saved fits hold these numbers."""

    FIXED = 0
    LOCAL = 1
    MIXTURE = 2
    CRITERION = 3  # no g: least squares, weighted by an information criterion


@dataclass(frozen=True, eq=False)
class GTable:
    """A prior on g for one data set, in terms of q = 1 / (1 + g).

    A mixture is a quadrature rule for x in (0, 1), with nodes evenly spaced in log(1 / x - 1).
    In a model of size k, q = least_q + spans[k] * x.
    """

    label: str
    kind: GKind
    prior_q: float  # the means of q and q^2 in the null model, where the data say nothing
    prior_q2: float
    penalty: float = 0.0  # of a criterion, for each regressor
    log_nodes: Floats = field(default_factory=lambda: np.empty(0))  # log(1 / x - 1)
    log_weights: Floats = field(default_factory=lambda: np.empty(0))
    least_q: float = 0.0
    spans: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def nodes(self) -> Floats:
        return 1 / (1 + np.exp(self.log_nodes))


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
        return min(int(np.flatnonzero(self.prior.by_size > -np.inf)[-1]), self.design.rows - 3)

    @property
    def free(self) -> Integers:
        """The regressors that some models include and others do not."""
        varies = self.design.scales[:-1] > 0
        varies[self.prior.fixed] = False
        return np.flatnonzero(varies)

    def log_prior(self, members: Members) -> Floats:
        """The log prior weight of each model, in R's scale; the rank is not considered."""
        log_odds = np.append(self.prior.log_odds, 0)[members].sum(axis=1)
        holds_fixed = np.isin(members, self.prior.fixed).sum(axis=1) == len(self.prior.fixed)
        by_size = self.log_prior_of_size((members >= 0).sum(axis=1))
        return np.where(holds_fixed, by_size + log_odds, -np.inf)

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

    @property
    def pips(self) -> Floats:
        return self.moments[INCLUDED, :-1]

    @property
    def shrinkage_sd(self) -> float:
        variance = self.q2 - self.q**2
        return float(np.sqrt(variance)) if variance > 1e-12 * self.q2 else 0.0


@dataclass(frozen=True, eq=False)
class Models:
    """A list of models with their shares of the posterior, best first."""

    members: Members
    scores: Floats  # log Bayes factor plus log prior
    shares: Floats  # the probability if enumerated, the share of the draws if sampled

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, places: slice | Integers) -> "Models":
        return Models(self.members[places], self.scores[places], self.shares[places])


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted models that stand for the whole posterior."""

    members: Members
    weights: Floats
    # If the models are the thinned draws of chains, one chain after another.
    chain_lengths: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    complete: bool = False  # they are all the models, with their probabilities


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The Monte Carlo error of each inclusion probability."""

    mcse: Floats
    ess: Floats
    r_hat: Floats
    tol: float
    halves: Floats  # the estimates from each half of each chain

    @property
    def converged(self) -> bool:
        return bool(self.mcse.max() <= self.tol and self.r_hat.max() <= MAX_R_HAT)

    @classmethod
    def exact(cls, regressors: int) -> "Accuracy":
        zeros = np.zeros(regressors)
        return cls(zeros, zeros + np.inf, zeros + 1, 0.0, np.empty((0, regressors)))


@dataclass(frozen=True, eq=False)
class Run:
    """What an enumeration or a set of chains found."""

    method: str
    averages: Averages
    best: Models
    accuracy: Accuracy
    log_mass: float  # what turns a score into a log probability; NaN if that is unknown
    sample: Sample | None  # None if a quick enumeration can make it when it is needed
    draws: int
    visited: int
    burn: int = 0
    chains: int = 0
    seeds: tuple[int, ...] = ()  # of each run that was pooled
    best_are_leading: bool = True  # False once the user has left out better ones

    @property
    def enumerated(self) -> bool:
        return not self.chains
