"""A result along time: mode weights or any measurement, with its bouts and its doubtful stretches."""

from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ..results.columns import WEIGHTS
from .style import FONT_SIZE, Look, add_legend, blank_figure, mode_colour, mode_handles, mode_line, styled
from .traces import Traces

if TYPE_CHECKING:
    from ..results.result import Result

# Hues are for modes. A status is a grey, as a share of the text's colour, or a violet that no mode has.
STATUS_GREYS = {"seen": 0.25, "predicted": 0.6, "lost": 1.0, "absent": 0.07}
PAINTED, DOUBT_GREY = "#9467e8", 0.17
OBJECT_COLOURS = 10
LEVEL: dict[str, Any] = {"rotation": 0, "ha": "right", "va": "center"}
# Two columns of a journal's page (183 mm), and the dots per inch that journals ask for.
PAPER, PRINT_DPI = Look(720, 260), 300


def status_colours(look: Look) -> dict[str, Any]:
    return {"painted": to_rgb(PAINTED)} | {name: _grey(share, look) for name, share in STATUS_GREYS.items()}


class Layout(NamedTuple):
    """All that the axes and the legend depend on."""

    times: bytes
    titles: tuple[str, str]
    limits: tuple[float, float]
    weights: bool
    names: tuple[str, ...]
    labels: tuple[int, ...]
    doubts: bool
    named: bool
    statuses: frozenset[str]

    @classmethod
    def of(cls, traces: Traces) -> "Layout":
        known, limits = traces.values[np.isfinite(traces.values)], (0.0, 1.0)
        if known.size and traces.column != WEIGHTS:
            # Round limits seldom change while a result grows, so the axes are seldom drawn again.
            locator = MaxNLocator(5)
            ticks = locator.tick_values(*locator.nonsingular(known.min(), known.max()))
            limits = ticks[0], ticks[-1]
        labels = tuple(traces.table["label"].unique().tolist())
        times, doubts = traces.movie.frame_times.astype(float).tobytes(), bool(traces.doubtful.any())
        return cls(
            times,
            traces.titles,
            limits,
            traces.column == WEIGHTS,
            traces.names,
            labels,
            doubts,
            bool(traces.named.any()),
            frozenset(traces.table["status"]),
        )


