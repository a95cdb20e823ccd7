"""What a model learned: its shapes, components, paths and transitions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .style import (
    FONT_SIZE,
    Look,
    add_legend,
    blank_figure,
    mode_colour,
    mode_handles,
    mode_line,
    shortened,
    styled,
    with_message,
)

if TYPE_CHECKING:
    from ..model import Model

SPREAD = 2.0  # standard deviations either side of the mean at which a component is drawn
MAX_TILES = 24  # shapes in a gallery; more would be too small to read in a dock


def shape_figure(model: "Model", deviations: Sequence[float], look: Look = Look()) -> Figure:
    """The shape that lies so many standard deviations along the first components, over the mean."""
    figure, space = blank_figure(look), model.space
    coefficients = np.zeros(len(space.variances))
    coefficients[: len(deviations)] = deviations
    axes = figure.subplots()
    _outline(axes, space.field(coefficients * np.sqrt(space.variances)), mode_colour(0), filled=True)
    _outline(axes, space.field(0 * coefficients), look.text, linewidths=0.8, linestyles="dashed")
    return figure


def components_figure(model: "Model", look: Look = Look(), count: int = 6) -> Figure:
    """The first components as outlines either side of the mean, and the variance that each explains."""
    figure, space = blank_figure(look), model.space
    total = len(space.variances)
    if not total:
        return with_message(figure, look, "The model has one shape, so it has no components.")
    shares = 100 * space.variances / space.total_variance
    grid = figure.add_gridspec(3, 1, height_ratios=(0.1, 5, 2))  # the first keeps titles off the legend
    top, bottom = figure.add_subfigure(grid[1]), figure.add_subfigure(grid[2])
    colours = (mode_colour(0), look.text, mode_colour(1))
    for index, axes in enumerate(_tiles(top, min(count, total), 3)):
        step = np.eye(total)[index] * SPREAD * np.sqrt(space.variances)
        for sign, colour in zip((-1, 0, 1), colours, strict=True):
            _outline(axes, space.field(sign * step), colour, linewidths=1.3 if sign else 0.5)
        axes.set_title(f"{index + 1}: {shares[index]:.0f}%", color=look.text, size=FONT_SIZE, pad=2)
    axes = styled(bottom.subplots(), look)
    axes.bar(np.arange(1, total + 1), shares, color=mode_colour(0))
    axes.set(xlabel="component", ylabel="variance (%)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    names = [f"\N{MINUS SIGN}{SPREAD:g} s.d.", "mean", f"+{SPREAD:g} s.d."]
    add_legend(figure, look, [Line2D([], [], color=colour) for colour in colours], names)
    return figure


def paths_figure(model: "Model", look: Look = Look(), components: tuple[int, int] = (0, 1)) -> Figure:
    """The training shapes in the plane of two components, joined in time and coloured by mode."""
    figure = blank_figure(look)
    if len(model.space.variances) <= max(components):
        return with_message(figure, look, "The model has too few components to draw a path.")
    axes = styled(figure.subplots(), look)
    # One line for all paths, broken by NaN, since a model may have thousands.
    gap = np.full((1, 2), np.nan)
    points = np.concatenate([part for p in model.paths for part in (p.coefficients[:, components], gap)])
    modes = np.concatenate([part for p in model.paths for part in (p.modes, [-1])])
    for index in range(len(model.modes)):
        own = np.where((modes == index)[:, None], points, np.nan)
        axes.plot(*own.T, marker="o", markersize=3, alpha=0.85, **mode_line(index, 0.7))
    axes.set(xlabel=f"component {components[0] + 1}", ylabel=f"component {components[1] + 1}")
    add_legend(figure, look, mode_handles(model.modes), model.modes)
    return figure


def transitions_figure(model: "Model", look: Look = Look()) -> Figure:
    """The chance, in each frame, of going from one mode to another."""
    figure, transitions = blank_figure(look), model.dynamics.transitions
    if len(transitions) == 1:
        return with_message(figure, look, "The model has one kind of dynamics, so it has no transitions.")
    axes = styled(figure.subplots(), look)
    axes.imshow(transitions, cmap="Blues", vmin=0, vmax=1)
    for (row, column), chance in np.ndenumerate(transitions):
        colour = "white" if chance > 0.5 else "black"
        axes.text(column, row, f"{chance:.1%}", ha="center", va="center", color=colour, size=FONT_SIZE)
    ticks, names = range(len(model.modes)), [shortened(name, 12) for name in model.modes]
    axes.set_xticks(ticks, names, parse_math=False)
    axes.set_yticks(ticks, names, parse_math=False)
    axes.set(xlabel="mode in the next frame", ylabel="mode now")
    return figure


def density_figure(model: "Model", look: Look = Look()) -> Figure:
    """The kernel-density prior's training shapes, evenly sampled and coloured by mode."""
    figure, density = blank_figure(look), model.density
    if density is None:
        return with_message(figure, look, "Only the kde prior keeps its training shapes.")
    total = len(density.shapes)
    shown = np.linspace(0, total - 1, min(total, MAX_TILES)).round().astype(int)
    for index, axes in zip(shown, _tiles(figure, len(shown), 6), strict=True):
        _outline(axes, density.shapes[index] - 0.5, mode_colour(density.modes[index]), filled=True)
    figure.supxlabel(f"{len(shown)} of {total} training shapes", color=look.text, size=FONT_SIZE)
    add_legend(figure, look, mode_handles(model.modes), model.modes)
    return figure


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
