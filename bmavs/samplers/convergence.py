"""Monte Carlo standard errors and R-hat, from the batch means of several chains."""

import numpy as np

from bmavs.records import Accuracy, Floats

MAX_R_HAT = 1.01
_MIN_BATCHES = 8


def assess(batches: Floats, tol: float) -> Accuracy:
    """Judge estimates of probabilities, given as (chain, batch, regressor)."""
    _, length, regressors = batches.shape
    if length < _MIN_BATCHES:
        unknown = np.full(regressors, np.nan)
        return Accuracy(unknown, unknown, unknown, converged=False)

    pips = batches.mean(axis=(0, 1))
    deviations = batches - pips
    variance = _variance_of_mean(deviations)
    spread = np.maximum(pips * (1 - pips), 0)
    # Rounding alone keeps a sum of probabilities from being better known than this.
    noisy = (variance > 1e-28) & (spread > 0)
    ess = np.divide(spread, variance, out=np.full(regressors, np.inf), where=noisy)

    # Split R-hat of the inclusion indicators, whose variance follows from their mean.
    half = length // 2
    halves = np.concatenate([batches[:, :half].mean(axis=1), batches[:, -half:].mean(axis=1)])
    within = np.maximum((halves * (1 - halves)).mean(axis=0), 1e-12)
    r_hat = np.sqrt(1 + halves.var(axis=0, ddof=1) / within)

    mcse = np.sqrt(variance)
    return Accuracy(mcse, ess, r_hat, bool(mcse.max() <= tol and r_hat.max() <= MAX_R_HAT))


def _variance_of_mean(deviations: Floats) -> Floats:
    """Geyer's (1992) initial positive sequence, on deviations from the mean of all chains.

    Chains that disagree thus show as autocorrelation that never dies away.
    """
    chains, length, _ = deviations.shape

    def autocovariance(lag: int) -> Floats:
        products = np.einsum("cbr,cbr->r", deviations[:, lag:], deviations[:, : length - lag])
        return products / (chains * length)

    plain = autocovariance(0)
    long_run = plain + 2 * autocovariance(1)
    going = np.ones(len(plain), dtype=bool)
    for lag in range(2, length - 1, 2):
        pair = autocovariance(lag) + autocovariance(lag + 1)
        going &= pair > 0
        if not going.any():
            break
        long_run += 2 * pair * going
    # Batch means are not negatively correlated, except by chance.
    return np.maximum(long_run, plain) / (chains * length - 1)
