import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.patch import Patch
from napari_shape_dynamics.shapes.space import principal_axes


@pytest.fixture(scope="module")
def model(swim):
    return nsd.fit(swim(), prior="pca")


def redrawn(space, mask, spacing):
    patch = Patch.around(mask > 0)
    return space.draw(*space.describe(patch, spacing), mask.shape, spacing).iou(patch)


@pytest.mark.parametrize("rows", [12, 300], ids=["exact", "iterated"])
def test_principal_axes_agree_with_the_singular_value_decomposition(rows):
    rng = np.random.default_rng(0)
    data = (rng.normal(size=(rows, 60)) * 0.7 ** np.arange(60) @ rng.normal(size=(60, 200))).astype("f4")
    values, axes = principal_axes(data, 5)
    _, expected, directions = np.linalg.svd(data)
    assert values == pytest.approx(expected[:5], rel=1e-3)
    assert np.allclose(np.abs(axes @ directions[:5].T), np.eye(5), atol=1e-3)


def test_projection_inverts_the_expansion(model):
    coefficients = np.random.default_rng(0).normal(size=len(model.space.variances))
    assert model.space.project(model.space.field(coefficients).ravel()) == pytest.approx(
        coefficients, abs=1e-4
    )


def test_training_coefficients_are_centred_and_uncorrelated_with_falling_variances(model):
    coefficients, variances = model.paths[0].coefficients, model.space.variances
    assert np.allclose(coefficients.mean(0), 0, atol=1e-4)
    assert np.allclose(np.cov(coefficients.T, bias=True), np.diag(variances), atol=1e-4)
    assert (np.diff(variances) <= 0).all()


def test_the_number_of_components_comes_from_the_data_unless_it_is_given(model, swim, fish):
    assert model.space.variance_kept > 0.95
    assert 2 <= len(model.space.variances) <= 6  # there are seven different shapes
    two_shapes = fish((56, 64), 28, 20, [0.0, 0.5] * 3)
    assert len(nsd.fit(two_shapes, prior="pca", rotation="off").space.variances) == 1
    one = nsd.fit(swim(), prior="pca", components=1).space
    assert len(one.variances) == 1
    assert one.variance_kept < model.space.variance_kept


def test_a_coefficient_of_one_moves_the_outline_about_a_pixel():
    y, x = np.ogrid[-40:40, -40:40]
    discs = np.hypot(y, x) < np.array([23, 27])[:, None, None]
    coefficients = nsd.fit(discs, prior="pca", scale="off").paths[0].coefficients
    assert np.ptp(coefficients) == pytest.approx(4, rel=0.3)


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (0.2, 0.2)])
def test_a_shape_between_the_training_shapes_is_drawn_again_in_its_place(model, fish, spacing):
    assert redrawn(model.space, fish((70, 80), 40, 33, 0.55)[0], spacing) > 0.9


def test_a_volume_is_drawn_again_on_voxels_of_another_depth(fish):
    space = nsd.fit(fish((11, 48, 56), 24, 16, [-0.6, 0, 0.6]), prior="pca", spacing=(2, 1, 1)).space
    assert redrawn(space, fish((21, 48, 56), 22, 20, 0.6, depth=1)[0], (1.0, 1.0, 1.0)) > 0.85


def test_an_object_far_beyond_the_training_sizes_is_scaled(model, fish):
    large = fish((112, 112), 56, 30, 0.4, size=2)[0]
    pose = model.space.describe(Patch.around(large > 0), (1.0, 1.0))[1]
    assert np.exp(pose[-1]) == pytest.approx(2, rel=0.05)
    assert redrawn(model.space, large, (1.0, 1.0)) > 0.85
