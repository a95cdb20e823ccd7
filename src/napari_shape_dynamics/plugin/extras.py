"""The optional layers of a result."""

from typing import TYPE_CHECKING, Any

import numpy as np
from napari.utils import CyclicLabelColormap

from ..errors import InputError
from ..results.families import tracks_graph
from .canvas import Canvas
from .contours import OUTPUT
from .overlay import Overlay
from .placement import Placement

if TYPE_CHECKING:
    from ..results.result import Result

TITLES = {
    "tracks": "Tracks, with their lineage",
    "probability": "Probability of each pixel",
    "inferred": "Parts that were inferred and not seen",
}
INFERRED_COLOUR = "#f2c14e"
# napari's default gives the first track a colour that is nearly black, and lost on a bright picture too.
TRACKS_STYLE = {"colormap": "hsv", "blending": "translucent", "tail_width": 3}
# From clear, so that the movie shows through where there is no object.
PROBABILITY_STYLE = {
    "colormap": {"name": "chance", "colors": ["#7b2fbe00", "#e5484d", "#fcfdbf"]},
    "contrast_limits": (0, 255),
    "blending": "translucent",
    "opacity": 0.7,
    "rgb": False,
}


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
    return np.column_stack([rows[:, 0], place.points(rows[:, 1:])]), features, tracks_graph(result.lineage)


def add(overlay: Overlay, kind: str, made: Any, snapshot: "Result") -> None:
    """Put the layer that was `made` from `snapshot` in the viewer, or show the one of its kind."""
    viewer = overlay.viewer
    if (layer := overlay.extras.get(kind)) is not None:
        layer.visible = True
        return
    options = {"name": f"{overlay.layer.name} {kind}", "metadata": {OUTPUT: True}, **overlay.place.options()}
    if kind == "tracks":
        layer = viewer.add_tracks(made[0], features=made[1], graph=made[2], **TRACKS_STYLE, **options)
    elif kind == "probability":
        layer = viewer.add_image(made.data, **PROBABILITY_STYLE, **options)
    else:
        # A colour for each label would have napari compile its lookup, on the GUI thread.
        colours = CyclicLabelColormap(colors=["transparent", INFERRED_COLOUR])
        layer = viewer.add_labels(made.data, colormap=colours, **options)
        layer.editable = False
    overlay.attach(kind, layer, None if kind == "tracks" else made, snapshot)


def renew_tracks(layer: Any, made: Any) -> None:
    """Give a Tracks layer what `make` has made of its result since."""
    colour_by = layer.color_by
    layer.color_by = "track_id"  # new data drops the features, and napari would warn of it
    layer.graph = {}
    layer.data, layer.features, layer.graph = made
    layer.color_by = colour_by
