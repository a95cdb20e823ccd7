"""The optional layers of a result."""

from typing import TYPE_CHECKING, Any

import numpy as np
from napari.utils import CyclicLabelColormap

from ..errors import InputError
from .overlay import OUTPUT, Canvas, Overlay
from .placement import Placement

if TYPE_CHECKING:
    from ..result import Result

TITLES = {
    "tracks": "Tracks with their features",
    "probability": "Probability of each pixel",
    "inferred": "Parts that were inferred and not seen",
}
INFERRED_COLOUR = "#f2c14e"  # that of "predicted" in the weights plot


def make(result: "Result", place: Placement, kind: Any) -> Any:
    """The data for `add`. This is the slow part, for a worker thread."""
    if kind != "tracks":
        return Canvas(result, place, kind)
    rows, features = result.tracks()
    if not len(rows):
        raise InputError("The result has no outlines, so it has no tracks. Paint an object and press Update.")
    if not place.axes.startswith("T"):
        raise InputError(
            f"napari draws tracks only where time is the first axis, and the axes are {place.axes}."
        )
    # napari can colour tracks only by numbers.
    for name in features.select_dtypes(exclude="number"):
        features[name] = features[name].astype("category")
    return np.column_stack([rows[:, 0], place.points(rows[:, 1:])]), features


def add(overlay: Overlay, kind: str, made: Any) -> None:
    """Put the layer in the viewer, in place of an earlier one of its kind."""
    viewer = overlay.viewer
    if kind in overlay.extras:
        viewer.layers.remove(overlay.extras[kind])
    options = {"name": f"{overlay.layer.name} {kind}", "metadata": {OUTPUT: True}, **overlay.place.options()}
    if kind == "tracks":
        overlay.attach(kind, viewer.add_tracks(made[0], features=made[1], **options))
    elif kind == "probability":
        style = {"colormap": "magma", "contrast_limits": (0, 255), "blending": "additive", "rgb": False}
        overlay.attach(kind, viewer.add_image(made.data, **style, **options), made)
    else:
        # A colour for each label would have napari compile its lookup, on the GUI thread.
        colours = CyclicLabelColormap(colors=["transparent", INFERRED_COLOUR])
        layer = viewer.add_labels(made.data, colormap=colours, **options)
        layer.editable = False
        overlay.attach(kind, layer, made)
