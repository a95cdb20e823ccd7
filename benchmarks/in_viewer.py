"""Runs through the widgets, with the weights plot open. Needs a display, and prints its rows as JSON."""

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
    while widget.task is not None:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    if widget.failed:
        raise RuntimeError(widget.message.text())


def rest():
    """Lets the viewer finish drawing."""
    loop = QEventLoop()
    QTimer.singleShot(700, loop.quit)
    loop.exec()


def longest_pause(act):
    """The most milliseconds for which the viewer did not respond, during `act` and just after."""
    rest()
    ticks, timer = [time.perf_counter()], QTimer()
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(5)
    act()
    rest()
    timer.stop()
    return 1e3 * float(np.diff(ticks).max())


def pauses(viewer, widget):
    viewer.open_sample(PLUGIN, "walker")
    fit = widget.workspace.open_widget("Fit shape prior")
    fitting = longest_pause(partial(press, fit, fit.fit_button))
    yield Row("Longest pause in the first Fit", fitting, "ms", "compilation included", most=100)
    widget.workspace.open_widget("Segment sequence")
    segmenting = longest_pause(partial(press, widget, widget.segment_button))
    own = longest_pause(lambda: viewer.add_labels(viewer.layers[-1].data))
    detail = f"the same; napari takes {own:.0f} ms to add a Labels layer"
    yield Row("Longest pause in the first Segment", segmenting, "ms", detail, most=100)


def against_python(viewer, widget):
    import napari_shape_dynamics as nsd

    from .data import blobs
    from .methods import cells, walker

    model = widget.model.value
    for sample, entry in (walker(), model), (cells(), None), (blobs(1000), None):
        viewer.layers.clear()
        image, seeds = viewer.add_image(sample.images), viewer.add_labels(sample.seeds)
        widget.model.pick(entry)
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
        os.environ.update(NUMBA_CACHE_DIR=cache, NAPARI_CONFIG="")
        import napari

        viewer = napari.Viewer()
        widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Segment sequence")[1]
        rows = [*pauses(viewer, widget), *against_python(viewer, widget)]
        viewer.close()
    print(json.dumps([asdict(row) for row in rows]))


if __name__ == "__main__":
    main()
