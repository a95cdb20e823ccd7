"""The viewer's layers by what they are good for, and which of them the user probably means."""

from typing import Any

from napari.layers import Image, Labels, Points, Shapes
from qtpy.QtCore import QObject

from .contours import OUTPUT
from .overlay import Overlay

MODES = "shape_dynamics_modes"  # in `layer.metadata`: the mode of each frame of a training movie


class Layers(QObject):
    """The layers of one viewer, and the results among them."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer = viewer
        self.overlays: list[Overlay] = []

    def overlay_of(self, layer: Any) -> Overlay | None:
        return next((overlay for overlay in self.overlays if overlay.layer is layer), None)

    def images(self) -> list[Any]:
        """Image layers, the top one first."""
        return [layer for layer in reversed(self.viewer.layers) if isinstance(layer, Image)]

    def labels(self) -> list[Any]:
        """Labels layers, the top one first."""
        return [layer for layer in reversed(self.viewer.layers) if isinstance(layer, Labels)]

    def seed_layers(self) -> list[Any]:
        """The layers that can say where objects are, the top one first."""
        return [
            layer for layer in reversed(self.viewer.layers) if isinstance(layer, Labels | Points | Shapes)
        ]

    def likely_image(self) -> Any:
        return next((layer for layer in self.images() if not {OUTPUT, MODES} & layer.metadata.keys()), None)

    def likely_seeds(self, image: Any, apart_from: Any = None) -> Any:
        """What is painted on `image`, or else a reopened result, points or shapes. Never another movie's."""
        plain = [layer for layer in self.labels() if not {OUTPUT, MODES} & layer.metadata.keys()]
        own = [layer for layer in plain if image is not None and self.likely_image_of(layer) is image]
        # Another image, such as a second channel, may lie between the two.
        later = [layer for layer in plain if _alike(layer, image) and self._above(layer, image)]
        reopened = [o.layer for o in self.overlays if o.seed_layer is o.layer and o.image in (image, None)]
        drawn = [
            layer
            for layer in self.seed_layers()
            if image is not None and not isinstance(layer, Labels) and self._above(layer, image)
        ]
        return next((layer for layer in own + later + reopened + drawn if layer is not apart_from), None)

    def likely_training(self) -> Any:
        """A sample's training labels if its movie is the newest, or else the top Labels layer."""
        image, labels = self.likely_image(), [own for own in self.labels() if OUTPUT not in own.metadata]
        named = [own for own in labels if MODES in own.metadata and image and self._above(own, image)]
        return next(iter(named + labels), None)

    def likely_image_of(self, labels: Any) -> Any:
        """The nearest image under `labels` that fits them. Labels with modes have a movie of their own."""
        images = [
            layer
            for layer in self.images()
            if OUTPUT not in layer.metadata
            and (MODES in layer.metadata) == (MODES in labels.metadata)
            and _alike(labels, layer)
        ]
        return next(iter([layer for layer in images if self._above(labels, layer)] + images[::-1]), None)

    def _above(self, layer: Any, other: Any) -> bool:
        return self.viewer.layers.index(layer) > self.viewer.layers.index(other)


def _alike(labels: Any, image: Any) -> bool:
    """Whether each of the labels' axes has the length of one of the image's."""
    return image is not None and set(labels.data.shape) - {1} <= set(image.data.shape)
