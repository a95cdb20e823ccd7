"""Keeps unsaved work in the background: results, and painted frames that were not segmented yet."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal

from ..data.movie import LabelMovie, Movie, as_labels
from ..data.seeds import Seeds
from ..errors import InputError
from ..io.recovery import RecoveryCopy, Unsaved
from .overlay import Overlay
from .placement import current_frame
from .strokes import painted_places
from .tasks import THREAD, short_turns

RUN_MS = 20_000  # a run's frames are kept this often; what the user does is kept at once


class Autosave(QObject):
    """One thread writes, in order, and goes on until all is written even if the viewer is closed."""

    failed = Signal(object)

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = viewer
        self._copies: dict[Any, RecoveryCopy] = {}  # by layer
        self._painted: dict[Any, tuple[LabelMovie, Movie, set[int]]] = {}
        self._replaces: dict[Any, list[Callable[[], None]]] = {}
        self._waiting: dict[Any, Callable[[], None]] = {}
        self._lock, self._writing = threading.Lock(), False
        self._changed: dict[Overlay, None] = {}
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._keep_running)
        self._noted: dict[Overlay, Seeds] = {}  # what was painted in each result when it last changed

    @property
    def busy(self) -> bool:
        return self._writing or bool(self._changed)

    def watch_result(self, overlay: Overlay) -> None:
        self._noted[overlay] = {t: dict(patches) for t, patches in overlay.result.seeds.items()}
        overlay.edited.connect(partial(self._note, overlay))
        overlay.edited.connect(partial(self._keep_soon, overlay))
        overlay.saved.connect(lambda: None if overlay.unsaved else self.discard(overlay.layer))
        self._timer.start(RUN_MS)

    def watch_painted(self, layer: Any, movie: Movie) -> None:
        """Keep each frame of `layer` that the user paints on from now on."""
        try:
            labels = as_labels(layer, like=movie)
        except InputError:  # which Segment will explain
            return
        if layer not in self._painted:
            layer.events.paint.connect(self._on_paint)
            layer.events.set_data.connect(self._on_slice)
        self._painted[layer] = labels, movie, self._painted[layer][2] if layer in self._painted else set()

    def keep_painted(self, layer: Any, frames: set[int]) -> None:
        """Keep these frames of a layer that is being watched."""
        if layer not in self._painted:
            return
        labels, movie, kept = self._painted[layer]
        kept |= frames
        copy = self._copy_of(layer)
        about = {key: getattr(movie, key) for key in ("name", "path", "series", "axes")}
        about["shape"] = movie.source_shape
        title = layer.name

        def keep(frame: int) -> None:
            copy.keep_painted({frame: labels.frame(frame)}, title, about)

        for frame in frames:
            self._keep(layer, frame, partial(keep, frame))

    def replace(self, old: Unsaved | Any, layer: Any) -> None:
        """Discard `old`, a copy or a layer's, as soon as the work in it is safe in the copy of `layer`."""
        if not isinstance(old, Unsaved):
            old = self._let_go(old)
        if old:
            self._replaces.setdefault(layer, []).append(old.discard)

    def discard(self, layer: Any) -> None:
        if copy := self._let_go(layer):
            self._write((copy, "end"), copy.discard)

    def close(self, layer: Any) -> None:
        """For a layer that is gone. What was not saved of it is offered again."""
        self._keep_changed()
        self._noted = {overlay: seeds for overlay, seeds in self._noted.items() if overlay.layer is not layer}
        if copy := self._let_go(layer):
            self._write((copy, "end"), copy.release)
        self._painted.pop(layer, None)
        self._replaces.pop(layer, None)

    def _let_go(self, layer: Any) -> RecoveryCopy | None:
        if layer in self._painted:
            self._painted[layer][2].clear()
        return self._copies.pop(layer, None)

    def _copy_of(self, layer: Any) -> RecoveryCopy:
        if layer not in self._copies:
            self._copies[layer] = RecoveryCopy()
        return self._copies[layer]

    def _note(self, overlay: Overlay) -> None:
        """Journal a correction before the viewer shows it, since writing the result takes a moment."""
        if (before := self._noted.get(overlay)) is None:
            return
        now = overlay.result.seeds
        changed = [t for t in before.keys() | now.keys() if before.get(t) != now.get(t)]
        # Anything but new paint in one frame is an edit or an undo, which a journal of paint cannot tell.
        if len(changed) == 1 and before.get(t := changed[0], {}).keys() <= now.get(t, {}).keys():
            new = {label: own for label, own in now[t].items() if before.get(t, {}).get(label) is not own}
            with suppress(OSError):  # which writing the result will report
                self._copy_of(overlay.layer).note({t: new}, overlay.revision)
        before.update({t: dict(now[t]) for t in changed if t in now})
        for t in set(changed) - now.keys():
            del before[t]

    def _keep_soon(self, overlay: Overlay) -> None:
        if not self._changed:
            QTimer.singleShot(0, self._keep_changed)
        self._changed[overlay] = None

    def _keep_running(self) -> None:
        for overlay in self._noted:
            if overlay.running:
                self._keep_soon(overlay)

    def _keep_changed(self) -> None:
        for overlay in self._changed:
            if overlay.unsaved:
                keep = self._copy_of(overlay.layer).keep_result
                self._keep(
                    overlay.layer,
                    "result",
                    partial(keep, overlay.result.copy(), overlay.layer.name, overlay.revision),
                )
        self._changed = {}

    def _on_paint(self, event: Any) -> None:
        if (layer := event.source) in self._painted:
            labels = self._painted[layer][0]
            frames = {frame for frame, _ in painted_places(event, labels.axes, labels)}
            # Later, since napari may tell of a stroke before it has written the pixels.
            QTimer.singleShot(0, lambda: self.keep_painted(layer, frames))

    def _on_slice(self, event: Any) -> None:
        """The layer was redrawn, as it is after an undo."""
        if (layer := event.source) in self._painted:
            labels, _, kept = self._painted[layer]
            if frames := kept & {current_frame(self._viewer, layer, labels.axes)}:
                self.keep_painted(layer, frames)

    def _keep(self, layer: Any, part: Any, write: Callable[[], None]) -> None:
        replaced = self._replaces.setdefault(layer, [])
        copy = self._copy_of(layer)

        def write_and_replace() -> None:
            write()
            with self._lock:
                whole = not any(key[0] is copy and key[1] != "end" for key in self._waiting)
            while whole and replaced:
                replaced.pop()()

        self._write((copy, part), write_and_replace)

    def _write(self, key: Any, write: Callable[[], None]) -> None:
        """Call `write` in the thread, in place of an older one of the same `key` that is still waiting."""
        with self._lock:
            self._waiting[key] = write
            if not self._writing:
                self._writing = True
                threading.Thread(target=self._work, name=THREAD).start()

    @short_turns()
    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._writing = False
                    return
                write = self._waiting.pop(next(iter(self._waiting)))
            try:
                write()
            except (InputError, OSError) as error:
                self.failed.emit(InputError(f"Your work is not kept against a crash, so press Save. {error}"))
            except Exception as error:
                self.failed.emit(error)
