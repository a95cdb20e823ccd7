"""Choosing, loading and saving the viewer's models."""

from pathlib import Path

from qtpy.QtWidgets import QWidget

import napari_shape_dynamics as nsd

from .controls import Choice, ask_to_open, ask_to_save, row
from .panel import Panel
from .workspace import NamedModel


class ModelChoice(Choice):
    """The viewer's models, on the newest. Its tasks and messages are those of `panel`."""

    def __init__(self, panel: Panel, without: str = "") -> None:
        """`without` offers having no model, which is then suggested ahead of incidental ones."""
        super().__init__("What was learned about the objects: fitted in this viewer, or loaded from a file.")
        self._panel, self._without = panel, without
        self._newest: NamedModel | None = None
        self.load_button = panel.action("Load\N{HORIZONTAL ELLIPSIS}", "Load a model file.", self.load)
        self._offer()
        panel.workspace.models_changed.connect(self._offer)

    def with_buttons(self) -> QWidget:
        """This, with Save and Load beside it."""
        tooltip = "Save the model, to use it on other movies or from the command line."
        self.save_button = self._panel.action(
            "Save\N{HORIZONTAL ELLIPSIS}", tooltip, self.save, lambda: self.value
        )
        return row(self, self.save_button, self.load_button)

    def load(self, path: Path | None = None) -> None:
        if not (chosen := path or ask_to_open(self, "Load a model", "Models (*.npz)")):
            return

        def done(model: "nsd.Model") -> None:
            self._panel.workspace.add_model(chosen.stem, model)
            self._panel.say(f"Loaded {chosen.name}.")

        self._panel.start(
            f"Loading {chosen.name}\N{HORIZONTAL ELLIPSIS}", lambda: nsd.load_model(chosen), done
        )

    def save(self) -> None:
        entry, model = self.value, self.value.model
        if path := ask_to_save(self, "Model", "model.npz", (".npz",)):
            # Like one that was loaded, a saved model outlasts the layers that it was learned from.
            self._panel.write(path, lambda: model.save(path, overwrite=True), entry.layers.clear)

    def _offer(self) -> None:
        models = self._panel.workspace.models[::-1]
        newest = next((entry for entry in models if not (entry.incidental and self._without)), None)
        items = [(self._without, None)] if self._without else []
        self.offer([*items, *((entry.name, entry) for entry in models)], newest, newest is not self._newest)
        self._newest = newest
