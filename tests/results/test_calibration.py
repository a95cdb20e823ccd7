import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.source import Source


def test_a_finished_result_can_be_calibrated(pair_result, tmp_path):
    before, pose = pair_result.table, pair_result.outlines[1][5].pose
    pair_result.calibrate(0.5, "um", 2, "min")
    nsd.write(pair_result, tmp_path / "result.npz")
    for result in pair_result, nsd.load_result(tmp_path / "result.npz"):
        table = result.table
        for column, factor in {"area": 0.25, "centroid_x": 0.5, "time": 2, "speed": 0.25, "angle": 1}.items():
            np.testing.assert_allclose(table[column], factor * before[column])
        assert (table["unit"][0], table["time_unit"][0]) == ("micrometer", "minute")
        np.testing.assert_allclose(result.outlines[1][5].pose, pose * (0.5, 0.5, 1, 1))
    pair_result.calibrate(unit="nm", time_unit="s")
    assert (pair_result.movie.spacing, pair_result.movie.interval) == ((500, 500), 120)


def test_uneven_times_give_time_and_speed_and_are_saved(pair, pair_model, tmp_path):
    movie = Source(pair.images[:4], "clip", "TYX", {"T": (1, "second")}, times=np.array([7, 8, 9, 13.0]))
    nsd.write(nsd.prepare(movie, pair_model, pair.truth[:4]), tmp_path / "result.npz")
    result = nsd.load_result(tmp_path / "result.npz")
    rows = result.table.query("label == 1")
    steps = np.hypot(rows["centroid_x"].diff(), rows["centroid_y"].diff())
    assert rows["time"].tolist() == [0, 1, 2, 6]
    np.testing.assert_allclose(rows["speed"][1:], steps[1:] / [1, 1, 4])
    assert result.movie.calibrated(time_unit="ms").frame_times.tolist() == [0, 1000, 2000, 6000]
    assert result.movie.calibrated(interval=3).frame_times.tolist() == [0, 3, 6, 9]


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"interval": 2}, "Give time_unit"),
        ({"time_unit": "s"}, "Give interval"),
        ({"unit": "um"}, "Give spacing"),
        ({"spacing": 1, "unit": "s"}, "unit is 's'.*µm"),
        ({"interval": 0, "time_unit": "s"}, "positive"),
    ],
)
def test_half_a_calibration_is_refused(pair, pair_model, given, says):
    with pytest.raises(nsd.InputError, match=says):
        nsd.segment(pair.images, pair_model, pair.seeds, **given)


def test_a_model_that_was_learned_on_the_movie_is_recalibrated_with_it(pair):
    result = nsd.prepare(pair.images, None, pair.seeds, spacing=0.5, unit="um", interval=2, time_unit="s")
    result.calibrate(spacing=3, interval=8)
    assert (result.model.pixel_um, result.model.interval_s) == (3, 8)
