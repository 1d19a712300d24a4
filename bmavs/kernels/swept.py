"""A chain's current linear model, and the scores of the models next to it.

The correlation matrix is kept swept on the model's regressors (Goodnight 1979), but only its
diagonal, its column for y and the k rows of the members are stored. That scores all K single
flips in O(K), and a flip that is taken costs O(kK).
"""

from typing import Any, NamedTuple

import numpy as np

from bmavs.kernels.best import regressor_keys
from bmavs.kernels.elementary import exp
from bmavs.kernels.jit import helper, inlined, integer
from bmavs.kernels.scores import (
    LOG_BF,
    MEAN_Q,
    MEAN_Q2,
    RESIDUAL,
    SIZE,
    Scoring,
    compiled_posterior_factors,
    new_batch,
    score,
)
from bmavs.kernels.simd import (
    WIDTH,
    add_to,
    aligned_zeros,
    if_greater,
    load,
    padded,
    repeat,
    store,
)
from bmavs.records import INCLUDED, MEAN, POSITIVE, SQUARE, VARIANCE, Floats, Integers, Problem

# Sweeps work on cross-products, so they cannot tell a smaller pivot from zero.
SWEEP_TOLERANCE = 1e-10

_MAX_STORED_CORRELATIONS = 4096  # columns; with more, a row is computed when it is needed
# Wear is the rounding error gathered since the last rebuild, in units of the last place.
_MAX_WEAR = 1e6
_WEAR_PER_FLIP = 1e3
_NEARLY_PERFECT = 1e-6

# Rows of Space.columns.
_WITH_Y, _LOG_ODDS, _OFFSET = range(3)
# Rows of Model.columns. Outside the model, DIAGONAL and CROSS are a column's residual sum of
# squares and its residual product with y. Inside, they are minus its entry in the inverse
# and its slope. A flip changes the size by DIRECTION, and the posterior by the factor ODDS.
_DIAGONAL, _CROSS, DIRECTION, ODDS, SWAP_ODDS, _PIVOT = range(6)

_STATE = np.dtype(
    [(name, np.float64) for name in ("residual", "score", "log_odds", "wear", "work")]
    + [(name, np.int64) for name in ("size", "key")]
)


class Space(NamedTuple):
    """The problem, shared by all chains. Column K is no regressor: its flip changes nothing."""

    factor: Floats
    response: Floats
    correlations: Floats
    columns: Floats
    size_prior: Floats  # entry k + 1 is for size k, so that the neighbours of any size exist
    keys: Integers
    free: Integers
    fixed: int
    tolerance: float


class Model(NamedTuple):
    """One chain's model. The fixed regressors are its first members."""

    state: Any
    members: Integers
    rows: Floats
    columns: Floats
    flips: Floats  # the scored batch of single flips
    swaps: Floats
    scratch: Floats


def new_space(problem: Problem) -> Space:
    """Lay out a problem for the chains."""
    design, count = problem.design, problem.design.regressors
    width = padded(count + 1)
    factor = aligned_zeros(len(design.factor), width)
    factor[:, :count] = design.factor[:, :count]
    response = np.ascontiguousarray(design.factor[:, count])
    correlations = aligned_zeros(width if count <= _MAX_STORED_CORRELATIONS else 0, width)
    if correlations.size:
        np.matmul(factor.T, factor, out=correlations)
    columns = aligned_zeros(3, width)
    columns[_WITH_Y] = response @ factor
    columns[_LOG_ODDS, :count] = problem.prior.log_odds
    columns[_LOG_ODDS, problem.prior.fixed] = np.inf
    columns[_OFFSET, :count] = design.offsets
    return Space(
        factor,
        response,
        correlations,
        columns,
        problem.log_prior_of_size(np.arange(-1, problem.max_size + 2)),
        regressor_keys(count),
        problem.free,
        len(problem.prior.fixed),
        max(design.resolution, SWEEP_TOLERANCE),
    )


