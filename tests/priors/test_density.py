import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

import napari_shape_dynamics as nsd

BEATS = np.linspace(-0.9, 0.9, 19)
SHAPE = (128, 128)


@pytest.fixture(scope="module")
def fitted(fish):
    labels = fish(SHAPE, 64, 44, BEATS, size=2)
    return lambda rotation="off", scale="off": nsd.fit(labels, prior="kde", rotation=rotation, scale=scale)


def smooth(mask):
    return ndimage.gaussian_filter(mask.astype(np.float32), 1.5)


def pull(model, inside, turn=0.0, spacing=(1.0, 1.0), **options):
    """The prior at `inside`, whose head is where the training shapes' would be after `turn`."""
    near = model.paths[0].poses[len(model.paths[0].poses) // 2].copy()
    near[-2] -= turn
    box = tuple(slice(0, n) for n in inside.shape)
    return model.density.pull(inside, box, np.array(spacing), model.space, near, **options)


def slopes(model, inside, **options):
    """The change of energy under bumps round the outline: measured, by eq. 15, and by its first term."""
    rng, edge = np.random.default_rng(0), np.argwhere(np.abs(inside - 0.5) < 0.2)
    whole, first = (pull(model, inside, moment_terms=terms, **options).gradient for terms in (True, False))
    rows = []
    for place in rng.choice(edge, 24):
        apart = sum((axis - at) ** 2 for axis, at in zip(np.indices(inside.shape), place, strict=True))
        bump = (np.exp(-apart / 128) * inside * (1 - inside)).astype(np.float32)
        up, down = (pull(model, inside + sign * bump, **options).energy for sign in (1, -1))
        rows.append([(up - down) / 2, (whole * bump).sum(), (first * bump).sum()])
    return np.transpose(rows)


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("rotation", ["off", "on"])
@pytest.mark.parametrize("scale", ["off", "on"])
def test_the_gradient_agrees_with_finite_differences_and_needs_its_moment_terms(
    fitted, fish, rotation, scale
):
    lumpy = fish(SHAPE, 60, 50, 0.4, size=2)[0] | fish(SHAPE, 54, 52, angle=-0.4, size=1.5)[0]
    measured, whole, first = slopes(fitted(rotation, scale), smooth(lumpy))
    assert error(whole, measured) < 0.12
    assert error(first, measured) > 0.2


def test_the_gradient_holds_on_deep_voxels(fish):
    shape = (19, 56, 64)
    model = nsd.fit(fish(shape, 28, 20, BEATS), prior="kde", spacing=(2, 1, 1), rotation="off", scale="off")
    lumpy = fish(shape, 28, 22, 0.4)[0] | np.roll(fish(shape, 25, 22, angle=-0.4)[0], 1, 0)
    measured, whole, first = slopes(model, smooth(lumpy), spacing=(2.0, 1.0, 1.0))
    assert error(whole, measured) < 0.15
    assert error(first, measured) > 0.2


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({}, {"row": 50.4, "column": 70.7}),
        ({"rotation": "on"}, {"angle": 2.0}),
        ({"scale": "on"}, {"size": 2.5}),
        ({"rotation": "on", "scale": "on"}, {"row": 70, "angle": -1.0, "size": 2.5}),
    ],
    ids=["translation", "rotation", "scale", "all"],
)
def test_intrinsic_alignment_makes_the_prior_invariant(fitted, fish, options, change):
    model, usual = fitted(**options), {"row": 64, "column": 50, "beat": 0.45, "size": 2}
    before = pull(model, smooth(fish(SHAPE, **usual)[0]))
    changed = smooth(fish(SHAPE, **usual | change)[0])
    after = pull(model, changed, change.get("angle", 0.0))
    assert after.energy == pytest.approx(before.energy, abs=0.25)
    assert after.weights == pytest.approx(before.weights, abs=0.05)
    if options:
        assert pull(fitted(), changed).energy > before.energy + 1


def test_the_width_is_the_mean_squared_distance_to_the_nearest_neighbour(fitted, fish):
    model = fitted()
    shapes = model.density.shapes.reshape(len(BEATS), -1)
    squares = cdist(shapes, shapes, "sqeuclidean")
    assert model.density.width == pytest.approx(np.sort(squares)[:, 1].mean(), rel=1e-3)
    areas = fish(SHAPE, 64, 44, BEATS, size=2).sum((1, 2))
    assert shapes.sum(1) * model.space.grid.cell.prod() == pytest.approx(areas, rel=0.02)


def test_energy_and_weights_are_those_of_a_sum_over_the_training_shapes(fitted):
    density = fitted().density
    shape = np.roll(density.shapes[2], 1, 0)
    exponents = -((density.shapes - shape) ** 2).sum((1, 2)) / (2 * density.width)
    energy, weights, mean = density.weigh(shape)
    assert energy == pytest.approx(np.log(len(BEATS)) - logsumexp(exponents), rel=1e-3)
    assert weights == pytest.approx(softmax(exponents), abs=1e-3)
    assert np.allclose(mean, np.tensordot(weights, density.shapes, 1), atol=1e-3)


def test_each_training_shape_weighs_most_on_its_own_kernel(fitted, fish):
    model, shapes = fitted(), fish(SHAPE, 55, 60, BEATS, size=2)
    assert [pull(model, smooth(shape)).weights.argmax() for shape in shapes] == list(range(len(BEATS)))


def test_a_shape_far_from_every_kernel_still_has_weights(fitted):
    density = fitted().density
    energy, weights, _ = density.weigh(density.mean + 30)
    assert 1000 < energy < np.inf
    assert weights.sum() == pytest.approx(1)
