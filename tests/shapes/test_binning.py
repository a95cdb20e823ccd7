import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.patch import Patch
from napari_shape_dynamics.shapes.binning import Binning, bin_size, thickness


def disc(radius, shape=(101, 103)):
    y, x = np.ogrid[: shape[0], : shape[1]]
    return Patch.around(np.hypot(y - 50.3, x - 47.8) < radius)


@pytest.mark.parametrize("radius", [10, 40])
def test_thickness_is_area_over_perimeter(radius):
    assert thickness(disc(radius)) == pytest.approx(radius / 2, rel=0.03)


def test_only_thick_objects_are_binned_and_a_thin_one_among_them_prevents_it():
    assert bin_size([3.0]) == 1
    assert 1 < bin_size([50.0]) < bin_size([400.0])
    assert bin_size([400.0, 400.0, 3.0]) == 1


@pytest.mark.parametrize("shape", [(11, 13), (2, 11, 13)])
def test_a_bin_is_the_mean_of_its_pixels_and_the_last_repeats_the_edge(shape):
    frame = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    binning = Binning(3, shape)
    padded = np.pad(frame, [(0, 0)] * (frame.ndim - 2) + [(0, 1), (0, 2)], "edge")
    expected = padded.reshape(*frame.shape[:-2], 4, 3, 5, 3).mean((-3, -1))
    assert binning.shape == expected.shape[1:]
    box = (*(slice(0, n) for n in shape[:-2]), slice(1, 4), slice(2, 5))
    assert np.allclose(binning.window(frame, box), expected[:, *box], atol=1e-3)


@pytest.mark.parametrize("side", [2, 3, 4])
def test_a_binned_shape_keeps_its_area_and_place(side):
    binning, patch = Binning(side, (101, 103)), disc(35)
    small = binning.patch(patch)
    assert small.mask.sum() * side**2 == pytest.approx(patch.mask.sum(), rel=0.02)
    centre = np.argwhere(small.mask).mean(0) + [s.start for s in small.box]
    pose = binning.pose(np.array([*centre, 0.3, 0.0]), np.ones(2))
    assert pose == pytest.approx([50.3, 47.8, 0.3, np.log(side)], abs=0.25)


def test_a_shape_smaller_than_a_bin_does_not_vanish():
    assert Binning(8, (101, 103)).patch(disc(1)).mask.any()


def test_spreading_interpolates_between_bins_and_stops_at_the_frame():
    binning, box = Binning(4, (8, 18)), (slice(0, 2), slice(1, 5))
    centres = np.tile(4 * np.arange(1, 5, dtype=np.float32) + 1.5, (2, 1))
    values, pixels = binning.spread(centres, box)
    assert pixels == (slice(0, 8), slice(4, 18))
    assert np.allclose(values[:, 2:], np.arange(6, 18))


def test_a_thick_object_is_outlined_to_the_pixel_and_its_seed_comes_back_exactly(fish, filmed, ious):
    t = np.arange(5)
    truth = fish((241, 403), 120, 100 + 5 * t, 0.05 * t, size=10)
    model = nsd.fit(truth, prior="pca")
    assert bin_size(list(model.thicknesses)) > 1
    result = nsd.segment(filmed(truth, 0.3), model, {0: truth[0]})
    assert np.array_equal(result.labels[0], truth[0])
    assert ious(result.labels, truth).min() > 0.97
    assert result.table["scale"].to_numpy() == pytest.approx(1, abs=0.05)