def new_model(space: Space) -> Model:
    """Room for a model. ``rebuild`` makes it usable."""
    width, max_size = space.factor.shape[1], len(space.size_prior) - 3
    return Model(
        state=np.zeros(1, _STATE)[0],
        members=np.zeros(max_size + 1, np.int64),
        rows=aligned_zeros(max_size + 1, width),
        columns=aligned_zeros(6, width),
        flips=new_batch(width),
        swaps=new_batch(width),
        scratch=np.zeros(len(space.response)),
    )


@inlined
def _combine_rows(matrix: Floats, weights: Floats, out: Floats) -> None:
    for column in range(0, len(out), WIDTH):
        store(out, column, repeat(0.0))
    for row in range(len(matrix)):
        weight = weights[row]
        for column in range(0, len(out), WIDTH):
            add_to(out, column, weight * load(matrix, (row, column)))


@helper
def _flip(space: Space, model: Model, regressor: int) -> None:
    """Sweep a regressor in or out. The scores are then out of date."""
    state, members, rows, columns = model.state, model.members, model.rows, model.columns
    size, width, multiples = state.size, rows.shape[1], model.scratch
    direction, cross = columns[DIRECTION, regressor], columns[_CROSS, regressor]
    pivot = columns[_DIAGONAL, regressor]
    reciprocal = 1.0 / pivot
    if direction > 0.0:
        # Its row of the swept matrix is not stored, but follows from the members' rows.
        if len(space.correlations):
            correlations = space.correlations[regressor]
        else:
            for row in range(len(space.factor)):
                multiples[row] = space.factor[row, regressor]
            correlations = rows[size]
            _combine_rows(space.factor, multiples, correlations)
            state.work += 2 * space.factor.size  # it is seldom in cache
        for slot in range(size):
            multiples[slot] = correlations[members[slot]]
        for column in range(0, width, WIDTH):
            entry = load(correlations, column)
            for slot in range(size):
                entry -= multiples[slot] * load(rows, (slot, column))
            store(columns, (_PIVOT, column), entry)
        for slot in range(size):
            columns[_PIVOT, members[slot]] = rows[slot, regressor]
        members[size] = regressor
        state.size += 1
    else:
        slot = integer(0)
        while members[slot] != regressor:
            slot += 1
        size -= 1
        for column in range(0, width, WIDTH):
            store(columns, (_PIVOT, column), load(rows, (slot, column)))
            store(rows, (slot, column), load(rows, (size, column)))
        members[slot] = members[size]
        state.size = size

    # With this entry, the update of the other columns also gives the regressor's own.
    columns[_PIVOT, regressor] = pivot - direction
    for slot in range(size):
        multiples[slot] = columns[_PIVOT, members[slot]]
    for column in range(0, width, WIDTH):
        entry = load(columns, (_PIVOT, column))
        scaled = entry * reciprocal
        for slot in range(size):
            store(rows, (slot, column), load(rows, (slot, column)) - multiples[slot] * scaled)
        store(rows, (size, column), scaled)
        store(columns, (_DIAGONAL, column), load(columns, (_DIAGONAL, column)) - scaled * entry)
        store(columns, (_CROSS, column), load(columns, (_CROSS, column)) - scaled * cross)
    rows[size, regressor] = columns[_DIAGONAL, regressor] = -reciprocal
    columns[_CROSS, regressor] = direction * cross * reciprocal
    columns[DIRECTION, regressor] = -direction

    before = state.residual
    state.residual -= cross * cross * reciprocal
    state.wear += _WEAR_PER_FLIP + abs(pivot) + abs(reciprocal)
    state.wear += before / max(state.residual, 1e-300)
    state.key ^= space.keys[regressor]
    if state.size > space.fixed or direction < 0.0:
        state.log_odds += direction * space.columns[_LOG_ODDS, regressor]
    state.work += (size + 4) * (width + 16)


