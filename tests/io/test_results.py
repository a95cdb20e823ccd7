import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.layers import Image

import napari_shape_dynamics as nsd
from napari_shape_dynamics import io
from napari_shape_dynamics.storage.archive import archive_format, read_archive, write_archive
from napari_shape_dynamics.storage.result_format import RESULT_FORMAT


@pytest.fixture
def project(tmp_path, walker_sample, walker_model):
    """A folder with a movie, and a result on it that is half done and has been corrected."""
    folder = tmp_path / "project"
    folder.mkdir()
    about = {"axes": "TYX", "unit": "um", "finterval": 2}
    tifffile.imwrite(
        folder / "movie.tif", walker_sample.images[:10], imagej=True, resolution=(2, 2), metadata=about
    )
    result = nsd.segment(
        io.read_movie(folder / "movie.tif"), walker_model, walker_sample.truth[0], frames=range(6), max_gap=9
    )
    nsd.Run.over(result, range(6, 10))
    result.correct(1, 3, walker_sample.truth[3])
    result.correct(2, 1, None)
    io.save_result(result, folder / "out" / "result.npz")
    return folder, result


def test_a_reopened_result_is_the_same_and_goes_on_the_same(project):
    folder, result = project
    back = io.load_result(folder / "out" / "result.npz")
    assert (back.settings, back.model.fingerprint) == (result.settings, result.model.fingerprint)
    assert (back.corrected, back.complete, back.seeds[1][2].empty) == ({(1, 3), (2, 1)}, False, True)
    for t, outline in result.outlines[1].items():
        for name in {item.name for item in fields(outline)} - {"patch", "derived"}:
            np.testing.assert_array_equal(getattr(back.outlines[1][t], name), getattr(outline, name))
    for own in result, back:
        nsd.resume(nsd.update(own))
    assert back.labels[9].any()
    assert np.array_equal(back.labels, result.labels)
    pd.testing.assert_frame_equal(back.table, result.table)
    pd.testing.assert_frame_equal(back.weights, result.weights)


def test_the_movie_is_found_after_the_project_moves_and_asked_for_once_it_is_gone(project, walker_sample):
    folder, result = project
    copy = shutil.copytree(folder, folder.with_name("copy"))
    assert io.load_result(copy / "out" / "result.npz").movie.path == str(copy / "movie.tif")
    alone = shutil.copy(folder / "out" / "result.npz", folder.parent)
    assert io.load_result(alone).movie.path == str(folder / "movie.tif")

    io.save_result(nsd.prepare(walker_sample.images[:10], result.model, result.seeds), alone, overwrite=True)
    back = io.load_result(alone)
    assert not io.has_pixels(back.movie)
    assert np.array_equal(back.labels[3], walker_sample.truth[3])
    with pytest.raises(nsd.InputError, match=r"load_result\(path, images="):
        io.write(back, folder / "outlines.mp4")
    assert np.array_equal(
        io.load_result(alone, walker_sample.images[:10]).movie.frame(4)[0], walker_sample.images[4]
    )
    with pytest.raises(nsd.InputError, match="has 10 frames.*has 9"):
        io.load_result(alone, walker_sample.images[:9])


def test_a_layers_placement_and_probabilities_are_remembered(flat, tmp_path):
    layer = Image(np.zeros((5, 21, 31)), scale=(1, 2, 3), translate=(0, 10, 20))
    result = nsd.prepare(layer, flat[0].model, flat[1], probability=flat[1] > 0)
    io.save_result(result, tmp_path / "result.npz")
    back = io.load_result(tmp_path / "result.npz")
    assert np.array_equal(back.movie.transform, result.movie.transform)
    with pytest.raises(nsd.InputError, match="probability="):
        back.evidence.frame(0)


def test_format_1_still_opens():
    result = io.load_result(Path(__file__).parent / "data" / "result-v1.npz")
    assert result.table["status"].tolist() == ["painted", *["seen"] * 4, "painted", "seen", "seen"]
    assert [np.unique(frame).tolist() for frame in result.labels[4:6]] == [[0, 7], [0]]
    assert (result.settings.max_gap, result.movie.spacing, result.model.prior) == (12, (0.5, 0.5), "ar")


def test_format_1_is_the_same_once_it_is_saved_in_the_present_format(tmp_path):
    old = io.load_result(Path(__file__).parent / "data" / "result-v1.npz")
    io.save_result(old, tmp_path / "new.npz")
    new = io.load_result(tmp_path / "new.npz")
    assert archive_format(tmp_path / "new.npz") == RESULT_FORMAT
    assert (new.settings, new.corrected, new.model.fingerprint) == (
        old.settings,
        {(7, 5)},
        old.model.fingerprint,
    )
    assert np.array_equal(new.probability, old.probability)
    pd.testing.assert_frame_equal(new.table, old.table)


def test_format_1_keeps_a_layers_placement(tmp_path):
    meta, arrays = read_archive(Path(__file__).parent / "data" / "result-v1.npz", "result", 1)
    meta["movie"]["transform"] = np.diag([1, 0.5, 0.5, 1]).tolist()
    write_archive(tmp_path / "old.npz", "result", 1, meta, arrays)
    assert io.load_result(tmp_path / "old.npz").movie.transform.diagonal().tolist() == [1, 0.5, 0.5, 1]


def test_a_result_whose_parts_do_not_fit_is_refused(flat, tmp_path):
    path = tmp_path / "result.npz"
    io.save_result(flat[0], path)
    meta, arrays = read_archive(path, "result", RESULT_FORMAT)
    for name in "outlines/masks", "outlines/boxes", "seeds/keys", "probability", "weights", "status":
        write_archive(path, "result", RESULT_FORMAT, meta, arrays | {name: arrays[name][:-1]}, overwrite=True)
        with pytest.raises(nsd.InputError, match=r"result\.npz' is damaged"):
            io.load_result(path)
