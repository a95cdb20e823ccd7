import numpy as np
import pytest

from napari_shape_dynamics.priors.autoregression import RIDGES, Autoregression, choose_order, lagged, regress

LEAST_SQUARES = np.zeros(1)
BOTH_FITS = pytest.mark.parametrize("ridges", [LEAST_SQUARES, RIDGES], ids=["least squares", "ridge"])
KNOWN = Autoregression(
    np.array([1.0, -0.5]),
    np.array([[[1.1, 0.3], [-0.2, 0.6]], [[-0.6, 0.0], [0.1, -0.3]]]),
    np.array([[1.0, 0.3], [0.3, 0.5]]),
)


def simulate(model, frames, seed=0):
    noise = np.random.default_rng(seed).multivariate_normal(model.offset, model.covariance, frames + 100)
    states = np.zeros_like(noise)
    for t in range(model.order, len(states)):
        states[t] = noise[t] + sum(a @ states[t - 1 - j] for j, a in enumerate(model.matrices))
    return states[100:]


def oscillator(period, root):
    matrices = np.reshape([2 * root * np.cos(2 * np.pi / period), -(root**2)], (2, 1, 1))
    return Autoregression(np.array([0.7]), matrices, np.eye(1))


@BOTH_FITS
def test_a_fit_recovers_known_parameters(ridges):
    found = regress(*lagged([simulate(KNOWN, 6000)], 2), ridges=ridges).model
    assert np.allclose(found.matrices, KNOWN.matrices, atol=0.05)
    assert np.allclose(found.offset, KNOWN.offset, atol=0.1)
    assert np.allclose(found.covariance.diagonal(), KNOWN.covariance.diagonal(), rtol=0.07)


def test_without_a_ridge_the_fit_is_the_papers_least_squares():
    states, history = lagged([simulate(KNOWN, 40)], 2)
    design = np.column_stack([history.reshape(len(states), -1), np.ones(len(states))])
    expected = design @ np.linalg.lstsq(design, states)[0]
    found = regress(states, history, ridges=LEAST_SQUARES).model
    assert np.allclose(found.predict(history), expected)
    assert np.allclose(found.covariance, np.cov((states - expected).T, bias=True), atol=1e-3)


def test_held_out_errors_are_those_of_refitting_without_each_frame():
    states, history = lagged([simulate(KNOWN, 20)], 2)
    for row, error in enumerate(regress(states, history, ridges=LEAST_SQUARES).held_out):
        rest = regress(np.delete(states, row, 0), np.delete(history, row, 0), ridges=LEAST_SQUARES).model
        assert error == pytest.approx(states[row] - rest.predict(history[row]), abs=1e-6)


@BOTH_FITS
def test_frames_of_no_weight_change_nothing(ridges):
    states, history = lagged([simulate(KNOWN, 60)], 2)
    weighed = regress(states, history, 1.0 * (np.arange(len(states)) < 30), ridges).model
    alone = regress(states[:30], history[:30], ridges=ridges).model
    assert np.allclose(weighed.matrices, alone.matrices)
    assert np.allclose(weighed.covariance, alone.covariance)


def test_with_few_frames_for_many_numbers_the_ridge_predicts_better():
    slow = Autoregression(np.zeros(12), 0.9 * np.eye(12)[None], np.eye(12))
    few, (states, history) = lagged([simulate(slow, 32)], 2), lagged([simulate(slow, 500, seed=1)], 2)
    plain, ridge = (
        np.mean((states - regress(*few, ridges=ridges).model.predict(history)) ** 2)
        for ridges in (LEAST_SQUARES, RIDGES)
    )
    assert ridge < 0.5 * plain


@BOTH_FITS
@pytest.mark.parametrize("order", [1, 2, 3, 5, 8])
def test_schwarzs_criterion_finds_the_order(order, ridges):
    matrices = np.zeros((order, 2, 2))
    matrices[0] += 0.3 * np.eye(2)
    matrices[-1] += [[0, 0.55], [-0.55, 0]]
    assert choose_order([simulate(Autoregression(np.ones(2), matrices, np.eye(2)), 600)], ridges) == order


def test_short_stretches_get_no_order_that_they_cannot_fit():
    assert choose_order(np.split(simulate(KNOWN, 600), 300)) == 1


def test_no_lag_spans_two_series():
    states, history = lagged([np.c_[[0, 1, 2, 3]], np.c_[[10, 11]], np.c_[[20, 21, 22]]], 2)
    assert states.ravel().tolist() == [2, 3, 22]
    assert history[..., 0].tolist() == [[1, 0], [2, 1], [21, 20]]


@pytest.mark.parametrize(("period", "root"), [(5, 0.95), (12, 0.9), (30, 0.98)])
def test_period_and_damping_are_those_of_the_oscillator(period, root):
    assert (oscillator(period, root).period, oscillator(period, root).damping) == pytest.approx(
        (period, 1 - root)
    )


def test_a_motion_that_only_decays_has_no_period():
    model = Autoregression(np.zeros(1), np.full((1, 1, 1), 0.8), np.eye(1))
    assert (model.period, model.damping) == (np.inf, pytest.approx(0.2))


def test_an_unstable_process_is_damped_and_keeps_its_period_and_mean():
    growing = oscillator(12, 1.1)
    tamed = growing.stable()
    assert 0.9 < np.abs(np.roots([1, *-tamed.matrices.ravel()])).max() < 1
    assert tamed.period == pytest.approx(12)
    assert tamed.mean == pytest.approx(growing.mean)
    assert np.array_equal(KNOWN.stable().matrices, KNOWN.matrices)


def test_the_long_run_mean_and_covariance_are_those_of_a_long_run():
    history = lagged([simulate(KNOWN, 20_000)], 2)[1]
    assert np.allclose(history[:, 0].mean(0), KNOWN.mean, atol=0.05)
    assert np.allclose(np.cov(history.reshape(-1, 4).T), KNOWN.stationary(2), atol=0.15)
