"""The `Segment sequence` widget."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFrame, QPushButton, QWidget

from .controls import Text, button, counted, emphasise, form, row
from .files import Files
from .inputs import MoviePanel
from .mouse import Mouse
from .pointing import NEW, Pointing
from .result_box import ResultBox
from .review_box import ReviewBox
from .running import Runs
from .track_edits import TrackEdits
from .unsaved import UnsavedBox

if TYPE_CHECKING:
    import napari


class SegmentWidget(MoviePanel):
    """From a movie and a click to a result, and the loop of checking and correcting it.

    In each state one button is emphasised, and `hint` says why to press it.
    """

    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__(napari_viewer)
        self.mouse = Mouse(self.viewer, self)
        self.files, self.runs, self.pointing = Files(self), Runs(self), Pointing(self, self.mouse)
        self.unsaved, self.results = UnsavedBox(self), ResultBox(self)
        self.review, self.edits = ReviewBox(self), TrackEdits(self, self.mouse)
        self.files.offer("Unsaved work from earlier", self.unsaved.offer_again)
        self.hint = Text()
        self.hint.setMinimumHeight(2 * self.fontMetrics().lineSpacing())  # so that the rows under it stay put
        self.main_button: QPushButton | None = None
        self._settled = QTimer(self)
        self._settled.setSingleShot(True)
        self._settled.timeout.connect(self._note_recipe)
        self._make_buttons()
        self._lay_out()
        workspace = self.workspace
        for signal in (workspace.overlay_changed, workspace.result_changed, workspace.label_selected):
            signal.connect(self.enable)
        for own in (
            self.mouse.changed,
            self.review.listed,
            workspace.layer_selected,
            workspace.seeds_painted,
        ):
            own.connect(self.enable)
        workspace.autosave.failed.connect(self.report)
        self.closed.connect(self.mouse.close)
        self.bind_key("U", self.update_button.click)
        self.offer_layers()

    def enable(self) -> None:
        super().enable()
        overlay = self.workspace.overlay
        if overlay and overlay.recipe is None:
            self._settled.start(0)
        self.results.refresh()
        self.edits.refresh()
        self.result_group.setVisible(overlay is not None)
        self._show_undo()
        if self.task is not None:
            self.resume_button.hide()  # every run begins unfinished
            self.update_button.setVisible(self.segment_button.isHidden())
            self.hint.setText(
                self.mouse.tool.hint if self.mouse.tool else "Working. You can go on looking at the movie."
            )
            return
        main, hint = self._next_step()
        current = overlay is not None and self.is_current(overlay)
        self.segment_button.setVisible(not current)
        self.resume_button.setVisible(main is self.resume_button)
        waiting = current or main is self.update_button
        self.update_button.setVisible(waiting and main is not self.resume_button)
        self.hint.setText(self.mouse.tool.hint if self.mouse.tool else hint)
        if main is not self.main_button:
            for control in filter(None, (self.main_button, main)):
                emphasise(control, control is main)
            self.main_button = main

    def _note_recipe(self) -> None:
        """A result that was opened, not made here, goes with the choices as they are once it has settled."""
        if (overlay := self.workspace.overlay) and overlay.recipe is None and self.is_current(overlay):
            overlay.recipe = self.recipe()

    def _next_step(self) -> tuple[QPushButton, str]:
        """The one thing to do now, and why."""
        if overlay := self.result_in_hand():
            if self.runs.needs_update(overlay):
                count = len(overlay.result.corrected)
                what = counted(count, "correction") if count else "the new settings"
                return self.update_button, f"Mend more if you like. Then press Update, to learn from {what}."
            if self.is_current(overlay):
                if not overlay.result.complete:
                    return self.resume_button, "Some frames are not tracked yet. Press Resume."
                if self.review.open:
                    return self.review.next_button, "Press Next, and mend what is wrong."
                if overlay.unsaved:
                    return self.results.save_button, "Play the movie once more. Then press Save."
                return self.results.export_button, "Export writes tables, figures and labels."
        if self.image.value is None:
            return self.files.image_button, "Open a movie, or a sample from File > Open Sample."
        if (overlay := self.workspace.overlay) and overlay.image is self.image.value:
            return self.segment_button, "What the result started from has changed. Segment makes a new one."
        if self.seeds.value is not None or self.candidates.value is not None:
            return self.segment_button, "When each object is marked in a frame, press Segment."
        if self.model.value is not None:
            return self.segment_button, "Segment searches for objects. Pointing at them first is surer."
        return self.pointing.buttons[NEW], "Go to a clear frame, and press New object."

    def _make_buttons(self) -> None:
        workspace, runs = self.workspace, self.runs
        self.segment_button = self.action(
            "Segment",
            "Learn from the marked objects, and outline them in every frame, into a new layer.",
            lambda: self._start(runs.segment),
        )
        self.update_button = self.action(
            "Update",
            "Learn from your corrections, and redo the frames that they bear on (U).",
            runs.update,
            lambda: workspace.overlay,
        )
        self.resume_button = self.action(
            "Resume",
            "Finish a run that was cancelled.",
            runs.resume,
            lambda: workspace.overlay and not workspace.overlay.result.complete,
        )
        more = {
            "Segment afresh, into a new layer": lambda: self._start(runs.segment),
            "Track again in place, with the same model": runs.track_again,
            "Repair another tool's labels, picked under Painted": lambda: self._start(runs.repair),
        }
        self.more_button = self.menu("More", "Other ways to start a run.", more)
        self.undo_button = button("Undo", "", lambda: self.attempt(self._travel, "undo"))
        self.redo_button = button("Redo", "", lambda: self.attempt(self._travel, "redo"))

    def _lay_out(self) -> None:
        self.form.addRow(self.unsaved)
        for name, choice, more in (
            ("Image", self.image, self.files.image_button),
            ("Painted", self.seeds, self.files.labels_button),
            ("Model", self.model, self.model.load_button),
        ):
            more.setMinimumWidth(58)
            self.form.addRow(name, row(choice, more))
        self.form.addRow(self.reading)
        self.form.addRow(self.calibration)
        self.form.addRow(row(*self.pointing.buttons.values()))
        self.form.addRow(self.settings.basic)
        runs = row(self.segment_button, self.update_button, self.resume_button)
        self.form.addRow(row(runs, self.more_button, self.undo_button, self.redo_button, stretch=runs))
        self.form.addRow(self.hint)
        self.result_group = QWidget()
        line = QFrame()
        line.setFixedHeight(1)
        line.setStyleSheet("background: gray;")
        layout = form(self.result_group)
        layout.setContentsMargins(0, 2, 0, 0)
        for part in (line, self.results, self.review, self.edits):
            layout.addRow(part)
        self.form.addRow(self.result_group)
        self.form.addRow(self.status)
        for fold in (self.scope, self.other_tools, self.expert):
            self.form.addRow(fold)

    def _start(self, run: Callable[[], None]) -> None:
        self.mouse.drop()
        run()

    def _travel(self, way: str) -> None:
        """Undo or redo in the result, or before there is one, in the layer of painted frames."""
        if overlay := self.result_in_hand():
            name = getattr(overlay, way)()
            self.say(name and f"{'Took back' if way == 'undo' else 'Did again'}: {name}.")
        else:
            getattr(self.seeds.value, way)()

    def _show_undo(self) -> None:
        overlay = self.result_in_hand()
        for control, verb, keys, name in (
            (self.undo_button, "Take back", "Ctrl+Z", overlay and overlay.history.to_undo),
            (self.redo_button, "Do again", "Ctrl+Shift+Z", overlay and overlay.history.to_redo),
        ):
            possible = name if overlay else self.painted_labels()
            control.setEnabled(self.task is None and bool(possible))
            control.setToolTip(f"{verb}: {name or 'the last step'} ({keys}).")
