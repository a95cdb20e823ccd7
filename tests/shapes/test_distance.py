import numpy as np
import pytest
from scipy import ndimage

from napari_shape_dynamics.shapes.distance import signed_distance

SPACINGS = [(1.0, 1.0), (2.0, 1.0), (1.0, 1.0, 1.0), (3.0, 1.0, 1.0), (0.5, 1.5, 1.0)]


def blobs(ndim):
    noise = np.random.default_rng(0).standard_normal((14, 40, 48)[-ndim:])
    return ndimage.gaussian_filter(noise, 3) > 0.01


@pytest.mark.parametrize("spacing", SPACINGS)
def test_a_mask_agrees_with_the_exact_transform(spacing):
    """scipy measures to the centre of the nearest pixel of the other side, and we to its edge."""
    mask = blobs(len(spacing))
    exact = ndimage.distance_transform_edt(mask, spacing) + ndimage.distance_transform_edt(~mask, spacing)
    found = signed_distance(mask, np.array(spacing), 100)
    assert np.array_equal(found > 0, mask)
    short = exact - np.abs(found)
    assert short.min() > -1e-4
    assert short.max() < max(spacing) / 2 + 1e-4
    assert short.mean() > min(spacing) / 4


@pytest.mark.parametrize("spacing", SPACINGS)
def test_a_flat_edge_lies_half_way_between_pixels_along_every_axis(spacing):
    for axis, step in enumerate(spacing):
        index = np.indices((12,) * len(spacing))[axis]
        found = signed_distance(index > 4, np.array(spacing), 100)
        assert np.allclose(found, (index - 4.5) * step, atol=1e-4)


def test_a_field_places_the_outline_between_pixels():
    y, x = np.ogrid[:48, :48]
    radius = np.hypot(y - 23.3, x - 24.6)
    found = signed_distance(12.4**2 - radius**2, np.ones(2), 100)
    assert np.abs(found - (12.4 - radius)).mean() < 0.1
    edge = signed_distance(7 * (x - 20.2) + 0 * y, np.ones(2), 100)
    assert np.allclose(edge, x - 20.2, atol=1e-4)


@pytest.mark.parametrize("spacing", SPACINGS)
def test_the_reach_cuts_and_changes_nothing_within_it(spacing):
    mask = blobs(len(spacing))
    whole, cut = (signed_distance(mask, np.array(spacing), reach) for reach in (100, 2.7))
    assert np.abs(whole).max() > 2.7
    assert np.allclose(cut, whole.clip(-2.7, 2.7), atol=1e-4)


@pytest.mark.parametrize(("inside", "expected"), [(True, 5), (False, -5)])
def test_the_border_of_the_array_is_no_outline(inside, expected):
    assert np.allclose(signed_distance(np.full((6, 7), inside), np.ones(2), 5), expected)
