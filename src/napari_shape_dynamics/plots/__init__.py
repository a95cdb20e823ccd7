"""Figures of results and models. They need no display, and no name in them is read as markup."""

from .lineage import LineagePlot, lineage_figure
from .models import components_figure, density_figure, paths_figure, shape_figure, transitions_figure
from .style import Look, mode_colour, pixels
from .weights import WeightsPlot, save_weights, weights_figure

__all__ = [
    "LineagePlot",
    "Look",
    "WeightsPlot",
    "components_figure",
    "density_figure",
    "lineage_figure",
    "mode_colour",
    "paths_figure",
    "pixels",
    "save_weights",
    "shape_figure",
    "transitions_figure",
    "weights_figure",
]
