import itertools

import numpy as np
import pytest

from napari_shape_dynamics.priors.markov import decode, posterior


def test_smoothing_agrees_with_a_sum_over_all_paths():
    densities, change = np.random.default_rng(0).normal(size=(4, 2)), 0.2
    expected = np.zeros((4, 2))
    for path in itertools.product((0, 1), repeat=4):
        moves = np.where(np.diff(path) == 0, 1 - change / 2, change / 2)
        expected[range(4), path] += 0.5 * moves.prod() * np.exp(densities[range(4), path].sum())
    shares, score = posterior(densities, np.full(4, -1), np.array([1, change, change, change]))
    assert np.allclose(shares, expected / expected[0].sum())
    assert score == pytest.approx(np.log(expected[0].sum()))


def test_a_named_frame_keeps_its_mode_against_any_evidence():
    weights = posterior(np.tile([0.0, -1e6], (5, 1)), np.array([-1, -1, 1, -1, -1]), np.full(5, 1e-3))[0]
    assert weights[:, 1] == pytest.approx([0, 0, 1, 0, 0])


@pytest.mark.parametrize("shortest", [1, 2, 3, 4, 20])
@pytest.mark.parametrize("seed", range(3))
def test_decoding_finds_the_best_of_all_paths_whose_inner_bouts_are_long_enough(shortest, seed):
    weights = np.random.default_rng(seed).dirichlet([0.5] * 3, 7)

    def allowed(path):
        return all(length >= shortest for length in np.diff(np.flatnonzero(np.diff(path))))

    best = max(
        filter(allowed, itertools.product(range(3), repeat=7)), key=lambda p: weights[range(7), p].sum()
    )
    assert decode(weights, shortest).tolist() == list(best)
