"""A lineage tree: a line along time for each track, which forks where a cell divides."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..data.movie import Movie
from ..data.units import SYMBOLS
from ..errors import InputError
from ..results.families import with_families
from ..results.tables import units
from .style import DPI, FONT_SIZE, Look, add_legend, blank_figure, pixels, styled, with_message
from .tree_layout import arranged, in_columns

if TYPE_CHECKING:
    import pandas as pd

    from ..results.result import Result

# Pixels from row to row: the least at which lines stay apart, the least with room for labels, and the most.
LEAST_PITCH, LABELLED_PITCH, MOST_PITCH = 3, 13, 26
# Pixels: the least width of a column of trees, and the height that the legend and the time axis take.
COLUMN_WIDTH, MARGIN = 170, 60
# A journal's page, 183 by 230 mm.
PAGE = Look(720, 900)
# A click counts if it is within this many pixels of a track.
CLICK_REACH = 12
OTHER_FAMILY, SELECTED = "#2f86c2", "#e69f00"
MARKS: dict[str, dict[str, Any]] = {
    "appears": {"marker": "o", "color": "#009e73"},
    "leaves": {"marker": ">", "color": "#cc79a7"},
    "vanishes": {"marker": "X", "color": "#d55e00"},
}


class LineagePlot:
    """The trees of a table like `Result.lineage`, in columns, and in pages if they need more room.

    It shows `page`, or else the page with the `selected` label, which is highlighted.

    Attributes
    ----------
    figure : Figure
    page, pages : int
        The page that is shown, counted from 0, and how many there are.
    """

    def __init__(
        self,
        lineage: "pd.DataFrame",
        movie: Movie,
        look: Look,
        selected: int | None = None,
        page: int | None = None,
    ) -> None:
        self.figure, self._look, self._times = blank_figure(look), look, movie.frame_times
        self._tracks = tracks = arranged(lineage)
        self._panels: list[tuple[Axes, range]] = []
        across, height = max(look.width // COLUMN_WIDTH, 1), max(look.height - MARGIN, LEAST_PITCH)
        columns = in_columns(tracks, height // LEAST_PITCH, across)
        self.pages = max(math.ceil(len(columns) / across), 1)
        if page is None:
            row = int(tracks["row"].get(selected, 0) + 0.5)
            page = next((n // across for n, rows in enumerate(columns) if row in rows), 0)
        self.page = min(max(page, 0), self.pages - 1)
        if not columns:
            with_message(self.figure, look, "No object was found")
            return
        shown = columns[self.page * across :][:across]
        depth = max(map(len, columns))
        (unit,) = units(movie, 1)["time_unit"]
        panels = self.figure.subplots(1, min(across, len(columns)), squeeze=False)[0]
        for axes, rows in zip(panels, shown, strict=False):
            self._panels.append((styled(axes, look), rows))
            axes.set_ylim(rows.start + max(depth, height / MOST_PITCH / 2) - 0.4, rows.start - 0.9)
            self._draw(axes, rows, min(height / depth, MOST_PITCH), selected)
            axes.xaxis.set_major_locator(
                MaxNLocator(8 // len(panels) + 1, steps=[1, 2, 5, 10], integer=unit == "frame")
            )
            axes.set_xlabel(unit if unit == "frame" else f"time ({SYMBOLS.get(unit, unit)})", labelpad=1)
        for axes in panels[len(shown) :]:
            axes.set_axis_off()
        if marks := [name for name in MARKS if len(_marked(tracks, name))]:
            add_legend(self.figure, look, [Line2D([], [], ls="", ms=5, **MARKS[n]) for n in marks], marks)

    def pixels(self) -> np.ndarray:
        """The plot as an RGBA image."""
        return pixels(self.figure)

    def at(self, x: float, y: float) -> tuple[int, int] | None:
        """The (label, frame) near a point, if any, once the plot is drawn.

        `x` and `y` are fractions of the width and height, from the top left.
        """
        point, found = np.array([x, 1 - y]) * self.figure.bbox.size, []
        for axes, rows in self._panels:
            tracks = self._tracks[self._tracks["row"].between(rows.start - 0.5, rows.stop - 0.5)]
            time = axes.transData.inverted().transform(point)[0]
            frames = np.clip(np.abs(self._times - time).argmin(), tracks["first"], tracks["last"]).to_numpy()
            along = np.clip(time, self._times[tracks["first"]], self._times[tracks["until"]])
            ways = np.hypot(*(axes.transData.transform(np.column_stack([along, tracks["row"]])) - point).T)
            found.append((ways.min(), int(tracks.index[ways.argmin()]), int(frames[ways.argmin()])))
        way, label, frame = min(found, default=(math.inf, 0, 0))
        return (label, frame) if way <= CLICK_REACH * self._look.zoom else None

    def place(self, label: int, frame: int) -> tuple[float, float] | None:
        """Where a label's row meets a frame, in the terms of `at`; None if it is not on this page."""
        row = self._tracks["row"].get(label, math.inf)
        for axes, rows in self._panels:
            if rows.start - 0.5 <= row < rows.stop - 0.5:
                x, y = axes.transData.transform((self._times[frame], row)) / self.figure.bbox.size
                return float(x), float(1 - y)
        return None

    def _draw(self, axes: Axes, rows: range, pitch: float, selected: int | None) -> None:
        look, times, every = self._look, self._times, self._tracks
        reach = np.sort(every[["row", "mother_row"]].to_numpy(), axis=1)
        tracks = every[(reach[:, 1] >= rows.start - 0.5) & (reach[:, 0] < rows.stop - 0.5)]
        fork, until, row = times[tracks["fork"]], times[tracks["until"]], tracks["row"].to_numpy()
        # Forks to a relative in another column run to the end of this one.
        ends = np.clip([tracks["mother_row"], row], rows.start - 0.9, rows.stop - 0.4)
        inside = ends[1] == row
        lines = np.transpose(
            [(fork, ends[0]), (fork, ends[1]), (np.where(inside, until, fork), ends[1])], (2, 0, 1)
        )
        width = float(np.clip(pitch / 7, 0.5, 1.3))
        colours = [OTHER_FAMILY if number % 2 else look.text for number in tracks["tree"]]
        axes.add_collection(
            LineCollection(list(lines), colors=colours, linewidths=width, capstyle="projecting"),
            autolim=False,
        )
        tracks, duration = tracks[inside], (times[-1] - times[0]) or 1.0
        if selected in tracks.index:
            own = tracks.loc[selected]
            axes.axhline(own["row"], color=SELECTED, linewidth=width + 4, alpha=0.25, zorder=0)
            span = times[[own["first"], own["until"]]]
            axes.plot(span, [own["row"]] * 2, "|-", color=SELECTED, linewidth=width + 1.5, mew=1.5)
        for name, mark in MARKS.items():
            marked = _marked(tracks, name)
            when = times[marked["first" if name == "appears" else "last"]]
            axes.plot(when, marked["row"], ls="", mew=0, ms=float(np.clip(pitch / 2, 2.6, 6)), **mark)
        axes.set_xlim(times[0] - 0.01 * duration, times[0] + 1.02 * duration)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0, labelsize=FONT_SIZE - 1.5)
        roots = tracks[tracks["parent"] == 0].sort_values("row")["row"]
        named = _spaced(roots.items(), (FONT_SIZE + 1) * DPI / 72 / pitch)
        axes.set_yticks(list(named.values()), [str(label) for label in named])
        if pitch >= LABELLED_PITCH:
            for label, own in tracks[tracks["parent"] > 0].iterrows():
                # A label at the movie's end stands before its fork, where there is room.
                late = times[own["fork"]] > times[-1] - duration * 6 * len(str(label)) / look.width
                axes.annotate(
                    str(label),
                    (times[own["fork"]], own["row"]),
                    xytext=(-1.5, 0) if late else (2, 1.8),
                    textcoords="offset points",
                    ha="right" if late else "left",
                    va="center" if late else "baseline",
                    color=look.text,
                    size=FONT_SIZE - 2,
                    in_layout=False,
                )


