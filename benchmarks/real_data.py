"""Fit CSV files with many seeds, and see whether the fits agree within their stated errors.

Usage: python benchmarks/real_data.py FILE [KEYWORD=VALUE ...], with text keywords of ``bms``.
"""

import sys

import numpy as np
import pandas as pd

import bmavs

SEEDS = 40

if __name__ == "__main__":
    data, options = pd.read_csv(sys.argv[1]), dict(pair.split("=", 1) for pair in sys.argv[2:])
    fits = [bmavs.bms(data, seed=seed, progress=False, **options) for seed in range(SEEDS)]
    pips, mcse = (np.array([fit.diagnostics()[name] for fit in fits]) for name in ("PIP", "MCSE"))
    others = (pips.sum(axis=0) - pips) / (SEEDS - 1)
    within = np.abs(pips - others) <= 2 * mcse * np.sqrt(SEEDS / (SEEDS - 1)) + 1e-12
    print(
        f"{sum(fit.converged for fit in fits)} of {SEEDS} converged "
        f"by {fits[0].summary()['Sampler']}; "
        f"median {np.median([fit.summary()['Time'] for fit in fits]):.3f} s; "
        f"largest SD of a PIP across seeds {pips.std(axis=0, ddof=1).max():.4f}; "
        f"{within.mean():.1%} of PIPs within two MCSE of the other seeds' mean"
    )
