"""Boxes and clicks, sent as mouse events to the canvas."""

import threading

import numpy as np
import pytest
from qtpy.QtCore import Qt

from napari_shape_dynamics.evidence import pretrained
from napari_shape_dynamics.plugin import result_of


def take(user, key):
    user.key(key)
    user.wait(user.widget())


@pytest.mark.parametrize("where", [{}, {"scale": (5, 2, 2), "translate": (10, -30, 8)}])
def test_a_box_and_a_click_start_objects_that_segment_then_follows(user, viewer, blobs, iou, where):
    image, widget = viewer.add_image(blobs.images, name="movie", **where), user.widget()
    viewer.dims.set_point(0, image.data_to_world((4, 0, 0))[0])
    take(user, Qt.Key.Key_D)
    centre = viewer.scene.camera.center
    box, click = [image.data_to_world((4, y, x))[1:] for y, x in ((7, 9), (23, 31))], (4, 33, 48)
    user.mouse(*box)  # the next comes before this is answered
    assert "lesser way" in user.point(image.data_to_world(click)[1:])
    painted = widget.seeds.value
    assert painted.name == "movie painted" and viewer.scene.camera.center == centre
    assert iou(painted.data[4], blobs.truth[4]) > 0.85 and not np.delete(painted.data, 4, 0).any()
    user.press(widget, widget.undo_button)
    assert np.unique(painted.data).tolist() == [0, 1]
    user.press(widget, widget.redo_button)
    if not where:
        assert iou(user.segment()[1].data, blobs.truth) > 0.8 and widget.mouse.tool is None


def test_clicks_mend_a_result_one_step_each(user, viewer, blobs, layer, iou):
    widget, before = user.widget(), layer.data.copy()
    take(user, Qt.Key.Key_T)
    user.point((5, 21), (25, 40))
    assert layer.data[5, :, 21:][:25].max() == 0 and result_of(viewer).corrected == {(1, 5)}
    take(user, Qt.Key.Key_A)
    user.point((15, 25))
    assert iou(layer.data[5] == 1, blobs.truth[5] == 1) > 0.85
    take(user, Qt.Key.Key_T)
    user.point((33, 54))
    assert layer.data[5, 33, 54] == 0 and result_of(viewer).corrected == {(1, 5), (2, 5)}
    for name in "click", "click", "box":
        assert user.press(widget, widget.undo_button) == f"Took back: {name}."
    np.testing.assert_array_equal(layer.data, before)


def test_a_new_object_on_a_result_gets_a_label_that_was_never_used(user, viewer, blobs, layer, iou):
    widget = user.widget()
    user.mouse((33, 49))
    user.press(widget, widget.edits.buttons["Delete"])
    take(user, Qt.Key.Key_D)
    assert "outside the picture" in user.point((-1.5, 30), fails=True)
    user.point((33, 49))
    user.mouse((15, 21), button=Qt.MouseButton.RightButton)
    assert layer.selected_label == 1
    user.press(widget, widget.update_button)
    assert iou(layer.data == 3, blobs.truth == 2) > 0.8


def test_a_new_object_keeps_clear_of_the_labels_painted_in_any_frame(user, viewer, blobs):
    viewer.add_image(blobs.images)
    painted = viewer.add_labels(blobs.seeds.copy())
    viewer.dims.set_point(0, 4)
    take(user, Qt.Key.Key_D)
    user.point((15, 20))
    painted.paint((9, 40, 8), 7)
    user.point((33, 48))
    assert np.unique(painted.data[4]).tolist() == [0, 3, 8]


def test_a_tool_gives_way_to_naparis_own(user, viewer, layer):
    widget, keys = user.widget(), dict(layer.keymap)
    user.press(widget, widget.pointing.buttons["Add"])
    layer.mode = "paint"
    assert not widget.pointing.buttons["Add"].isChecked() and layer.keymap == keys
    user.press(widget, widget.pointing.buttons["Add"])
    viewer.layers.selection.active = viewer.layers["movie"]
    assert widget.mouse.tool is None


def test_a_download_shows_its_progress_and_after_cancel_pointing_does_without(
    user, viewer, blobs, monkeypatch
):
    import huggingface_hub

    line = threading.Event()

    def download(*_, tqdm_class, **__):
        tqdm_class(disable=True).update(39_000_000)
        line.wait(60)
        raise OSError("no connection")

    monkeypatch.delenv(pretrained.AUTO_VARIABLE)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(pretrained.weights, "_cached", lambda: None)
    monkeypatch.setattr(pretrained.weights, "_failure", None)
    viewer.add_image(blobs.images)
    viewer.dims.set_point(0, 0)
    widget = user.widget()
    user.key(Qt.Key.Key_D)
    user.until(lambda: widget.progress.text() == "Downloading the network: 39 of 156 MB")
    user.click(widget.cancel_button)
    assert "lesser way" in user.point((15, 16))
    line.set()
    widget.settings.fields["pretrained"].value = "on"
    assert "could not be downloaded: no connection" in user.point((33, 44), fails=True)


def test_the_network_outlines_a_box(user, viewer, blobs, iou, network):
    viewer.add_image(blobs.images)
    viewer.dims.set_point(0, 0)
    take(user, Qt.Key.Key_D)
    assert user.point((7, 5), (23, 27)) == ""
    assert iou(user.widget().seeds.value.data[0], blobs.truth[0] == 1) > 0.8


@pytest.mark.parametrize("kind", ["points", "shapes"])
def test_a_points_or_shapes_layer_serves_as_seeds(user, viewer, blobs, iou, kind):
    viewer.add_image(blobs.images)
    boxes = [
        [(0, y + dy, x + dx) for dy, dx in ((-8, -11), (-8, 11), (8, 11), (8, -11))]
        for y, x in ((15, 16), (33, 44))
    ]
    marks = (
        viewer.add_points(np.mean(boxes, axis=1)) if kind == "points" else viewer.add_shapes(np.array(boxes))
    )
    user.workspace.add_model("blobs", blobs.model)
    widget, layer = user.segment()
    assert widget.seeds.value is marks and "lesser way" in widget.message.text()
    assert iou(layer.data, blobs.truth) > 0.8
