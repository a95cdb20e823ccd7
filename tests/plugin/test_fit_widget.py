import numpy as np
from qtpy.QtCore import Qt

import napari_shape_dynamics as nsd


def test_stretches_named_from_the_slider_become_modes(user, viewer, blobs):
    labels = viewer.add_labels(blobs.truth, scale=(3, 1, 1), translate=(30, 0, 0))
    widget = user.widget("Fit shape prior")
    stretches = widget.stretches
    for frame, button in ((1, stretches.add_button), (0, stretches.first_button), (6, stretches.add_button)):
        viewer.dims.set_point(0, 30 + 3 * frame)
        user.press(widget, button)
    for row, name in enumerate(("in", "out")):
        stretches.table.item(row, 0).setText(name)
    assert stretches.names(labels) == ["in"] * 6 + ["out"] * 6
    user.press(widget, widget.fit_button)
    assert widget.model.value.model.fingerprint == nsd.fit(labels, modes=stretches.names(labels)).fingerprint
    assert user.widget().model.value is widget.model.value
    user.press(widget, stretches.last_button)
    viewer.dims.set_point(0, 30 + 3 * 4)
    user.press(widget, stretches.first_button)
    assert "overlap" in user.press(widget, widget.fit_button, fails=True)


def test_several_layers_and_bad_input(user, viewer, blobs):
    widget = user.widget("Fit shape prior")
    assert "No labels are ticked" in user.press(widget, widget.fit_button, fails=True)
    viewer.add_labels(np.zeros_like(blobs.truth), name="empty")
    assert "Paint" in user.press(widget, widget.fit_button, fails=True)
    viewer.layers.clear()
    viewer.add_image(blobs.images)
    viewer.add_labels(blobs.truth)
    viewer.add_labels(blobs.truth[:7], name="other")
    widget.training.table.item(1, 0).setCheckState(Qt.CheckState.Checked)
    assert "'other' has no image" in user.press(widget, widget.fit_button, fails=True)
    widget.training.table.cellWidget(1, 1).pick(None)
    widget.settings.fields["prior"].value = "pca"
    user.press(widget, widget.fit_button)
    assert "38 shapes in 4 tracks" in widget.summary.text() and widget.model.value.model.prior == "pca"


def test_check_save_and_load(user, viewer, blobs, tmp_path):
    labels = viewer.add_labels(blobs.truth)
    widget = user.widget("Fit shape prior")
    assert user.press(widget, widget.check_button) == nsd.check_model(labels).describe()
    user.press(widget, widget.fit_button)
    fitted = widget.model.value
    user.answer_dialogs(tmp_path / "mine")
    user.press(widget, widget.model.save_button)
    user.answer_dialogs(tmp_path / "mine.npz")
    user.press(widget, widget.model.load_button)
    assert widget.model.value.name == "mine"
    assert widget.model.value.model.fingerprint == fitted.model.fingerprint


def test_a_result_is_checked_on_its_painted_frames_only(user, viewer, blobs):
    _, seeds = user.open_blobs()
    seeds.data[6] = blobs.truth[6]
    user.segment()
    widget = user.widget("Fit shape prior")
    widget.settings.fields["appearance"].value = "histogram"
    widget.training.table.item(0, 0).setCheckState(Qt.CheckState.Checked)
    widget.training.table.item(1, 0).setCheckState(Qt.CheckState.Unchecked)
    assert [layer.name for layer in widget.training.pairs[0]] == ["movie outlines", "movie"]
    assert user.press(widget, widget.check_button).startswith("4 painted outlines")


def test_the_worm_sample_pairs_its_training_layers_and_cells_its_seeds(user, viewer):
    fit, segment = user.widget("Fit shape prior"), user.widget()
    for name, pair in (
        ("worm", ["worm training labels", "worm training movie"]),
        ("cells", ["cells seeds", "cells"]),
    ):
        viewer.open_sample("napari-shape-dynamics", name)
        assert [layer.name for layer in fit.training.pairs[0]] == pair
        assert (segment.image.value.name, segment.seeds.value.name) == (name, f"{name} seeds")
