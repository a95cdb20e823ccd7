import imageio.v3 as iio
import numpy as np
import pandas as pd
from qtpy.QtCore import QPoint, Qt

from napari_shape_dynamics.plugin import result_of

MARKUP = "<b>$x_1_2$"  # as mathematics this would raise


def test_the_plot_grows_and_is_tied_to_the_slider_and_the_selected_label(user, viewer, gate, qtbot):
    user.open_blobs(scale=(0.5, 1, 1), translate=(100, 0, 0))
    segment, widget = user.widget(), user.widget("Mode weights")
    segment.segment_button.click()
    user.drawn(widget.timeline)
    early = widget.timeline.image
    gate.set()
    user.wait(segment)
    user.until(lambda: widget.timeline.image != early)
    viewer.dims.set_point(0, 102)
    assert widget.timeline.frame == 4 and widget.readout.text().startswith("Frame 4: seen")
    qtbot.mouseClick(
        widget.timeline, Qt.MouseButton.LeftButton, pos=QPoint(round(widget.timeline.x_of(9)), 40)
    )
    assert viewer.dims.point[0] == 104.5
    viewer.layers[-1].selected_label = 2
    assert widget.label.value == 2
    widget.label.pick(1)
    assert viewer.layers[-1].selected_label == 1


def test_names_like_markup_stay_text_in_the_widgets_and_the_exports(user, viewer, blobs, tmp_path):
    user.open_blobs()
    user.segment()
    explore, widget = user.widget("Explore model"), user.widget("Mode weights")
    for row, name in enumerate(("=1+1", MARKUP)):
        explore.modes.item(row, 0).setText(name)
        user.until(lambda name=name: name in result_of(viewer).model.modes)
    user.drawn(widget.timeline)
    summary = user.widget("Fit shape prior").summary
    assert MARKUP in summary.text()
    assert summary.textFormat() == widget.readout.textFormat() == Qt.TextFormat.PlainText
    for title, name in (("Plot as PNG", "w.png"), ("Plot as SVG", "w.svg"), ("Weights", "w.csv")):
        user.answer_dialogs(tmp_path / name)
        user.choose(widget, widget.export_button, title)
    assert iio.imread(tmp_path / "w.png").std() > 0
    assert "$x_1_2$" in (tmp_path / "w.svg").read_text()
    table = pd.read_csv(tmp_path / "w.csv")
    assert list(table) == ["label", "frame", "'=1+1", MARKUP]
    np.testing.assert_allclose(table.iloc[:, 2:], result_of(viewer).weights)
