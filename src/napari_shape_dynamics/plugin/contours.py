"""How outlines look: bright contours, with the selected object in a colour of its own."""

import colorsys
import math
from functools import cache, partial
from typing import Any

import numpy as np
from napari.utils import CyclicLabelColormap

OUTPUT = "shape_dynamics_output"  # in `layer.metadata`: marks what the plugin made
CONTOURS = "shape_dynamics_contours"  # likewise: the contour width that the plugin set last
SELECTED = (1.0, 1.0, 0.0, 1.0)
COLOURS = 1024  # labels that differ by this many share a colour
HUES = 0.27, 1.06  # from green round to orange, which leaves yellow to the selected object
GOLDEN = 0.618034  # steps of this share of the hues keep neighbouring labels far apart
LEAST_SCREEN_PX = 1.2  # a contour that is thinner than this on screen breaks up
# In pixels of the picture. napari takes longer over a thick contour, so a large picture gets a thinner one.
THICKEST, THICKEST_IF_LARGE, LARGE = 3, 2, 2**20


def add_outlines(viewer: Any, data: Any, label: int, **options: Any) -> Any:
    """A Labels layer that shows contours, with `label` selected."""
    layer = viewer.add_labels(data, opacity=1.0, colormap=_colormap(label), **options)
    layer.selected_label, layer.metadata[CONTOURS] = label, layer.contour
    show_contours(viewer, layer)
    layer.events.selected_label.connect(partial(_highlight, layer))
    return layer


def show_contours(viewer: Any, layer: Any) -> None:
    """Suit the contours' width to the zoom, unless the user has set one. A 3D view shows objects whole."""
    if layer.metadata.get(CONTOURS) != layer.contour:
        return
    thickest = THICKEST_IF_LARGE if math.prod(layer.data.shape[-2:]) > LARGE else THICKEST
    on_screen = viewer.scene.camera.zoom * abs(layer.scale[-1])
    width = 0 if viewer.dims.ndisplay == 3 else min(math.ceil(LEAST_SCREEN_PX / on_screen), thickest)
    if width != layer.contour:
        layer.contour = layer.metadata[CONTOURS] = width


def _highlight(layer: Any, _event: Any) -> None:
    shown, wanted = layer.colormap, str(layer.selected_label)
    # A colormap that the user has set or shuffled is left alone.
    if shown.name.startswith(OUTPUT) and shown.name != OUTPUT + wanted:
        colormap = _colormap(layer.selected_label)
        colormap.use_selection, colormap.selection = layer.show_selected_label, layer.selected_label
        layer.colormap = colormap


def _colormap(selected: int) -> CyclicLabelColormap:
    colours = _palette().copy()
    if selected:
        colours[(selected - 1) % COLOURS + 1] = SELECTED
    return CyclicLabelColormap(colors=colours, name=f"{OUTPUT}{selected}")


@cache
def _palette() -> np.ndarray:
    hues = HUES[0] + (HUES[1] - HUES[0]) * ((0.3 + GOLDEN * np.arange(COLOURS)) % 1)
    return np.array(
        [(0, 0, 0, 0), *((*colorsys.hsv_to_rgb(hue % 1, 0.72, 1), 1) for hue in hues)], np.float32
    )
