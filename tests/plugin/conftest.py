"""One real viewer for all the tests, emptied after each, since opening one takes a second or more."""

import os
import threading

import numpy as np
import pytest

# Before napari reads it: the tests neither use nor change the user's preferences.
os.environ["NAPARI_CONFIG"] = ""

import napari
from qtpy.QtCore import QCoreApplication, QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication, QFileDialog

import napari_shape_dynamics as nsd
from napari_shape_dynamics.plugin import add_result
from napari_shape_dynamics.plugin.workspace import PLUGIN, Workspace
from napari_shape_dynamics.workflows.runs import Run

PATIENCE_MS = 120_000  # the first test may have to compile the tracker


class Blobs:
    """Two bright ellipses that breathe and drift, painted in the first frame."""

    def __init__(self, frames=12):
        t, y, x = np.ogrid[:frames, :48, :72]
        self.truth = np.zeros((frames, 48, 72), np.uint16)
        for label, (row, column) in {1: (15, 16), 2: (33, 44)}.items():
            across = 8 + 1.5 * np.sin(t + label)
            self.truth[((y - row) / 6) ** 2 + ((x - column - t) / across) ** 2 < 1] = label
        noise = np.random.default_rng(0).normal(0, 8, self.truth.shape)
        self.images = (60 + 120 * (self.truth > 0) + noise).clip(0, 255).astype(np.uint8)
        self.seeds = np.zeros_like(self.truth)
        self.seeds[0] = self.truth[0]
        self.model = nsd.fit(self.truth, self.images, modes=["in"] * 6 + ["out"] * 6, appearance="histogram")
        self.result = nsd.segment(self.images, self.model, self.seeds)


class User:
    """Does what a person would do, and waits for it to finish."""

    def __init__(self, viewer, qtbot, blobs, monkeypatch):
        self.viewer, self.qtbot, self.blobs, self._monkeypatch = viewer, qtbot, blobs, monkeypatch
        self.workspace = Workspace.of(viewer)

    def widget(self, name="Segment sequence"):
        return self.viewer.window.add_plugin_dock_widget(PLUGIN, name)[1]

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def wait(self, widget, fails=False):
        self.until(lambda: widget.task is None)
        assert widget.failed == fails, widget.message.text()
        return widget.message.text()

    def click(self, button):
        assert button.isEnabled()
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def press(self, widget, button, fails=False):
        self.click(button)
        return self.wait(widget, fails)

    def choose(self, widget, button, title, fails=False):
        (action,) = [action for action in button.menu().actions() if action.text().startswith(title)]
        action.trigger()
        return self.wait(widget, fails)

    def answer_dialogs(self, path):
        for name in ("getOpenFileName", "getSaveFileName"):
            self._monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        self._monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    def open_blobs(self, **placement):
        image = self.viewer.add_image(self.blobs.images, name="movie", **placement)
        seeds = self.viewer.add_labels(self.blobs.seeds.copy(), name="seeds", **placement)
        self.workspace.add_model("blobs", self.blobs.model)
        return image, seeds

    def segment(self):
        widget = self.widget()
        if widget.segment_button.isHidden():
            self.choose(widget, widget.more_button, "Segment")
        else:
            self.press(widget, widget.segment_button)
        return widget, self.viewer.layers[-1]

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.widget().parent(), key, modifier)

    def mouse(self, start, end=None, button=Qt.MouseButton.LeftButton):
        """Click the canvas at (y, x) of napari's world, or drag from there to `end`."""
        canvas, camera = self.viewer.window._qt_viewer.canvas.native, self.viewer.scene.camera
        none, steps = Qt.MouseButton.NoButton, [(QEvent.Type.MouseButtonPress, start, button, button)]
        steps += [(QEvent.Type.MouseMove, end, none, button)] * bool(end)
        for kind, at, changed, held in [*steps, (QEvent.Type.MouseButtonRelease, end or start, button, none)]:
            y, x = np.subtract(at, camera.center[-2:]) * camera.zoom + np.divide(self.viewer.canvas.size, 2)
            place = QPointF(x, y)
            event = QMouseEvent(kind, place, canvas.mapToGlobal(place), changed, held, Qt.KeyboardModifier(0))
            QApplication.sendEvent(canvas, event)

    def point(self, start, end=None, fails=False):
        """`mouse`, and wait for the answer."""
        self.mouse(start, end)
        return self.wait(self.widget(), fails)

    def listed(self):
        """The rows of the review list."""
        review = self.widget().review
        self.until(lambda: review.up_to_date)
        return [review.rows.item(index).text() for index in range(review.rows.count())]

    def drawn(self, view):
        self.until(lambda: not view.busy and not view.image.isNull())


@pytest.fixture(scope="session")
def blobs():
    return Blobs()


@pytest.fixture(scope="session")
def shared_viewer(qapp):
    viewer = napari.Viewer()
    viewer.window.resize(1366, 720)
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(shared_viewer, qtbot):
    yield shared_viewer
    shared_viewer.layers.clear()
    for widget in list(shared_viewer.window.dock_widgets.values()):
        shared_viewer.window.remove_dock_widget(widget)
        widget.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    Workspace.of(shared_viewer).models.clear()
    qtbot.waitUntil(
        lambda: all(t.name != "shape-dynamics" for t in threading.enumerate()), timeout=PATIENCE_MS
    )


@pytest.fixture
def user(viewer, qtbot, blobs, monkeypatch):
    return User(viewer, qtbot, blobs, monkeypatch)


@pytest.fixture
def layer(user, viewer, blobs):
    """The layer of a finished result, at frame 5."""
    image = viewer.add_image(blobs.images, name="movie")
    layer = add_result(viewer, blobs.result.copy(), image)
    layer.brush_size = 5
    viewer.dims.set_point(0, 5)
    user.qtbot.wait(20)
    return layer


@pytest.fixture
def gate(viewer, monkeypatch):
    """Holds every run, after its first four final frames, until the event is set."""
    opened, updates = threading.Event(), Run.updates

    def held(run):
        finals = 0
        for update in updates(run):
            if finals >= 4:
                opened.wait()
            finals += update.final
            yield update

    monkeypatch.setattr(Run, "updates", held)
    yield opened
    opened.set()


@pytest.fixture
def iou():
    return lambda first, second: (
        np.count_nonzero((first == second) & (second > 0)) / np.count_nonzero((first > 0) | (second > 0))
    )
