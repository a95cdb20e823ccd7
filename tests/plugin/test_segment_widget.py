import dask.array as da
import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.plugin import placement, result_of
from napari_shape_dynamics.settings import SegmentSettings


def test_the_walker_sample_needs_only_fit_and_segment(user, viewer, walker_sample, iou):
    viewer.open_sample("napari-shape-dynamics", "walker")
    fit = user.widget("Fit shape prior")
    user.press(fit, fit.fit_button)
    assert "150 shapes" in fit.summary.text()
    _, layer = user.segment()
    assert iou(layer.data, walker_sample.truth) > 0.7
    assert (result_of(viewer).table["mode"] == walker_sample.true_modes).mean() > 0.9
    user.until(lambda: any(name.startswith("Mode weights") for name in viewer.window.dock_widgets))


def test_one_press_gives_what_a_script_gets_and_alters_no_input(user, viewer, blobs):
    image, seeds = user.open_blobs()
    widget = user.widget()
    widget.model.pick(None)
    _, layer = user.segment()
    np.testing.assert_array_equal(layer.data, nsd.segment(image, seeds=seeds).labels)
    np.testing.assert_array_equal(seeds.data, blobs.seeds)
    assert [entry.name for entry in user.workspace.models] == ["blobs", "Model of movie"]
    assert (widget.image.value, widget.seeds.value, widget.model.value) == (image, seeds, None)


def test_bad_input_is_explained_and_leaves_the_buttons_free(user, viewer, blobs):
    widget = user.widget()
    assert "no image layer" in user.press(widget, widget.segment_button, fails=True)
    viewer.add_image(blobs.images, name="movie")
    assert "nothing is painted" in user.press(widget, widget.segment_button, fails=True)
    assert "no labels to repair" in user.choose(widget, widget.more_button, "Repair", fails=True)
    widget.seeds.pick(viewer.add_labels(blobs.seeds[:5], name="short"))
    message = user.press(widget, widget.segment_button, fails=True)
    assert "'short'" in message and "'movie'" in message
    widget.labels.setText("one")
    assert "'one'" in user.press(widget, widget.segment_button, fails=True)
    assert len(viewer.layers) == 2


def test_a_second_movie_does_not_get_the_first_ones_seeds(user, viewer, blobs):
    image, seeds = user.open_blobs()
    widget = user.widget()
    widget.seeds.pick(seeds)
    second = viewer.add_image(blobs.images[::-1])
    assert (widget.image.value, widget.seeds.value) == (second, None)
    user.choose(widget, widget.files.labels_button, "Empty")
    assert widget.seeds.value is viewer.layers[-1] and widget.seeds.value.mode == "paint"
    widget.image.pick(image)
    assert widget.seeds.value is seeds


def test_a_range_and_chosen_labels_then_the_rest(user, viewer):
    user.open_blobs()
    widget = user.widget()
    widget.last.setValue(5)
    widget.labels.setText("2")
    assert "Only frames 0 to 5. Only labels 2." in widget.reading.text()
    _, layer = user.segment()
    assert [np.unique(frame).tolist() for frame in layer.data[[1, 5, 6]]] == [[0, 2], [0, 2], [0]]
    widget.last.setValue(11)
    widget.labels.clear()
    user.choose(widget, widget.more_button, "Track again")
    assert np.unique(layer.data[11]).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "where",
    [
        {"scale": (2.5, 0.5, 0.5), "translate": (10, -3, 7), "units": ("s", "um", "um")},
        {"scale": (2, 3, 3), "rotate": 30, "translate": (4, 0, 9)},
    ],
)
def test_outputs_overlay_a_transformed_image(user, viewer, where):
    image, _ = user.open_blobs(**where)
    widget, layer = user.segment()
    for title in ("Tracks", "Probability", "Parts"):
        user.choose(widget, widget.results.layers_button, title)
    for output in viewer.layers[2:]:
        np.testing.assert_allclose(output.data_to_world((7, 20, 30)), image.data_to_world((7, 20, 30)))
        assert output.units == image.units
    user.workspace.overlay.seek(7)
    assert image.world_to_data(viewer.dims.point)[0] == pytest.approx(7)


def test_an_overlay_shows_on_every_channel(user, viewer, blobs, iou):
    viewer.add_image(np.stack([blobs.images, 255 - blobs.images], 1), axis_labels=tuple("tcyx"))
    user.workspace.add_model("blobs", blobs.model)
    widget = user.widget()
    user.choose(widget, widget.files.labels_button, "Empty")
    widget.seeds.value.data[:, 0] = blobs.seeds
    assert "Axes TCYX: 12 frames" in widget.reading.text()
    _, layer = user.segment()
    assert iou(layer.data[:, 0], blobs.truth) > 0.8
    assert viewer.dims.nsteps[:2] == (12, 2)
    for channel in (0, 1):
        viewer.dims.set_point([0, 1], [5, channel])
        assert layer.get_value((5, channel, 15, 21), world=True) == 1


