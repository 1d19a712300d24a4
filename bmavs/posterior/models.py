"""The posterior within each of a list of models, and averages over such a list."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bmavs.kernels import scores
from bmavs.records import Averages, Design, Floats, Integers, Members, Problem

_BLOCK_VALUES = 1 << 20


@dataclass(frozen=True, eq=False)
class Block:
    """Least-squares fits of some models of one size, on the standardised scale."""

    places: Integers  # in the list of models
    members: Members  # (model, size)
    slopes: Floats
    root: Floats  # root @ root.T is the inverse of a model's cross-products
    residual: Floats
    least_pivot: Floats

    def with_intercept(self, design: Design) -> tuple[Floats, Floats]:
        """The slopes and the root, each with a last row for the intercept less the mean of y."""
        loadings = -design.offsets[self.members][:, None]
        slopes = np.hstack([self.slopes, (loadings @ self.slopes[:, :, None])[:, 0]])
        return slopes, np.hstack([self.root, loadings @ self.root])


def least_squares(design: Design, members: Members) -> Iterator[Block]:
    """Fit each model by QR, a bounded number at a time."""
    sizes = (members >= 0).sum(axis=1)
    columns = np.ascontiguousarray(design.factor.T)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        step = max(_BLOCK_VALUES // ((size + 1) * columns.shape[1]), 1)
        for start in range(0, len(alike), step):
            places = alike[start : start + step]
            held = members[places, :size]
            with_y = np.column_stack([held, np.full(len(held), design.regressors)])
            triangle = np.asarray(np.linalg.qr(columns[with_y].mT, "r"))
            least_pivot = (np.diagonal(triangle, 0, 1, 2)[:, :-1] ** 2).min(axis=1, initial=1)
            triangle[least_pivot == 0] = np.eye(size + 1)
            root = np.linalg.inv(triangle[:, :-1, :-1])
            slopes = (root @ triangle[:, :-1, -1:])[:, :, 0]
            yield Block(places, held, slopes, root, triangle[:, -1, -1] ** 2, least_pivot)


@dataclass(frozen=True, eq=False)
class ModelFits:
    """A row for each model. The columns are its members, then padding, then the intercept."""

    regressors: Integers  # -1 is padding, and K the intercept less the mean of y
    slopes: Floats  # by least squares
    inverse: Floats  # the diagonal of the inverse cross-products
    residual: Floats
    log_bf: Floats
    q: Floats
    q2: Floats

    @property
    def factors(self) -> tuple[Floats, Floats, Floats, Floats]:
        """E s, E s^2, (n - 3) E[s sigma^2] and (n - 3) E sigma^2 of each model."""
        return scores.posterior_factors(self.residual, self.q, self.q2)

    @property
    def variance_of_s(self) -> Floats:
        return np.maximum(self.q2 - self.q**2, 0)

    @property
    def sizes(self) -> Integers:
        return (self.regressors[:, :-1] >= 0).sum(axis=1)


def fit_models(problem: Problem, members: Members) -> ModelFits:
    """Fit and score models given as rows of regressors, padded with -1."""
    design, count = problem.design, len(members)
    regressors = np.column_stack([members, np.full(count, design.regressors)])
    slopes, inverse = np.zeros(regressors.shape), np.zeros(regressors.shape)
    batch, deficient = scores.new_batch(count), np.zeros(count, dtype=bool)
    for block in least_squares(design, members):
        places, size = block.places, block.members.shape[1]
        columns, (block_slopes, root) = np.r_[:size, -1], block.with_intercept(design)
        slopes[np.ix_(places, columns)] = block_slopes
        inverse[np.ix_(places, columns)] = (root**2).sum(axis=2)
        batch[scores.RESIDUAL, places], batch[scores.SIZE, places] = block.residual, size
        deficient[places] = block.least_pivot <= design.resolution
    scores.score_batch(scores.new_scoring(problem), batch)
    outputs = scores.RESIDUAL, scores.LOG_BF, scores.MEAN_Q, scores.MEAN_Q2
    residual, log_bf, q, q2 = batch[outputs, :count]
    return ModelFits(
        regressors, slopes, inverse, residual, np.where(deficient, -np.inf, log_bf), q, q2
    )


def average(fits: ModelFits, weights: Floats, regressors: int) -> Averages:
    """Average over the models, whose weights sum to 1."""
    s, s2, spread, noise = (factor[:, None] for factor in fits.factors)
    held, slopes = fits.regressors >= 0, fits.slopes
    terms = held, s * slopes, s2 * slopes**2, spread * fits.inverse, s * slopes > 0
    moments = [
        np.bincount(fits.regressors[held], (weights[:, None] * term)[held], regressors + 1)
        for term in terms
    ]
    return Averages(
        moments=np.array(moments) / moments[0][-1],  # so that certainty is exactly 1
        sizes=np.bincount(fits.sizes, weights, regressors + 1).astype(float),
        q=float(weights @ fits.q),
        q2=float(weights @ fits.q2),
        noise=float(weights @ noise[:, 0]),
    )
