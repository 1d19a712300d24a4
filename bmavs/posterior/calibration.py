"""Make a sample of models agree with the averages over all models or draws."""

import numpy as np

from bmavs.posterior.models import fit_models
from bmavs.records import Floats, Members, Problem
from bmavs.samplers.merging import sorted_members, stack_members

_RARE = 0.1  # reweighting a likelier regressor could inflate the poor models that lack it
_ENOUGH_MODELS = 64
_MAX_ADDED = 1 << 14
_PASSES = 4

_MAX_MATCHED = 1000
_MAX_DISTORTION = 2.0


def cover_rare_regressors(
    problem: Problem, members: Members, weights: Floats, pips: Floats
) -> tuple[Members, Floats]:
    """Give each rarely included regressor some models, and then its true PIP in weight.

    Otherwise one that the sample happens to lack would add nothing to any variance.
    """
    rare = np.flatnonzero((pips > 0) & (pips < _RARE))
    counts = np.bincount(members[members >= 0], minlength=len(pips))
    scarce = rare[counts[rare] < _ENOUGH_MODELS]
    if len(scarce):
        each = int(np.clip(_MAX_ADDED // len(scarce), 1, _ENOUGH_MODELS))
        added, shares = _models_with(problem, members, weights, scarce, each)
        shares *= (pips[scarce] * each / (each + counts[scarce]))[:, None]
        usable = shares.ravel() > 0
        members = stack_members([members, added[usable]])
        weights = np.append(weights, shares.ravel()[usable])
    return members, _rake(members, weights, rare, pips)


def _models_with(
    problem: Problem, members: Members, weights: Floats, regressors: np.ndarray, each: int
) -> tuple[Members, Floats]:
    """Add each regressor to random models, and share its weight by the odds of adding it."""
    drawn = np.random.default_rng(0).choice(len(weights), len(regressors) * each, p=weights)
    bases, new = members[drawn], np.repeat(regressors, each).astype(np.int32)
    sizes = (bases >= 0).sum(axis=1)
    grows = (sizes < problem.max_size) & (bases != new[:, None]).all(axis=1)
    added = np.where(grows[:, None], np.column_stack([new, bases]), np.pad(bases, ((0, 0), (0, 1))))
    added = sorted_members(added, sizes + grows)

    distinct, same = np.unique(drawn, return_inverse=True)
    scored = stack_members([added, members[distinct]])
    scores = fit_models(problem, scored).log_bf + problem.log_prior(scored)
    log_odds = np.where(grows, scores[: len(added)] - scores[len(added) :][same], -np.inf)
    chances = np.exp(-np.logaddexp(0, -log_odds)).reshape(-1, each)
    return added, chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)


def _rake(members: Members, weights: Floats, regressors: np.ndarray, pips: Floats) -> Floats:
    """Iterative proportional fitting of some regressors' inclusion."""
    order = np.argsort(members, axis=None, kind="stable")
    starts, stops = np.searchsorted(members.ravel()[order], [regressors, regressors + 1])
    holders, weights = order // max(members.shape[1], 1), weights.copy()
    for _ in range(_PASSES):
        whole = weights.sum()
        for pip, start, stop in zip(pips[regressors], starts, stops, strict=True):
            models = holders[start:stop]
            held = weights[models].sum()
            if 0 < held < 0.5 * whole:
                wanted = (whole - held) * pip / (1 - pip)
                weights[models] *= wanted / held
                whole += wanted - held
    return weights / weights.sum()


def match_variances(covariance: Floats, variances: Floats) -> Floats:
    """The nearest covariance with these variances, or the same one if none is near.

    Nearest in Kullback-Leibler divergence means that only the diagonal of the inverse changes.
    Unlike rescaling, that spares the combinations in which correlated coefficients cancel.
    """
    free = np.flatnonzero((np.diagonal(covariance) > 0) & (variances > 0))
    if not 0 < len(free) <= _MAX_MATCHED:
        return covariance
    cells, units = np.ix_(free, free), np.outer(*[np.sqrt(variances[free])] * 2)
    matched = covariance[cells] / units
    spreads, axes = np.linalg.eigh(matched)
    root = axes * np.sqrt(np.maximum(spreads, 0))  # working on a root keeps the small spreads
    precisions, identity = np.zeros(len(free)), np.eye(len(free))
    for _ in range(30):
        own = np.diagonal(matched)
        precisions += np.linalg.solve(matched**2 + 1e-12 * identity, own * (own - 1))  # Newton
        changes, axes = np.linalg.eigh(identity + root.T @ (precisions[:, None] * root))
        if changes.min() <= 0:
            break
        changed = root @ axes / np.sqrt(changes)
        matched = changed @ changed.T
        if np.abs(np.diagonal(matched) - 1).max() < 1e-10:
            if 1 / _MAX_DISTORTION < changes.min() <= changes.max() < _MAX_DISTORTION:
                covariance[cells] = matched * units
            break
    return covariance
