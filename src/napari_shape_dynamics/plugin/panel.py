"""What every widget has: a form that scrolls, one task at a time, its progress, Cancel, and a message."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from napari.utils.notifications import notification_manager
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QSize, Qt, QTimer, Signal
from qtpy.QtWidgets import QFrame, QMenu, QPushButton, QScrollArea, QVBoxLayout, QWidget

from ..errors import InputError
from .controls import Progress, Text, button, form, row
from .tasks import Task, Work
from .workspace import Workspace

BRIEF_MS = 700  # a brief task shows its progress only after this long, so that the rows do not jump
LAYOUT_MS = 50  # time for Qt to lay out what has changed
ERROR_COLOURS = {"dark": "#ff8a80", "light": "#b3261e"}  # napari's own is too dim to read as text


class Panel(QWidget):
    """Subclasses add rows to `form`, among them `status`, which shows progress and messages."""

    stopped = Signal()  # a task has ended, however it did, and its outcome is yet to be used
    idle = Signal()  # that has been used too
    cancelled = Signal()
    closed = Signal()

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.workspace = Workspace.of(viewer)
        self.viewer = self.workspace.viewer
        self.task: Task | None = None
        self.failed = False
        self.explains_a_stop = False  # whether the message is of a layer that is being removed
        self._keys: dict[str, Callable[[], Any]] = {}
        self._inputs: list[Any] = []
        self.workspace.keep_in_view()
        self._actions: list[tuple[QWidget, Callable[[], Any]]] = []
        body = QWidget()
        self.form = form(body)
        scroll = QScrollArea()
        scroll.setWidget(body)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A click on a button gives the keyboard to the panel, which passes napari's keys on.
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.body, self.scroll_area = body, scroll
        self.progress = Progress()
        self.cancel_button = button("Cancel", "Stop now and keep what is done.", self.cancel)
        self._progress_row = row(self.progress, self.cancel_button)
        self.message = Text()
        self.status = QWidget(body)
        lines = form(self.status)
        lines.setContentsMargins(0, 0, 0, 0)
        lines.addRow(self._progress_row)
        lines.addRow(self.message)
        self._progress_row.hide()
        self.status.hide()
        self._brief = QTimer(self)
        self._brief.setSingleShot(True)
        self._brief.timeout.connect(self._show_progress)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 0, 2, 2)
        layout.addWidget(scroll)
        self.setMinimumWidth(340)
        self.workspace.layer_gone.connect(self._on_layer_gone)
        self.workspace.theme_changed.connect(self._colour_message)

        self.workspace.key_pressed.connect(self._on_key)

    def sizeHint(self) -> QSize:
        return QSize(380, self.body.sizeHint().height())

    def action(
        self, text: str, tooltip: str, act: Callable[[], Any], when: Callable[[], Any] = lambda: True
    ) -> QPushButton:
        """A button that is enabled `when` it makes sense and no task runs, and that shows its errors."""
        control = button(text, tooltip, lambda: self.attempt(act))
        self._actions.append((control, when))
        return control

    def menu(
        self,
        text: str,
        tooltip: str,
        items: Mapping[str, Callable[[], Any]],
        when: Callable[[], Any] = lambda: True,
    ) -> QPushButton:
        """As `action`, for a button that drops down a menu."""
        control = self.action(text, tooltip, lambda: None, when)
        control.setMenu(menu := QMenu(control))
        control.setStyleSheet("QPushButton { padding-right: 14px; }")  # room for the arrow
        for title, act in items.items():
            menu.addAction(title, partial(self.attempt, act))
        return control

    def bind_key(self, key: str, act: Callable[[], Any]) -> None:
        """While this widget is open. A key that napari, the selected layer or the user has bound stays so."""
        self._keys[key] = act
        self.workspace.listen_for(key)

    def enable(self) -> None:
        for control, when in self._actions:
            control.setEnabled(self.task is None and bool(when()))

    def attempt(self, act: Callable[..., Any], *args: Any) -> None:
        """Call `act`. If it fails, show why."""
        try:
            act(*args)
        except Exception as error:
            self.report(error)

    def start(
        self,
        doing: str,
        work: Work,
        done: Callable[[Any], Any],
        *,
        item: Callable[[Any], Any] | None = None,
        inputs: Iterable[Any] = (),
        brief: bool = False,
    ) -> None:
        """Do `work` in the background, and stop if one of the layers in `inputs` is removed."""
        if self.task is not None:
            raise InputError("This widget is still busy. Wait for it, or press Cancel.")
        self._inputs = list(inputs)
        task = self.task = Task(work, self)
        if item:
            task.yielded.connect(partial(self._take_item, item))
        task.returned.connect(lambda value: self._finish(done, value))
        task.failed.connect(lambda error: self._finish(self.report, error))
        self.progress.start()
        self.cancel_button.setEnabled(True)
        self.say(doing)
        if brief:
            self._brief.start(BRIEF_MS)
        else:
            self._show_progress()
        self.enable()

    def write(self, path: Path, work: Work, then: Callable[[], Any] = lambda: None) -> None:
        """Write a file in the background, and if that succeeds, call `then`."""

        def done(_: Any) -> None:
            self.say(f"Wrote {path}.")
            then()

        self.start(f"Writing {path.name}\N{HORIZONTAL ELLIPSIS}", work, done)
        self.cancel_button.setEnabled(False)  # the file would appear all the same

    def cancel(self, why: str = "Cancelled.") -> None:
        if self.task is not None:
            self.cancelled.emit()
            self._finish(self.say, why)

    def say(self, text: str, failed: bool = False) -> None:
        self.failed = failed
        self.message.setText(text)
        self.status.setVisible(bool(text) or not self._progress_row.isHidden())
        self._colour_message()
        if failed:
            QTimer.singleShot(LAYOUT_MS, self._reveal)

    def report(self, error: Exception) -> None:
        """Show bad input as it is. Anything else is a fault, and also goes to napari with its traceback."""
        if isinstance(error, InputError):
            self.say(str(error), failed=True)
        else:
            self.say(f"{type(error).__name__}: {error}", failed=True)
            notification_manager.receive_error(type(error), error, error.__traceback__)

    def changeEvent(self, event: Any) -> None:
        # napari takes a widget out of its dock, without deleting it, when the dock is closed.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._keys.clear()
            self.closed.emit()
            self.cancel()

    def _on_key(self, key: str) -> None:
        if key in self._keys:
            self._keys[key]()

    def _show_progress(self) -> None:
        self._progress_row.show()
        self.status.show()

    def _reveal(self) -> None:
        self.scroll_area.ensureWidgetVisible(self.status, 0, 0)

    def _take_item(self, take: Callable[[Any], Any], item: Any) -> None:
        try:
            take(item)
        except Exception as error:
            self._finish(self.report, error)

    def _finish(self, then: Callable[[Any], Any], value: Any) -> None:
        assert self.task is not None
        self.task.cancel()
        self.task, self._inputs = None, []
        self.progress.stop()
        self._brief.stop()
        self._progress_row.hide()
        self.status.setVisible(bool(self.message.text()))
        self.stopped.emit()
        self.attempt(then, value)
        self.idle.emit()
        self.enable()

    def _on_layer_gone(self, layer: Any) -> None:
        if any(layer is own for own in self._inputs):
            self.cancel(f"Stopped, because layer {layer.name!r} was removed.")
            self.explains_a_stop = True
            QTimer.singleShot(0, lambda: setattr(self, "explains_a_stop", False))
        elif self.task is None and not self.explains_a_stop:
            self.say("")  # it may have been about that layer

    def _colour_message(self) -> None:
        dark = sum(get_theme(self.viewer.theme).background.as_rgb_tuple()[:3]) < 3 * 128
        colour = ERROR_COLOURS["dark" if dark else "light"]
        self.message.setStyleSheet(f"color: {colour};" if self.failed else "")
