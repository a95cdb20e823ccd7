import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.tracking.objects.cholesky import inverse
from napari_shape_dynamics.tracking.objects.subspace import DataTerm

SHAPES = {2: (120, 130), 3: (33, 72, 76)}


@pytest.fixture(scope="module", params=[2, 3], ids=["2D", "3D"])
def scene(request, fish):
    """A shape space, its spacing, a shape vector and pose, and the picture of that."""
    shape, spacing = SHAPES[request.param], np.array([1.5, 1.0, 1.0][-request.param :])
    labels = fish(shape, shape[-2] / 2, 24, np.linspace(-0.8, 0.8, 5), size=shape[-2] / 55, depth=1.5)
    space = nsd.fit(labels, prior="pca", components=2, rotation="off", spacing=spacing).space
    coefficients, pose = 0.6 * np.sqrt(space.variances), np.array([*(spacing * shape / 2), 0.5, 0.1])
    box = tuple(slice(0, n) for n in shape)
    signal = (0.5 + space.render(coefficients, pose, box, spacing)).clip(0, 1)
    return space, spacing, np.concatenate([coefficients, pose]), signal


def data_term(scene, visible=1.0, variance=0.1):
    space, spacing, truth, signal = scene
    box, visible = tuple(slice(0, n) for n in signal.shape), np.ones_like(signal) * np.float32(visible)
    return DataTerm(space, space.mean, signal, visible, variance, box, spacing, np.exp(truth[-1]))


def pixel(scene):
    """For each coefficient and each part of the pose, a change that moves the outline about a pixel."""
    return np.r_[np.ones(len(scene[2]) - 2), [1 / scene[0].radius] * 2]


def test_the_gradient_agrees_with_finite_differences(scene):
    term, unit = data_term(scene), pixel(scene)
    at, width = scene[2] + 0.7 * unit * (-1) ** np.arange(len(unit)), 0.7 * scene[0].grid.clip
    # The evidence is read from the nearest plane, so in a volume the slope is a mean over a plane's depth.
    depths = np.linspace(0, scene[1][0], 10, endpoint=False) if len(scene[1]) == 3 else [0.0]
    places = at + np.outer(depths, np.eye(len(at))[2])
    descent = np.mean([term.linearise(place, width)[1] for place in places], 0) * unit
    costs = np.array(
        [
            [[term.linearise(p + s * step, width)[0] for p in places] for s in (-1, 1)]
            for step in np.diag(0.15 * unit)
        ]
    )
    measured = (costs[:, 0] - costs[:, 1]).mean(1) / 0.3
    assert descent[:2] == pytest.approx(measured[:2], rel=0.05)
    # The slope along the pose is itself a difference between cells, which are coarser in a volume.
    assert descent[2:] == pytest.approx(
        measured[2:], rel=0.35 if len(depths) > 1 else 0.15, abs=0.02 * np.abs(measured).max()
    )


def test_the_fit_finds_shape_and_pose_from_some_pixels_off(scene):
    unit = pixel(scene)
    fit = data_term(scene).fit(scene[2] + 1.5 * unit * (-1) ** np.arange(len(unit)), np.diag((4 * unit) ** 2))
    assert np.abs((fit.estimate - scene[2]) / unit).max() < 0.6


def test_where_nothing_is_visible_the_prior_stands(scene):
    mean = scene[2] + pixel(scene)
    fit = data_term(scene, visible=0).fit(mean, np.diag(pixel(scene) ** 2))
    assert fit.estimate == pytest.approx(mean)
    assert np.allclose(fit.damping, 0, atol=1e-8)
    assert fit.log_evidence == pytest.approx(0, abs=1e-8)


def test_a_noisier_frame_moves_the_estimate_less(scene):
    unit = pixel(scene)
    mean = scene[2] + np.eye(len(unit))[-3]
    clear, noisy = (data_term(scene, variance=v).fit(mean, np.diag(unit**2)).estimate for v in (0.1, 2000))
    assert mean[-3] - clear[-3] > 0.7
    assert 0 < mean[-3] - noisy[-3] < 0.3


def test_the_evidence_favours_the_hypothesis_that_expected_the_shape(scene):
    term, unit = data_term(scene), pixel(scene)
    right, wrong = (term.fit(scene[2] + off * unit, np.diag((0.3 * unit) ** 2)) for off in (0, 1.5))
    assert right.log_evidence > wrong.log_evidence + 5


def test_the_inverse_of_a_covariance_and_its_volume():
    matrix = np.array([[4.0, 1.0], [1.0, 2.0]])
    found, volume = inverse(matrix)
    assert found == pytest.approx(np.linalg.inv(matrix))
    assert volume == pytest.approx(np.log(7))


@pytest.mark.parametrize("least", [0.0, -1e-9], ids=["singular", "indefinite"])
def test_a_covariance_that_rounding_has_spoiled_is_inverted_where_it_can_be(least):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0] if least else np.eye(3)
    found, volume = inverse(axes * [least, 2.0, 5.0] @ axes.T)
    precisions = np.einsum("ia,ij,ja->a", axes, found, axes)
    assert precisions[1:] == pytest.approx([1 / 2, 1 / 5], rel=1e-4)
    assert 1e6 < precisions[0] < np.inf and np.isfinite(volume)
