"""Runs through the widgets, with the weights plot open. Needs a display, and prints its rows as JSON."""

import gc
import json
import os
import tempfile
import time
from dataclasses import asdict
from functools import partial

import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer
from qtpy.QtWidgets import QApplication

from .measuring import Row, once

PLUGIN = "napari-shape-dynamics"
REPEATS = 4


def press(widget, button):
    button.click()
    finish(widget)


def finish(widget):
    while widget.task is not None:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    if widget.failed:
        raise RuntimeError(widget.message.text())


def rest():
    """Lets the viewer finish drawing."""
    loop = QEventLoop()
    QTimer.singleShot(700, loop.quit)
    loop.exec()


class Pauses:
    """Times for which the viewer does not respond, and the share of them that is not the plugin's.

    That is what napari takes to add a Labels layer, and Python's full garbage collections, which stop
    every thread while they walk napari's objects.
    """

    def __init__(self, viewer):
        self.others, self.add_layer, self._since = 0.0, 0.0, 0.0
        gc.callbacks.append(self._on_collection)
        for _ in range(3):  # the first compiles
            self.add_layer = self._measure(lambda: viewer.add_labels(np.ones((100, 140, 320), np.uint16)))[0]
            viewer.layers.pop()
        viewer.layers.events.inserted.connect(self._on_layer)

    def row(self, what, act):
        ours, whole = self._measure(act)
        detail = f"{1e3 * whole:.0f} ms with napari's and Python's own" if whole > ours else ""
        return Row(f"Longest pause {what}", 1e3 * ours, "ms", detail, most=100)

    def _measure(self, act):
        """The longest seconds of ours, and in all, during `act` and just after."""
        rest()
        ticks, timer = [(time.perf_counter(), self.others)], QTimer()
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: ticks.append((time.perf_counter(), self.others)))
        timer.start(5)
        act()
        rest()
        timer.stop()
        whole, others = np.diff(ticks, axis=0).T
        return float((whole - others).max()), float(whole.max())

    def _on_collection(self, phase, about):
        if about["generation"] == 2 and phase == "start":
            self._since = time.perf_counter()
        elif about["generation"] == 2:
            self.others += time.perf_counter() - self._since

    def _on_layer(self):
        self.others += self.add_layer


def first_use(viewer, widget, pauses):
    viewer.open_sample(PLUGIN, "walker")
    fit = widget.workspace.open_widget("Fit shape prior")
    yield pauses.row("in the first Fit, which compiles", partial(press, fit, fit.fit_button))
    widget.workspace.open_widget("Segment sequence")
    yield pauses.row("in the first Segment, which compiles", partial(press, widget, widget.segment_button))


def correcting(viewer, widget, pauses):
    """On a large result, which is kept against a crash after each step."""
    import napari_shape_dynamics as nsd
    from napari_shape_dynamics.plugin import add_result

    from .data import blobs

    sample = blobs(200, size=24, count=100)
    viewer.layers.clear()
    image = viewer.add_image(sample.images)
    layer = add_result(viewer, nsd.segment(image, seeds=sample.seeds, pretrained="off"), image)
    viewer.dims.set_point(0, 100)
    corners = [(100, *end(np.argwhere(sample.truth[100] == 1), axis=0)) for end in (np.min, np.max)]

    def box():
        widget.mouse.tool.use(*corners)
        finish(widget)

    def typed():
        widget.calibration.pixel.insert("0.5")
        widget.calibration.pixel.setModified(True)
        widget.calibration.pixel.editingFinished.emit()

    steps = {
        "a stroke": lambda: layer.paint(corners[0], 1),
        "taking a tool": partial(press, widget, widget.pointing.buttons["Add"]),
        "a box": box,
        "Update": partial(press, widget, widget.update_button),
        "Undo": partial(press, widget, widget.undo_button),
        "selecting": lambda: setattr(layer, "selected_label", 2),
        "This is right": partial(press, widget, widget.review.right_button),
        "an edit": partial(press, widget, widget.edits.buttons["Ends here"]),
        "a new pixel size": typed,
    }
    for name, act in steps.items():
        yield pauses.row(f"for {name}, with 100 objects in 200 frames", act)


def against_python(viewer, widget):
    import napari_shape_dynamics as nsd

    from .data import blobs
    from .methods import cells, walker

    model = widget.model.value
    for sample, entry in (walker(), model), (cells(), None), (blobs(1000), None):
        viewer.layers.clear()
        image, seeds = viewer.add_image(sample.images), viewer.add_labels(sample.seeds)
        widget.model.pick(entry and widget.workspace.add_model("walker", entry.model))
        times = []
        for _ in range(REPEATS):
            rest()
            script = once(partial(nsd.segment, image, entry and entry.model, seeds))[0]
            times.append((once(partial(press, widget, widget.segment_button))[0], script))
            rest()
            viewer.layers.pop()
        ours, script = np.min(times, axis=0).tolist()
        what = f"{len(sample.images)} frames of `{sample.name}` in the widget against Python"
        yield Row(what, ours / script, "×", f"{ours:.2f} s against {script:.2f} s", most=1.25)


def main():
    with tempfile.TemporaryDirectory() as cache:
        # Before numba and napari are loaded: nothing is compiled yet, and the user's settings stay out.
        os.environ.update(NUMBA_CACHE_DIR=cache, NAPARI_CONFIG="", SHAPE_DYNAMICS_UNSAVED=cache)
        import napari

        viewer = napari.Viewer()
        widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Segment sequence")[1]
        pauses = Pauses(viewer)
        rows = [*first_use(viewer, widget, pauses), *against_python(viewer, widget)]
        rows += correcting(viewer, widget, pauses)
        viewer.close()
        while widget.workspace.autosave.busy:
            rest()
    print(json.dumps([asdict(row) for row in rows]))


if __name__ == "__main__":
    main()