@inlined
def _refine(space: Space, model: Model) -> None:
    """Recompute a nearly perfect fit from its residuals, since 1 - R^2 has lost its digits."""
    columns, members, size = model.columns, model.members, model.state.size
    model.state.residual = 0.0
    for row in range(len(space.factor)):
        residual = space.response[row]
        for slot in range(size):
            residual -= space.factor[row, members[slot]] * columns[_CROSS, members[slot]]
        model.scratch[row] = residual
        model.state.residual += residual * residual
    _combine_rows(space.factor, model.scratch, columns[_PIVOT])
    for regressor in space.free:
        if columns[DIRECTION, regressor] > 0.0:
            columns[_CROSS, regressor] = columns[_PIVOT, regressor]
    model.state.work += space.factor.size


@helper
def rebuild(space: Space, model: Model, tolerance: float) -> None:
    """Sweep the members in afresh, leaving out any whose pivot is below the tolerance."""
    state, columns, size = model.state, model.columns, model.state.size
    for column in range(0, columns.shape[1], WIDTH):
        store(columns, (_DIAGONAL, column), repeat(1.0))
        store(columns, (_CROSS, column), load(space.columns, (_WITH_Y, column)))
        store(columns, (DIRECTION, column), repeat(0.0))
    for regressor in space.free:
        columns[DIRECTION, regressor] = 1.0
    state.size = state.key = 0
    state.residual, state.log_odds = 1.0, 0.0
    for slot in range(size):
        regressor = model.members[slot]
        if columns[_DIAGONAL, regressor] > tolerance:
            columns[DIRECTION, regressor] = 1.0
            _flip(space, model, regressor)
    if state.residual < _NEARLY_PERFECT:
        _refine(space, model)
    state.wear = 0.0


@helper
def score_flips(space: Space, model: Model, scoring: Scoring) -> None:
    """Score the model and every flip of it, first rebuilding it if rounding has built up."""
    state, columns, flips = model.state, model.columns, model.flips
    if state.wear > _MAX_WEAR:
        rebuild(space, model, 0.01 * space.tolerance)
    size, width = state.size, columns.shape[1]
    for column in range(0, width, WIDTH):
        cross = load(columns, (_CROSS, column))
        gain = cross * cross / load(columns, (_DIAGONAL, column))
        store(flips, (RESIDUAL, column), state.residual - gain)
        store(flips, (SIZE, column), load(columns, (DIRECTION, column)) + size)
    score(scoring, flips, integer(0), width)
    current = flips[LOG_BF, len(space.keys)] + space.size_prior[size + 1]
    state.score = current + state.log_odds
    grown, shrunk = space.size_prior[size + 2] - current, space.size_prior[size] - current
    for column in range(0, width, WIDTH):
        direction = load(columns, (DIRECTION, column))
        log_odds = load(space.columns, (_LOG_ODDS, column))
        diagonal = load(columns, (_DIAGONAL, column))
        adding = if_greater(direction * diagonal, space.tolerance, grown + log_odds, -np.inf)
        prior = if_greater(0.0, direction, shrunk - log_odds, adding)
        store(columns, (ODDS, column), exp(load(flips, (LOG_BF, column)) + prior))
    state.work += scoring.work * (width + 16)


@helper
def score_swaps(
    space: Space, model: Model, scoring: Scoring, slot: int, start: int, stop: int
) -> None:
    """Find the odds of replacing a member by each of the columns from ``start`` to ``stop``."""
    state, columns, swaps = model.state, model.columns, model.swaps
    member = model.members[slot]
    reciprocal = 1.0 / columns[_DIAGONAL, member]
    slope = columns[_CROSS, member] * reciprocal
    without = state.residual - columns[_CROSS, member] * slope
    for column in range(start, stop, WIDTH):
        entry = load(model.rows, (slot, column))
        diagonal = load(columns, (_DIAGONAL, column)) - entry * entry * reciprocal
        cross = load(columns, (_CROSS, column)) - entry * slope
        store(swaps, (RESIDUAL, column), without - cross * cross / diagonal)
        store(swaps, (SIZE, column), repeat(state.size))
        outside = if_greater(load(columns, (DIRECTION, column)), 0.0, diagonal, 0.0)
        log_odds = load(space.columns, (_LOG_ODDS, column))
        store(columns, (SWAP_ODDS, column), if_greater(outside, space.tolerance, log_odds, -np.inf))
    score(scoring, swaps, start, stop)
    current = model.flips[LOG_BF, len(space.keys)] + space.columns[_LOG_ODDS, member]
    for column in range(start, stop, WIDTH):
        log_odds = load(swaps, (LOG_BF, column)) + load(columns, (SWAP_ODDS, column))
        store(columns, (SWAP_ODDS, column), exp(log_odds - current))
    state.work += scoring.work * (stop - start + 16)


