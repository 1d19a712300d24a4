"""Sum over every model, in pieces that are the same for any number of threads."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from bmavs.data.design import partial_out
from bmavs.errors import InputError
from bmavs.kernels.best import BestModels, new_best_models, regressor_keys
from bmavs.kernels.enumeration import (
    CHANCE_SCALE,
    LANE_BITS,
    LANES,
    Sums,
    Tree,
    Walk,
    enumerate_below,
    new_sums,
    new_walk,
)
from bmavs.kernels.scores import Scoring, new_scoring
from bmavs.records import INCLUDED, Accuracy, Averages, GKind, Integers, Problem, Run, Sample
from bmavs.samplers.merging import merge_best
from bmavs.samplers.progress import Progress
from bmavs.samplers.workers import Workers

# Costs are in models of a full tree under a fixed g, and this is a core's usual pace.
_PER_SECOND = 7e7
_QUICK = 1.1 * _PER_SECOND
_HOPELESS = 24 * 3600 * _PER_SECOND
_PIECE = 1 << 20
_MAX_FREE = 256  # the stack grows with the square of this

SAMPLE_SIZE = 1 << 15

_Workspace = tuple[Walk, Scoring, BestModels, BestModels]

# Bit i of entry j says whether lane i includes column j.
_LANE_HOLDS = (np.arange(LANES) >> np.arange(LANE_BITS)[:, None]) & 1
_LANE_PATH = (_LANE_HOLDS << np.arange(LANES)).sum(axis=1)


def is_quick(problem: Problem) -> bool:
    """Whether enumeration takes under about a second, judged alike on every machine."""
    return _cost(problem) <= _QUICK


def enumerate_models(
    problem: Problem, stored: int, threads: int, progress: bool, sample: bool = False
) -> Run:
    """The exact posterior. A long run draws its sample unasked, so that it need not be repeated."""
    if (cost := _cost(problem)) > _HOPELESS:
        days = cost / _PER_SECOND / 86400
        duration = f"about {days:,.0f} days of processor time" if days < 1e6 else "far too long"
        raise InputError(
            f"Enumerating the models of {len(problem.free)} free regressors would take "
            f"{duration}. Leave out mcmc='enumerate' to sample them."
        )
    tree = _plant(problem)
    undecided = _walked_columns(problem)
    capacity = min(stored, 2 ** len(problem.free))
    drawn = min(SAMPLE_SIZE, 2 ** len(problem.free)) + 1 if sample or cost > _QUICK else 0

    def new_workspace() -> _Workspace:
        walk = new_walk(tree, min(undecided, tree.max_size) + 1)
        best = new_best_models(capacity, problem.max_size)
        return walk, new_scoring(problem), best, new_best_models(drawn, problem.max_size)

    def run(piece: tuple[Integers, float], workspace: _Workspace) -> tuple[Sums, float]:
        (choices, piece_cost), sums = piece, new_sums(tree)
        path = np.append(_LANE_PATH[: len(problem.free)], -choices)
        enumerate_below(tree, path, int(choices.sum()), *workspace, sums)
        return sums, piece_cost

    whole, done = new_sums(tree), 0.0
    with (
        Workers(threads, new_workspace) as workers,
        Progress(progress, "Enumerating", "models") as bar,
    ):
        for sums, piece_cost in workers.map(run, _pieces((), undecided, tree.max_size)):
            _add(whole, sums)
            done += piece_cost
            models = whole.models.sum()
            bar.show(models, models / done * _subtree_cost(undecided, tree.max_size))
    best = merge_best((workspace[2] for workspace in workers.workspaces.values()), capacity)

    moments = whole.moments.sum(axis=2).T
    mass, count = moments[INCLUDED, -1], problem.design.regressors
    sizes = tree.lane_size.astype(int) + np.arange(len(whole.sizes))[:, None]
    by_size = np.bincount(sizes.ravel(), whole.sizes.ravel(), count + 1)[: count + 1]
    return Run(
        method="enumerate",
        averages=Averages(moments / mass, by_size / mass, *(whole.shrinkage.sum(axis=1) / mass)),
        best=replace(best, shares=np.exp(best.scores - whole.reference) / mass),
        accuracy=Accuracy.exact(count),
        log_mass=float(whole.reference[0] + np.log(mass)),
        sample=_priority_sample([space[3] for space in workers.workspaces.values()])
        if drawn
        else None,
        draws=int(whole.models.sum()),
        visited=int(whole.models.sum()),
    )


def _priority_sample(stores: list[BestModels]) -> Sample:
    """Weigh the models of highest priority: the likely ones exactly, the rest alike."""
    models = merge_best(stores, SAMPLE_SIZE + 1)
    complete = len(models) <= SAMPLE_SIZE
    threshold, models = -np.inf if complete else models.scores[-1], models[:SAMPLE_SIZE]
    log_weights = np.maximum(models.scores + np.log(models.shares / CHANCE_SCALE), threshold)
    weights = np.exp(log_weights - log_weights.max())
    return Sample(models.members, weights / weights.sum(), complete=complete)


def _plant(problem: Problem) -> Tree:
    """The root of the tree: the model that holds only the fixed regressors."""
    design, fixed, free = problem.design, problem.prior.fixed, problem.free
    base, held = partial_out(design, fixed, free), len(fixed)
    triangle = np.zeros((len(free) + 1, len(free) + 1))
    triangle[: len(base.rest)] = base.rest
    triangle[-1, -1] **= 2
    # The intercept comes first, and a positive last entry marks a row as included.
    slopes = np.roll(np.column_stack([base.slopes, (base.root**2).sum(axis=1) + 1e-100]), 1, axis=0)

    lane_size = held + _LANE_HOLDS.sum(axis=0)
    room = min(_walked_columns(problem), problem.max_size - held)
    lane_log_prior = problem.log_prior_of_size(lane_size + np.arange(room + 1)[:, None])
    lane_log_prior[:, 2 ** min(len(free), LANE_BITS) :] = -np.inf
    return Tree(
        triangle=triangle,
        slopes=np.ascontiguousarray(slopes),
        row_regressor=np.append(design.regressors, fixed),
        regressors=free,
        keys=regressor_keys(design.regressors),
        log_odds=problem.prior.log_odds[free],
        lane_size=lane_size.astype(float),
        lane_log_prior=lane_log_prior,
        max_size=room,
        tolerance=design.resolution,
    )


def _walked_columns(problem: Problem) -> int:
    return max(len(problem.free) - LANE_BITS, 0)


def _cost(problem: Problem) -> float:
    room, fixed = problem.max_size - len(problem.prior.fixed), len(problem.prior.fixed)
    if len(problem.free) > _MAX_FREE:
        return math.inf
    scoring = 1.0 if problem.g.kind == GKind.MIXTURE else 0.0
    return _subtree_cost(_walked_columns(problem), max(room, 0)) * (1 + scoring + fixed / 20)


@lru_cache(maxsize=4096)
def _subtree_cost(columns: int, room: int) -> float:
    """The cost of the models that take at most ``room`` of the last ``columns`` columns.

    Each model ends at some column, and its cost grows with the columns after that one.
    """
    cost, prefixes = 1.0, 1
    for before in range(columns if room else 0):
        after = columns - before - 1
        cost += prefixes * (0.5 + after / 5 + after**2 / 10)
        prefixes = 2 * prefixes - math.comb(before, room - 1)
    return LANES * cost


def _pieces(choices: tuple[int, ...], columns: int, room: int) -> Iterator[tuple[Integers, float]]:
    """Split a subtree by its first choices, until each piece is quick."""
    cost = _subtree_cost(columns, room)
    if cost <= _PIECE:
        yield np.array(choices, np.int64), cost
    else:
        yield from _pieces((*choices, 1), columns - 1, room - 1)
        yield from _pieces((*choices, 0), columns - 1, room)


def _add(whole: Sums, part: Sums) -> None:
    reference = max(whole.reference[0], part.reference[0])
    whole.weighted[:] *= math.exp(whole.reference[0] - reference)
    whole.weighted[:] += part.weighted * math.exp(part.reference[0] - reference)
    whole.reference[0] = reference
    whole.models[:] += part.models
