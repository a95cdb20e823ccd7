import numpy as np
import pytest

from napari_shape_dynamics.data.patch import Patch
from napari_shape_dynamics.shapes.pose import Moments, aligning, increments, placing, stepping


def moments_of(mask, spacing):
    patch = Patch.around(mask)
    return Moments.of(patch.mask, patch.box, np.array(spacing))


@pytest.mark.parametrize("angle", [-1.2, 0.0, 0.5])
@pytest.mark.parametrize("height", [1.0, 1.5])
def test_moments_of_an_ellipse(angle, height):
    y, x = height * np.arange(120)[:, None] - 61.3, np.arange(130) - 70.6
    along, across = y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)
    found = moments_of(np.hypot(along / 40, across / 15) < 1, (height, 1.0))
    assert found.volume == pytest.approx(np.pi * 40 * 15, rel=0.01)
    assert found.centre == pytest.approx([61.3, 70.6], abs=0.2)
    assert found.radius == pytest.approx(np.hypot(40, 15) / 2, rel=0.01)
    assert found.angle == pytest.approx(angle, abs=0.01)


def test_moments_of_a_block_of_deep_voxels():
    mask = np.zeros((8, 20, 30), bool)
    mask[2:5, 4:10, 10:22] = True
    found = moments_of(mask, (3.0, 1.0, 1.0))
    assert found.volume == pytest.approx(9 * 6 * 12)
    assert found.centre == pytest.approx([9, 6.5, 15.5])
    assert (found.yy, found.xx, found.yx) == pytest.approx((6**2 / 12, 12**2 / 12, 0))


def test_a_single_pixel_has_a_radius():
    assert moments_of(np.ones((1, 1), bool), (1.0, 1.0)).radius == pytest.approx(6**-0.5)


def test_placing_turns_from_y_towards_x_then_scales_and_shifts():
    assert placing(np.array([10, 20, np.pi / 2, np.log(2)])) @ [1, 0, 1] == pytest.approx([10, 22, 1])
    assert placing(np.array([5, 10, 20, np.pi / 2, np.log(2)])) @ [1, 0, 1, 1] == pytest.approx([7, 8, 20, 1])


@pytest.mark.parametrize("ndim", [2, 3])
def test_aligning_undoes_placing(ndim):
    pose = np.random.default_rng(0).normal(size=ndim + 2)
    assert np.allclose(aligning(pose) @ placing(pose), np.eye(ndim + 1))


@pytest.mark.parametrize("ndim", [2, 3])
def test_increments_rebuild_the_path(ndim):
    poses = np.random.default_rng(0).normal(0, 0.3, (6, ndim + 2)).cumsum(0)
    pose = poses[0]
    for step, expected in zip(increments(poses, 7.0), poses[1:], strict=True):
        pose = pose + stepping(pose, 7.0) @ step
        assert np.allclose(pose, expected)


@pytest.mark.parametrize("ndim", [2, 3])
def test_increments_are_the_same_at_any_place_heading_and_size(ndim):
    rng = np.random.default_rng(0)
    poses, change = rng.normal(0, 0.3, (6, ndim + 2)).cumsum(0), rng.normal(size=ndim + 2)
    moved = poses + change
    moved[:, :ndim] = poses[:, :ndim] @ placing(change)[:-1, :-1].T + change[:ndim]
    assert np.allclose(increments(moved, 7.0), increments(poses, 7.0))


def test_turning_and_growth_count_as_pixels_at_the_radius():
    assert increments(np.array([[0, 0, 0, 0], [0, 0, 0.1, 0.2]]), 10.0)[0] == pytest.approx([0, 0, 1, 2])
