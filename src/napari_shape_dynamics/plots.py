"""Figures of results and models. They need no display, and no name in them is read as markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from .errors import InputError
from .outline import Outline

if TYPE_CHECKING:
    from .model import Model
    from .result import Result

DPI = 100
FONT_SIZE = 8.5  # points; about the size of napari's own labels
# Okabe and Ito's colours, which stay distinct with colour blindness and on dark or light ground.
MODE_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#b8ad1d", "#8c8c8c")
MODE_DASHES = ("-", "--", ":")  # tell modes apart once the colours have run out
STATUS_COLOURS = {
    "painted": "#9467e8",
    "seen": "#4f9d69",
    "predicted": "#f2c14e",
    "lost": "#e5484d",
    "absent": "#8c8c8c",
}
STRIP_CELL = 3  # pixels; the least width in which a status is shown
SPREAD = 2.0  # standard deviations either side of the mean at which a component is drawn
MAX_TILES = 24  # shapes in a gallery; more would be too small to read in a dock


@dataclass(frozen=True)
class Look:
    """A figure's size in pixels at `DPI`, its colours, and device pixels per pixel."""

    width: int = 800
    height: int = 300
    background: str = "white"
    text: str = "#222222"
    zoom: float = 1.0


def mode_colour(index: int) -> str:
    return MODE_COLOURS[index % len(MODE_COLOURS)]


def pixels(figure: Figure) -> np.ndarray:
    """The figure as an RGBA image."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


class WeightsPlot:
    """One object along time: a curve for each mode, its confidence, and a strip of its status.

    The axes are drawn once, so that showing a run as it grows costs only the curves.
    """

    def __init__(self, modes: Sequence[str], length: int, look: Look, title: str = "") -> None:
        self.figure = _figure(look)
        self._canvas = FigureCanvasAgg(self.figure)
        self._length, self._background = length, None
        self._cells = min(length, max(look.width // STRIP_CELL, 1))
        heights = (6, 3.5, 1) if len(modes) > 1 else (3, 6.5, 1)  # one mode's weight is always 1
        weights, confidence, status = self.figure.subplots(3, sharex=True, height_ratios=heights)
        for axes, name in ((weights, "weight"), (confidence, "confidence"), (status, "status")):
            _style(axes, look)
            axes.set_ylabel(name, rotation=0, ha="right", va="center")
            axes.set(ylim=(-0.1, 1.1), yticks=[] if axes is status else [0, 1])
        self._axes = weights
        self._curves = [weights.plot([], [], **_mode_line(i))[0] for i in range(len(modes))]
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
        _legend(self.figure, look, [*_mode_handles(modes), *swatches], [*modes, *STATUS_COLOURS])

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


def shape_figure(model: "Model", deviations: Sequence[float], look: Look = Look()) -> Figure:
    """The shape that lies so many standard deviations along the first components, over the mean."""
    figure, space = _figure(look), model.space
    coefficients = np.zeros(len(space.variances))
    coefficients[: len(deviations)] = deviations
    axes = figure.subplots()
    _outline(axes, space.field(coefficients * np.sqrt(space.variances)), mode_colour(0), filled=True)
    _outline(axes, space.field(0 * coefficients), look.text, linewidths=0.8, linestyles="dashed")
    return figure


def components_figure(model: "Model", look: Look = Look(), count: int = 6) -> Figure:
    """The first components as outlines either side of the mean, and the variance that each explains."""
    figure, space = _figure(look), model.space
    total = len(space.variances)
    if not total:
        return _message(figure, look, "The model has one shape, so it has no components.")
    shares = 100 * space.variances / space.total_variance
    grid = figure.add_gridspec(3, 1, height_ratios=(0.1, 5, 2))  # the first keeps titles off the legend
    top, bottom = figure.add_subfigure(grid[1]), figure.add_subfigure(grid[2])
    colours = (mode_colour(0), look.text, mode_colour(1))
    for index, axes in enumerate(_tiles(top, min(count, total), 3)):
        step = np.eye(total)[index] * SPREAD * np.sqrt(space.variances)
        for sign, colour in zip((-1, 0, 1), colours, strict=True):
            _outline(axes, space.field(sign * step), colour, linewidths=1.3 if sign else 0.5)
        axes.set_title(f"{index + 1}: {shares[index]:.0f}%", color=look.text, size=FONT_SIZE, pad=2)
    axes = _style(bottom.subplots(), look)
    axes.bar(np.arange(1, total + 1), shares, color=mode_colour(0))
    axes.set(xlabel="component", ylabel="variance (%)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    names = [f"\N{MINUS SIGN}{SPREAD:g} s.d.", "mean", f"+{SPREAD:g} s.d."]
    _legend(figure, look, [Line2D([], [], color=colour) for colour in colours], names)
    return figure


def paths_figure(model: "Model", look: Look = Look(), components: tuple[int, int] = (0, 1)) -> Figure:
    """The training shapes in the plane of two components, joined in time and coloured by mode."""
    figure = _figure(look)
    if len(model.space.variances) <= max(components):
        return _message(figure, look, "The model has too few components to draw a path.")
    axes = _style(figure.subplots(), look)
    # One line for all paths, broken by NaN, since a model may have thousands.
    gap = np.full((1, 2), np.nan)
    points = np.concatenate([part for p in model.paths for part in (p.coefficients[:, components], gap)])
    modes = np.concatenate([part for p in model.paths for part in (p.modes, [-1])])
    for index in range(len(model.modes)):
        own = np.where((modes == index)[:, None], points, np.nan)
        axes.plot(*own.T, marker="o", markersize=3, alpha=0.85, **_mode_line(index, 0.7))
    axes.set(xlabel=f"component {components[0] + 1}", ylabel=f"component {components[1] + 1}")
    _legend(figure, look, _mode_handles(model.modes), model.modes)
    return figure


def transitions_figure(model: "Model", look: Look = Look()) -> Figure:
    """The chance, in each frame, of going from one mode to another."""
    figure, transitions = _figure(look), model.dynamics.transitions
    if len(transitions) == 1:
        return _message(figure, look, "The model has one kind of dynamics, so it has no transitions.")
    axes = _style(figure.subplots(), look)
    axes.imshow(transitions, cmap="Blues", vmin=0, vmax=1)
    for (row, column), chance in np.ndenumerate(transitions):
        colour = "white" if chance > 0.5 else "black"
        axes.text(column, row, f"{chance:.1%}", ha="center", va="center", color=colour, size=FONT_SIZE)
    ticks, names = range(len(model.modes)), [_shorten(name, 12) for name in model.modes]
    axes.set_xticks(ticks, names, parse_math=False)
    axes.set_yticks(ticks, names, parse_math=False)
    axes.set(xlabel="mode in the next frame", ylabel="mode now")
    return figure


def density_figure(model: "Model", look: Look = Look()) -> Figure:
    """The kernel-density prior's training shapes, evenly sampled and coloured by mode."""
    figure, density = _figure(look), model.density
    if density is None:
        return _message(figure, look, "Only the kde prior keeps its training shapes.")
    total = len(density.shapes)
    shown = np.linspace(0, total - 1, min(total, MAX_TILES)).round().astype(int)
    for index, axes in zip(shown, _tiles(figure, len(shown), 6), strict=True):
        _outline(axes, density.shapes[index] - 0.5, mode_colour(density.modes[index]), filled=True)
    figure.supxlabel(f"{len(shown)} of {total} training shapes", color=look.text, size=FONT_SIZE)
    _legend(figure, look, _mode_handles(model.modes), model.modes)
    return figure


