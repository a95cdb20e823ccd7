import numpy as np
import pytest
from scipy import ndimage

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.patch import Patch


@pytest.fixture(scope="module")
def model(swim):
    """A fish that swims to the right, and its mirror image."""
    return nsd.fit([swim(48), swim(48)[..., ::-1]], modes=["right", "left"], rotation="off")


def centres(movie):
    return np.array([ndimage.center_of_mass(frame) for frame in movie])


def centred(mask):
    return Patch.around(ndimage.shift(mask, 48 - centres([mask])[0], np.zeros_like(mask), order=0) > 0)


@pytest.mark.parametrize(("mode", "speed"), [("right", 1), ("left", -1)])
def test_each_mode_moves_its_own_way_at_the_training_speed(model, mode, speed):
    path = centres(nsd.synthesise(model, 25, mode=mode))
    assert (path[-1] - path[0]) / 24 == pytest.approx([0, speed], abs=0.15)


@pytest.mark.parametrize(("mode", "flip"), [("right", 1), ("left", -1)])
def test_on_the_spot_it_stays_and_beats_through_the_shapes_of_its_mode(model, swim, mode, flip):
    movie = nsd.synthesise(model, 25, mode=mode, moving=False, shape=(97, 97))
    assert np.abs(centres(movie) - 48).max() < 2
    training = [centred(np.pad(frame, ((0, 40), (0, 0)))) for frame in swim(12)[..., ::flip]]
    shapes = [centred(frame) for frame in movie]
    assert min(max(shape.iou(known) for known in training) for shape in shapes) > 0.8
    alike = [np.mean([a.iou(b) for a, b in zip(shapes, shapes[lag:], strict=False)]) for lag in (6, 12)]
    assert alike[1] > alike[0] + 0.1


def test_without_a_mode_it_changes_between_them(model):
    steps = np.diff(centres(nsd.synthesise(model, 400))[:, 1])
    assert min(np.mean(steps > 0.5), np.mean(steps < -0.5)) > 0.1


def test_a_long_sample_neither_blows_up_nor_leaves_its_frame(model, swim):
    movie = nsd.synthesise(model, 300, mode="right")
    assert movie.sum((1, 2)) == pytest.approx(swim().sum((1, 2)).mean(), rel=0.3)
    assert movie[:, 1:-1, 1:-1].sum() == movie.sum()


def test_the_seed_decides_the_sample(model):
    first, again, other = (nsd.synthesise(model, 20, seed=seed, shape=(64, 96)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_model_of_volumes_gives_volumes(fish):
    t = np.arange(14)
    labels = fish((9, 48, 64), 24, 14 + t, 0.5 * np.sin(t), depth=2.5)
    movie = nsd.synthesise(nsd.fit(labels, prior="ar", spacing=(2.5, 1, 1)), 4)
    # The sample's voxels are cubes.
    assert movie.sum((1, 2, 3)) == pytest.approx(2.5 * labels[0].sum(), rel=0.15)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"frames": 5, "mode": "up"}, "'up'.*right, left"),
        ({"frames": 0}, "frames is 0"),
        ({"frames": 2.5}, "frames is 2.5"),
        ({"frames": 10**9}, "too many"),
        ({"frames": 5, "shape": (10**5, 10**5)}, "too many"),
        ({"frames": 5, "shape": (9, 64, 64)}, r"shape is \(9, 64, 64\)"),
        ({"frames": 5, "shape": (0, 64)}, r"shape is \(0, 64\)"),
    ],
)
def test_bad_requests_say_what_to_do(model, options, says):
    with pytest.raises(nsd.InputError, match=says):
        nsd.synthesise(model, **options)


@pytest.mark.parametrize("prior", ["kde", "none"])
def test_a_prior_without_dynamics_cannot_be_sampled(swim_model, prior):
    with pytest.raises(nsd.InputError, match="no dynamics"):
        nsd.synthesise(swim_model(prior), 5)
