"""Bayesian model averaging and variable selection. Start with :func:`bms`."""

from bmavs import datasets, errors, priors
from bmavs.api import bms
from bmavs.result import BMAResult

__version__ = "0.1.0"

__all__ = ["BMAResult", "bms", "datasets", "errors", "priors"]
