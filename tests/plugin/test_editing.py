"""Edits of tracks, Undo, the review list and the plots' clicks, on a finished result."""

from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt

from napari_shape_dynamics.plugin import result_of
from napari_shape_dynamics.plugin.weights_widget import ALL, TREE

CONTROL = Qt.KeyboardModifier.ControlModifier


def edit(user, name):
    widget = user.widget()
    return user.press(widget, widget.edits.buttons[name])


def frames_of(user, layer, label):
    np.testing.assert_array_equal(result_of(user.viewer).labels, layer.data)
    return np.flatnonzero((layer.data == label).any((1, 2))).tolist()


@pytest.mark.parametrize(
    ("name", "left"), [("Starts here", range(5, 12)), ("Ends here", range(6)), ("Delete", [])]
)
def test_an_edit_acts_on_the_clicked_object_and_is_taken_back_whole(user, viewer, layer, name, left):
    before, widget = layer.data.copy(), user.widget()
    user.mouse((33, 49))
    assert widget.edits.about.text() == "Object 2, frames 0 to 11"
    edit(user, name)
    assert frames_of(user, layer, 2) == list(left) and len(frames_of(user, layer, 1)) == 12
    user.press(widget, widget.undo_button)
    assert not result_of(viewer).edits
    np.testing.assert_array_equal(layer.data, before)
    user.press(widget, widget.redo_button)
    assert frames_of(user, layer, 2) == list(left)


def test_swap_and_join_ask_for_the_other_object(user, viewer, layer):
    before, widget = layer.data.copy(), user.widget()
    edit(user, "Swap")
    assert "click the object that should be 1" in widget.hint.text()
    assert "no other object there" in user.point((44, 5), fails=True)
    assert user.point((33, 49)) == "Now 1 and 2 are swapped from frame 5."
    result_of(viewer)
    np.testing.assert_array_equal(layer.data[5:] == 1, before[5:] == 2)
    np.testing.assert_array_equal(layer.data[:5], before[:5])
    edit(user, "Join")
    user.key(Qt.Key.Key_Escape)
    assert widget.mouse.tool is None and layer.cursor == "standard"
    edit(user, "Join")
    user.point((15, 21))
    assert list(result_of(viewer).outlines) == [1]


def test_a_division_reaches_the_tree_and_the_tracks_layer(user, viewer, layer, qtbot):
    widget, plots = user.widget(), user.widget("Mode weights")
    user.choose(widget, widget.results.layers_button, "Tracks")
    assert edit(user, "Divides here") == "Now 1 divides into 3 and 4 in frame 5."
    assert widget.edits.about.text() == "Object 1, frames 0 to 4, mother of 3 and 4"
    assert widget.main_button is widget.update_button
    user.until(lambda: viewer.layers["movie outlines tracks"].graph == {3: [1], 4: [1]})
    plots.column.pick(TREE)
    user.drawn(plots.lineage)
    qtbot.mouseClick(plots.lineage, Qt.MouseButton.LeftButton, pos=plots.lineage.point_of(2, 9).toPoint())
    assert (layer.selected_label, viewer.dims.point[0]) == (2, 9)


def test_a_daughter_asks_for_her_mother(user, viewer, layer):
    edit(user, "Starts here")
    edit(user, "Divides here")
    assert viewer.dims.point[0] == 4 and "Click its mother" in user.widget().hint.text()
    user.point((33, 48))
    assert result_of(viewer).parents == {1: 2, 3: 2} and viewer.dims.point[0] == 5


def test_a_click_on_a_curve_selects_its_object(user, viewer, layer, qtbot):
    plots = user.widget("Mode weights")
    plots.label.pick(ALL)
    plots.column.pick("centroid_y")
    for label, share in (2, 0.25), (1, 0.85):
        user.drawn(plots.timeline)
        place = QPoint(round(plots.timeline.x_of(7)), round(share * plots.timeline.height()))
        qtbot.mouseClick(plots.timeline, Qt.MouseButton.LeftButton, pos=place)
        assert (layer.selected_label, viewer.dims.point[0], plots.label.value) == (label, 7, ALL)


def test_the_keys_undo_strokes_and_updates_in_their_order(user, viewer, layer, qtbot):
    widget, states = user.widget(), [layer.data.copy()]
    for point in (5, 23, 21), (5, 26, 21), None:
        layer.paint(point, 1) if point else user.key(Qt.Key.Key_U)
        qtbot.wait(10)
        user.wait(widget)
        states.append(layer.data.copy())
    assert widget.undo_button.toolTip() == "Take back: Update (Ctrl+Z)."
    for state, waiting in zip(states[-2::-1], (True, True, False), strict=True):
        user.key(Qt.Key.Key_Z, CONTROL)
        assert bool(result_of(viewer).corrected) == waiting == (widget.main_button is widget.update_button)
        np.testing.assert_array_equal(layer.data, state)
    assert not widget.undo_button.isEnabled()
    for state in states[1:]:
        user.key(Qt.Key.Key_Z, CONTROL | Qt.KeyboardModifier.ShiftModifier)
        result_of(viewer)
        np.testing.assert_array_equal(layer.data, state)


def test_the_review_list_is_worked_off(user, viewer, layer):
    widget, overlay = user.widget(), user.workspace.overlay
    with overlay.changing("doubts"):
        for track in overlay.result.outlines.values():
            track.update({t: replace(own, confidence=0.9, flag="") for t, own in track.items()})
        for label, frame, changes in (1, 3, {"confidence": 0.5}), (2, 8, {"flag": "shatters"}):
            overlay.result.put(label, frame, replace(overlay.result.outlines[label][frame], **changes))
    assert user.listed() == ["Frame 8, object 2: shatters", "Frame 3, object 1: unsure of its outline"]
    assert widget.review.left.text() == "2 left to check" and widget.main_button is widget.review.next_button

    def place():
        return viewer.dims.point[0], layer.selected_label

    user.key(Qt.Key.Key_N)
    assert place() == (8, 2)
    user.click(widget.review.next_button)
    assert place() == (3, 1)
    user.click(widget.review.previous_button)
    user.key(Qt.Key.Key_R)
    user.until(lambda: place() == (3, 1))
    assert widget.review.left.text() == "1 left to check" and not result_of(viewer).corrected
    layer.paint((3, 22, 19), 1)
    user.until(lambda: widget.review.left.text() == "Nothing is left to check.")
    assert widget.main_button is widget.update_button


@pytest.mark.filterwarnings("ignore:Contours are not displayed")  # napari slices before it tells a plugin
def test_outlines_are_contours_with_the_selected_one_in_yellow(user, viewer, layer):
    layer.selected_label = 2
    assert layer.contour == 1 and layer.get_color(2).tolist() == [1, 1, 0, 1] != layer.get_color(1).tolist()
    viewer.dims.ndisplay = 3
    assert layer.contour == 0
    viewer.dims.ndisplay, viewer.scene.camera.zoom = 2, 0.7
    assert layer.contour == 2
    layer.contour, viewer.scene.camera.zoom = 0, 5
    assert layer.contour == 0
