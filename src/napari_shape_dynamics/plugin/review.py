"""The controls that work on a result: review, update, more layers, export."""

from functools import partial
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QGroupBox, QListWidget, QSizePolicy

import napari_shape_dynamics as nsd

from .. import io
from ..data.movie import as_movie
from ..data.outline import FrameUpdate
from ..errors import InputError
from . import extras
from .controls import Choice, Text, ask_to_save, form, row
from .overlay import Overlay
from .tasks import Task
from .workspace import Workspace

if TYPE_CHECKING:
    from ..workflows.runs import Run
    from .segment_widget import SegmentWidget

NEXT_KEY = "N"


def present(workspace: Workspace, overlay: Overlay) -> None:
    """Hand a new result to the widgets, and give its layer the key."""
    overlay.layer.bind_key(NEXT_KEY, lambda layer: next_to_check(workspace, overlay))
    workspace.add_overlay(overlay)


def next_to_check(workspace: Workspace, overlay: Overlay) -> None:
    """Go to the most doubtful frame that has not been visited since it was last tracked."""

    def go(doubts: list[Any]) -> None:
        if overlay not in workspace.overlays:
            return
        if all(doubt[:2] in overlay.checked for doubt in doubts):
            overlay.checked.clear()
        text = "Nothing is left to check: every outline is painted."
        if doubt := next((doubt for doubt in doubts if doubt[:2] not in overlay.checked), None):
            overlay.checked.add(doubt[:2])
            overlay.seek(doubt.frame, doubt.label)
            workspace.viewer.layers.selection.active = overlay.layer
            text = (
                f"Frame {doubt.frame}, label {doubt.label}: {doubt.reason}, confidence "
                f"{doubt.confidence:.2f}. If it is wrong, paint on the result and press Update."
            )
        workspace.said.emit(text)

    result = overlay.snapshot()
    task = Task(lambda: nsd.frames_to_check(result), workspace)
    task.returned.connect(go)
    task.failed.connect(workspace.failed)


