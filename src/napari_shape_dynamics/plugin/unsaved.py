"""Offers again the work that was left unsaved when napari crashed or was closed."""

from functools import partial
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QMessageBox, QWidget

from ..io.recovery import Unsaved, unsaved_work
from .contours import add_outlines
from .controls import Choice, Text, form, row
from .files import missing_movie, show_result
from .inputs import MoviePanel
from .tasks import Task, job

if TYPE_CHECKING:
    from .jobs import PaintedAgain

WAIT_MS = 200  # between looks at whether a closed layer's copy has been written


class UnsavedBox(QWidget):
    """It takes no room while there is nothing to offer."""

    def __init__(self, panel: MoviePanel) -> None:
        super().__init__(panel.body)
        self._panel, self._autosave = panel, panel.workspace.autosave
        self._seen: set[Any] = set()
        self.choice = Choice("Work that was not saved when napari or its layer was closed, the newest first.")
        self.restore_button = panel.action("Restore", "Open it again, with its movie.", self.restore)
        more: dict[str, Any] = {
            "Not now": self._put_off,
            "Delete it": self.delete,
            "Delete all": partial(self.delete, True),
        }
        self.more_button = panel.menu("No", "Leave it for later, or delete it.", more)
        layout = form(self)
        layout.setContentsMargins(0, 0, 0, 6)
        layout.addRow(Text("There is unsaved work from earlier."))
        layout.addRow(row(self.choice, self.restore_button, self.more_button))
        self.hide()
        self._found: list[Unsaved] = []
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._look)
        panel.workspace.layer_gone.connect(self._look_soon)
        self._timer.start(0)

    def restore(self) -> None:
        panel, unsaved = self._panel, self.choice.value

        def show(opened: tuple[Any, Any, Any]) -> None:
            result, canvas, image = opened
            overlay = show_result(panel.workspace, result, canvas, image)
            overlay.layer.name = unsaved.about["title"]
            self._autosave.replace(unsaved, overlay.layer)
            overlay.touch()
            restored(missing_movie(result))

        def show_painted(found: "PaintedAgain") -> None:
            image = found.image or panel.viewer.add_image(found.opened[0], **found.opened[1])
            panel.image.pick(image)
            options = {"name": unsaved.about["title"], **found.place.options()}
            panel.seeds.pick(layer := add_outlines(panel.viewer, found.data, 1, **options))
            self._autosave.watch_painted(layer, found.movie)
            self._autosave.replace(unsaved, layer)
            self._autosave.keep_painted(layer, found.frames)
            restored("")

        def restored(note: str) -> None:
            self._put_off()
            panel.say(f"Restored {unsaved}. {note}".strip())

        work = job("reopen" if unsaved.is_result else "repaint", unsaved, panel.workspace.images())
        panel.start("Restoring\N{HORIZONTAL ELLIPSIS}", work, show if unsaved.is_result else show_painted)

    def delete(self, everything: bool = False) -> None:
        chosen = self._found if everything else [self.choice.value]
        what = f"all {len(chosen)} pieces of unsaved work" if len(chosen) > 1 else "this unsaved work"
        if QMessageBox.question(self, "Delete", f"Delete {what} for good?") == QMessageBox.StandardButton.Yes:
            for unsaved in chosen:
                unsaved.discard()
            self._offer([unsaved for unsaved in self._found if unsaved not in chosen])

    def offer_again(self) -> None:
        """Also what was put off."""
        self._seen.clear()
        self._offer(unsaved_work())
        self._panel.say("" if self._found else "There is no unsaved work from earlier.")

    def _put_off(self) -> None:
        self._seen.update(unsaved.folder for unsaved in self._found)
        self.hide()

    def _look_soon(self) -> None:
        self._timer.start(WAIT_MS)

    def _look(self) -> None:
        if self._autosave.busy:
            self._look_soon()
        else:
            Task(unsaved_work, self).returned.connect(self._offer)

    def _offer(self, found: list[Unsaved]) -> None:
        self._found = found
        self.choice.offer([(str(unsaved), unsaved) for unsaved in found], insist=True)
        self.setVisible(any(unsaved.folder not in self._seen for unsaved in found))
