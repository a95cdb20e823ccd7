import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.plugin import result_of


def painted(viewer, frame=5):
    result = result_of(viewer)
    np.testing.assert_array_equal(viewer.layers["movie outlines"].data, result.labels)
    return {label for label, outline in result.at(frame).items() if outline.status == "painted"}


def test_painting_and_erasing_survive_every_later_run(user, viewer):
    user.open_blobs()
    widget, layer = user.segment()
    assert "no new correction" in user.press(widget, widget.update_button, fails=True)
    layer.paint((5, 24, 21), 1)
    layer.fill((8, 33, 52), 0)
    wanted, other = layer.data[5] == 1, layer.data == 2
    user.until(lambda: "2 corrections" in widget.hint.text())
    assert (painted(viewer, 5), painted(viewer, 8)) == ({1}, {2})
    for title in ("", "Track again", "Segment", "Segment"):
        user.choose(widget, widget.more_button, title) if title else user.press(widget, widget.update_button)
        data, outlines = viewer.layers[-1].data, result_of(viewer).outlines
        np.testing.assert_array_equal(data[5] == 1, wanted)
        assert other[8].sum() == (data[8] == 2).sum() == 0
        assert outlines[2][5].status != "painted" and outlines[1][8].status != "painted"
    assert [own.visible for own in viewer.layers] == [True, True, False, False, True]


def test_a_stroke_made_while_segment_prepares_is_carried_over(user, viewer):
    user.open_blobs()
    widget, layer = user.segment()
    widget.segment_button.click()
    layer.paint((5, 24, 21), 1)
    user.wait(widget)
    assert viewer.layers[-1] is not layer and result_of(viewer).outlines[1][5].status == "painted"
    np.testing.assert_array_equal(viewer.layers[-1].data[5] == 1, layer.data[5] == 1)


def test_corrections_on_any_earlier_result_are_carried_over(user, viewer):
    user.open_blobs()
    (_, first), (_, second) = user.segment(), user.segment()
    first.visible = True
    first.paint((5, 24, 21), 1)
    second.fill((8, 33, 52), 0)
    user.segment()
    assert {t: set(own) for t, own in result_of(viewer).seeds.items()} == {0: {1, 2}, 5: {1}, 8: {2}}


def test_update_redoes_only_the_corrected_object(user, viewer, layer):
    before = dict(result_of(viewer).outlines[2]), dict(result_of(viewer).outlines[1])
    layer.paint((5, 22, 21), 1)
    widget = user.widget()
    user.press(widget, widget.update_button)
    assert result_of(viewer).outlines[2] == before[0]
    assert result_of(viewer).outlines[1][7] is not before[1][7]


def test_undo_and_redo_step_through_strokes(user, viewer, layer):
    states = [layer.data.copy()]
    for point, label in (((5, 22, 21), 1), ((5, 33, 49), 1), ((5, 38, 49), 0)):
        layer.paint(point, label)
        painted(viewer)
        states.append(layer.data.copy())
    # Painting 1 over 2 leaves 2 a prediction; erasing part of 2 does not.
    expected = [set(), {1}, {1}, {1, 2}]
    for step, index in [*((layer.undo, i) for i in (2, 1, 0)), *((layer.redo, i) for i in (1, 2, 3))]:
        step()
        assert painted(viewer) == expected[index]
        np.testing.assert_array_equal(layer.data, states[index])
        assert bool(result_of(viewer).corrected) == bool(index)


def test_undoing_strokes_that_lie_over_each_other_leaves_nothing_painted(user, viewer, layer):
    before = layer.data.copy()
    for point, label in (((5, 11, 22), 3), ((5, 9, 24), 1)):
        layer.paint(point, label)
        assert label in painted(viewer)
    for left in ({3}, set()):
        layer.undo()
        assert painted(viewer) == left
    np.testing.assert_array_equal(layer.data, before)


def test_undo_after_update_is_noticed_and_leaves_no_hole(user, viewer, layer):
    before = layer.data[5] == 1
    layer.paint((5, 22, 21), 1)
    widget = user.widget()
    user.press(widget, widget.update_button)
    layer.undo()
    user.until(
        lambda: "1 painted frame" in widget.results.state.text() and "1 correction" in widget.hint.text()
    )
    assert painted(viewer) == set()
    np.testing.assert_array_equal(layer.data[5] == 1, before)


def test_an_undo_in_a_frame_that_is_not_shown_is_noticed(user, viewer, layer):
    for frame in (2, 9):
        layer.paint((frame, 22, 16 + frame), 1)
    assert result_of(viewer).corrected == {(1, 2), (1, 9)}
    layer.undo()
    layer.undo()
    assert painted(viewer, 2) == painted(viewer, 9) == result_of(viewer).corrected == set()


def test_a_new_label_is_tracked_and_undoing_it_removes_it(user, viewer, layer):
    layer.data_setitem(tuple(np.mgrid[5:6, 40:44, 4:8].reshape(3, -1)), 9)
    assert painted(viewer) == {9}
    layer.undo()
    assert painted(viewer) == set() and 9 not in result_of(viewer).outlines


def test_an_object_that_was_left_out_is_followed_from_the_result(user, viewer, blobs, iou):
    _, seeds = user.open_blobs()
    seeds.fill((0, 33, 44), 0)
    widget, layer = user.segment()
    layer.data_setitem(np.nonzero((blobs.truth == 2) & (np.arange(12) == 6)[:, None, None]), 2)
    user.press(widget, widget.update_button)
    assert iou(layer.data, blobs.truth) > 0.85


def test_one_fill_through_time_erases_an_object_for_good(user, viewer, layer):
    before = layer.data.copy()
    layer.n_edit_dimensions = 3
    layer.fill((5, 33, 49), 0)
    widget = user.widget()
    user.until(lambda: "12 corrections" in widget.hint.text())
    user.choose(widget, widget.more_button, "Track again")
    assert np.unique(layer.data).tolist() == [0, 1]
    layer.undo()
    user.until(lambda: "1 painted frame," in widget.results.state.text())
    assert painted(viewer) == set() and painted(viewer, 0) == {1, 2}
    np.testing.assert_array_equal(layer.data == 2, before == 2)


def test_optional_layers_follow_corrections(user, viewer, layer):
    widget = user.widget()
    for title in ("Tracks", "Probability", "Parts"):
        user.choose(widget, widget.results.layers_button, title)
    tracks = viewer.layers["movie outlines tracks"]
    tracks.color_by = "confidence"
    layer.paint((5, 26, 21), 1)
    user.press(widget, widget.update_button)
    result, layers = result_of(viewer), viewer.layers
    user.until(lambda: np.array_equal(tracks.data, result.tracks()[0]))
    np.testing.assert_array_equal(layers["movie outlines probability"].data, result.probability)
    np.testing.assert_array_equal(layers["movie outlines inferred"].data, result.inferred)
    assert tracks in layers and tracks.color_by == "confidence" and tracks.features["confidence"][5] == 1
    assert layers.selection.active is layer and widget.image.value is layers["movie"]


def test_what_a_script_does_to_a_result_does_not_pass_for_strokes(user, viewer, layer):
    result_of(viewer).correct(2, 5, None)
    layer.paint((5, 22, 21), 1)
    assert painted(viewer) == {1}


def test_a_layer_that_gets_other_data_is_no_longer_a_result(viewer, layer):
    layer.data = np.zeros((3, 5, 5), int)
    with pytest.raises(nsd.InputError, match="not a result"):
        result_of(viewer, layer)