@inlined
def flip(space: Space, model: Model, scoring: Scoring, regressor: int) -> None:
    """Add or drop a regressor."""
    _flip(space, model, regressor)
    score_flips(space, model, scoring)


@inlined
def swap(space: Space, model: Model, scoring: Scoring, slot: int, regressor: int) -> None:
    """Replace a member by another regressor."""
    _flip(space, model, model.members[slot])
    flip(space, model, scoring, regressor)


@helper
def measure(
    space: Space, model: Model, moments: Floats, less: Floats, shrinkage: Floats, pips: Floats
) -> None:
    """Add each coefficient's moments, given which of the other regressors are in the model.

    Averaging over a regressor's own inclusion (Rao-Blackwellisation) has less variance than
    counting visits, and gives estimates for regressors that are never visited.
    """
    columns, flips, here = model.columns, model.flips, len(space.keys)
    u, q, q2 = flips[RESIDUAL, here], flips[MEAN_Q, here], flips[MEAN_Q2, here]
    for column in range(0, columns.shape[1], WIDTH):
        direction, odds = load(columns, (DIRECTION, column)), load(columns, (ODDS, column))
        diagonal, cross = load(columns, (_DIAGONAL, column)), load(columns, (_CROSS, column))
        weight = if_greater(0.0, direction, 1.0, odds) / (1.0 + odds)
        inverse = if_greater(
            0.0, direction, 0.0 - diagonal, if_greater(odds, 0.0, 1.0 / diagonal, 0.0)
        )
        slope = if_greater(0.0, direction, cross, cross * inverse)
        s, s2, spread, _ = compiled_posterior_factors(
            if_greater(0.0, direction, u, load(flips, (RESIDUAL, column))),
            if_greater(0.0, direction, q, load(flips, (MEAN_Q, column))),
            if_greater(0.0, direction, q2, load(flips, (MEAN_Q2, column))),
        )
        add_to(pips, column, weight)
        add_to(moments, (INCLUDED, column), weight)
        add_to(moments, (MEAN, column), weight * s * slope - load(less, (MEAN, column)))
        add_to(
            moments, (SQUARE, column), weight * s2 * slope * slope - load(less, (SQUARE, column))
        )
        add_to(moments, (VARIANCE, column), weight * spread * inverse)
        add_to(moments, (POSITIVE, column), if_greater(s * slope, 0.0, weight, 0.0))

    shift = shift_inverse = 0.0
    for slot in range(model.state.size):
        offset = space.columns[_OFFSET, model.members[slot]]
        shift -= offset * columns[_CROSS, model.members[slot]]
        for other in range(model.state.size):
            member = model.members[other]
            shift_inverse -= offset * model.rows[slot, member] * space.columns[_OFFSET, member]
    mean_s, mean_s2, mean_spread, noise = compiled_posterior_factors(u, q, q2)
    moments[INCLUDED, here] += 1.0
    moments[MEAN, here] += mean_s * shift
    moments[SQUARE, here] += mean_s2 * shift * shift
    moments[VARIANCE, here] += mean_spread * shift_inverse
    shrinkage[0] += q
    shrinkage[1] += q2
    shrinkage[2] += noise
    model.state.work += 8 * (columns.shape[1] + model.state.size**2)
