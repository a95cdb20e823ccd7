import numpy as np

import napari_shape_dynamics as nsd
from napari_shape_dynamics.plugin import result_of


def test_each_view_and_each_slider_position_has_its_own_picture(user, blobs):
    widget = user.widget("Explore model")
    assert "no model yet" in widget.hint.text() and not widget.synthesise_button.isEnabled()
    user.workspace.add_model("blobs", blobs.model)
    pictures = []
    for change in (
        lambda: None,
        lambda: widget.sliders[0][0].setValue(25),
        *(lambda i=i: widget.view.setCurrentIndex(i) for i in range(1, widget.view.count())),
    ):
        change()
        user.drawn(widget.figure)
        assert not widget.failed and widget.figure.image not in pictures
        pictures.append(widget.figure.image)


def test_a_name_that_is_taken_is_refused(user, blobs):
    entry = user.workspace.add_model("blobs", blobs.model)
    widget = user.widget("Explore model")
    widget.modes.item(0, 0).setText("out")
    user.until(lambda: widget.failed)
    assert entry.model.modes == ("in", "out") and widget.modes.item(0, 0).text() == "in"


def test_synthesise_and_forecast_add_layers(user, viewer, blobs):
    user.open_blobs(scale=(2, 1, 1), translate=(5, 0, 0))
    segment, _ = user.segment()
    widget = user.widget("Explore model")
    widget.frames.setValue(6)
    widget.mode.pick("out")
    user.press(widget, widget.synthesise_button)
    np.testing.assert_array_equal(viewer.layers[-1].data, nsd.synthesise(blobs.model, 6, mode="out"))
    assert viewer.layers[-1].data_to_world((1, 0, 0))[0] == 7 and viewer.dims.point[0] == 5
    user.press(widget, widget.forecast_button)
    np.testing.assert_array_equal(viewer.layers[-1].data, nsd.forecast(result_of(viewer), 6))
    assert viewer.layers[-1].data_to_world((0, 0, 0))[0] == viewer.dims.point[0] == 5 + 2 * 12
    assert segment.seeds.value.name == "seeds"
