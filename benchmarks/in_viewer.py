"""Prints the seconds from pressing Segment to the finished layer, with the weights plot open."""

import napari
from qtpy.QtCore import QEventLoop
from qtpy.QtWidgets import QApplication

from .measuring import once
from .methods import walker, walker_model


def main():
    viewer = napari.Viewer()
    viewer.add_image(walker().images)
    viewer.add_labels(walker().seeds)
    _, widget = viewer.window.add_plugin_dock_widget("napari-shape-dynamics", "Segment sequence")
    widget.workspace.add_model("walker", walker_model())

    def press():
        widget.segment_button.click()
        while widget.task is not None:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        if widget.failed:
            raise RuntimeError(widget.message.text())

    times = []
    for _ in range(4):
        times.append(once(press)[0])
        viewer.layers.pop()
    viewer.close()
    print(min(times))


if __name__ == "__main__":
    main()
