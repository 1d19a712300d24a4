"""The cells of the model map, drawn anew at the resolution of each output and zoom."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform

from bmavs.plots.canvas import BLUE, ORANGE, PALE
from bmavs.records import Floats

COLOURS = {1: BLUE, -1: ORANGE, 0: PALE}

_SHAPE_WIDTH = 2.0  # points; in vector output, narrower models go into one small image
_VECTOR_PIXELS = 300 / 72, 144 / 72  # of that image, to the point, across and down
_SNAPPED = 4.0  # pixels; cells this large end on a whole pixel, and so are sharp
_RULED = 5.0  # points; cells this large are set apart by a line


class Cells(Artist):
    """A grid of signs, as (row, model), between the edges ``x`` and ``y``. Widths fall.

    Each pixel takes the mean colour of the area that it covers. Sampling its centre instead, as
    a mesh or an image does, would show a chance subset of the narrow models as stripes.
    """

    zorder = 1

    def __init__(self, signs: np.ndarray, x: Floats, y: Floats) -> None:
        super().__init__()
        self.signs, self.x, self.y = signs, x, y
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible() or self.axes is None:
            return
        to_screen, box = self.axes.transData.transform, self.axes.bbox
        x = to_screen(np.column_stack([self.x, np.zeros_like(self.x)]))[:, 0]
        y = to_screen(np.column_stack([np.full_like(self.y, self.x[-1]), self.y]))[:, 1]
        point = float(np.asarray(renderer.points_to_pixels(1.0)))
        context = renderer.new_gc()
        context.set_clip_rectangle(box.frozen())
        context.set_linewidth(0)
        if renderer.option_scale_image():
            self._draw_vector(renderer, context, x, y, box)
        else:
            x, y = (np.where(_between(at, _SNAPPED), at.round(), at) for at in (x, y))
            left, bottom, right, top = np.round(box.extents)
            image = self._image(x, y, np.arange(left, right + 1), np.arange(bottom, top + 1))
            if image.size:
                renderer.draw_image(context, left, bottom, image)
        _rule(renderer, context, x, y, point)
        context.restore()
        self.stale = False

    def _draw_vector(
        self, renderer: RendererBase, context: GraphicsContextBase, x: Floats, y: Floats, box: Bbox
    ) -> None:
        wide = int((np.abs(np.diff(x)) >= _SHAPE_WIDTH).sum())
        left, right = np.clip(sorted(x[[wide, -1]]), box.x0, box.x1)
        if right > left:
            counts = np.ceil(np.multiply([right - left, box.height], _VECTOR_PIXELS)).astype(int)
            across = np.linspace(left, right, counts[0] + 1)
            image = self._image(x, y, across, np.linspace(box.y0, box.y1, counts[1] + 1))
            stretch = Affine2D().scale(right - left, box.height)
            renderer.draw_image(context, left, box.y0, image, stretch)
        if wide:
            _fill(renderer, context, x[[0]], x[[wide]], y[[0]], y[[-1]], PALE)
        for sign in 1, -1:
            # Neighbours of one sign make one rectangle, so there are few shapes and no seams.
            steps = np.diff(np.pad(self.signs[:, :wide] == sign, ((0, 0), (1, 1))).astype(np.int8))
            (row, first), (_, last) = np.nonzero(steps == 1), np.nonzero(steps == -1)
            _fill(renderer, context, x[first], x[last], y[row], y[row + 1], COLOURS[sign])

    def _image(self, x: Floats, y: Floats, across: Floats, up: Floats) -> np.ndarray:
        """RGBA pixels between the edges ``across`` and ``up``, bottom row first."""
        colours = 255 * to_rgba_array([COLOURS[sign] for sign in (0, 1, -1)]).astype(np.float32)
        rows = np.empty((len(self.signs), len(across) - 1, 4), np.float32)
        for row, signs in zip(rows, self.signs, strict=True):
            row[:] = colours[0]
            for sign in 1, -1:
                row += np.outer(_covered(signs == sign, x, across), colours[sign] - colours[0])
        weights = np.array([_covered(row, y, up) for row in np.eye(len(rows))], np.float32)
        # Pixels that the grid does not cover are white.
        pixels = np.tensordot(weights.T, rows - 255, 1)
        pixels *= _covered(np.ones(len(x) - 1), x, across)[:, None].astype(np.float32)
        return (pixels + np.float32(255.5)).astype(np.uint8)


def _covered(chosen: np.ndarray, edges: Floats, pixels: Floats) -> Floats:
    """The share of each pixel that lies in the chosen intervals between edges."""
    if edges[0] > edges[-1]:
        chosen, edges = chosen[::-1], edges[::-1]
    reached = np.append(0, np.cumsum(chosen * np.diff(edges)))
    return np.diff(np.interp(pixels, edges, reached)) / np.diff(pixels)


def _fill(
    renderer: RendererBase,
    context: GraphicsContextBase,
    left: Floats,
    right: Floats,
    top: Floats,
    bottom: Floats,
    colour: str,
) -> None:
    if len(left):
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        path = Path.make_compound_path_from_polys(corners.transpose(2, 0, 1).round(2))
        renderer.draw_path(context, path, IdentityTransform(), to_rgba(colour))


def _rule(
    renderer: RendererBase, context: GraphicsContextBase, x: Floats, y: Floats, point: float
) -> None:
    """Lines between the large cells only: between small ones they would be all one saw.

    Those between models are dark, since a pale one would pass for a narrow model.
    """
    context.set_linewidth(0.6)
    context.set_snap(True)
    for colour, lines in (
        ("#00000028", [[(at, y[0]), (at, y[-1])] for at in x[_between(x, _RULED * point)]]),
        ("white", [[(x[0], at), (x[-1], at)] for at in y[_between(y, _RULED * point)]]),
    ):
        context.set_foreground(colour)
        for line in lines:  # one at a time, as Agg snaps only short paths to the pixels
            renderer.draw_path(context, Path(line), IdentityTransform())


def _between(edges: Floats, least: float) -> np.ndarray:
    """Which edges have a cell of at least this size on each side."""
    large = np.pad(np.abs(np.diff(edges)) >= least, 1)
    return large[1:] & large[:-1]
