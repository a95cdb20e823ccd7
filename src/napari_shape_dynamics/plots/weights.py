"""A result's mode weights, confidence and status along time."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ..data.outline import Outline
from ..errors import InputError
from .style import (
    DPI,
    FONT_SIZE,
    Look,
    add_legend,
    blank_figure,
    mode_handles,
    mode_line,
    styled,
)

if TYPE_CHECKING:
    from ..results.result import Result

STATUS_COLOURS = {
    "painted": "#9467e8",
    "seen": "#4f9d69",
    "predicted": "#f2c14e",
    "lost": "#e5484d",
    "absent": "#8c8c8c",
}
STRIP_CELL = 3  # pixels; the least width in which a status is shown


class WeightsPlot:
    """One object along time: a curve for each mode, its confidence, and a strip of its status.

    The axes are drawn once, so that showing a run as it grows costs only the curves.
    """

    def __init__(self, modes: Sequence[str], length: int, look: Look, title: str = "") -> None:
        self.figure = blank_figure(look)
        self._canvas = FigureCanvasAgg(self.figure)
        self._length, self._background = length, None
        self._cells = min(length, max(look.width // STRIP_CELL, 1))
        heights = (6, 3.5, 1) if len(modes) > 1 else (3, 6.5, 1)  # one mode's weight is always 1
        weights, confidence, status = self.figure.subplots(3, sharex=True, height_ratios=heights)
        for axes, name in ((weights, "weight"), (confidence, "confidence"), (status, "status")):
            styled(axes, look)
            axes.set_ylabel(name, rotation=0, ha="right", va="center")
            axes.set(ylim=(-0.1, 1.1), yticks=[] if axes is status else [0, 1])
        self._axes = weights
        self._curves = [weights.plot([], [], **mode_line(i))[0] for i in range(len(modes))]
        self._confidence = confidence.plot([], [], color=look.text, linewidth=1.2)[0]
        self._strip = status.imshow(
            np.zeros((1, 1, 4)),
            extent=(-0.5, length - 0.5, -0.1, 1.1),
            aspect="auto",
            interpolation="nearest",
        )
        status.set_xlim(-0.5, length - 0.5)
        status.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        status.xaxis.set_major_formatter(lambda x, _: f"frame {x:.0f}" if x == 0 else f"{x:.0f}")
        if title:
            weights.set_title(title, loc="left", color=look.text, size=FONT_SIZE, parse_math=False)
        swatches = [Rectangle((0, 0), 1, 1, color=colour) for colour in STATUS_COLOURS.values()]
        add_legend(self.figure, look, [*mode_handles(modes), *swatches], [*modes, *STATUS_COLOURS])

    def show(self, outlines: Mapping[int, Outline]) -> None:
        """Set the curves from one object's outlines by frame. Frames that are missing stay blank."""
        weights = np.full((self._length, len(self._curves)), np.nan)
        confidence = np.full(self._length, np.nan)
        statuses = np.full(self._length, "", object)
        for frame, outline in outlines.items():
            confidence[frame], statuses[frame] = outline.confidence, outline.status
            if not outline.patch.empty:
                weights[frame] = outline.weights
        frames = np.arange(self._length)
        for line, values in zip([*self._curves, self._confidence], [*weights.T, confidence], strict=True):
            # A frame with no neighbour makes no line, so it gets a dot.
            known = np.pad(np.isfinite(values), 1)
            line.set(data=(frames, values), marker=".", markevery=known[1:-1] & ~known[:-2] & ~known[2:])
        self._strip.set_data(_strip(statuses, self._cells))

    def pixels(self) -> np.ndarray:
        """The plot as an RGBA image."""
        data: list[Artist] = [*self._curves, self._confidence, self._strip]
        if self._background is None:
            for artist in data:
                artist.set_visible(False)
            self._canvas.draw()
            self._background = self._canvas.copy_from_bbox(self.figure.bbox)
        self._canvas.restore_region(self._background)
        for artist in data:
            artist.set_visible(True)
            self.figure.draw_artist(artist)
        return np.array(self._canvas.buffer_rgba())

    @property
    def span(self) -> tuple[float, float]:
        """Where the time axis starts and ends, as fractions of the width, once it is drawn."""
        box = self._axes.get_position()
        return box.x0, box.x1


def weights_figure(result: "Result", label: int | None = None, look: Look = Look()) -> Figure:
    """Mode weights, confidence and status of one object along time; by default the lowest label."""
    labels = sorted(result.outlines)
    if label is None and labels:
        label = labels[0]
    if label is not None and label not in labels:
        raise InputError(f"The result has no label {label}. Its labels are: {', '.join(map(str, labels))}.")
    title = "No object was found" if label is None else f"Label {label}"
    plot = WeightsPlot(result.model.modes, len(result.movie), look, title)
    plot.show({} if label is None else result.outlines[label])
    return plot.figure


def save_weights(result: "Result", path: str | PathLike[str], label: int | None = None) -> None:
    """Write `weights_figure` in the format that the path's suffix names: PNG, SVG or PDF."""
    weights_figure(result, label).savefig(path, dpi=2 * DPI)


def _strip(statuses: np.ndarray, cells: int) -> np.ndarray:
    """Colours (1, cells, 4). Of frames that share a cell the rarest status shows, so that none is missed."""
    strip = np.zeros((1, cells, 4))
    frames = {status: np.flatnonzero(statuses == status) for status in STATUS_COLOURS}
    for status in sorted(frames, key=lambda status: -len(frames[status])):
        strip[0, frames[status] * cells // len(statuses)] = to_rgba(STATUS_COLOURS[status])
    return strip
