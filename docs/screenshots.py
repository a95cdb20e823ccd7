"""Makes the pictures of the tutorial and the how-to guides, by pressing the buttons of a real viewer.

python docs/screenshots.py [STORY ...]    # without a display: xvfb-run -s "-screen 0 1366x768x24" python ...
"""

import os
import sys
import tempfile
from itertools import groupby, islice
from pathlib import Path

# Before napari reads it: the pictures show its default look, whatever your settings are.
os.environ["NAPARI_CONFIG"] = ""

import napari
import numpy as np
from PIL import Image
from qtpy.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication

import napari_shape_dynamics as nsd
from napari_shape_dynamics import plots, samples
from napari_shape_dynamics.io.recovery import FOLDER_VARIABLE
from napari_shape_dynamics.plugin import result_of
from napari_shape_dynamics.plugin.figure_view import FigureView
from napari_shape_dynamics.plugin.workspace import PLUGIN, Workspace
from napari_shape_dynamics.samples.sample import painted

FOLDER = Path(__file__).parent / "images"
SIZE = 1366, 720
AXES = "t", "y", "x"
COLOURS = 128  # keeps each file small


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def finish(widget):
    while widget.task is not None:
        pause(50)
    if widget.failed:
        raise RuntimeError(widget.message.text())
    pause(500)


def press(widget, button):
    button.click()
    finish(widget)


def window(viewer):
    pause(1000)
    while any(
        own.isVisible() and own.busy for own in QApplication.allWidgets() if isinstance(own, FigureView)
    ):
        pause(300)  # figures are drawn in the background
    return Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")


def save(name, picture):
    small = picture.quantize(COLOURS, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    small.save(FOLDER / f"{name}.png", optimize=True)


def tutorial(viewer, show):
    viewer.open_sample(PLUGIN, "walker")
    viewer.dims.set_point(0, 0)
    fit = show("Fit shape prior")
    press(fit, fit.fit_button)
    save("tutorial-fit", window(viewer))

    segment = show("Segment sequence")
    press(segment, segment.segment_button)
    segment.review.next_button.click()
    save("tutorial-segment", window(viewer))

    explore, views = show("Explore model"), []
    explore.sliders[0][0].setValue(-12)
    for index in range(4):
        explore.view.setCurrentIndex(index)
        picture, corner = window(viewer), explore.mapTo(explore.window(), explore.rect().topLeft())
        left, top = corner.x(), corner.y()
        views.append(np.array(picture)[top : top + explore.height(), left : left + explore.width()])
    save("tutorial-explore", Image.fromarray(np.hstack(views)))


def drag(viewer, mask, let_go=True):
    """Drag the mouse over the box of a mask."""
    canvas, camera = viewer.window._qt_viewer.canvas.native, viewer.scene.camera
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    first, last = np.argwhere(mask).min(axis=0) - 2, np.argwhere(mask).max(axis=0) + 2
    steps = [(QEvent.Type.MouseButtonPress, first, left, left), (QEvent.Type.MouseMove, last, none, left)]
    for kind, at, changed, held in steps + [(QEvent.Type.MouseButtonRelease, last, left, none)] * let_go:
        y, x = (at - camera.center[-2:]) * camera.zoom + np.divide(viewer.canvas.size, 2)
        place = QPointF(x, y)
        event = QMouseEvent(kind, place, canvas.mapToGlobal(place), changed, held, Qt.KeyboardModifier(0))
        QApplication.sendEvent(canvas, event)


def fill_in(viewer, show):
    cells, segment = samples.cells(), show("Segment sequence")
    viewer.add_image(cells.images, name="cells", axis_labels=AXES)
    viewer.dims.set_point(0, 0)
    press(segment, segment.pointing.buttons["New object"])
    for label in 1, 2, 3, 4:
        drag(viewer, cells.truth[0] == label, let_go=label < 4)
        finish(segment)
    save("fill-in", window(viewer))


def culture(viewer, show):
    colony, segment = samples.colony(6, 40, cycle=24), show("Segment sequence")
    calibrated = {"scale": (10, 0.65, 0.65), "units": ("min", "um", "um"), "axis_labels": AXES}
    viewer.add_image(colony.images, name="culture", **calibrated)
    viewer.add_labels(colony.seeds, name="culture painted", **calibrated)
    segment.settings.fields["find_new"].value = True
    press(segment, segment.segment_button)
    show("Mode weights").column.pick("lineage")
    result = result_of(viewer)
    daughter = max(result.parents, default=1)
    segment.workspace.overlay.seek(result.lineage.set_index("label")["first"][daughter] + 1, daughter)
    save("culture", window(viewer))


def behaviour(viewer, show):
    worm, segment = samples.worm(), show("Segment sequence")
    viewer.add_image(worm.training_images, name="worm", axis_labels=AXES)
    viewer.add_labels(painted(worm.training_labels, [0]), name="worm painted", axis_labels=AXES)
    press(segment, segment.segment_button)
    plots, first = show("Mode weights"), 0
    for name, frames in islice(groupby(worm.training_modes), 6):
        last = first + len(list(frames)) - 1
        plots.timeline.selected.emit(first, last)
        plots.naming.mode.setEditText(name)
        press(plots, plots.naming.name_button)
        first = last + 1
    viewer.dims.set_point(0, 60)
    save("behaviour", window(viewer))


def continue_(viewer, show):
    worm = samples.worm()
    viewer.add_image(worm.images, name="worm", axis_labels=AXES)
    viewer.add_labels(painted(worm.truth, range(60)), name="first 60 frames", axis_labels=AXES)
    fit = show("Fit shape prior")
    press(fit, fit.fit_button)
    press(fit, fit.check_button)
    segment = show("Segment sequence")
    press(segment, segment.segment_button)
    viewer.dims.set_point(0, 85)
    show("Fit shape prior")
    save("continue", window(viewer))


def reuse(viewer, show):
    worm = samples.worm()
    viewer.add_image(worm.images, name="new movie", axis_labels=AXES)
    viewer.add_labels(worm.seeds, name="frame 0 painted", axis_labels=AXES)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "worm model.npz")
        nsd.fit(worm.training_labels, worm.training_images, modes=worm.training_modes).save(path)
        viewer.open(path, plugin=PLUGIN)
        finish(segment := show("Segment sequence"))
    press(segment, segment.segment_button)
    viewer.dims.set_point(0, 60)
    save("reuse", window(viewer))


