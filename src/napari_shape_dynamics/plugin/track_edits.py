"""The buttons that edit the track of the selected object."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtWidgets import QWidget

from ..errors import InputError
from ..results.lineage import life_of
from .controls import Text, form, row
from .mouse import Mouse, Position, Tool
from .overlay import Overlay
from .panel import Panel
from .targets import ResultTarget


class TrackEdits(QWidget):
    """Each is one call of `Result.edit`, in the frame on show. Its messages are those of `panel`."""

    def __init__(self, panel: Panel, mouse: Mouse) -> None:
        super().__init__()
        self._panel, self._workspace, self._mouse = panel, panel.workspace, mouse
        self.about = Text()
        edits: dict[str, tuple[str, Callable[[Overlay, int, int], None]]] = {
            "Starts here": ("The object is first there in this frame. Its earlier outlines go.", self._start),
            "Ends here": ("The object is last there in this frame. Its later outlines go.", self._end),
            "Divides here": ("This is the first frame that shows its two daughters.", self._divide),
            "Swap": ("It and another object have each other's label from this frame on.", self._swap),
            "Join": ("Another track is this same object, earlier, later or as a piece of it.", self._join),
            "Delete": ("It is no object. Its outlines go from every frame, and stay away.", self._delete),
        }
        self.buttons = {
            name: panel.action(name, tooltip, partial(self._edit, act), self._life)
            for name, (tooltip, act) in edits.items()
        }
        layout, buttons = form(self), list(self.buttons.values())
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addRow(self.about)
        layout.addRow(row(*buttons[:3]))
        layout.addRow(row(*buttons[3:]))

    def refresh(self) -> None:
        overlay, text = self._workspace.overlay, "Click an object to edit its track."
        if overlay and overlay.label and (life := self._life()):
            parents = overlay.result.parents
            text = f"Object {overlay.label}, frames {life[0]} to {life[1]}"
            if mother := parents.get(overlay.label):
                text += f", daughter of {mother}"
            if daughters := sorted(own for own, mother in parents.items() if mother == overlay.label):
                text += f", mother of {' and '.join(map(str, daughters))}"
        self.about.setText(text)

    def _life(self) -> tuple[int, int] | None:
        overlay = self._workspace.overlay
        return life_of(overlay.result.outlines[overlay.label]) if overlay and overlay.label else None

    def _edit(self, act: Callable[[Overlay, int, int], None]) -> None:
        overlay = self._workspace.overlay
        assert overlay is not None and overlay.label is not None
        self._mouse.drop()
        act(overlay, overlay.label, overlay.frame)

    def _apply(self, overlay: Overlay, kind: str, *arguments: Any) -> None:
        with overlay.changing(kind):
            edit = getattr(overlay.result.edit, kind)(*arguments)
        self._panel.say(f"Now {edit}.")

    def _start(self, overlay: Overlay, label: int, frame: int) -> None:
        self._apply(overlay, "start", label, frame)

    def _end(self, overlay: Overlay, label: int, frame: int) -> None:
        self._apply(overlay, "end", label, frame)

    def _delete(self, overlay: Overlay, label: int, _frame: int) -> None:
        self._apply(overlay, "delete", label)

    def _divide(self, overlay: Overlay, label: int, frame: int) -> None:
        if frame < 1:
            raise InputError("Nothing divides in frame 0. Go to the first frame that shows both daughters.")
        if (self._life() or (0,))[0] != frame:
            self._apply(overlay, "divide", label, frame)
            return

        def divide(mother: int, _frame: int) -> None:
            self._apply(overlay, "divide", mother, frame, [label])
            overlay.seek(frame, label)

        overlay.seek(frame - 1)
        self._ask_for_other(overlay, label, f"Object {label} is a daughter. Click its mother.", divide)

    def _swap(self, overlay: Overlay, label: int, _frame: int) -> None:
        hint = f"In the first wrong frame, click the object that should be {label}."
        self._ask_for_other(
            overlay, label, hint, lambda other, t: self._apply(overlay, "swap", label, other, t)
        )

    def _join(self, overlay: Overlay, label: int, _frame: int) -> None:
        hint = f"In any frame, click the object that is also {label}."
        self._ask_for_other(overlay, label, hint, lambda other, _: self._apply(overlay, "join", label, other))

    def _ask_for_other(
        self, overlay: Overlay, label: int, hint: str, then: Callable[[int, int], None]
    ) -> None:
        def take(position: Position, _end: Position | None) -> None:
            target = ResultTarget(overlay)
            frame, pixel = target.locate(position)
            if (other := target.label_at(frame, pixel)) in (0, label):
                raise InputError("There is no other object there. Click inside its outline, or press Esc.")
            self._mouse.drop()
            then(other, frame)

        self._panel.say("")
        self._mouse.hold(Tool(f"{hint} Esc ends this.", partial(self._panel.attempt, take)), overlay.layer)
