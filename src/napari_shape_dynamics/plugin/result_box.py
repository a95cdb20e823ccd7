"""The choice of the current result, and the ways to save it, export it and show more of it."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from .. import io
from ..errors import InputError
from . import extras
from .controls import Choice, Text, ask_to_save, counted, form, row
from .inputs import MoviePanel
from .overlay import Overlay
from .tasks import Task

TRACKS_MS = 300  # the Tracks layer follows the result this long after its last change


class ResultBox(QWidget):
    """Its tasks and messages are those of `panel`."""

    def __init__(self, panel: MoviePanel) -> None:
        super().__init__()
        self._panel, self._workspace = panel, panel.workspace
        self.choice = Choice("The result that these buttons and the plots work on.")
        self.choice.activated.connect(lambda: self._workspace.select(self.choice.value))
        self.state = Text()
        self.save_button = panel.action(
            "Save",
            "Save the result with its model, corrections and edits, to go on with it another day.",
            self.save,
        )
        layers = {title: partial(self.add_layer, kind) for kind, title in extras.TITLES.items()}
        self.layers_button = panel.menu("Show", "Show more of the result as layers.", layers)
        exports = {
            f"{known.title}\N{HORIZONTAL ELLIPSIS}": partial(self.export, key)
            for key, known in io.FORMATS.items()
        }
        self.export_button = panel.menu("Export", "Write tables, figures and files for other tools.", exports)
        layout = form(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addRow(row(self.choice, self.save_button, self.export_button, self.layers_button))
        layout.addRow(self.state)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._renew_tracks)
        self._workspace.result_changed.connect(self._renew_tracks_soon)

    @property
    def overlay(self) -> Overlay:
        return self._workspace.current()

    def refresh(self) -> None:
        overlay = self._workspace.overlay
        self.choice.offer([(o.layer.name, o) for o in self._workspace.overlays], overlay, insist=True)
        if overlay:
            result = overlay.result
            parts = [counted(len(result.outlines), "object")]
            if divisions := len(set(result.parents.values())):
                parts.append(counted(divisions, "division"))
            parts.append(counted(len(result.seeds), "painted frame"))
            if not result.complete and not overlay.running:
                parts.append("unfinished")
            if overlay.unsaved:
                parts.append("not saved")
            self.state.setText(", ".join(parts))

    def save(self) -> None:
        """Ask where to the first time, and write there from then on."""
        overlay = self.overlay
        if overlay.path and io.archive_kind(overlay.path) == "result":
            self._write(overlay, "result", overlay.path)
        else:
            self.export("result")

    def export(self, key: str) -> None:
        overlay, known = self.overlay, io.FORMATS[key]
        name = f"{io.names.stem(overlay.result.movie.name)} {known.file}"
        if path := ask_to_save(self, known.title, name, known.suffixes):
            self._write(overlay, key, path)

    def add_layer(self, kind: str) -> None:
        overlay = self.overlay
        result = overlay.snapshot()

        def done(made: object) -> None:
            extras.add(overlay, kind, made, result)
            self._panel.say("")

        work = partial(extras.make, result, overlay.place, kind)
        self._panel.start(f"Drawing the {kind}\N{HORIZONTAL ELLIPSIS}", work, done, inputs=[overlay.layer])

    def _write(self, overlay: Overlay, key: str, path: Path) -> None:
        if key == "video":
            self._panel.find_pixels(overlay)
        result, revision = overlay.snapshot(), overlay.revision
        # The dialog asks before a file is replaced. It does not for a folder, so that is refused.
        options: dict[str, Any] = {"overwrite": path.is_file()} | (
            {"label": overlay.label} if key == "plot" else {}
        )
        if path.is_dir() and any(path.iterdir()):
            raise InputError(f"The folder {str(path)!r} is not empty. Choose another name.")

        def written() -> None:
            if key == "result":
                overlay.path = path
                overlay.mark_saved(revision)

        self._panel.write(path, lambda: io.write(result, path, key, **options), written)

    def _renew_tracks_soon(self) -> None:
        self._timer.start(TRACKS_MS)

    def _renew_tracks(self) -> None:
        overlay = self._workspace.overlay
        if overlay is None or overlay.running or "tracks" not in overlay.extras:
            return
        result, revision = overlay.snapshot(), overlay.revision

        def renew(made: object) -> None:
            if revision == overlay.revision and "tracks" in overlay.extras:
                extras.renew_tracks(overlay.extras["tracks"], made)

        task = Task(partial(extras.make, result, overlay.place, "tracks"), self)
        task.returned.connect(renew)
        task.failed.connect(self._panel.report)
