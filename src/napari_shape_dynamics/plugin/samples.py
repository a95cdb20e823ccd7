"""The generated samples, as layers."""

from functools import partial

from napari.layers import Labels

from .layers import MODES
from .readers import LayerData
from .tasks import wait_for, warm_up


def _layers(name: str) -> list[LayerData]:
    from .. import samples  # slow to import

    warm_up(Labels)
    sample = getattr(samples, name)()
    # Hidden, since they would cover the movie that is to be segmented.
    training = {"visible": False, "metadata": {MODES: sample.training_modes}}
    layers: list[LayerData] = [
        (sample.images, {"name": name}, "image"),
        (sample.training_images, {"name": f"{name} training movie", **training}, "image"),
        (sample.training_labels, {"name": f"{name} training labels", **training}, "labels"),
        (sample.seeds, {"name": f"{name} seeds"}, "labels"),
    ]
    axes = {"axis_labels": ("t", "y", "x")}
    return [(data, options | axes, kind) for data, options, kind in layers if data is not None]


walker, worm, cells = (partial(wait_for, partial(_layers, name)) for name in ("walker", "worm", "cells"))
