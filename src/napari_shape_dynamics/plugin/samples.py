"""The generated samples, as layers."""

from typing import Any

from .. import samples
from .workspace import MODES

LayerData = tuple[Any, dict[str, Any], str]


def _layers(sample: samples.Sample) -> list[LayerData]:
    axes = {"axis_labels": ("t", "y", "x")}
    layers: list[LayerData] = [
        (sample.images, {"name": sample.name, **axes}, "image"),
        (sample.seeds, {"name": f"{sample.name} seeds", **axes}, "labels"),
    ]
    for data, name, kind in (
        (sample.training_images, "training movie", "image"),
        (sample.training_labels, "training labels", "labels"),
    ):
        if data is not None:
            # Hidden, since they would cover the movie that is to be segmented.
            about = {
                "name": f"{sample.name} {name}",
                "visible": False,
                "metadata": {MODES: sample.training_modes},
            }
            layers.append((data, about | axes, kind))
    return layers


def walker() -> list[LayerData]:
    return _layers(samples.walker())


def worm() -> list[LayerData]:
    return _layers(samples.worm())


def cells() -> list[LayerData]:
    return _layers(samples.cells())