def repair(viewer, show):
    cells = samples.cells()
    labels = cells.truth.copy()
    labels[9][labels[9] == 2] = 0
    labels[20][labels[20] == 4] = 3
    rows = np.nonzero(labels[33] == 1)[0]
    top = labels[33, : int(np.median(rows))]
    top[top == 1] = 0
    viewer.add_image(cells.images, name="cells", axis_labels=AXES)
    viewer.add_labels(labels, name="other tool", axis_labels=AXES)
    segment = show("Segment sequence")
    segment.runs.repair()
    finish(segment)
    press(segment, segment.review.next_button)
    save("repair", window(viewer))


def lineage_tree():
    culture = samples.colony(5, 80, cycle=30, newcomers=1, leavers=1)
    model = nsd.fit(culture.seeds, prior="pca")
    result = nsd.prepare(culture.images, model, culture.truth, interval=0.75, time_unit="h")
    result.parents.update(culture.true_parents)
    save("lineage", Image.fromarray(plots.pixels(plots.lineage_figure(result))[..., :3]))


def main():
    lineage_tree()
    for story in tutorial, fill_in, culture, behaviour, continue_, reuse, repair:
        if sys.argv[1:] and story.__name__ not in sys.argv:
            continue
        with tempfile.TemporaryDirectory() as unsaved:
            os.environ[FOLDER_VARIABLE] = unsaved  # so that none of your own work is offered, or added to
            viewer = napari.Viewer()
            viewer.window.resize(*SIZE)
            pause(500)
            workspace = Workspace.of(viewer)
            story(viewer, workspace.open_widget)
            viewer.close()
            while workspace.autosave.busy:
                pause(50)


if __name__ == "__main__":
    main()
