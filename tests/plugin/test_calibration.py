import numpy as np
import pytest
from qtpy.QtCore import Qt

from napari_shape_dynamics.plugin import result_of


def type_in(user, field, text):
    field.selectAll()
    user.qtbot.keyClicks(field, text)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)


def test_what_is_typed_before_segment_reaches_the_model_and_the_table_and_no_layer(user, viewer, blobs):
    image, _ = user.open_blobs()
    fields, fit = user.widget().calibration, user.widget("Fit shape prior")
    assert fields.pixel.text() == fields.interval.text() == ""
    type_in(user, fields.pixel, "0,5")
    type_in(user, fields.interval, "10")
    fields.time_unit.pick("minute")
    user.press(fit, fit.fit_button)
    assert (fit.model.value.model.pixel_um, fit.model.value.model.interval_s) == (0.5, 600)
    user.segment()
    table = result_of(viewer).table
    assert (table["area"][0], table["time"][2]) == ((blobs.seeds == 1).sum() / 4, 20)
    assert (table["unit"][0], table["time_unit"][0]) == ("micrometer", "minute")
    assert list(image.scale) == list(viewer.layers[-1].scale) == [1, 1, 1]


def test_a_finished_result_and_its_plot_follow_and_undo_takes_it_back(user, viewer, layer):
    widget, plots = user.widget(), user.widget("Mode weights")
    plots.column.pick("area")
    area = result_of(viewer).table["area"][:12].to_numpy()
    type_in(user, widget.calibration.pixel, "-2")
    assert widget.failed and "'-2'" in widget.message.text()
    type_in(user, widget.calibration.pixel, "2")
    user.until(lambda: plots.timeline.traces and np.array_equal(plots.timeline.traces.values[:, 0], 4 * area))
    user.press(widget, widget.undo_button)
    assert widget.calibration.pixel.text() == "" and result_of(viewer).table["area"][0] == area[0]


def test_another_unit_converts_the_movies_own_numbers(user, viewer):
    user.open_blobs(scale=(120, 0.25, 0.25), units=("s", "um", "um"))
    widget, _ = user.segment()
    assert (widget.calibration.pixel.text(), widget.calibration.interval.text()) == ("0.25", "120")
    widget.calibration.time_unit.pick("minute")
    assert widget.calibration.interval.text() == "2" and result_of(viewer).table["time"][3] == 6


def test_a_result_follows_a_scale_that_is_set_on_its_image(user, viewer, layer):
    area, image = result_of(viewer).table["area"][0], viewer.layers["movie"]
    image.scale, image.translate, image.units = (5, 3, 3), (0, 4, 4), ("min", "um", "um")
    table = result_of(viewer).table
    assert (table["area"][0], table["time"][1], table["unit"][0]) == (
        pytest.approx(9 * area),
        5,
        "micrometer",
    )
    np.testing.assert_allclose(layer.data_to_world((7, 20, 30)), image.data_to_world((7, 20, 30)))
    assert user.widget().calibration.pixel.text() == "3"


def test_a_volume_needs_the_distance_between_its_planes_too(user, viewer):
    viewer.add_image(np.zeros((6, 7, 20, 20)), axis_labels=tuple("tzyx"))
    widget = user.widget()
    type_in(user, widget.calibration.pixel, "0.5")
    assert "distance between planes" in widget.message.text()
    type_in(user, widget.calibration.z_step, "2")
    assert widget.chosen_movie().spacing == (2, 0.5, 0.5) and not widget.failed
