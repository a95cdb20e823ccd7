"""What all figures share: size, colours, axes and legends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

DPI = 100
FONT_SIZE = 8.5  # points; about the size of napari's own labels
# Okabe and Ito's colours, which stay distinct with colour blindness and on dark or light ground.
# A brown replaces their black, since greys are for statuses.
MODE_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#b8ad1d", "#8c564b")
MODE_DASHES = ("-", "--", ":")  # tell modes apart once the colours have run out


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


def blank_figure(look: Look) -> Figure:
    size = (look.width / DPI, look.height / DPI)
    figure = Figure(size, DPI * look.zoom, facecolor=look.background)
    figure.set_layout_engine("constrained", h_pad=0.02, w_pad=0.04, hspace=0)
    return figure


def styled(axes: Axes, look: Look) -> Axes:
    axes.set_facecolor(look.background)
    axes.tick_params(colors=look.text, labelsize=FONT_SIZE, length=2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set(color=look.text, linewidth=0.5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=look.text, size=FONT_SIZE)
    return axes


def with_message(figure: Figure, look: Look, text: str) -> Figure:
    figure.text(0.5, 0.5, text, ha="center", va="center", color=look.text, size=FONT_SIZE, wrap=True)
    return figure


def mode_line(index: int, width: float = 1.6) -> dict[str, Any]:
    dashes = MODE_DASHES[index // len(MODE_COLOURS) % len(MODE_DASHES)]
    return {"color": mode_colour(index), "linestyle": dashes, "linewidth": width}


def mode_handles(modes: Sequence[str]) -> list[Artist]:
    return [Line2D([], [], **mode_line(index)) for index in range(len(modes))]


def shortened(name: str, length: int) -> str:
    return name if len(name) <= length else name[: length - 1] + "\N{HORIZONTAL ELLIPSIS}"


def add_legend(figure: Figure, look: Look, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """A legend above the axes, in as many columns as the width has room for."""
    names = [shortened(name, 24) for name in names]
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
