"""The filter and smoother against conditioning one Gaussian over all frames at once."""

import itertools

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

import napari_shape_dynamics as nsd
from napari_shape_dynamics.priors.autoregression import Autoregression
from napari_shape_dynamics.priors.mixture import Mixture
from napari_shape_dynamics.shapes.pose import stepping
from napari_shape_dynamics.tracking.objects.filter import Filter, PointFilter

COUNT, SIZE, FRAMES = 2, 6, 5
SHAPE, POSE = np.array([0.5, -0.3]), np.array([20.0, 30.0, 0.4, 0.1])
NOISE = np.diag([0.3, 0.2, 0.5, 0.4, 0.02, 0.01])
CHANCES = np.array([[0.8, 0.2], [0.3, 0.7]])


@pytest.fixture(scope="module")
def space(swim):
    return nsd.fit(swim(12), prior="pca", components=COUNT).space


def process(seed, order=2, speed=0.0):
    rng = np.random.default_rng(seed)
    root, offset = rng.normal(0, 0.15, (SIZE, SIZE)), rng.normal(0, 0.2, SIZE) + speed * np.eye(SIZE)[3]
    return Autoregression(
        offset, rng.normal(0, 0.15, (order, SIZE, SIZE)), root @ root.T + 0.05 * np.eye(SIZE)
    )


def run(kalman, measurements):
    """The belief after each frame. A measurement of None is a frame in which nothing is seen."""
    beliefs = [kalman.start(SHAPE, POSE)]
    for seen in measurements:
        found = kalman.predict(beliefs[-1])
        for number, candidate in enumerate(found if seen is not None else []):
            mean, covariance = kalman.prior(candidate)
            damping = np.linalg.inv(covariance + NOISE)
            evidence = multivariate_normal(mean, covariance + NOISE).logpdf(seen)
            found[number] = kalman.update(candidate, damping @ (seen - mean), damping, evidence)
        beliefs.append(kalman.select(found, beliefs[-1]))
    return beliefs


def brute_force(kalman, beliefs, measurements):
    """Mean and covariance of shape vector and pose in each frame, given all `measurements`.

    Each quantity is a matrix that acts on (1, the first state's deviation, the noise of every frame).
    """
    first, model = beliefs[0].hypotheses[0], kalman.noisy.models[0]
    prior = block_diag(0, first.covariance, *[model.covariance] * FRAMES)
    one, *basis = np.eye(len(prior))
    start = np.outer(first.mean, one) + basis[: len(first.mean)]
    newer, older, pose = np.split(start, [SIZE, 2 * SIZE])
    frames = [np.vstack([newer[:COUNT], pose])]
    for noise, before in zip(np.split(np.array(basis[len(start) :]), FRAMES), beliefs, strict=False):
        state = np.outer(model.offset, one) + model.matrices[0] @ newer + model.matrices[1] @ older + noise
        # The step is linearised at the filtered pose.
        pose = (
            pose + stepping(kalman.split(before.hypotheses[0].mean)[1], kalman.space.radius) @ state[COUNT:]
        )
        newer, older = state, newer
        frames.append(np.vstack([state[:COUNT], pose]))
    seen = [(frames[t], value) for t, value in enumerate(measurements, 1) if value is not None]
    rows, values = (np.concatenate(parts) for parts in zip(*seen, strict=True))
    gain = prior @ rows.T @ np.linalg.inv(rows @ prior @ rows.T + block_diag(*[NOISE] * len(seen)))
    mean, covariance = one + gain @ (values - rows @ one), prior - gain @ rows @ prior
    return [(frame @ mean, frame @ covariance @ frame.T) for frame in frames]


@pytest.fixture(params=[(), (1, 2)], ids=["all seen", "with a gap"])
def problem(request, space):
    kalman = Filter(Mixture((process(0),), np.ones((1, 1))), space)
    values = np.r_[SHAPE, POSE] + np.random.default_rng(1).multivariate_normal(np.zeros(SIZE), NOISE, FRAMES)
    measurements = [None if t in request.param else value for t, value in enumerate(values)]
    return kalman, run(kalman, measurements), measurements


def test_the_filter_gives_each_frame_what_the_frames_so_far_imply(problem):
    kalman, beliefs, measurements = problem
    for t in range(1, FRAMES + 1):
        mean, covariance = kalman.prior(beliefs[t].hypotheses[0])
        expected = brute_force(kalman, beliefs, measurements[:t])[t]
        assert np.allclose(mean, expected[0])
        assert np.allclose(covariance, expected[1])


def test_the_smoother_gives_each_frame_what_all_frames_imply(problem):
    kalman, beliefs, measurements = problem
    smoothed = [np.concatenate(kalman.split(mean)) for mean, _ in kalman.smooth(beliefs)]
    assert np.allclose(smoothed, [mean for mean, _ in brute_force(*problem)])
    assert not np.allclose(smoothed[2], kalman.prior(beliefs[2].hypotheses[0])[0], atol=0.01)


def test_a_painted_frame_is_where_the_belief_starts(problem):
    kalman, beliefs, _ = problem
    shape, pose = kalman.split(beliefs[0].hypotheses[0].mean)
    assert shape == pytest.approx(SHAPE, abs=0.05)
    assert pose == pytest.approx(POSE)


@pytest.fixture
def two_ways(space):
    """A mode for each way along x."""
    return Mixture((process(0, 1, 1.5), process(0, 1, -1.5)), CHANCES), space


def path(speeds):
    steps = np.outer(speeds, stepping(POSE, 1.0)[:, 1])
    return [np.r_[SHAPE, pose] for pose in POSE + steps.cumsum(0)]


@pytest.mark.parametrize("kind", [Filter, PointFilter], ids=["smoothed", "paper"])
def test_the_weights_flip_when_the_motion_does(two_ways, kind):
    kalman = kind(*two_ways)
    weights = np.array([w for _, w in kalman.smooth(run(kalman, path([1.5] * 5 + [-1.5] * 5)))])
    assert weights.sum(1) == pytest.approx(1)
    assert weights[1:].argmax(1).tolist() == [0] * 5 + [1] * 5


def test_smoothed_weights_are_a_sum_over_all_paths_of_modes(two_ways):
    kalman = Filter(*two_ways)
    beliefs = run(kalman, path([0.8, 0.3, -0.2, -0.9, 0.1]))
    filtered = np.array([belief.weights for belief in beliefs])
    likelihoods = filtered[1:] / (filtered[:-1] @ CHANCES)
    expected = np.zeros_like(filtered)
    for modes in map(np.array, itertools.product((0, 1), repeat=FRAMES + 1)):
        steps = CHANCES[modes[:-1], modes[1:]] * likelihoods[range(FRAMES), modes[1:]]
        expected[range(FRAMES + 1), modes] += filtered[0, modes[0]] * steps.prod()
    assert np.allclose([weights for _, weights in kalman.smooth(beliefs)], expected)
    assert not np.allclose(filtered, expected, atol=0.01)
