"""The density objects that a fit's methods return."""

from bmavs.densities.coefficients import CoefDensities, CoefDensity
from bmavs.densities.predictive import PredictiveDensity
from bmavs.densities.shrinkage import ShrinkageDensity

__all__ = ["CoefDensities", "CoefDensity", "PredictiveDensity", "ShrinkageDensity"]
