"""How outlines look: bright contours, with the selected object in a colour of its own."""

import colorsys
from functools import cache, partial
from typing import Any

import numpy as np
from napari.utils import CyclicLabelColormap

OUTPUT = "shape_dynamics_output"  # in `layer.metadata`: marks what the plugin made
CONTOURS = "shape_dynamics_contours"  # likewise: marks the layers of `add_outlines`
SELECTED = (1.0, 1.0, 0.0, 1.0)
COLOURS = 1024  # labels that differ by this many share a colour
HUES = 0.27, 1.06  # from green round to orange, which leaves yellow to the selected object
GOLDEN = 0.618034  # steps of this share of the hues keep neighbouring labels far apart
THIN_UP_TO = 700  # pixels across; in a larger picture the thinnest contour would break up on screen


def add_outlines(viewer: Any, data: Any, label: int, **options: Any) -> Any:
    """A Labels layer that shows contours, with `label` selected."""
    layer = viewer.add_labels(data, opacity=1.0, colormap=_colormap(label), **options)
    layer.selected_label, layer.metadata[CONTOURS] = label, True
    show_contours(layer, viewer.dims.ndisplay)
    layer.events.selected_label.connect(partial(_highlight, layer))
    return layer


def show_contours(layer: Any, ndisplay: int) -> None:
    """Contours in a 2D view. A 3D view cannot draw them, and shows the objects whole."""
    layer.contour = 0 if ndisplay == 3 else 1 + (max(layer.data.shape[-2:]) > THIN_UP_TO)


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
