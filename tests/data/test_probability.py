import numpy as np
import pytest

from napari_shape_dynamics import InputError
from napari_shape_dynamics.data.movie import as_movie
from napari_shape_dynamics.data.probability import as_probability

MOVIE = as_movie(np.zeros((5, 12, 12)))


@pytest.mark.parametrize(
    ("scale", "dtype"),
    [
        (1, "f8"),
        (100, "u1"),
        (255, "u1"),
        (255, "u2"),
        (255, "i8"),
        (255, "f4"),
        (65535, "u2"),
        (65535, "f4"),
    ],
)
def test_one_scale_holds_for_every_frame(scale, dtype):
    faint = 1 if scale > 1 else 0.004
    values = np.full((5, 12, 12), faint, dtype)
    values[3, 4:8, 4:8] = 0.9 * scale
    chances = as_probability(values, MOVIE)
    assert chances.frame(0).dtype == np.float32
    assert chances.frame(0).max() == pytest.approx(faint / scale)
    assert chances.frame(3).max() == pytest.approx(0.9, abs=0.005)


def test_masks_overshoot_and_missing_values_are_probabilities():
    values = np.zeros((5, 12, 12))
    values[0], values[1, 0, :2] = np.nan, (1.04, -0.03)
    assert as_probability(values, MOVIE).frame(1)[0, 0, :2].tolist() == [1, 0]
    assert np.isnan(as_probability(values, MOVIE).frame(0)).all()
    assert as_probability(values > 0, MOVIE).frame(1).max() == 1


@pytest.mark.parametrize("ends", [(-8.0, 6.0), (0, 7), (0, 4095)])
def test_log_odds_and_ids_are_refused(ends):
    with pytest.raises(InputError, match=f"from {ends[0]:g} to {ends[1]:g}"):
        as_probability(np.resize(ends, (5, 12, 12)), MOVIE)
