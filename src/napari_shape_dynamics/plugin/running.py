"""Segment, Update and the other ways to start a run, and the drawing of its frames as they come."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from qtpy.QtCore import QObject

import napari_shape_dynamics as nsd

from ..data.geometry import Geometry
from ..data.seeds import Seeds
from ..errors import InputError
from ..settings import SegmentSettings
from .controls import counted
from .inputs import MoviePanel
from .overlay import Overlay
from .tasks import job

if TYPE_CHECKING:
    from ..workflows.runs import Run
    from .jobs import Prepared


class Runs(QObject):
    """Its inputs, tasks and messages are those of `panel`."""

    def __init__(self, panel: MoviePanel) -> None:
        super().__init__(panel)
        self._panel, self._workspace = panel, panel.workspace
        self._running: Overlay | None = None
        # The settings that the user has changed while each result was the current one.
        self._changed: WeakKeyDictionary[Overlay, set[str]] = WeakKeyDictionary()
        panel.settings.on_change(self._on_setting)
        panel.stopped.connect(self._on_stopped)

    def segment(self) -> None:
        panel = self._panel
        image, seed_layer, entry = panel.chosen_image(), panel.seeds.value, panel.model.value
        seeds = seed_layer
        if source := self._workspace.overlay_of(seed_layer):
            seeds = source.snapshot().seeds  # of a result, only the painted frames
        movie = panel.chosen_movie()
        work = job(
            "prepare",
            image,
            entry and entry.model,
            seeds,
            _corrections(self._earlier(image, seed_layer, movie)),
            calibration=movie.geometry,
            level=panel.level.value,
            probability=panel.probability.value,
            candidates=panel.candidates.value,
            frames=panel.chosen_frames(),
            labels=panel.chosen_labels(),
            options=panel.settings.value.to_dict(),
        )
        inputs = (image, seed_layer, panel.probability.value, panel.candidates.value)
        done = partial(self._show, f"{image.name} outlines", inputs, panel.recipe(), entry is None)
        doing = "Reading the painted frames" if entry else "Learning from the painted frames"
        panel.start(f"{doing}\N{HORIZONTAL ELLIPSIS}", work, done, inputs=inputs)

    def repair(self) -> None:
        panel = self._panel
        image, labels = panel.chosen_image(), panel.painted_labels()
        if labels is None:
            raise InputError("There are no labels to repair. Under Painted, pick the other tool's labels.")
        movie, recipe = panel.chosen_movie(), panel.recipe()
        corrections = _corrections(self._earlier(image, labels, movie))
        options = panel.settings.value.to_dict()
        work = job("diagnose", image, labels, corrections, panel.chosen_axes(), movie.geometry, options)

        def done(made: "Prepared") -> None:
            note = "Every outline fits, so none was changed."
            if made.faults:
                note = f"Redid {counted(len(made.faults), 'outline')}. Layer {labels.name!r} is unchanged."
            self._show(f"{labels.name} repaired", (image, labels), recipe, True, made, note)

        doing = "Looking for frames that do not fit\N{HORIZONTAL ELLIPSIS}"
        panel.start(doing, work, done, inputs=(image, labels))

    def needs_update(self, overlay: Overlay) -> bool:
        return bool(overlay.result.corrected) or self._settings_of(overlay) != overlay.result.settings

    def update(self) -> None:
        """Take in the corrections. If a setting has changed, track everything again."""
        overlay = self._ready()
        if not self.needs_update(overlay):
            raise InputError(f"There is no new correction. Mend an outline on {overlay.layer.name!r} first.")
        if self._settings_of(overlay) != overlay.result.settings:
            self._again(overlay, "Update", None, None)
            return
        with overlay.changing("Update"):
            run = nsd.Run.corrections(overlay.result)
        self._track(overlay, run)

    def track_again(self) -> None:
        self._again(self._ready(), "Track again", self._panel.chosen_frames(), self._panel.chosen_labels())

    def resume(self) -> None:
        overlay = self._ready()
        with overlay.changing("Resume"):
            run = nsd.Run.remaining(overlay.result)
        self._track(overlay, run)

    def _again(self, overlay: Overlay, name: str, frames: range | None, labels: list[int] | None) -> None:
        with overlay.changing(name):
            overlay.result.settings = self._settings_of(overlay)
            run = nsd.Run.over(overlay.result, frames, labels)
        self._track(overlay, run)

    def _settings_of(self, overlay: Overlay) -> SegmentSettings:
        """The result's own settings, with those that the user has changed since."""
        shown = self._panel.settings.value
        return replace(
            overlay.result.settings, **{n: getattr(shown, n) for n in self._changed.get(overlay, ())}
        )

    def _on_setting(self, name: str) -> None:
        if (overlay := self._workspace.overlay) and self._panel.is_current(overlay):
            self._changed.setdefault(overlay, set()).add(name)
        self._panel.enable()

    def _ready(self) -> Overlay:
        """The current result, with every stroke taken in and its movie at hand."""
        overlay = self._workspace.current()
        overlay.sync()
        self._panel.find_pixels(overlay)
        return overlay

    def _track(
        self,
        overlay: Overlay,
        run: "Run",
        inputs: tuple[Any, ...] = (),
        outcome: str = "",
        notes: tuple[str, ...] = (),
    ) -> None:
        """Track in the background, and draw each frame as it comes. Then say `outcome` and `notes`."""
        panel = self._panel

        def done(_: None) -> None:
            said = outcome or f"Tracked {counted(run.total, 'frame')}."
            if not overlay.result.outlines:
                said = "No object was found. Point at one with New object, and press Update."
            panel.say(" ".join([said, *overlay.result.notes, *notes]))

        inputs = (overlay.layer, overlay.image, *inputs)
        self._running, overlay.running = overlay, True
        panel.start("Tracking\N{HORIZONTAL ELLIPSIS}", run.updates, done, item=overlay.record, inputs=inputs)
        panel.progress.share = lambda: run.progress
        overlay.changed.emit()

    def _on_stopped(self) -> None:
        if overlay := self._running:
            self._running, overlay.running = None, False
            overlay.refresh()
            overlay.touch()

    def _show(
        self,
        name: str,
        inputs: tuple[Any, ...],
        recipe: tuple[Any, ...],
        learned: bool,
        made: "Prepared",
        note: str = "",
    ) -> None:
        image, seed_layer = inputs[:2]
        model, workspace = made.result.model, self._workspace

        def add() -> None:
            earlier = self._earlier(image, seed_layer, made.result.movie)
            made.correct(_corrections(earlier))  # the user may have gone on painting
            # Two results' contours on one movie could not be told apart.
            for covered in filter(None, (*earlier, workspace.overlay_of(seed_layer))):
                for layer in covered.layer, *covered.extras.values():
                    layer.visible = False
            overlay = Overlay(workspace.viewer, made.result, made.canvas, name, image, seed_layer, made.given)
            overlay.faults, overlay.recipe = list(made.faults), recipe
            if learned:
                workspace.add_model_of(overlay, f"Model of {image.name}", incidental=True)
            workspace.add_overlay(overlay)
            for old in (seed_layer, *(own.layer for own in earlier)):
                if not ((own := workspace.overlay_of(old)) and own.result.edits):  # edits do not carry over
                    workspace.autosave.replace(old, overlay.layer)
            overlay.touch()
            notes = tuple(filter(None, (made.note, *(model.notes if learned else ()))))
            if edited := next((own for own in earlier if own.result.edits), None):
                notes += (f"Your edits of tracks are in {edited.layer.name!r} only.",)
            track = partial(self._track, overlay, made.run, inputs, note, notes)
            self._after_drawing(track, (*inputs, overlay.layer))

        workspace.open_widget("Mode weights")
        self._after_drawing(add, inputs)

    def _after_drawing(self, then: Callable[[], None], inputs: tuple[Any, ...]) -> None:
        """Let the viewer draw first. A new dock, a new layer and a busy worker together make a long pause."""
        self._panel.start(self._panel.message.text(), lambda: None, lambda _: then(), inputs=inputs)

    def _earlier(self, image: Any, seed_layer: Any, movie: Geometry) -> list[Overlay]:
        """The results of the same layers, read in the same way; the current one last."""
        same = (
            overlay
            for overlay in self._workspace.overlays
            if overlay.image is image
            and overlay.seed_layer is seed_layer
            and (overlay.result.movie.axes, overlay.result.movie.shape) == (movie.axes, movie.shape)
        )
        return sorted(same, key=lambda overlay: overlay is self._workspace.overlay)


def _corrections(overlays: list[Overlay]) -> Seeds:
    """What was painted on any of these results. Where they differ, the later one holds."""
    found: Seeds = {}
    for overlay in overlays:
        for frame, patches in overlay.corrections().items():
            found.setdefault(frame, {}).update(patches)
    return found
