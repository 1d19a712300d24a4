"""Priors as objects, for the ``g`` and ``mprior`` arguments of :func:`bmavs.bms`."""

from bmavs.priors.g import FixedG, GPrior, HyperG, LocalEmpiricalBayes
from bmavs.priors.models import (
    BetaBinomial,
    Binomial,
    InclusionProbabilities,
    ModelPrior,
    SizeWeights,
    Uniform,
)

__all__ = [
    "BetaBinomial",
    "Binomial",
    "FixedG",
    "GPrior",
    "HyperG",
    "InclusionProbabilities",
    "LocalEmpiricalBayes",
    "ModelPrior",
    "SizeWeights",
    "Uniform",
]
