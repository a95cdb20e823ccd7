"""What the widgets of one viewer share: its models and its results."""

import inspect
import time
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from napari.layers import Image, Labels, Points, Shapes
from napari.utils.key_bindings import coerce_keybinding
from qtpy.QtCore import Signal
from vispy.gloo import get_current_canvas

from ..data.geometry import AnyMovie, Geometry, calibrated_as
from ..errors import InputError
from .autosave import Autosave
from .contours import show_contours
from .layers import Layers
from .overlay import Overlay
from .placement import all_in_view

if TYPE_CHECKING:
    from ..model import Model

PLUGIN = "napari-shape-dynamics"
DOCKING_S = 2.0  # Qt resizes the canvas several times while it makes room for a dock
SLIDERS_PX = 60  # napari fits the first layer to the canvas before its sliders take their room

_open: "WeakValueDictionary[int, Workspace]" = WeakValueDictionary()


@dataclass(eq=False)
class NamedModel:
    """A model goes when the last of its `layers` does; one that has none, being from a file, stays.

    `incidental` models were fitted on the way to a result, and are not offered for the next one.
    """

    name: str
    model: "Model"
    layers: list[Any]
    incidental: bool = False
    of_result: bool = False


class Workspace(Layers):
    """Also repeats the viewer's events as Qt signals, which Qt disconnects when a widget is deleted."""

    layers_changed = Signal()
    layer_gone = Signal(object)
    sliders_moved = Signal()
    theme_changed = Signal()
    models_changed = Signal()
    overlay_changed = Signal()
    label_selected = Signal()
    result_changed = Signal()
    layer_selected = Signal()
    seeds_painted = Signal()
    key_pressed = Signal(str)

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.models: list[NamedModel] = []
        self.overlay: Overlay | None = None
        self.autosave = Autosave(viewer)
        self._calibrations: WeakKeyDictionary[Any, Geometry] = WeakKeyDictionary()
        self._fit_until = 0.0
        # napari holds a partial strongly, so a workspace lives as long as its viewer.
        viewer.layers.events.removed.connect(partial(Workspace._on_removed, self))
        viewer.layers.events.removing.connect(_before_removal)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.selection.events.active.connect(self._on_active)
        viewer.dims.events.point.connect(self._on_moved)
        viewer.dims.events.ndisplay.connect(self._on_view)
        viewer.scene.camera.events.zoom.connect(self._on_view)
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

    def current(self) -> Overlay:
        """`overlay`, which has to be there."""
        if self.overlay is None:
            raise InputError("There is no result yet. Press Segment first.")
        return self.overlay

    def is_calibrated(self, image: Any) -> bool:
        """Whether `calibrated` may know more about `image` than its layer says."""
        return self._calibration_of(image) is not None

    def calibrated(self, movie: AnyMovie, image: Any) -> AnyMovie:
        """`movie`, which lies on `image`, with the calibration that the user or a result has given that."""
        known = self._calibration_of(image)
        if known is None or known.label_axes != movie.label_axes:
            return movie
        spacing = tuple((np.divide(known.shape, movie.shape) * known.spacing).tolist())  # of another level
        return replace(calibrated_as(movie, replace(known, spacing=spacing)), notes=known.notes)

    def calibrate(self, image: Any, movie: Geometry, **changes: Any) -> None:
        """Change the calibration of `image`, read as `movie`, and of its results. No layer is altered."""
        if not changes:
            return
        if image is not None:
            self._calibrations[image] = movie.geometry.calibrated(**changes)
        for overlay in self.overlays:
            own = overlay.result.movie
            if overlay.image is image and own.label_axes == movie.label_axes:
                sizes = np.divide(movie.shape, own.shape)
                scaled = {key: value * sizes for key, value in changes.items() if key == "spacing"}
                with overlay.changing("pixel size" if "unit" in changes else "frame interval"):
                    overlay.result.calibrate(**changes | scaled)

    def listen_for(self, key: str) -> None:
        """Emit `key_pressed` for this key, unless the viewer has another use for it."""
        if coerce_keybinding(key) not in self.viewer.keymap:
            self.viewer.bind_key(key, lambda _: self.key_pressed.emit(key))

    def add_model_of(self, overlay: Overlay, name: str, incidental: bool) -> None:
        """Offer the model that a result came with."""
        self.add_model(name, overlay.result.model, [overlay.layer], incidental).of_result = True

    def add_model(
        self, name: str, model: "Model", layers: Iterable[Any] = (), incidental: bool = False
    ) -> NamedModel:
        taken, unique, count = {entry.name for entry in self.models}, name, 1
        while unique in taken:
            count += 1
            unique = f"{name} [{count}]"
        self.models.append(NamedModel(unique, model, list(layers), incidental))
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
                with nullcontext() if overlay.running else overlay.changing("names of modes"):
                    overlay.result.model = new
        self.models_changed.emit()
        self.result_changed.emit()

    def add_overlay(self, overlay: Overlay) -> None:
        overlay.layer.events.selected_label.connect(self._on_label)
        overlay.changed.connect(self.result_changed)
        self.overlays.append(overlay)
        overlay.edited.connect(self._renew_models)
        self.autosave.watch_result(overlay)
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

    def _renew_models(self) -> None:
        """A model that came with a result stays that result's model, whatever it learns or unlearns."""
        for entry in self.models:
            overlay = self.overlay_of(entry.layers[0]) if entry.of_result and entry.layers else None
            if overlay and entry.model is not overlay.result.model:
                entry.model = overlay.result.model
                self.models_changed.emit()

    def _calibration_of(self, image: Any) -> Geometry | None:
        for overlay in self.overlay, *reversed(self.overlays):
            if overlay and overlay.image is image:
                return overlay.result.movie.geometry
        return self._calibrations.get(image)

    def _watch(self, layer: Any) -> None:
        for event in (layer.events.name, layer.events.axis_labels, layer.events.units):
            event.connect(self._on_layers)
        if isinstance(layer, Image | Labels):
            layer.events.data.connect(self._on_data)
        if isinstance(layer, Labels | Points | Shapes):
            layer.events.data.connect(self._on_seeds)
        if isinstance(layer, Labels):
            layer.events.paint.connect(self._on_seeds)
        if isinstance(layer, Image):
            for name in "scale", "units", "translate", "rotate", "affine":
                getattr(layer.events, name).connect(self._on_placed, position="first")

    def _on_seeds(self, event: Any) -> None:
        for overlay in self.overlays:
            if overlay.seed_layer is event.source and overlay.layer is not event.source:
                overlay.seeds_changed = True
                self.seeds_painted.emit()

    def _on_placed(self, event: Any) -> None:
        """The user has moved or calibrated an image in napari itself. Its results follow."""
        if calibrated := event.type in ("scale", "units"):
            self._calibrations.pop(event.source, None)
        for overlay in self.overlays:
            if overlay.image is event.source:
                overlay.follow_image(calibrated)
        self.layers_changed.emit()

    def _on_view(self) -> None:
        for layer in self.labels():
            show_contours(self.viewer, layer)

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
            gone.sync()
            gone.close()
            self.overlays.remove(gone)
            if gone is self.overlay:
                self.select(self.overlays[-1] if self.overlays else None)
        for overlay in self.overlays:
            overlay.detach(layer)
        self.autosave.close(layer)
        for entry in [entry for entry in self.models if layer in entry.layers]:
            entry.layers[:] = [own for own in entry.layers if own is not layer]
            if not entry.layers:
                self.models.remove(entry)
                self.models_changed.emit()
        self.layers_changed.emit()

    def _on_active(self, event: Any) -> None:
        if overlay := self.overlay_of(event.value):
            self.select(overlay)
        self.layer_selected.emit()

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

    It sends the canvas's commands to whichever OpenGL context is current: once a brush has been shown,
    that crashes Mesa's drivers.
    """
    if canvas := get_current_canvas():
        canvas.set_current()
