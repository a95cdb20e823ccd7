import numpy as np
import pytest
from scipy.special import expit

from napari_shape_dynamics.evidence.network import Network, Samples, logits
from napari_shape_dynamics.evidence.optimiser import Optimiser


def outputs(layers, inputs):
    """The network, in double precision."""
    for layer in layers[:-1]:
        inputs = np.maximum(inputs @ layer[:-1].astype(float) + layer[-1], 0)
    return inputs @ layers[-1][:-1] + layers[-1][-1]


def cross_entropy(layers, batch):
    logit = outputs(layers, batch.inputs)
    return (batch.weights * (np.logaddexp(0, logit) - batch.targets * logit)).sum(1).mean()


@pytest.fixture
def task():
    """Features of unlike scales, a network for two kinds of object, and targets that no line parts."""
    rng = np.random.default_rng(0)
    plain = rng.standard_normal((4, 1500), np.float32)
    features = plain * np.float32([[1], [50], [0.1], [3]]) + np.float32(2)
    network = Network.untrained(features, 2, rng)
    for layer in network.layers:
        layer[-1] = rng.normal(0, 0.2, layer.shape[1])
    targets = np.float32([plain[0] * plain[1] > 0, np.abs(plain[2]) > 0.7]).T
    weights = rng.uniform(0.2, 1, targets.shape).astype(np.float32)
    return features, network, Samples(network.inputs(features, 1), targets, weights)


def test_the_gradient_agrees_with_finite_differences(task):
    _, network, batch = task
    rng, layers = np.random.default_rng(1), [layer.astype(float) for layer in network.layers]
    for layer, gradient in zip(layers, network.gradients(batch), strict=True):
        for row in *rng.integers(len(layer) - 1, size=4), -1:
            at, before = (row, rng.integers(layer.shape[1])), cross_entropy(layers, batch)
            layer[at] += 1e-7
            assert gradient[at] == pytest.approx((cross_entropy(layers, batch) - before) / 1e-7, abs=1e-5)


@pytest.mark.parametrize("kind", [-1, 0, 1])
def test_tracking_evaluates_the_network_that_was_trained(task, kind):
    features, network, _ = task
    expected = outputs(network.layers, network.inputs(features, kind))
    assert np.allclose(logits(network.for_kind(kind), features).T, expected, atol=1e-3)


def test_training_learns_what_no_line_can_part_and_leaves_the_original_alone(task):
    features, network, batch = task
    optimiser, before = Optimiser(network.copy()), cross_entropy(network.layers, batch)
    for step in range(100):
        optimiser.step(batch[np.arange(step % 4, 1000, 4)], 0.01)
    found = expit(logits(optimiser.network.for_kind(1), features[:, 1000:]).T)
    assert np.mean(found.round() == batch.targets[1000:]) > 0.93
    assert cross_entropy(network.layers, batch) == before
