"""Density curves, one or a grid, with the marks that R's ``addons`` letters ask for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bmavs.arguments import whole_number
from bmavs.errors import InputError
from bmavs.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    SMALL,
    given_panels,
    legend,
    literal,
    one_axes,
    panels,
    set_title,
)
from bmavs.records import Floats

COEFFICIENT, SHRINKAGE, PREDICTION = "esmbESpzgl", "esmfESzgl", "esmzgl"

_MEANINGS = {
    "e": "mean",
    "s": "2 SD each side",
    "m": "median",
    "b": "each model's mean",
    "f": "each model's mean",
    "E": "as e",
    "S": "as s",
    "p": "PIP bar",
    "z": "zero line",
    "g": "grid",
    "l": "legend",
}
_PANELS, _MOST_PANELS = 9, 400
_RUG_MARKS = 500


@dataclass(frozen=True, eq=False)
class Curve:
    """A density and what may be marked on it. One without points shows only its ``detail``."""

    name: object
    detail: str
    quantity: object  # on the horizontal axis
    x: Floats
    y: Floats
    mean: float
    sd: float
    median: Callable[[], float]
    models: Callable[[], tuple[Floats, Floats]] | None = None  # their means and weights
    pip: float | None = None
    realised: float = math.nan


def check_addons(addons: object, valid: str) -> str:
    """The letters, with R's capitals folded: a density here is of all the draws already."""
    if not isinstance(addons, str) or not set(addons) <= set(valid):
        listed = ", ".join(f"{letter!r} ({_MEANINGS[letter]})" for letter in valid)
        raise InputError(f"addons must be a string of the letters {listed}, not {addons!r}.")
    return addons.lower()


def panel_count(top: int | None, ax: object, named: int = 0) -> int:
    """The most curves to show: ``top``, or as many as there are axes, or as were ``named``."""
    if top is not None:
        return whole_number("top", top, 1, _MOST_PANELS)
    return min(max(named, _PANELS), _MOST_PANELS) if ax is None else len(given_panels(ax))


def single(curve: Curve, addons: str, ax: object) -> Axes:
    """One curve, with its own legend."""
    axes = one_axes(ax, 6.0, 3.6)
    keys = _draw(axes, curve, addons, 60)
    axes.set_ylabel("Density")
    axes.locator_params(nbins=6)  # slopes have long tick labels
    if "l" in addons and keys:
        _inner_legend(axes, curve, keys)
    return axes


def grid(curves: Sequence[Curve], addons: str, note: str, ax: object) -> np.ndarray:
    """A panel for each curve, with one legend. The note says what was left out."""
    columns = len(curves) if len(curves) < 4 else math.ceil(math.sqrt(len(curves)))
    lines = max(literal(curve.name, 28).count("\n") for curve in curves)
    size = max(2.6, 6 / columns), (2.2 if len(curves) > 3 else 3.0) + 0.17 * lines
    axes = panels(ax, len(curves), columns, *size)
    keys: dict[str, Any] = {}
    for panel, curve in zip(axes, curves, strict=True):
        keys |= _draw(panel, curve, addons, 28)
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    for panel in axes[:: columns if ax is None else 1]:
        panel.set_ylabel("Density")
    if ax is None:
        figure = axes[0].figure
        for panel in axes[:-columns]:
            panel.set_xlabel("")
        if note:
            figure.suptitle(note, size=SMALL, color=GREY)
        if "l" in addons and keys:
            legend(figure, list(keys.values()), list(keys), loc="outside lower center", ncols=3)
    else:  # the rest of the figure is the user's
        if note:
            set_title(axes[0], f"{note}\n{axes[0].get_title()}")
        if "l" in addons and keys:
            _inner_legend(axes[0], curves[0], keys)
    return axes


def _inner_legend(ax: Axes, curve: Curve, keys: dict[str, Any]) -> None:
    side = "left" if curve.mean > np.mean(ax.get_xlim()) else "right"
    place = {"loc": f"upper {side}", "borderaxespad": 1.0}
    made = legend(ax, list(keys.values()), list(keys), **place)
    made.set_frame_on(True)  # to cover the marks that run behind it
    made.get_frame().set_linewidth(0)


def _draw(ax: Axes, curve: Curve, addons: str, width: int) -> dict[str, Any]:
    """Draw a curve, and return the legend's entries."""
    title = literal(curve.name, width)
    joint = "\n" if len(title) + len(curve.detail) >= width else ": "
    set_title(ax, title + joint + curve.detail if curve.detail else title)
    ax.set_xlabel(literal(curve.quantity, width))
    if not len(curve.x):
        return {}
    ax.plot(curve.x, curve.y, color=BLUE, zorder=3)
    ax.fill_between(curve.x, curve.y, color=BLUE, alpha=0.12, lw=0)
    ax.set_ylim(0, 1.12 * curve.y.max())
    keys = _mark(ax, curve, addons)
    low, high = ax.get_xlim()
    # Zero is the point of comparison for a slope. Elsewhere it must not squeeze the curve.
    if "z" in addons and (curve.pip is not None or low < 0 < high):
        ax.axvline(0, color=GREY, lw=0.8)
    if "g" in addons:
        ax.grid(True, alpha=0.4)
    return keys


def _mark(ax: Axes, curve: Curve, addons: str) -> dict[str, Any]:
    given = "" if curve.pip is None else "Cond. "
    keys: dict[str, Any] = {}

    def upright(label: str, places: Any, **style: Any) -> None:
        # Marks stop at the curve, which leaves the corners free for a legend.
        heights = np.maximum(np.interp(places, curve.x, curve.y), 0.1 * curve.y.max())
        keys[label] = ax.vlines(places, 0, heights, **style)

    if "e" in addons:
        upright(f"{given}mean".capitalize(), [curve.mean], color=BLUE, lw=1.2)
    if "s" in addons:
        ends = curve.mean + np.array([-2, 2]) * curve.sd
        if curve.pip is None:  # or the upper one could put a shrinkage factor above 1
            ends = ends[(ends >= curve.x[0]) & (ends <= curve.x[-1])]
        upright("\N{PLUS-MINUS SIGN} 2 SD", ends, color=BLUE, lw=1.2, ls=":")
    if "m" in addons:
        upright(f"{given}median".capitalize(), [curve.median()], color=ORANGE, lw=1.5, ls="--")
    if curve.models and {"b", "f"} & set(addons):
        means, weights = curve.models()
        likeliest = means[np.argsort(-weights, kind="stable")[:_RUG_MARKS]]
        keys["Models' means"] = ax.vlines(
            likeliest, 0, 0.04 * curve.y.max(), color="k", lw=0.5, alpha=0.5
        )
    if "p" in addons and curve.pip is not None:
        ax.axhline(1.09 * curve.y.max(), color=GREY, alpha=0.2, lw=4, solid_capstyle="butt")
        keys["PIP"] = ax.axhline(
            1.09 * curve.y.max(), xmax=curve.pip, color=GREY, lw=4, solid_capstyle="butt"
        )
    if not math.isnan(curve.realised):
        keys["Realised"] = ax.axvline(curve.realised, color="k", lw=1.5, ls="-.", zorder=4)
    return keys
