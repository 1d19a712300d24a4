"""Pool the chains of separate runs on one problem."""

from collections.abc import Sequence

import numpy as np

from bmavs.records import INCLUDED, Averages, Models, Run, Sample
from bmavs.samplers.convergence import accuracy_of
from bmavs.samplers.merging import distinct_members, estimate_log_mass, stack_members


def pool_runs(runs: Sequence[Run]) -> Run:
    """Weigh each run by its draws, and keep as many best models as the run with fewest."""
    draws = sum(run.draws for run in runs)
    weights = np.array([run.draws / draws for run in runs])

    def mean(field: str) -> np.ndarray:
        return np.average([getattr(run.averages, field) for run in runs], 0, weights)

    moments = mean("moments")
    moments /= moments[INCLUDED, -1]
    averages = Averages(
        moments, mean("sizes"), *(float(mean(name)) for name in ("q", "q2", "noise"))
    )
    variance = weights**2 @ np.array([run.accuracy.mcse**2 for run in runs])
    halves = np.concatenate([run.accuracy.halves for run in runs])
    tol = min(run.accuracy.tol for run in runs)

    members = stack_members([run.best.members for run in runs])
    first, same = distinct_members(members)
    shares = np.concatenate([run.best.shares * run.draws / draws for run in runs])
    scores = np.concatenate([run.best.scores for run in runs])[first]
    best = Models(members[first], scores, np.bincount(same, shares).astype(float))
    # Further down the list, a model's visits were not counted by every run.
    counted = [len(run.best) for run in runs if run.best.shares.sum() < 1 - 1e-12]
    best = best[np.argsort(-scores, kind="stable")[: min(counted, default=len(best))]]

    samples = [run.sample for run in runs if run.sample]
    return Run(
        method=" + ".join(dict.fromkeys(run.method for run in runs)),
        averages=averages,
        best=best,
        accuracy=accuracy_of(averages.pips, variance, halves, tol),
        log_mass=estimate_log_mass(best),
        sample=Sample(
            stack_members([sample.members for sample in samples]),
            np.concatenate([s.weights * share for s, share in zip(samples, weights, strict=True)]),
            np.concatenate([sample.chain_lengths for sample in samples]),
        ),
        draws=draws,
        visited=sum(run.visited for run in runs),
        burn=sum(run.burn for run in runs),
        chains=sum(run.chains for run in runs),
        seeds=tuple(seed for run in runs for seed in run.seeds),
    )
