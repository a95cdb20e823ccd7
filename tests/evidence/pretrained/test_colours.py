import numpy as np
import pytest

from napari_shape_dynamics.evidence.pretrained import as_rgb, contrast_of

RAMP = np.arange(200.0).reshape(1, 10, 20)


@pytest.mark.parametrize(
    "window",
    [RAMP.astype("u1"), (RAMP * 300).astype("u2"), (RAMP - 100).astype("i1"), RAMP * 1e-9, RAMP + 1e12],
)
def test_type_and_range_make_no_difference(window):
    rgb = as_rgb(window)
    assert rgb.shape == (10, 20, 3) and rgb.dtype == np.float32
    assert np.allclose(rgb, RAMP[0, ..., None] / 199, atol=0.002)


def test_a_fixed_contrast_shows_that_a_frame_is_darker():
    assert as_rgb(RAMP / 2, contrast_of(RAMP)).max() == pytest.approx(0.5, abs=0.01)


def test_missing_pixels_are_a_middling_grey_and_blank_windows_are_finite():
    window = RAMP.copy()
    window[0, 0, 0], window[0, -1, -1] = np.nan, np.inf
    assert as_rgb(window)[0, 0] == pytest.approx(0.5, abs=0.01)
    for blank in np.full((2, 4, 4), np.nan), np.full((3, 4, 4), 7), np.zeros((1, 4, 4), bool):
        assert np.ptp(as_rgb(blank)) == 0


def test_a_photograph_keeps_its_colours():
    photo = np.random.default_rng(0).integers(0, 256, (3, 40, 40)) * np.array([1, 0.8, 0.5])[:, None, None]
    assert np.allclose(as_rgb(photo), photo.transpose(1, 2, 0) / 255, atol=0.01)


@pytest.mark.parametrize("channels", [2, 3, 4, 7])
def test_every_channel_shows_however_dim(channels):
    window = np.zeros((channels, channels + 1, 4))
    for c in range(channels):
        window[c, c] = 10.0**c
    rgb = as_rgb(window)[:, 0]
    assert rgb[:-1].max(axis=1).min() > 0.25 and not rgb[-1].any()
    assert len(np.unique(rgb, axis=0)) == channels + 1
