import numpy as np
import pytest
from scipy.stats import multivariate_normal

from napari_shape_dynamics.priors.autoregression import Autoregression
from napari_shape_dynamics.priors.mixture import Mixture, sticky_transitions

A, B, C = np.random.default_rng(0).normal(0, 0.4, (3, 2, 2))
FIRST = Autoregression(np.array([0.5, 0.0]), np.array([A]), np.array([[1.0, 0.4], [0.4, 0.6]]))
SECOND = Autoregression(np.array([-0.5, 0.2]), np.array([B, C]), 3 * np.eye(2))
MIXTURE = Mixture((FIRST, SECOND), np.array([[0.9, 0.1], [0.25, 0.75]]))
HISTORY = np.array([[0.3, -1.0], [1.2, 0.4]])


def test_weights_and_energy_are_those_of_the_gaussians_of_each_order():
    state = np.array([0.8, -0.6])
    densities = np.array(
        [
            multivariate_normal(FIRST.offset + A @ HISTORY[0], FIRST.covariance).pdf(state),
            multivariate_normal(SECOND.offset + B @ HISTORY[0] + C @ HISTORY[1], SECOND.covariance).pdf(
                state
            ),
        ]
    )
    assert MIXTURE.mode_weights(state, HISTORY) == pytest.approx(densities / densities.sum())
    assert MIXTURE.energy(state, HISTORY) == pytest.approx(-np.log(densities.sum()))


def test_a_state_far_from_every_mode_still_has_weights():
    assert MIXTURE.mode_weights(np.full(2, 1e4), HISTORY) == pytest.approx([0, 1])


def test_the_dwell_time_is_the_mean_length_of_a_stay():
    assert MIXTURE.dwell == pytest.approx([10, 4])


def test_transitions_follow_the_training_and_rule_nothing_out():
    chances = sticky_transitions([np.tile(np.repeat([0, 1], [10, 40]), 100), np.full(50, 2)], 3)
    assert chances.sum(1) == pytest.approx(1)
    assert (chances[0, 1], chances[1, 0]) == pytest.approx((1 / 10, 1 / 40), rel=0.05)
    assert chances.min() > 0
    assert chances[2, 2] > 0.95
