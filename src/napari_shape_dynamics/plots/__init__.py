"""Figures of results and models. They need no display, and no name in them is read as markup."""

from .models import components_figure, density_figure, paths_figure, shape_figure, transitions_figure
from .style import Look, mode_colour, pixels
from .weights import WeightsPlot, save_weights, weights_figure

__all__ = [
    "Look",
    "WeightsPlot",
    "components_figure",
    "density_figure",
    "mode_colour",
    "paths_figure",
    "pixels",
    "save_weights",
    "shape_figure",
    "transitions_figure",
    "weights_figure",
]
