"""Each state has one main button, and nothing of a closed movie lingers."""

from qtpy.QtWidgets import QComboBox, QPushButton

from napari_shape_dynamics.plugin import result_of
from napari_shape_dynamics.plugin.controls import MAIN_STYLE


def main(widget):
    (shown,) = [own for own in widget.findChildren(QPushButton) if MAIN_STYLE in own.styleSheet()]
    assert shown.isVisibleTo(widget) and shown.isEnabled() and widget.hint.text()
    runs = widget.segment_button, widget.update_button, widget.resume_button
    assert sum(own.isVisibleTo(widget) for own in runs) == 1
    return shown.text()


def test_the_main_button_follows_the_work(user, viewer, blobs, tmp_path):
    widget = user.widget()
    assert main(widget) == "Open"
    viewer.add_image(blobs.images)
    assert main(widget).startswith("New object")
    seeds = viewer.add_labels(blobs.seeds.copy())
    user.workspace.add_model("blobs", blobs.model)
    assert main(widget) == "Segment"
    _, layer = user.segment()
    assert user.listed() == [] and main(widget) == "Save" and seeds.visible
    layer.paint((5, 22, 21), 1)
    user.until(lambda: widget.main_button is widget.update_button)
    assert main(widget) == "Update"
    user.press(widget, widget.update_button)
    widget.settings.fields["max_gap"].value = 4
    assert main(widget) == "Update" and "new settings" in widget.hint.text()
    user.press(widget, widget.update_button)
    assert result_of(viewer).settings.max_gap == 4 and len(viewer.layers) == 3
    widget.model.pick(None)
    assert main(widget) == "Segment"
    widget.model.pick(user.workspace.models[0])
    assert main(widget) != "Segment"
    seeds.paint((0, 40, 8), 3)
    assert main(widget) == "Segment"


def test_models_and_messages_go_with_their_movie(user, viewer, blobs, tmp_path):
    viewer.add_image(blobs.images, name="movie")
    viewer.add_labels(blobs.truth[:6], name="saved")
    fit = user.widget("Fit shape prior")
    user.press(fit, fit.fit_button)
    user.answer_dialogs(tmp_path / "model.npz")
    user.press(fit, fit.model.save_button)
    viewer.add_labels(blobs.seeds)
    user.press(fit, fit.fit_button)
    widget, _ = user.segment()
    assert [entry.name for entry in user.workspace.models] == ["Model of saved", "Model of movie"]
    viewer.layers.clear()
    assert [entry.name for entry in user.workspace.models] == ["Model of saved"]
    assert widget.message.text() == fit.message.text() == ""


def test_naming_a_mode_leaves_the_result_current_and_undo_reaches_the_list_of_models(user, viewer, blobs):
    user.open_blobs()
    user.widget().model.pick(None)
    widget, _ = user.segment()
    plots = user.widget("Mode weights")
    plots.timeline.selected.emit(2, 5)
    plots.naming.mode.setEditText("resting")
    user.press(plots, plots.naming.name_button)
    assert "resting" in widget.model.value.model.mode_names and main(widget) != "Segment"
    user.press(widget, widget.undo_button)
    assert "resting" not in widget.model.value.model.mode_names


def test_ticking_find_new_on_a_result_finds_the_other_object(user, viewer, blobs, iou):
    user.open_blobs()[1].fill((0, 33, 44), 0)
    widget, layer = user.segment()
    assert list(result_of(viewer).outlines) == [1]
    widget.settings.fields["find_new"].value = True
    user.press(widget, widget.main_button)
    assert iou(layer.data > 0, blobs.truth > 0) > 0.8


def test_settings_are_in_plain_words(user):
    for widget in user.widget(), user.widget("Fit shape prior"):
        lists = widget.findChildren(QComboBox)
        assert not {"ar-mixture", "ar", "kde", "pca"} & {
            own.itemText(i) for own in lists for i in range(own.count())
        }
    assert user.widget().settings.fields["cores"].native.text() == "Automatic"
