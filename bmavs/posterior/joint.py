"""The coefficients together: their covariance, and draws of them."""

from dataclasses import dataclass

import numpy as np

from bmavs.kernels.scores import posterior_factors
from bmavs.posterior.coefficients import coefficients, units
from bmavs.posterior.ensemble import Ensemble
from bmavs.posterior.models import fit_models, least_squares
from bmavs.posterior.shrinkage import draw_q
from bmavs.records import Floats, Members, Problem

_CHUNK_VALUES = 1 << 22


def covariance(ensemble: Ensemble) -> Floats:
    """Within plus between models, with the intercept last.

    The variances are always those of the coefficient table. Where the models are only a sample,
    it supplies the correlations.
    """
    design, fits, weights = ensemble.design, ensemble.fits, ensemble.sample.weights
    width, (s, _, spread, noise) = design.regressors + 1, fits.factors
    total = np.zeros((width, width))
    for block in least_squares(design, ensemble.sample.members):
        places, (slopes, root) = block.places, block.with_intercept(design)
        within = (spread[places] / (design.rows - 3))[:, None, None] * (root @ root.mT)
        variance_of_s = fits.variance_of_s[places, None, None]
        within += variance_of_s * slopes[:, :, None] * slopes[:, None]
        held = np.column_stack([block.members, np.full(len(places), width - 1)])
        cells = (held[:, :, None] * width + held[:, None]).ravel()
        np.add.at(total.reshape(-1), cells, (weights[places, None, None] * within).ravel())
    total[-1, -1] += weights @ noise / (design.rows - 3) / design.rows

    held, means = fits.regressors >= 0, s[:, None] * fits.slopes
    mean = np.bincount(fits.regressors[held], (weights[:, None] * means)[held], width)
    step = max(_CHUNK_VALUES // width, 1)
    for start in range(0, len(weights), step):
        rows = slice(start, start + step)
        deviations = scatter(fits.regressors[rows], means[rows], width) - mean
        total += deviations.T @ (weights[rows, None] * deviations)

    own = np.sqrt(np.diagonal(total))
    sd = coefficients(design, ensemble.averages).sd
    stretch = sd / np.where(own > 0, own, np.inf)
    total = (total + total.T) / 2 * np.outer(stretch, stretch)
    np.fill_diagonal(total, sd**2)
    return total


def scatter(regressors: np.ndarray, values: Floats, width: int) -> Floats:
    """Put each model's values in its regressors' columns, and zeros elsewhere."""
    dense = np.zeros((len(values), width + 1))
    np.put_along_axis(dense, regressors, values, axis=1)  # the padding lands in the spare column
    return dense[:, :-1]


@dataclass(frozen=True, eq=False)
class Draws:
    """Joint draws, in the data's units."""

    members: Members
    slopes: Floats
    level: Floats  # the fitted value at the regressors' means
    intercept: Floats
    sigma: Floats


def pick_models(ensemble: Ensemble, count: int, rng: np.random.Generator) -> Members:
    """Independent draws from the models."""
    sample = ensemble.sample
    return sample.members[rng.choice(len(sample.weights), count, p=sample.weights)]


def draw_given_models(problem: Problem, members: Members, rng: np.random.Generator) -> Draws:
    """Draw g, then sigma, then the coefficients, once for each model."""
    design, count = problem.design, len(members)
    fits = fit_models(problem, members)
    q = draw_q(problem, fits, rng)
    s, _, _, noise = posterior_factors(fits.residual, q, q**2)
    sigma = np.sqrt(noise / rng.chisquare(design.rows - 1, count))
    slopes = np.zeros((count, design.regressors))
    for block in least_squares(design, members):
        places = block.places
        errors = (block.root @ rng.normal(size=(*block.slopes.shape, 1)))[:, :, 0]
        drawn = s[places, None] * block.slopes + (sigma * np.sqrt(s))[places, None] * errors
        slopes[places[:, None], block.members] = drawn
    slopes *= units(design)[:-1]
    sigma *= design.scales[-1]
    level = design.means[-1] + sigma * rng.normal(size=count) / np.sqrt(design.rows)
    return Draws(members, slopes, level, level - slopes @ design.means[:-1], sigma)
