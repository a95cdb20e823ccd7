"""Figures of results and models. They need no display, and no name in them is read as markup."""

from .lineage import LineagePlot, lineage_figure
from .models import components_figure, density_figure, paths_figure, shape_figure, transitions_figure
from .over_time import Layout, TimePlot, plot, save_figure
from .style import Look, mode_colour, pixels
from .traces import Traces

__all__ = [
    "LineagePlot",
    "Layout",
    "Look",
    "TimePlot",
    "Traces",
    "components_figure",
    "density_figure",
    "lineage_figure",
    "mode_colour",
    "paths_figure",
    "pixels",
    "plot",
    "save_figure",
    "shape_figure",
    "transitions_figure",
]
