import nibabel
import numpy as np
import pytest
import tifffile
from npe2 import PluginManager

import napari_shape_dynamics as nsd
from benchmarks.vendor_files import write_czi
from napari_shape_dynamics import io
from napari_shape_dynamics.plugin import readers, result_of
from napari_shape_dynamics.plugin.placement import current_frame, look_at
from napari_shape_dynamics.plugin.workspace import PLUGIN


@pytest.fixture
def movie_file(blobs, tmp_path):
    metadata = {"axes": "TYX", "unit": "um", "finterval": 2.0}
    tifffile.imwrite(tmp_path / "film.tif", blobs.images, imagej=True, resolution=(4, 4), metadata=metadata)
    return tmp_path / "film.tif"


def test_tiffs_and_folders_keep_their_readers(viewer, tmp_path):
    def claimed(path):
        return PLUGIN in {
            reader.plugin_name for reader in PluginManager.instance().iter_compatible_readers(path)
        }

    assert not any(map(claimed, ("a.tif", "a.ome.tif", "a.zarr", "a.png", str(tmp_path))))
    assert all(map(claimed, ("a.avi", "a.MP4", "a.nii.gz", "a.npz", "a.nd2", "a.dcm")))


def test_a_dropped_model_is_loaded_and_a_foreign_file_left_to_other_readers(user, viewer, blobs, tmp_path):
    blobs.model.save(tmp_path / "mine.npz")
    assert viewer.open(tmp_path / "mine.npz", plugin=PLUGIN) == []
    widget = user.widget()
    user.wait(widget)
    assert widget.model.value.model.fingerprint == blobs.model.fingerprint
    np.savez(tmp_path / "other.npz", a=1)
    assert readers.get_reader(str(tmp_path / "other.npz")) is None


def test_calibrated_files_in_every_export_and_back_the_next_day(user, viewer, blobs, movie_file, tmp_path):
    tifffile.imwrite(tmp_path / "painted.tif", blobs.seeds)
    user.workspace.add_model("blobs", blobs.model)
    widget = user.widget()
    user.answer_dialogs(movie_file)
    user.choose(widget, widget.files.image_button, "Movie file")
    user.answer_dialogs(tmp_path / "painted.tif")
    user.choose(widget, widget.files.labels_button, "Labels from a file")
    _, layer = user.segment()
    for own in viewer.layers:
        np.testing.assert_allclose(own.scale, (2, 0.25, 0.25))
        assert [str(unit) for unit in own.units] == ["second", "micrometer", "micrometer"]
    layer.paint((5, 24, 21), 1)
    for known in io.FORMATS.values():
        user.answer_dialogs(tmp_path / known.file)
        user.choose(widget, widget.results.export_button, known.title)
        assert (tmp_path / known.file).exists()
    user.answer_dialogs(tmp_path)
    assert "not empty" in user.choose(widget, widget.results.export_button, "Cell Tracking", fails=True)
    labels = layer.data.copy()
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "labels.tif"), labels)

    viewer.layers.clear()
    viewer.open(tmp_path / "result.npz", plugin=PLUGIN)
    user.wait(widget)
    np.testing.assert_array_equal(viewer.layers["film"].data[3], blobs.images[3])
    np.testing.assert_array_equal(viewer.layers["film outlines"].data, labels)
    user.drawn(user.widget("Mode weights").timeline)
    for button in (widget.update_button, widget.segment_button):
        user.press(widget, button)
        assert {t: set(own) for t, own in result_of(viewer).seeds.items()} == {0: {1, 2}, 5: {1}}
    viewer.layers[-1].paint((9, 24, 25), 1)
    user.press(widget, widget.segment_button)
    assert set(result_of(viewer).seeds) == {0, 5, 9}

    (video,) = viewer.open(tmp_path / "outlines.mp4", plugin=PLUGIN)
    assert video.rgb and video.data.shape[0] == 12 and not isinstance(video.data, np.ndarray)


