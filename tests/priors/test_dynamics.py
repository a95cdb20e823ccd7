"""What `fit` learns of motion, and which prior it picks."""

import numpy as np
import pytest

import napari_shape_dynamics as nsd


def beat(frames, period):
    """No two beats are quite alike."""
    return 0.5 * np.sin(2 * np.pi * np.arange(frames) / period) + np.random.default_rng(0).normal(
        0, 0.03, frames
    )


def largest_root(model):
    return max(np.abs(np.linalg.eigvals(m.companion(m.order))).max() for m in model.dynamics.models)


@pytest.mark.parametrize("period", [8, 15])
def test_the_period_of_the_beat_and_the_speed_are_learned(fish, period):
    t = np.arange(60)
    labels = fish((56, 110), 28, 14 + t, beat(60, period))
    (found,) = nsd.fit(labels, prior="ar", rotation="off").dynamics.models
    assert found.period == pytest.approx(period, rel=0.05)
    assert found.damping < 0.05
    assert found.mean[-4:] == pytest.approx([0, 1, 0, 0], abs=0.05)


def test_an_order_that_is_asked_for_is_used(swim_model):
    assert [swim_model(order=order).dynamics.order for order in (1, 4)] == [1, 4]


def test_a_motion_that_grows_in_training_gives_a_stable_model(fish):
    t = np.arange(40)
    labels = fish((56, 64), 28, 20, 0.05 * 1.08**t * np.sin(t))
    assert (
        largest_root(nsd.fit(labels, prior="ar", components=1, order=2, regularise=False, rotation="off")) > 1
    )
    assert largest_root(nsd.fit(labels, prior="ar", components=1, order=2, rotation="off")) < 1


def test_only_the_joint_model_couples_deformation_and_movement(swim_model):
    for joint in True, False:
        model = swim_model(joint=joint)
        count, (found,) = len(model.space.variances), model.dynamics.models
        across = [
            *found.matrices[:, count:, :count],
            *found.matrices[:, :count, count:],
            found.covariance[count:, :count],
        ]
        assert [block.any() for block in across] == [joint] * len(across)


def test_the_papers_static_prior_is_the_gaussian_of_the_components(swim_model):
    model = swim_model("pca", regularise=False)
    count, (found,) = len(model.space.variances), model.dynamics.models
    assert not found.predict(np.ones((1, count + 4)))[:count].any()
    assert np.allclose(found.covariance[:count, :count], np.diag(model.space.variances))


def test_each_mode_has_dynamics_of_its_own(fish):
    t = np.arange(48)
    slow, fast = (fish((56, 110), 28, 14 + v * t, beat(48, p)) for v, p in ((0.3, 16), (1, 7)))
    model = nsd.fit([slow, fast], modes=["slow", "fast"], rotation="off")
    assert (model.prior, model.modes) == ("ar-mixture", ("slow", "fast"))
    assert [m.period for m in model.dynamics.models] == pytest.approx([16, 7], rel=0.08)
    assert [m.mean[-3] for m in model.dynamics.models] == pytest.approx([0.3, 1], abs=0.06)


def test_auto_picks_dynamics_where_they_predict_better(swim_model):
    assert swim_model("auto").prior == "ar"
    assert "best predicts the next shape" in swim_model("auto").describe()
