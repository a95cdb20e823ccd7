"""The tools that outline an object from a box or a click, and mend it with more clicks."""

from collections import deque
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import QObject

from ..data.patch import Patch
from ..errors import InputError
from .contours import add_outlines
from .controls import button
from .inputs import MoviePanel
from .mouse import Mouse, Position, Tool
from .placement import Placement
from .targets import ResultTarget, Target
from .tasks import job

NEW, ADD, TAKE = "New object", "Add", "Take away"
KEYS = {NEW: "D", ADD: "A", TAKE: "T"}
HINTS = {
    NEW: "Drag a box round an object, or click inside it.",
    ADD: "Click what the yellow outline has missed, or box that object afresh. Right-click picks another.",
    TAKE: "Click what an outline should leave out, or drag a box over it.",
}
# A new outline gives way to those that were painted before it, unless that leaves less than this of it.
LEAST_LEFT = 0.5


class Gesture(NamedTuple):
    """A click, or with an `end` a box, by one of the tools."""

    tool: str
    start: Position
    end: Position | None


@dataclass(frozen=True)
class Pointed:
    """All that has been said about one object in one frame, and the outline that it gave."""

    layer: Any
    label: int | None
    frame: int
    box: tuple[int, ...] | None = None
    outline: Patch | None = None
    inside: tuple[tuple[int, ...], ...] = ()
    outside: tuple[tuple[int, ...], ...] = ()
    shown: Patch | None = None