def lineage_figure(result: "Result", labels: Iterable[int] | None = None, look: Look | None = None) -> Figure:
    """The lineage tree of a result, along the movie's time.

    Parameters
    ----------
    labels : iterable of int, optional
        Only the families of these labels.
    look : Look, optional
        The size in hundredths of an inch, and the colours. By default it is as wide as a journal's page
        and as high as it needs to be. It grows higher if the tracks would not stay apart.
    """
    lineage = with_families(result.lineage)
    if labels is not None:
        labels = list(labels)
        if unknown := sorted(set(labels) - set(lineage["label"])):
            raise InputError(f"The result has no label {unknown[0]}. Pick one from `result.lineage`.")
        lineage = lineage[lineage["family"].isin(lineage["family"][lineage["label"].isin(labels)])]
    if look is None:
        rows = int((lineage["end"] != "divides").sum())
        look = replace(PAGE, height=min(MARGIN + max(rows, 3) * (LABELLED_PITCH + 3), PAGE.height))
    tracks, across = arranged(lineage), max(look.width // COLUMN_WIDTH, 1)
    while len(in_columns(tracks, max((look.height - MARGIN) // LEAST_PITCH, 1), across)) > across:
        look = replace(look, height=math.ceil(1.05 * look.height))
    return LineagePlot(lineage, result.movie, look).figure


def _marked(tracks: "pd.DataFrame", mark: str) -> "pd.DataFrame":
    return tracks[
        (tracks["parent"] == 0) & (tracks["first"] > 0) if mark == "appears" else tracks["end"] == mark
    ]


def _spaced(rows: Iterable[tuple[int, float]], gap: float) -> dict[int, float]:
    """Those of the rising (label, row) pairs that leave `gap` rows to the one before."""
    kept: dict[int, float] = {}
    last = -math.inf
    for label, row in rows:
        if row - last >= gap:
            kept[label] = last = row
    return kept