class ReviewBox(QGroupBox):
    """Its tasks and messages are those of `panel`."""

    def __init__(self, panel: "SegmentWidget") -> None:
        super().__init__("Result")
        self._panel, self._workspace = panel, panel.workspace
        self.choice = Choice("The result that these buttons and the weights plot work on.")
        self.choice.activated.connect(lambda: self._workspace.select(self.choice.value))
        self.state = Text()
        self.faults = QListWidget()
        self._listed: list[Any] = []
        self.faults.setToolTip("What Repair found. Click a row to go there.")
        self.faults.setFixedHeight(120)
        self.faults.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.faults.currentRowChanged.connect(self._go_to_fault)
        self.next_button = panel.action(
            f"Next frame to check ({NEXT_KEY})",
            "Go to the most doubtful frame that you have not seen yet. The key works while the result's "
            "layer is selected.",
            lambda: next_to_check(self._workspace, self.overlay),
        )
        self.update_button = panel.action(
            "Update",
            "Learn from what you painted on the result, and redo just those objects as far as their "
            "neighbouring painted frames.",
            self.update_result,
        )
        self.again_button = panel.action(
            "Run again",
            "Track this result again in place, on the frames and labels chosen below.",
            self.run_again,
        )
        self.resume_button = panel.action(
            "Resume",
            "Finish a run that was cancelled.",
            lambda: self.run(self._ready(), nsd.Run.remaining(self.overlay.result)),
            lambda: self._workspace.overlay and not self.overlay.result.complete,
        )
        layers = {title: partial(self.add_layer, kind) for kind, title in extras.TITLES.items()}
        self.layers_button = panel.menu("Add layer", "Show more of the result as layers.", layers)
        exports = {
            f"{known.title}\N{HORIZONTAL ELLIPSIS}": partial(self.export, key)
            for key, known in io.FORMATS.items()
        }
        self.export_button = panel.menu("Export", "Save the result, or write it for other tools.", exports)
        layout = form(self)
        layout.addRow(self.choice)
        layout.addRow(self.state)
        layout.addRow(self.faults)
        layout.addRow(row(self.next_button, self.update_button))
        layout.addRow(row(self.again_button, self.resume_button, self.layers_button, self.export_button))
        for signal in (self._workspace.layers_changed, self._workspace.overlay_changed):
            signal.connect(self.refresh)
        self._workspace.result_changed.connect(self._show_state)

    @property
    def overlay(self) -> Overlay:
        if self._workspace.overlay is None:
            raise InputError("There is no result yet. Press Segment first.")
        return self._workspace.overlay

    def refresh(self) -> None:
        overlay = self._workspace.overlay
        self.setVisible(overlay is not None)
        self.choice.offer([(o.layer.name, o) for o in self._workspace.overlays], overlay, insist=True)
        faults = overlay.faults if overlay else []
        if faults is not self._listed:  # or the user would lose their place in the list
            self._listed = faults
            self.faults.blockSignals(True)
            self.faults.clear()
            self.faults.addItems([f"Frame {f.frame}, label {f.label}: {f.kind}" for f in faults])
            self.faults.blockSignals(False)
        self.faults.setVisible(bool(faults))
        self._show_state()

    def run(
        self,
        overlay: Overlay,
        run: "Run",
        inputs: tuple[Any, ...] = (),
        outcome: str = "",
        notes: tuple[str, ...] = (),
    ) -> None:
        """Track in the background, and draw each frame as it comes. Then say `outcome` and `notes`."""
        panel = self._panel
        reached: set[tuple[int, bool]] = set()

        def take(update: FrameUpdate) -> None:
            overlay.record(update)
            panel.progress.total = run.total
            reached.add((update.frame, update.final))
            # A frame is final only after smoothing, which between painted frames comes at the very end.
            panel.progress.done = len(reached) // 2

        def done(_: None) -> None:
            overlay.checked -= {(label, t) for label, t in overlay.checked if t in run.todo.get(label, ())}
            overlay.refresh()
            if overlay.result.outlines:
                said = outcome or f"Tracked {counted(run.total, 'frame')}."
                panel.say(" ".join([said, *overlay.result.notes, *notes]))
            else:
                panel.say("No object was found. Paint it in one frame of the result and press Update.")
            if "tracks" in overlay.extras:
                self.add_layer("tracks", panel.message.text())

        inputs = (overlay.layer, overlay.image, *inputs)
        panel.start("Tracking\N{HORIZONTAL ELLIPSIS}", run.updates, done, item=take, inputs=inputs)

    def update_result(self) -> None:
        overlay = self._ready()
        if not overlay.result.corrected:
            raise InputError(
                f"There is no new correction. Paint or erase on layer {overlay.layer.name!r} first. "
                "To use what you painted on another layer, press Segment."
            )
        self.run(overlay, nsd.Run.corrections(overlay.result))

    def run_again(self) -> None:
        overlay, panel = self._ready(), self._panel
        overlay.result.settings = panel.settings.value
        self.run(overlay, nsd.Run.over(overlay.result, panel.chosen_frames(), panel.chosen_labels()))

    def add_layer(self, kind: str, then_say: str = "") -> None:
        overlay = self.overlay
        result = overlay.snapshot()

        def done(made: Any) -> None:
            extras.add(overlay, kind, made, result)
            self._panel.say(then_say)

        work = partial(extras.make, result, overlay.place, kind)
        self._panel.start(f"Drawing the {kind}\N{HORIZONTAL ELLIPSIS}", work, done, inputs=[overlay.layer])

    def export(self, key: str) -> None:
        overlay, known = self.overlay, io.FORMATS[key]
        if not (path := ask_to_save(self, known.title, known.file, known.suffixes)):
            return
        if key == "video":
            self._find_pixels(overlay)
        result = overlay.snapshot()
        # The dialog asks before a file is replaced. It does not for a folder, so that is refused.
        options: dict[str, Any] = {"overwrite": path.is_file()} | (
            {"label": overlay.label} if key == "plot" else {}
        )
        if path.is_dir() and any(path.iterdir()):
            raise InputError(f"The folder {str(path)!r} is not empty. Choose another name.")
        self._panel.write(path, lambda: io.write(result, path, key, **options))

    def _ready(self) -> Overlay:
        """The current result, with every stroke taken in and its movie at hand."""
        self.overlay.sync()
        self._find_pixels(self.overlay)
        return self.overlay

    def _find_pixels(self, overlay: Overlay) -> None:
        """Give a reopened result whose movie was not found the image that is chosen now."""
        if not io.has_pixels(saved := overlay.result.movie):
            image = self._panel.chosen_image()
            overlay.result.movie, overlay.image = as_movie(image, like=saved.geometry), image

    def _show_state(self) -> None:
        if overlay := self._workspace.overlay:
            result = overlay.result
            parts = [counted(len(result.outlines), "object"), counted(len(result.seeds), "painted frame")]
            if result.corrected:
                parts.append(f"{counted(len(result.corrected), 'correction')} waiting for Update")
            if not result.complete and self._panel.task is None:
                parts.append("unfinished")
            self.state.setText(", ".join(parts))
        self._panel.enable()

    def _go_to_fault(self, index: int) -> None:
        fault = self.overlay.faults[index]
        self.overlay.seek(fault.frame, fault.label)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