def _strip(statuses: np.ndarray, cells: int) -> np.ndarray:
    """Colours (1, cells, 4). Of frames that share a cell the rarest status shows, so that none is missed."""
    strip = np.zeros((1, cells, 4))
    frames = {status: np.flatnonzero(statuses == status) for status in STATUS_COLOURS}
    for status in sorted(frames, key=lambda status: -len(frames[status])):
        strip[0, frames[status] * cells // len(statuses)] = to_rgba(STATUS_COLOURS[status])
    return strip


def _figure(look: Look) -> Figure:
    size = (look.width / DPI, look.height / DPI)
    figure = Figure(size, DPI * look.zoom, facecolor=look.background)
    figure.set_layout_engine("constrained", h_pad=0.02, w_pad=0.04, hspace=0)
    return figure


def _style(axes: Axes, look: Look) -> Axes:
    axes.set_facecolor(look.background)
    axes.tick_params(colors=look.text, labelsize=FONT_SIZE, length=2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set(color=look.text, linewidth=0.5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=look.text, size=FONT_SIZE)
    return axes


def _message(figure: Figure, look: Look, text: str) -> Figure:
    figure.text(0.5, 0.5, text, ha="center", va="center", color=look.text, size=FONT_SIZE, wrap=True)
    return figure


def _mode_line(index: int, width: float = 1.6) -> dict[str, Any]:
    dashes = MODE_DASHES[index // len(MODE_COLOURS) % len(MODE_DASHES)]
    return {"color": mode_colour(index), "linestyle": dashes, "linewidth": width}


def _mode_handles(modes: Sequence[str]) -> list[Artist]:
    return [Line2D([], [], **_mode_line(index)) for index in range(len(modes))]


def _shorten(name: str, length: int) -> str:
    return name if len(name) <= length else name[: length - 1] + "\N{HORIZONTAL ELLIPSIS}"


def _legend(figure: Figure, look: Look, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """A legend above the axes, in as many columns as the width has room for."""
    names = [_shorten(name, 24) for name in names]
    widths = [30 + 7 * len(name) for name in names]  # pixels: a handle, and a little over the mean letter
    legend = figure.legend(
        handles,
        ["name"] * len(names),  # matplotlib would drop a name that starts with an underscore
        loc="outside upper center",
        ncols=len(names) if sum(widths) <= look.width else max(1, look.width // max(widths)),
        frameon=False,
        fontsize=FONT_SIZE,
        labelcolor=look.text,
        handlelength=1.1,
        handletextpad=0.4,
        columnspacing=1.0,
        labelspacing=0.2,
        borderpad=0,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)


def _tiles(figure: Any, count: int, columns: int) -> list[Axes]:
    columns = min(columns, count)
    grid = figure.add_gridspec(-(-count // columns), columns)
    return [figure.add_subplot(grid[index]) for index in range(count)]


def _outline(axes: Axes, field: np.ndarray, colour: str, filled: bool = False, **style: Any) -> None:
    """Draw where `field` is positive; a volume is seen along z."""
    field = field.max(axis=0) if field.ndim == 3 else field
    field = np.pad(field, 1, constant_values=min(field.min(), -1.0))  # closes outlines at the grid's edge
    if field.max() > 0:
        if filled:
            axes.contourf(field, [0, np.inf], colors=[colour], alpha=0.5)
        axes.contour(field, [0], colors=[colour], **style)
    axes.set(xlim=(0, field.shape[1]), ylim=(field.shape[0], 0), aspect="equal")
    axes.set_axis_off()
