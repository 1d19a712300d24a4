"""Priors on Zellner's g, which sets how far slopes are shrunk towards zero."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bmavs.arguments import choice, is_number, number
from bmavs.errors import InputError
from bmavs.records import Design, Floats, GKind, GTable


class GPrior(ABC):
    """A prior on g. Pass one as ``bms(..., g=prior)``."""

    @abstractmethod
    def tabulate(self, design: Design) -> GTable:
        """Reduce the prior to the numbers that the engine needs for these data."""


_RULES = {
    "UIP": lambda rows, regressors: rows,
    "BRIC": lambda rows, regressors: max(rows, regressors**2),
    "RIC": lambda rows, regressors: regressors**2,
    "Hannan-Quinn": lambda rows, regressors: math.log(rows) ** 3,
}


@dataclass(frozen=True)
class FixedG(GPrior):
    """One g for all models (Fernandez, Ley and Steel 2001).

    Parameters
    ----------
    g : float or str
        A positive number, or a rule for n rows and K regressors: ``"UIP"`` (n), ``"BRIC"``
        (max(n, K^2)), ``"RIC"`` (K^2) or ``"Hannan-Quinn"`` (log(n)^3).

    Examples
    --------
    >>> FixedG(100)
    FixedG(g=100)
    """

    g: float | str = "UIP"

    def tabulate(self, design: Design) -> GTable:
        if isinstance(self.g, str):
            label = choice("g", self.g, {name: name for name in _RULES}, " or a number")
            g = _RULES[label](design.rows, design.regressors)
        else:
            label, g = "numeric", number("g", self.g, 0, 1e100)
        return GTable(label, GKind.FIXED, 1 / (1 + g), (1 + g) ** -2.0)


@dataclass(frozen=True)
class LocalEmpiricalBayes(GPrior):
    """For each model the g that maximises its marginal likelihood, max(F - 1, 0)."""

    def tabulate(self, design: Design) -> GTable:
        return GTable("EBL", GKind.LOCAL, 1.0, 1.0)


@dataclass(frozen=True)
class HyperG(GPrior):
    """The density (a - 2) / 2 * (1 + g)^(-a / 2) (Liang et al. 2008).

    Parameters
    ----------
    a : float or str
        A number in (2, 4], or ``"UIP"`` or ``"BRIC"`` for the a whose prior mean of
        g / (1 + g) is that rule's: a = 2 + 2 / g.

    Examples
    --------
    >>> HyperG(3)
    HyperG(a=3)
    """

    a: float | str = "UIP"

    def tabulate(self, design: Design) -> GTable:
        if isinstance(self.a, str):
            rules = {"UIP": _RULES["UIP"], "BRIC": _RULES["BRIC"]}
            rule = choice("hyper", self.a, rules, " or a number in (2, 4]")
            excess = 2 / rule(design.rows, design.regressors)
        elif is_number(self.a) and 2 < self.a <= 4:
            excess = self.a - 2
        else:
            raise InputError(
                f"The hyper-g prior needs 2 < a <= 4, as in 'hyper=3', not {self.a!r}."
            )
        a = 2 + excess
        g, log_widths = quadrature_rule(design)
        log_weights = math.log(excess / 2) - a / 2 * np.log1p(g) + log_widths
        digits = 4 - min(math.floor(math.log10(excess)), 0) + 1
        label = f"hyper (a={a:.{digits}g})"
        return GTable(label, GKind.MIXTURE, excess / a, excess / (a + 2), 1 / (1 + g), log_weights)


def quadrature_rule(design: Design) -> tuple[Floats, Floats]:
    """Nodes and log weights of the trapezoid rule in log g, exact to rounding for every model.

    A model of size k peaks below g = n / (1 - R^2), with a width of sqrt(2 / k). The integrand
    falls at least as fast as g on the left and 1 / sqrt(g) on the right.
    """
    step = min(0.25, 0.9 / math.sqrt(min(design.regressors, design.rows) + 4))
    log_g = step * np.arange(-36 // step, (math.log(design.rows / design.resolution) + 70) // step)
    return np.exp(log_g), log_g + math.log(step)


_NAMED: dict[str, GPrior] = {
    "UIP": FixedG("UIP"),
    "BRIC": FixedG("BRIC"),
    "RIC": FixedG("RIC"),
    "HQ": FixedG("Hannan-Quinn"),
    "EBL": LocalEmpiricalBayes(),
    "hyper": HyperG("UIP"),
    "BIC": FixedG("UIP"),
    "FLS": FixedG("BRIC"),
    "Hannan": FixedG("Hannan-Quinn"),
    "Hannan-Quinn": FixedG("Hannan-Quinn"),
}


def g_prior(g: object) -> GPrior:
    """The prior that the ``g`` argument of ``bms`` stands for."""
    if isinstance(g, GPrior):
        return g
    if is_number(g):
        return FixedG(number("g", g, 0))
    if isinstance(g, str) and (hyper := re.fullmatch(r"\s*hyper\s*=\s*(\S+)\s*", g, re.IGNORECASE)):
        return HyperG(float(hyper[1]) if re.fullmatch(r"-?\d+\.?\d*", hyper[1]) else hyper[1])
    return choice("g", g, _NAMED, ", 'hyper=UIP', 'hyper=BRIC', 'hyper=3' or a positive number")
