import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QPoint, Qt

from napari_shape_dynamics.plugin import result_of
from napari_shape_dynamics.plugin.weights_widget import ALL

MARKUP = "<b>$x_1_2$"  # as mathematics this would raise


def test_the_plot_grows_and_is_tied_to_the_slider_and_the_selected_label(user, viewer, gate, qtbot):
    user.open_blobs(scale=(0.5, 1, 1), translate=(100, 0, 0))
    segment, widget = user.widget(), user.widget("Mode weights")
    segment.segment_button.click()
    user.drawn(widget.timeline)
    early = widget.timeline.traces
    gate.set()
    user.wait(segment)
    final = result_of(viewer).weights.loc[1]
    user.until(
        lambda: widget.timeline.traces is not early and np.array_equal(widget.timeline.traces.values, final)
    )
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


def test_labels_are_measured_plotted_and_exported_with_nothing_segmented(user, viewer, blobs, tmp_path):
    viewer.add_image(blobs.images, name="movie", scale=(1, 0.5, 0.5))
    labels = viewer.add_labels(blobs.truth.copy(), name="theirs", scale=(1, 0.5, 0.5))
    widget = user.widget("Mode weights")
    user.press(widget, widget.from_labels.measure_button)
    user.drawn(widget.timeline)
    np.testing.assert_array_equal(labels.data, blobs.truth)
    assert widget.column.value == "area" and viewer.layers[-1].name == "theirs outlines"
    np.testing.assert_allclose(widget.timeline.traces.values[:, 0], (blobs.truth == 1).sum((1, 2)) / 4)
    widget.label.pick(ALL)
    widget.column.pick("intensity_1")
    user.drawn(widget.timeline)
    assert widget.timeline.traces.values[:, 0] == pytest.approx([180] * 24, abs=3)
    for title, name in ("Plot as SVG", "plot.svg"), ("Summary", "summary.csv"):
        user.answer_dialogs(tmp_path / name)
        user.choose(widget, widget.export_button, title)
    assert "intensity 1" in (tmp_path / "plot.svg").read_text("utf-8")
    assert pd.read_csv(tmp_path / "summary.csv")["label"].tolist() == [1, 2]


def test_a_stretch_is_selected_on_the_plot_and_named(user, viewer, qtbot):
    user.open_blobs()
    user.segment()
    widget = user.widget("Mode weights")
    timeline, naming, shift = widget.timeline, widget.naming, Qt.KeyboardModifier.ShiftModifier
    user.drawn(timeline)
    qtbot.mouseClick(timeline, Qt.MouseButton.LeftButton, shift, QPoint(round(timeline.x_of(3)), 40))
    assert naming.isVisible() and naming.frames == range(3, 4)
    assert "no name" in user.press(widget, naming.name_button, fails=True)
    naming.last.setValue(5)
    naming.mode.setEditText(MARKUP)
    user.press(widget, naming.name_button)
    user.until(lambda: f"{MARKUP} (named)" in widget.readout.text())
    assert result_of(viewer).table["mode"][2:7].tolist() == ["in", *[MARKUP] * 3, "out"]
    assert user.widget().model.value.model is result_of(viewer).model
    naming.min_bout.setValue(4)
    assert result_of(viewer).min_bout == 4
    user.press(widget, naming.clear_button)
    assert list(result_of(viewer).weights) == ["in", "out"]
