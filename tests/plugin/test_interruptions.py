"""A run always ends cleanly. pytest-qt fails a test on any traceback in a Qt callback."""

import napari
import numpy as np
import pytest

from napari_shape_dynamics.plugin import result_of
from napari_shape_dynamics.plugin.workspace import PLUGIN, Workspace
from napari_shape_dynamics.workflows.runs import Run


def start(user):
    """A run that the `gate` holds part-way."""

    def held():
        pending = user.workspace.overlay and user.workspace.overlay.result.pending
        return pending and len(pending[1]) <= 8

    widget = user.widget()
    user.click(widget.segment_button)
    user.until(lambda: widget.failed or held())
    assert not widget.segment_button.isEnabled(), widget.message.text()
    return widget, user.viewer.layers[-1]


def test_cancel_does_not_wait_for_the_tracker_and_resume_finishes(user, viewer, gate, blobs, iou):
    user.open_blobs()
    widget, layer = start(user)
    done = layer.data.copy()
    widget.cancel_button.click()
    assert widget.task is None and widget.segment_button.isEnabled()
    assert done.any(axis=(1, 2)).sum() >= 4 and not result_of(viewer).complete
    np.testing.assert_array_equal(layer.data, done)
    assert "unfinished" in widget.results.state.text()
    gate.set()
    user.press(widget, widget.resume_button)
    assert result_of(viewer).complete and not widget.resume_button.isEnabled()
    assert iou(layer.data, blobs.truth) > 0.85


@pytest.mark.parametrize("name", ["movie", "seeds", "movie outlines"])
def test_removing_a_layer_stops_the_run(user, viewer, gate, name):
    user.open_blobs()
    widget, _ = start(user)
    viewer.layers.remove(name)
    gate.set()
    assert f"{name!r} was removed" in user.wait(widget)
    assert widget.segment_button.isEnabled() and not widget.cancel_button.isVisible()


def test_layers_can_be_removed_after_the_brush_was_used(user, viewer, qtbot):
    """napari alone would crash here, on Mesa's drivers."""
    _, seeds = user.open_blobs()
    seeds.mode = "paint"
    widget, _ = user.segment()
    viewer.layers.clear()
    qtbot.wait(100)
    assert not widget.results.isVisible()


def test_renaming_layers_does_not_disturb_the_run(user, viewer, gate):
    user.open_blobs()
    widget, _ = start(user)
    for layer in viewer.layers:
        layer.name += " <b>2"
    gate.set()
    user.wait(widget)
    assert result_of(viewer).complete
    assert widget.image.currentText() == "movie <b>2"
    assert widget.results.choice.currentText() == "movie outlines <b>2"


def test_a_file_dropped_during_a_run_does_not_stop_it(user, viewer, gate, blobs, tmp_path):
    blobs.model.save(tmp_path / "model.npz")
    user.open_blobs()
    widget, _ = start(user)
    viewer.open(tmp_path / "model.npz", plugin=PLUGIN)
    assert "busy" in widget.message.text()
    gate.set()
    user.wait(widget)
    assert result_of(viewer).complete


def test_closing_the_dock_stops_the_run_and_a_new_one_resumes_it(user, viewer, gate):
    user.open_blobs()
    widget, _ = start(user)
    viewer.window.remove_dock_widget(widget)
    assert widget.task is None
    gate.set()
    again = user.widget()
    user.press(again, again.resume_button)
    assert result_of(viewer).complete


def test_closing_the_viewer_stops_the_run(user, gate, qtbot):
    user.viewer = napari.Viewer()
    user.workspace = Workspace.of(user.viewer)
    user.open_blobs()
    widget, _ = start(user)
    result = user.workspace.overlay.result
    user.viewer.close()
    gate.set()
    qtbot.wait(100)
    assert widget.task is None and not result.complete


def test_a_fault_in_the_tracker_is_shown_and_frees_the_buttons(user, monkeypatch):
    def broken(run):
        raise RuntimeError("out of order")

    reported = []
    monkeypatch.setattr(Run, "updates", broken)
    monkeypatch.setattr(
        type(napari.utils.notifications.notification_manager),
        "receive_error",
        lambda *a: reported.append(a[2]),
    )
    user.open_blobs()
    widget = user.widget()
    assert user.press(widget, widget.segment_button, fails=True) == "RuntimeError: out of order"
    assert widget.segment_button.isEnabled() and len(reported) == 1


def test_a_stroke_during_a_run_is_kept_even_before_the_mouse_is_let_go(user, viewer, gate):
    user.open_blobs()
    widget, layer = start(user)
    viewer.dims.set_point(0, 10)
    with layer.block_history():
        layer.paint((10, 15, 33), 1)
        stroke = layer.data[10] == 1
        gate.set()
        user.wait(widget)
    np.testing.assert_array_equal(layer.data[10] == 1, stroke)
    assert result_of(viewer).outlines[1][10].status == "painted"
