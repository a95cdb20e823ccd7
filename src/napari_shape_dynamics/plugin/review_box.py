"""The list of what is left to check in a result."""

from typing import TYPE_CHECKING

from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import QListWidget, QSizePolicy, QWidget

import napari_shape_dynamics as nsd

from ..errors import InputError
from .controls import Text, form, row, wrapped
from .overlay import Overlay
from .panel import Panel
from .tasks import Task

if TYPE_CHECKING:
    from ..workflows.review import Doubt

ROWS_PX = 72
MOST_ROWS = 1000  # are shown at a time; later ones move up as these go
SETTLE_MS = 30


class ReviewBox(QWidget):
    """`review_list` of the current result, kept up to date in the background."""

    listed = Signal()

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel, self._workspace = panel, panel.workspace
        self.doubts: list[Doubt] = []
        self._of: tuple[Overlay, int] | None = None  # the result and revision that `doubts` are of
        self._task: Task | None = None
        self._at: tuple[int, int] | None = None  # the label and frame that were gone to last
        self._index = 0  # of that row or, if it has gone, of the one that took its place
        self._step = 0  # a step to take once the list is up to date
        self.left = Text()
        self.rows = QListWidget()
        self.rows.setToolTip(wrapped("Click a row to go there. A row stands for a stretch of frames."))
        self.rows.setFixedHeight(ROWS_PX)
        self.rows.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.rows.setUniformItemSizes(True)
        self.rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or it would take the keys for itself
        self.rows.itemClicked.connect(lambda item: self.go_to(self.rows.row(item)))
        self.previous_button = panel.action(
            "Previous", "Go to the row before (Shift+N).", lambda: self.step(-1), lambda: self.open
        )
        self.next_button = panel.action(
            "Next (N)", "Go to the next row.", lambda: self.step(1), lambda: self.open
        )
        self.right_button = panel.action(
            "This is right (R)",
            "Keep the selected object's outline in this frame as if you had painted it, and go on.",
            self.confirm,
            lambda: self._workspace.overlay and self._workspace.overlay.label,
        )
        keys = {"Shift-N": self.previous_button, "N": self.next_button, "R": self.right_button}
        for key, control in keys.items():
            panel.bind_key(key, control.click)
        layout = form(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addRow(self.left)
        layout.addRow(row(self.previous_button, self.next_button, self.right_button))
        layout.addRow(self.rows)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._list)
        self._workspace.overlay_changed.connect(self._start_over)
        self._workspace.result_changed.connect(self._list_soon)
        self._start_over()

    @property
    def up_to_date(self) -> bool:
        overlay = self._workspace.overlay
        return overlay is None or self._of == (overlay, overlay.revision)

    @property
    def open(self) -> bool:
        """Whether something is, or may turn out to be, left to check."""
        return bool(self.doubts) or not self.up_to_date

    def step(self, step: int) -> None:
        """Go to the next row, or with -1 to the one before."""
        if not self.up_to_date:
            self._step = step
        elif self.doubts:
            still_there = self._index < len(self.doubts) and self.doubts[self._index][:2] == self._at
            self.go_to((self._index + (step if still_there or step < 0 else 0)) % len(self.doubts))

    def go_to(self, index: int) -> None:
        overlay, doubt = self._workspace.overlay, self.doubts[index]
        assert overlay is not None
        self._index, self._at = index, (doubt.label, doubt.frame)
        self.rows.setCurrentRow(index)
        self._workspace.viewer.layers.selection.active = overlay.layer
        overlay.seek(doubt.frame, doubt.label, zoom=True)
        self._panel.say(f"{_text(doubt)}. If it is wrong, mend it.")

    def confirm(self) -> None:
        overlay = self._workspace.overlay
        assert overlay is not None and overlay.label is not None
        label, frame = overlay.label, overlay.frame
        if label in overlay.result.seeds.get(frame, {}) and all(
            row[:2] != (label, frame) for row in self.doubts
        ):
            raise InputError(f"Object {label} already counts as painted in frame {frame}. Press Next.")
        with overlay.changing("This is right"):
            overlay.result.confirm(label, frame)
        self._panel.say("")
        if (label, frame) == self._at:
            self.step(1)

    def _start_over(self) -> None:
        self._at, self._index, self._step = None, 0, 0
        self._show([], None)
        self._list_soon()

    def _list_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start(SETTLE_MS)

    def _list(self) -> None:
        overlay = self._workspace.overlay
        if overlay is None or self.up_to_date or self._task:
            return
        if overlay.running:
            self._show([], None)
            return
        result, of, faults = overlay.snapshot(), (overlay, overlay.revision), overlay.faults
        self._task = Task(lambda: nsd.review_list(result, faults), self)
        self._task.returned.connect(lambda doubts: self._take(doubts, of))
        self._task.failed.connect(self._panel.report)
        self._task.finished.connect(self._free)

    def _free(self) -> None:
        self._task = None

    def _take(self, doubts: "list[Doubt]", of: tuple[Overlay, int]) -> None:
        if of[0] is self._workspace.overlay:
            self._show(doubts, of)
        if not self.up_to_date:
            self._list_soon()
        elif step := self._step:
            self._step = 0
            self.step(step)

    def _show(self, doubts: "list[Doubt]", of: tuple[Overlay, int] | None) -> None:
        self.doubts, self._of = doubts, of
        self.rows.clear()
        self.rows.addItems([_text(doubt) for doubt in doubts[:MOST_ROWS]])
        self.rows.setVisible(bool(doubts))
        if self._at in (places := [doubt[:2] for doubt in doubts]):
            self._index = places.index(self._at)
            self.rows.setCurrentRow(self._index)
        elif of is None:
            self._index = 0  # after a run, the worst comes first again
        self.left.setText(
            f"{len(doubts)} left to check" if doubts else "Nothing is left to check." * bool(of)
        )
        self.listed.emit()


def _text(doubt: "Doubt") -> str:
    return f"Frame {doubt.frame}, object {doubt.label}: {doubt.reason}"