def test_a_file_with_doubtful_axes_opens_and_the_widget_asks(user, viewer, blobs, tmp_path):
    dim = np.stack([blobs.images // 8] * 5, 1)
    tifffile.imwrite(tmp_path / "stack.tif", dim, photometric="minisblack")
    widget = user.widget()
    user.answer_dialogs(tmp_path / "stack.tif")
    user.choose(widget, widget.files.image_button, "Movie file")
    assert "TZYX or TCYX" in widget.reading.text() and widget.axes.isVisibleTo(widget)
    assert viewer.layers[0].contrast_limits == [dim[6].min(), dim[6].max()]
    widget.axes.setText("tzyx")
    assert widget.reading.text().startswith("Axes TZYX: 12 frames of 5")


def test_one_picture_of_labels_stands_for_the_first_frame(user, viewer, blobs, tmp_path):
    tifffile.imwrite(tmp_path / "first.tif", blobs.seeds[0] * np.uint32(70_000))
    viewer.add_image(blobs.images)
    widget = user.widget()
    user.answer_dialogs(tmp_path / "first.tif")
    user.choose(widget, widget.files.labels_button, "Labels from a file")
    np.testing.assert_array_equal(viewer.layers[-1].data, blobs.seeds * np.uint32(70_000))
    assert "frame 0" not in widget.reading.text()
    widget.seeds.pick(viewer.add_labels(blobs.seeds[0], name="flat"))
    assert "'flat' is one picture, so it stands for frame 0" in widget.reading.text()


def test_a_damaged_video_is_refused_by_name(viewer, tmp_path):
    (tmp_path / "cut.avi").write_bytes(b"RIFF")
    with pytest.raises(nsd.InputError, match="cut.avi"):
        viewer.open(tmp_path / "cut.avi", plugin=PLUGIN)


def test_a_result_whose_movie_is_gone_opens_and_takes_another_copy(user, viewer, blobs, tmp_path):
    io.save_result(nsd.segment(blobs.images, blobs.model, blobs.seeds), tmp_path / "result.npz")
    widget = user.widget()
    user.answer_dialogs(tmp_path / "result.npz")
    assert "was not found" in user.choose(widget, widget.files.image_button, "Saved result")
    viewer.layers[0].paint((5, 24, 21), 1)
    assert "no image layer" in user.press(widget, widget.update_button, fails=True)
    viewer.add_image(blobs.images)
    user.press(widget, widget.update_button)
    assert not result_of(viewer).corrected


def test_the_user_picks_a_series_and_its_times_reach_the_result(user, viewer, blobs, tmp_path, monkeypatch):
    pixels = np.stack([0 * blobs.images, blobs.images], 1)[:, :, None, None].astype(np.uint16)
    seconds = [*range(11), 20]
    write_czi(tmp_path / "plate.czi", pixels, seconds)
    monkeypatch.setattr(readers.QInputDialog, "getItem", lambda *given: (given[3][1], False))
    assert viewer.open(tmp_path / "plate.czi", plugin=PLUGIN) == []
    monkeypatch.setattr(readers.QInputDialog, "getItem", lambda *given: (given[3][1], True))
    widget = user.widget()
    user.answer_dialogs(tmp_path / "plate.czi")
    user.choose(widget, widget.files.image_button, "Movie file")
    (dropped,) = viewer.open(tmp_path / "plate.czi", plugin=PLUGIN)
    for layer in viewer.layers[0], dropped:
        np.testing.assert_array_equal(layer.data[3], blobs.images[3])
    movie = nsd.prepare(dropped, blobs.model, blobs.seeds).movie
    assert (movie.series, movie.frame_times.tolist()) == (1, seconds)


def test_a_float_nifti_mask_opens_as_labels_on_its_movie(viewer, blobs, tmp_path):
    affine = np.diag([0.5, 0.5, 1, 1])
    nibabel.save(nibabel.Nifti1Image(blobs.images.T.astype(np.float32), affine), tmp_path / "movie.nii")
    mask = nibabel.Nifti1Image(blobs.seeds.T.astype(np.float32), affine)
    nibabel.save(mask.as_reoriented(np.array([(0, 1), (1, -1), (2, 1)])), tmp_path / "mask.nii")
    image, labels = (viewer.open(tmp_path / name, plugin=PLUGIN)[0] for name in ("movie.nii", "mask.nii"))
    assert (type(image).__name__, type(labels).__name__) == ("Image", "Labels")
    np.testing.assert_array_equal(labels.data, blobs.seeds)
    np.testing.assert_array_equal(labels.scale, image.scale)


def test_layers_in_different_units_agree_on_frames_and_pixels(viewer, blobs):
    image = viewer.add_image(blobs.images, scale=(2, 0.5, 0.5), units=("min", "um", "um"))
    seeds = viewer.add_labels(blobs.seeds, scale=(120, 500, 500), units=("s", "nm", "nm"))
    assert list(nsd.prepare(image, blobs.model, seeds).seeds) == [0]
    look_at(viewer, image, "TYX", {"T": 5})
    assert viewer.dims.point[0] == pytest.approx(600)
    assert current_frame(viewer, image, "TYX") == current_frame(viewer, seeds, "TYX") == 5
    seeds.scale = 120, 0.5, 0.5
    with pytest.raises(nsd.InputError, match="same grid"):
        nsd.prepare(image, blobs.model, seeds)