def test_a_level_of_a_lazy_pyramid_goes_to_compressed_storage(user, viewer, blobs, iou, monkeypatch):
    monkeypatch.setattr(placement, "MAX_PLAIN_BYTES", 0)
    large = da.from_array(blobs.images.repeat(2, 1).repeat(2, 2), chunks=(1, -1, -1))
    viewer.add_image([large, large[:, ::2, ::2]])
    viewer.add_labels(blobs.seeds.repeat(2, 1).repeat(2, 2))
    user.workspace.add_model("blobs", blobs.model)
    widget = user.widget()
    assert "96 \N{MULTIPLICATION SIGN} 144" in widget.reading.text()
    widget.level.pick(1)
    _, layer = user.segment()
    assert not isinstance(layer.data, np.ndarray)
    assert iou(layer.data[:], blobs.truth) > 0.8
    np.testing.assert_allclose([layer.scale, layer.translate], [(1, 2, 2), (0, 0.5, 0.5)])
    layer.paint((4, 44, 4), 1)
    assert result_of(viewer).outlines[1][4].status == "painted"


def test_volumes_with_thick_planes(user, viewer, iou):
    t, z, y, x = np.ogrid[:4, :9, :32, :36]
    truth = ((2 * (z - 4)) ** 2 + (y - 16) ** 2 + (x - 14 - t) ** 2 < 45).astype(np.uint8)
    images = 50 + 100 * truth + np.random.default_rng(0).normal(0, 5, truth.shape)
    viewer.add_image(images, scale=(1, 2, 1, 1))
    viewer.add_labels(truth * (t == 0), scale=(1, 2, 1, 1))
    widget, layer = user.segment()
    assert "Axes TZYX" in widget.reading.text()
    assert iou(layer.data, truth) > 0.75
    viewer.dims.set_point(1, 0)
    user.workspace.overlay.seek(2, label=1)
    assert viewer.dims.point[:2] == (2, 8)


def test_search_with_another_tools_probabilities(user, viewer, blobs):
    chance = viewer.add_image(0.05 + 0.9 * (blobs.truth > 0), name="chance")
    viewer.add_image(np.full_like(blobs.images, 7), name="blank", contrast_limits=(0, 9))
    user.workspace.add_model("blobs", blobs.model)
    user.widget().probability.pick(chance)
    _, layer = user.segment()
    assert np.mean((layer.data > 0) == (blobs.truth > 0)) > 0.98
    assert len(result_of(viewer).outlines) == 2


def test_another_tools_masks_are_linked_and_left_as_they_are(user, viewer, blobs, iou):
    theirs = np.where(blobs.truth, (blobs.truth + np.arange(12)[:, None, None]) % 5 + 1, 0)
    viewer.add_image(blobs.images)
    masks, widget = viewer.add_labels(theirs.copy()), user.widget()
    widget.candidates.pick(masks)
    assert widget.seeds.value is None and widget.main_button is widget.segment_button
    _, layer = user.segment()
    assert len(result_of(viewer).lineage) == 2 and iou(layer.data > 0, theirs > 0) > 0.95
    np.testing.assert_array_equal(masks.data, theirs)


def test_settings_go_through_the_fields_to_the_result(user, viewer):
    user.open_blobs()
    settings = user.widget().settings
    assert settings.value == SegmentSettings()
    settings.value = wanted = SegmentSettings(inference="paper", occlusion=False, max_gap=3, cores=1)
    user.segment()
    assert result_of(viewer).settings == wanted


def test_repair_lists_the_bad_frame_and_redoes_only_that(user, viewer, blobs, iou):
    spoiled = blobs.truth.copy()
    spoiled[6][spoiled[6] == 2] = 0
    viewer.add_image(blobs.images)
    labels = viewer.add_labels(spoiled.copy())
    widget = user.widget()
    user.choose(widget, widget.more_button, "Repair")
    repaired = viewer.layers[-1].data
    assert user.listed() == ["Frame 6, object 2: redone (missing)"]
    assert iou(repaired[6], blobs.truth[6]) > 0.85
    np.testing.assert_array_equal(np.delete(repaired, 6, 0), np.delete(spoiled, 6, 0))
    np.testing.assert_array_equal(labels.data, spoiled)
    assert labels.visible
    user.click(widget.review.next_button)
    assert (viewer.dims.point[0], viewer.layers[-1].selected_label) == (6, 2)
