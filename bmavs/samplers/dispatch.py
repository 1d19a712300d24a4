"""Choose between enumeration and sampling."""

from dataclasses import replace

from bmavs.data.dependence import check_rank
from bmavs.errors import warn
from bmavs.kernels.swept import SWEEP_TOLERANCE
from bmavs.records import Problem, Run
from bmavs.samplers.enumeration import enumerate_models, is_quick
from bmavs.samplers.sampling import sample_models
from bmavs.samplers.settings import Settings


def compute_posterior(problem: Problem, settings: Settings) -> Run:
    """Run the method that was asked for. With a single model there is nothing to sample."""
    if settings.method == "enumerate":
        given = {
            "burn": settings.burn or None,
            "iter": settings.draws,
            "start_value": settings.start,
        }
        if unused := [name for name, value in given.items() if value is not None]:
            warn(f"mcmc='enumerate' visits every model once, and does not use {', '.join(unused)}.")
    elif settings.method == "auto" or not len(problem.free):
        settings = replace(settings, method="enumerate" if is_quick(problem) else "scan")

    if settings.method == "enumerate":
        check_rank(problem, problem.design.resolution)
        return enumerate_models(problem, settings)
    check_rank(problem, max(problem.design.resolution, SWEEP_TOLERANCE))
    return sample_models(problem, settings)