class Pointing(QObject):
    """Gestures are answered in turn, as tasks of `panel`, so none is lost while the network is busy."""

    def __init__(self, panel: MoviePanel, mouse: Mouse) -> None:
        super().__init__(panel)
        self._panel, self._mouse = panel, mouse
        self._tools = {name: Tool(hint, partial(self._ask, name)) for name, hint in HINTS.items()}
        self.buttons = {}
        for name, key in KEYS.items():
            toggle = partial(panel.attempt, self.toggle, name)
            tooltip = f"{HINTS[name]} Hold Space to move the picture. Esc puts the tool down."
            self.buttons[name] = button(f"{name} ({key})", tooltip, toggle)
            self.buttons[name].setCheckable(True)
            panel.bind_key(key, toggle)
        self._waiting: deque[Gesture] = deque()
        self._last: Pointed | None = None
        self._loaded: tuple[str, str] | None = None
        self._declined = False
        mouse.changed.connect(self._show_tool)
        mouse.selected.connect(self._select)
        panel.idle.connect(self._answer_next)
        panel.cancelled.connect(self._waiting.clear)

    def toggle(self, name: str) -> None:
        """Take up a tool, or put it down."""
        self._show_tool()  # Qt has flipped the button, also if this is about to be refused
        if self._mouse.tool is self._tools[name]:
            self._mouse.drop()
            return
        target = self._target()
        self._mouse.hold(self._tools[name], target and target.layer)
        if self._panel.task is None:
            self._panel.say("")
            self._get_ready()

    def _show_tool(self) -> None:
        for name, control in self.buttons.items():
            control.setChecked(self._mouse.tool is self._tools[name])

    def _target(self) -> Target | None:
        """None if there is no layer to put outlines on yet."""
        panel = self._panel
        if overlay := panel.result_in_hand():
            panel.find_pixels(overlay)
            return ResultTarget(overlay)
        movie, layer, entry = panel.chosen_movie(), panel.painted_labels(), panel.model.value
        place = Placement(movie, panel.image.value)
        if layer and layer.editable and layer.data.shape == place.shape:
            return Target(panel.viewer, layer, place, movie, entry and entry.model)
        return None

    def _get_ready(self) -> bool:
        """Start on whatever pointing still needs, a layer and then the network. True if it needs nothing."""
        panel, settings = self._panel, self._panel.settings.value
        if self._target() is None:
            image, movie, seeds = panel.chosen_image(), panel.chosen_movie(), panel.painted_labels()
            place = Placement(movie, image)

            def add(data: Any) -> None:
                tool = self._mouse.tool
                layer = add_outlines(panel.viewer, data, 1, name=f"{image.name} painted", **place.options())
                panel.seeds.pick(layer)
                panel.say("")
                if tool:
                    self._mouse.hold(tool, layer)

            # What is painted on a layer that cannot take more, such as one picture, moves to the new one.
            work = job("labels_on", place, seeds)
            panel.start("Adding a layer\N{HORIZONTAL ELLIPSIS}", work, add, inputs=[image])
            return False
        if (wanted := (settings.pretrained, settings.weights)) == self._loaded:
            return True
        # Until it has loaded, which after Cancel is never, pointing does without the network.
        self._loaded, self._declined = wanted, True

        def loaded(problem: str) -> None:
            self._declined = False
            panel.say(problem)

        panel.start("Getting ready to outline\N{HORIZONTAL ELLIPSIS}", job("load_network", *wanted), loaded)
        return False

    def _ask(self, tool: str, start: Position, end: Position | None) -> None:
        if any(overlay.running for overlay in self._panel.workspace.overlays):
            self._panel.report(InputError("Objects are being tracked. Wait for that, or press Cancel."))
            return
        self._waiting.append(Gesture(tool, start, end))
        if self._panel.task is None:
            self._panel.say("")
            self._answer_next()

    def _answer_next(self) -> None:
        panel = self._panel
        if panel.failed:
            self._waiting.clear()
            return
        try:
            while panel.task is None and (self._waiting or self._mouse.tool in self._tools.values()):
                if not (self._get_ready() and self._waiting):
                    return
                self._answer(self._waiting.popleft())
        except Exception as error:
            self._waiting.clear()
            panel.report(error)

    def _answer(self, gesture: Gesture) -> None:
        panel, target = self._panel, self._target()
        assert target is not None
        if panel.viewer.dims.ndisplay == 3:
            raise InputError("Pointing works in a 2D view. Switch back with the button under the layer list.")
        frame, pixel = target.locate(gesture.start)
        box = gesture.end and _box(target, frame, pixel, gesture.end)
        if not box and not target.inside(pixel):
            raise InputError("That click is outside the picture. Click on the object.")
        label = None if gesture.tool == NEW else int(target.layer.selected_label)
        if gesture.tool == TAKE and not box:
            label = target.label_at(frame, pixel) or label
        if label == 0:
            raise InputError("No object is selected. Right-click one, or take the tool New object.")
        now = target.outline(label, frame) if label else Patch.nothing(target.movie.ndim)
        if gesture.tool == TAKE:
            if now.empty:
                raise InputError(f"Object {label} has no outline in frame {frame}. Click inside an outline.")
            if box and label:
                target.put(label, frame, _cut(now, box), "box")
                return
        asked = Pointed(target.layer, label, frame, box or None, None if box or now.empty else now)
        last = self._last
        same = last and (last.layer, last.label, last.frame) == (target.layer, label, frame)
        if not box and last and same and last.shown and last.shown.iou(now) == 1:
            asked = last
        if not box:
            side = "outside" if gesture.tool == TAKE else "inside"
            asked = replace(asked, **{side: (*getattr(asked, side), tuple(pixel.tolist()))})  # type: ignore[arg-type]
        self._suggest(target, asked, "box" if box else "click")

    def _suggest(self, target: Target, asked: Pointed, name: str) -> None:
        settings = self._panel.settings.value
        prompt = {key: getattr(asked, key) for key in ("box", "outline", "inside", "outside")}
        pretrained = "off" if self._declined and settings.pretrained == "auto" else settings.pretrained
        suggest = job(
            "suggest", target.movie, asked.frame, prompt, target.model, pretrained, settings.weights
        )

        def done(made: tuple[Any, int]) -> None:
            found, label = made
            if found.patch.empty and not asked.outside:
                raise InputError(
                    "No object was found there. Drag a box round it, or paint it with the brush."
                )
            target.put(label, asked.frame, _spared(target, asked, label, found.patch), name)
            self._last = replace(asked, label=label, shown=target.outline(label, asked.frame))
            self._panel.say(found.note)

        def work() -> tuple[Any, int]:
            return suggest(), asked.label or target.unused_label()

        self._panel.start(self._panel.message.text(), work, done, inputs=[target.layer], brief=True)

    def _select(self, position: Position) -> None:
        active = self._panel.viewer.layers.selection.active
        overlay = self._panel.workspace.overlay_of(active)
        if self._panel.viewer.dims.ndisplay == 2 and (overlay or self._mouse.tool):
            try:
                target = ResultTarget(overlay) if overlay else self._target()
                if target and (label := target.label_at(*target.locate(position))):
                    target.layer.selected_label = label
            except InputError:  # there is nothing to select there
                pass


def _box(target: Target, frame: int, corner: np.ndarray, end: Position) -> tuple[int, ...]:
    """The part of a dragged box that is in the picture, half open."""
    other_frame, other = target.locate(end)
    low = np.maximum(np.minimum(corner, other), 0)
    high = np.minimum(np.maximum(corner, other) + 1, target.movie.shape)
    if other_frame != frame or np.any(high <= low):
        raise InputError("That box is not within one picture. Drag it round the object.")
    return (*low.tolist(), *high.tolist())


def _cut(patch: Patch, box: tuple[int, ...]) -> Patch:
    low, high = np.reshape(box, (2, -1))
    cut = Patch(tuple(map(slice, low, high)), np.ones(high - low, bool))
    return Patch.around(patch.mask & ~cut.within(patch.box), patch.box)


def _spared(target: Target, asked: Pointed, label: int, patch: Patch) -> Patch:
    """`patch` less the other objects that are painted there, apart from those that were clicked."""
    if patch.empty:
        return patch
    clicked = [target.label_at(asked.frame, np.array(pixel)) for pixel in asked.inside]
    left = patch.mask & np.isin(target.painted(asked.frame, patch), [0, label, *clicked])
    return Patch.around(left, patch.box) if left.sum() >= LEAST_LEFT * patch.mask.sum() else patch
