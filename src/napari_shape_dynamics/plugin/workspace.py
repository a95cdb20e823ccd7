"""What the widgets of one viewer share: its models and its results."""

import gc
import inspect
import time
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from napari.layers import Image, Labels
from qtpy.QtCore import QObject, Signal
from vispy.gloo import get_current_canvas

from .overlay import OUTPUT, Overlay
from .placement import all_in_view

if TYPE_CHECKING:
    from ..model import Model

PLUGIN = "napari-shape-dynamics"
MODES = "shape_dynamics_modes"  # in `layer.metadata`: the mode of each frame of a training movie
DOCKING_S = 2.0  # Qt resizes the canvas several times while it makes room for a dock
SLIDERS_PX = 60  # napari fits the first layer to the canvas before its sliders take their room

_open: "WeakValueDictionary[int, Workspace]" = WeakValueDictionary()


@dataclass(eq=False)
class NamedModel:
    """`incidental` models were fitted on the way to a result, and are not offered for the next one."""

    name: str
    model: "Model"
    incidental: bool = False


class Workspace(QObject):
    """Also repeats the viewer's events as Qt signals, which Qt disconnects when a widget is deleted."""

    layers_changed = Signal()
    layer_gone = Signal(object)
    sliders_moved = Signal()
    theme_changed = Signal()
    models_changed = Signal()
    overlay_changed = Signal()
    label_selected = Signal()
    result_changed = Signal()
    said = Signal(str)
    failed = Signal(object)

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer = viewer
        self.models: list[NamedModel] = []
        self.overlays: list[Overlay] = []
        self.overlay: Overlay | None = None
        self._fit_until = 0.0
        # napari holds a partial strongly, so a workspace lives as long as its viewer.
        viewer.layers.events.removed.connect(partial(Workspace._on_removed, self))
        viewer.layers.events.removing.connect(_before_removal)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.selection.events.active.connect(self._on_active)
        viewer.dims.events.point.connect(self._on_moved)
        viewer.events.theme.connect(self._on_theme)
        viewer.canvas.events.size.connect(self._on_resized)
        for layer in viewer.layers:
            self._watch(layer)

    @staticmethod
    def of(viewer: Any) -> "Workspace":
        viewer = inspect.unwrap(viewer)  # napari hands widgets a new proxy each time
        workspace = _open.get(id(viewer)) or Workspace(viewer)
        _open[id(viewer)] = workspace
        return workspace

    def images(self) -> list[Any]:
        """Image layers, the top one first."""
        return [layer for layer in reversed(self.viewer.layers) if isinstance(layer, Image)]

    def labels(self) -> list[Any]:
        """Labels layers, the top one first."""
        return [layer for layer in reversed(self.viewer.layers) if isinstance(layer, Labels)]

    def likely_image(self) -> Any:
        return next((layer for layer in self.images() if not {OUTPUT, MODES} & layer.metadata.keys()), None)

    def likely_seeds(self, image: Any) -> Any:
        """The Labels layer painted on `image`, or else a reopened result. Never an earlier movie's."""
        plain = [layer for layer in self.labels() if not {OUTPUT, MODES} & layer.metadata.keys()]
        own = [layer for layer in plain if image is not None and self.likely_image_of(layer) is image]
        # Another image, such as a second channel, may lie between the two.
        later = [layer for layer in plain if _alike(layer, image) and self._above(layer, image)]
        reopened = [o.layer for o in self.overlays if o.seed_layer is o.layer and o.image in (image, None)]
        return next(iter(own + later + reopened), None)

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

    def overlay_of(self, layer: Any) -> Overlay | None:
        return next((overlay for overlay in self.overlays if overlay.layer is layer), None)

    def add_model(self, name: str, model: "Model", incidental: bool = False) -> NamedModel:
        taken, unique, count = {entry.name for entry in self.models}, name, 1
        while unique in taken:
            count += 1
            unique = f"{name} [{count}]"
        self.models.append(NamedModel(unique, model, incidental))
        self.models_changed.emit()
        return self.models[-1]

    def rename_modes(self, entry: NamedModel, names: dict[str, str]) -> None:
        """Rename modes in a model and in the results that were made with it."""
        self.replace_model(entry.model, entry.model.rename_modes(names))

    def replace_model(self, old: "Model", new: "Model") -> None:
        """Use `new` wherever `old` is. It must differ only in how it names and reads modes."""
        for entry in self.models:
            if entry.model is old:
                entry.model = new
        for overlay in self.overlays:
            if overlay.result.model is old:
                overlay.result.model = new
        self.models_changed.emit()
        self.result_changed.emit()

    def add_overlay(self, overlay: Overlay) -> None:
        overlay.layer.events.selected_label.connect(self._on_label)
        overlay.changed.connect(self.result_changed)
        self.overlays.append(overlay)
        self.select(overlay)

    def select(self, overlay: Overlay | None) -> None:
        """Make this the result that the widgets work on."""
        if overlay is not self.overlay:
            self.overlay = overlay
            self.overlay_changed.emit()

    def open_widget(self, name: str) -> Any:
        """One of the plugin's widgets, docked and shown."""
        # The Plugins menu names docks by the plugin's display name, which is kept equal to its name.
        dock, widget = self.viewer.window.add_plugin_dock_widget(PLUGIN, name)
        dock.show()
        dock.raise_()
        return widget

    def keep_in_view(self) -> None:
        """Call before docking. A dock takes its room from the canvas, and napari then crops the movie."""
        self._fit_until = time.monotonic() + DOCKING_S if all_in_view(self.viewer, SLIDERS_PX) else 0.0

    def _above(self, layer: Any, other: Any) -> bool:
        return self.viewer.layers.index(layer) > self.viewer.layers.index(other)

    def _watch(self, layer: Any) -> None:
        for event in (layer.events.name, layer.events.axis_labels, layer.events.units):
            event.connect(self._on_layers)
        if isinstance(layer, Image | Labels):
            layer.events.data.connect(self._on_data)

    def _on_inserted(self, event: Any) -> None:
        self._watch(event.value)
        self.layers_changed.emit()

    def _on_removed(self, event: Any) -> None:
        self._forget(event.value)

    def _on_data(self, event: Any) -> None:
        """A layer that was given another array no longer shows its result."""
        overlay = self.overlay_of(event.source)
        if overlay and overlay.layer.data is not overlay.data:
            self._forget(event.source)
        else:
            self.layers_changed.emit()

    def _forget(self, layer: Any) -> None:
        self.layer_gone.emit(layer)
        if gone := self.overlay_of(layer):
            gone.close()
            self.overlays.remove(gone)
            if gone is self.overlay:
                self.select(self.overlays[-1] if self.overlays else None)
        for overlay in self.overlays:
            overlay.detach(layer)
        self.layers_changed.emit()

    def _on_active(self, event: Any) -> None:
        if overlay := self.overlay_of(event.value):
            self.select(overlay)

    def _on_layers(self) -> None:
        self.layers_changed.emit()

    def _on_moved(self) -> None:
        self.sliders_moved.emit()

    def _on_resized(self) -> None:
        if time.monotonic() < self._fit_until and not all_in_view(self.viewer):
            self.viewer.fit_to_view()

    def _on_theme(self) -> None:
        self.theme_changed.emit()

    def _on_label(self) -> None:
        self.label_selected.emit()


def _before_removal() -> None:
    """Let napari free a layer's textures safely.

    It counts on a full collection, which `courteous` prevents. And it sends the canvas's commands to
    whichever OpenGL context is current: once a brush has been shown, that crashes Mesa's drivers.
    """
    gc.unfreeze()
    if canvas := get_current_canvas():
        canvas.set_current()


def _alike(labels: Any, image: Any) -> bool:
    """Whether each of the labels' axes has the length of one of the image's."""
    return image is not None and set(labels.data.shape) - {1} <= set(image.data.shape)