class TimePlot:
    """Curves over a strip of bouts; for the weights of several objects, a row of bouts for each.

    With `review`, one object's confidence and status are shown too. The axes are drawn once, so that showing
    a run as it grows costs only the curves.
    """

    def __init__(self, layout: Layout, look: Look, review: bool, title: str = "") -> None:
        self.layout, self.look, self.figure = layout, look, blank_figure(look)
        self._canvas, self._background = FigureCanvasAgg(self.figure), None
        self._data: list[Artist] = []
        self._times = times = np.frombuffer(layout.times)
        steps = np.diff(times) if len(times) > 1 else np.ones(1)
        self._edges = np.concatenate(
            [times[:1] - steps[0] / 2, times + np.append(steps, steps[-1])[: len(times)] / 2]
        )
        self._one, modes = len(layout.labels) < 2, len(layout.names) > 1
        heights = {"main": 8.0}
        heights |= {"mode": 1.3} if self._one and modes else {}
        heights |= {"confidence": 2.5, "status": 1.3} if self._one and review else {}
        panels = self.figure.subplots(
            len(heights), sharex=True, squeeze=False, height_ratios=[*heights.values()]
        )
        self._axes: dict[str, Axes] = dict(zip(heights, panels[:, 0], strict=True))
        for name, axes in self._axes.items():
            styled(axes, look).set(ylim=(-0.1, 1.1), yticks=[0, 1] if name == "confidence" else [])
            axes.set_ylabel(name, **LEVEL)
            axes.set_xlim(self._edges[0], self._edges[-1])
        self._main_axes(review, title)
        last, frames = panels[-1, 0], layout.titles[0] == "frame"
        last.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=frames, min_n_ticks=1))
        if review:  # beside the numbers, since height is scarce under the canvas
            place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
            last.annotate(
                layout.titles[0], (0, 0), (-9, -5.5), ha="right", color=look.text, size=FONT_SIZE, **place
            )
        else:
            last.set_xlabel(layout.titles[0], labelpad=1)
        if key := self._key():
            add_legend(self.figure, look, [handle for handle, _ in key], [name for _, name in key])

    def _main_axes(self, review: bool, title: str) -> None:
        main, labels, (low, high) = self._axes["main"], self.layout.labels, self.layout.limits
        if self.layout.weights and not self._one:
            rows = range(0, len(labels), len(labels) * 25 // self.look.height + 1)
            main.set(ylim=(len(labels), 0), ylabel="label")
            main.set_yticks([row + 0.5 for row in rows], [str(labels[row]) for row in rows])
        else:
            main.set(ylim=(low - 0.04 * (high - low), high + 0.04 * (high - low)))
            main.set_ylabel(self.layout.titles[1].replace(" (", "\n(" if review else " ("))
            main.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
            main.ticklabel_format(axis="y", style="plain", useOffset=False)
        main.yaxis.label.set(**(LEVEL if review else {"rotation": 90, "ha": "center", "va": "bottom"}))
        if title:
            main.set_title(title, loc="left", color=self.look.text, size=FONT_SIZE, parse_math=False)

    def _key(self) -> list[tuple[Artist, str]]:
        layout = self.layout
        key: list[tuple[Artist, str]] = []
        if layout.weights or (self._one and len(layout.names) > 1):
            key += zip(mode_handles(layout.names), layout.names, strict=True)
        elif not self._one and len(layout.labels) <= OBJECT_COLOURS:
            key += [(Line2D([], [], color=f"C{n}"), f"label {own}") for n, own in enumerate(layout.labels)]
        if layout.doubts and not (self._one or layout.weights):
            key.append((Line2D([], [], color=self.look.text, linestyle=":"), "doubtful"))
        swatches = {}
        if "status" in self._axes:
            swatches = {
                name: own for name, own in status_colours(self.look).items() if name in layout.statuses
            }
            swatches |= {"named": PAINTED} if layout.named else {}
        if layout.doubts and (self._one or layout.weights):
            swatches = {"doubtful": _grey(DOUBT_GREY if self._one else 1, self.look)} | swatches
        return key + [(Rectangle((0, 0), 1, 1, color=colour), name) for name, colour in swatches.items()]

    def show(self, traces: Traces) -> None:
        """Draw `traces`, which have this plot's layout, in place of any before. Missing frames stay blank."""
        while self._data:
            self._data.pop().remove()
        main, table, doubtful = self._axes["main"], traces.table, traces.doubtful
        objects = np.unique(table["label"], return_inverse=True)[1]
        colours = [mode_colour(number) for number in range(len(traces.names))]
        if self._one:
            self._bars(main, traces, doubtful - 1, [_grey(DOUBT_GREY, self.look)], *main.get_ylim())
            for number, values in enumerate(traces.values.T):
                style = (
                    mode_line(number) if self.layout.weights else {"color": self.look.text, "linewidth": 1.2}
                )
                self._curve(main, traces, values, style)
        elif self.layout.weights:
            self._bars(main, traces, traces.modes, colours, objects + 0.1, objects + 0.9)
            self._bars(main, traces, doubtful - 1, [self.look.text], objects + 0.75, objects + 0.9)
        else:
            for number in range(min(len(self.layout.labels), OBJECT_COLOURS)):
                values = np.where(objects % OBJECT_COLOURS == number, traces.values[:, 0], np.nan)
                style = {"color": f"C{number}", "linewidth": 1.0}
                self._curve(main, traces, np.where(doubtful, np.nan, values), style)
                near = doubtful | np.roll(doubtful, 1) | np.roll(doubtful, -1)
                self._curve(main, traces, np.where(near, values, np.nan), style | {"linestyle": ":"})
        if "mode" in self._axes:
            self._bars(self._axes["mode"], traces, traces.modes, colours, -0.1, 1.1)
        if "status" in self._axes:
            if "mode" in self._axes:
                self._bars(self._axes["mode"], traces, traces.named - 1, [PAINTED], -0.1, 0.3)
            style, statuses = {"color": self.look.text, "linewidth": 1.0}, status_colours(self.look)
            self._curve(self._axes["confidence"], traces, table["confidence"].to_numpy(float), style)
            kinds = np.array([list(statuses).index(status) for status in table["status"]], int)
            self._bars(self._axes["status"], traces, kinds, list(statuses.values()), -0.1, 1.1)

    def _curve(self, axes: Axes, traces: Traces, values: np.ndarray, style: dict[str, Any]) -> None:
        breaks = np.flatnonzero(~traces.follows)[1:]
        x, y = (np.insert(own, breaks, np.nan) for own in (traces.table["time"].to_numpy(float), values))
        # A frame with no neighbour makes no line, so it gets a dot.
        known = np.pad(np.isfinite(y), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        self._data.append(axes.add_line(Line2D(x, y, marker=".", markevery=alone, **style)))

    def _bars(self, axes: Axes, traces: Traces, kinds: np.ndarray, colours: list[Any], *heights: Any) -> None:
        """A bar between two `heights` for each run of one of `kinds`, which index `colours`; none for -1."""
        starts = np.flatnonzero(~traces.follows | (np.diff(kinds, prepend=-2) != 0))
        lasts, frames = np.append(starts[1:], len(kinds))[: len(starts)] - 1, traces.table["frame"].to_numpy()
        # The shortest come last and have an edge, so that one frame in thousands can be seen.
        order = [run for run in np.argsort(starts - lasts, kind="stable") if kinds[starts[run]] >= 0]
        starts, lasts = starts[order], lasts[order]
        left, right = self._edges[frames[starts]], self._edges[frames[lasts] + 1]
        low, high = (np.broadcast_to(height, kinds.shape)[starts] for height in heights)
        corners = np.transpose([(left, low), (right, low), (right, high), (left, high)], (2, 0, 1))
        own = [colours[kind] for kind in kinds[starts]]
        bars = PolyCollection(
            list(corners), facecolors=own, edgecolors=own, linewidths=0.8, joinstyle="miter"
        )
        self._data.append(axes.add_collection(bars, autolim=False))

    def pixels(self) -> np.ndarray:
        """The plot as an RGBA image."""
        if self._background is None:
            for artist in self._data:
                artist.set_visible(False)
            self._canvas.draw()
            self._background = self._canvas.copy_from_bbox(self.figure.bbox)
        self._canvas.restore_region(self._background)
        for artist in self._data:
            artist.set_visible(True)
            self.figure.draw_artist(artist)
        return np.array(self._canvas.buffer_rgba())

    def label_at(self, traces: Traces, frame: int, y: float) -> int | None:
        """The object that is drawn nearest to `y` in a frame. `y` is a share of the height, from the top."""
        main, rows = self._axes["main"], (traces.table["frame"] == frame).to_numpy()
        box, labels = main.get_position(), traces.table["label"].to_numpy()[rows]
        clicked = np.interp(1 - y, (box.y0, box.y1), main.get_ylim())
        drawn = (
            np.searchsorted(self.layout.labels, labels) + 0.5
            if self.layout.weights
            else traces.values[rows, 0]
        )
        return int(labels[np.nanargmin(np.abs(drawn - clicked))]) if np.isfinite(drawn).any() else None

    @property
    def heights(self) -> tuple[float, float]:
        """The top and the bottom of the axes, as fractions of the figure's height from its top."""
        return 1 - self.figure.axes[0].get_position().y1, 1 - self.figure.axes[-1].get_position().y0

    @property
    def places(self) -> np.ndarray:
        """Where each frame lies, as a fraction of the figure's width, once it is drawn."""
        box = self._axes["main"].get_position()
        return np.interp(self._times, self._edges[[0, -1]], (box.x0, box.x1))


def plot(
    result: "Result",
    column: str | None = None,
    label: int | None = None,
    *,
    review: bool = False,
    look: Look = PAPER,
) -> Figure:
    """A matplotlib figure of a result along time, with doubtful stretches marked.

    Parameters
    ----------
    column : str, optional
        "weights", or a column of numbers in `result.table`. By default the weights if there are modes, and
        otherwise the area or volume.
    label : int, optional
        One object. By default all: a curve for each, or for the weights a row of bouts for each.
    review : bool
        Whether one object's label, confidence and status are shown too.
    look : Look
        The size in hundredths of an inch, and the colours.
    """
    traces = Traces.of(result, column, label)
    title = f"Label {traces.label}" if review and traces.label is not None else ""
    figure = TimePlot(Layout.of(traces), look, review, title if result.outlines else "No object was found")
    figure.show(traces)
    return figure.figure


def save_figure(figure: Figure, path: str | PathLike[str]) -> None:
    """Write a figure as PNG at print resolution, or as SVG or PDF with text that can be edited."""
    with mpl.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(path, dpi=PRINT_DPI)


def _grey(share: float, look: Look) -> tuple[float, ...]:
    return tuple(
        np.add(np.multiply(to_rgb(look.text), share), np.multiply(to_rgb(look.background), 1 - share))
    )
