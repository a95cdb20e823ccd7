import numpy as np
import pytest

import napari_shape_dynamics as nsd

T = np.arange(16)
BEAT = 0.3 * np.sin(T)
ANGLES, SIZES = 0.3 * T, np.geomspace(0.8, 1.5, len(T))


@pytest.mark.parametrize(("turns", "grows"), [(False, False), (True, False), (False, True)])
def test_rotation_and_scale_join_the_pose_only_if_training_shows_them(fish, turns, grows):
    # The body swings against the tail, so that the beat alone does not turn the long axis.
    labels = fish((96, 96), 48, 40 + T, BEAT, turns * ANGLES - 0.85 * BEAT, SIZES**grows)
    space = nsd.fit(labels, prior="pca").space
    assert (space.rotates, space.scales) == (turns, grows)


def test_the_choice_can_be_overruled(fish):
    still = nsd.fit(fish((96, 96), 48, 48, BEAT), prior="pca", rotation="on", scale="on")
    moving = nsd.fit(fish((96, 96), 48, 48, 0, ANGLES, SIZES), prior="pca", rotation="off", scale="off")
    assert "position and heading and size" in still.describe()
    assert "aligned by position." in moving.describe()


def test_poses_follow_a_turn_past_the_half_circle_and_a_growth(fish):
    poses = nsd.fit(fish((96, 96), 48, 48, 0, ANGLES, SIZES), rotation="on", scale="on").paths[0].poses
    # The pose turns from y towards x, and the drawing from x towards y.
    assert poses[:, -2] - poses[0, -2] == pytest.approx(-ANGLES, abs=0.05)
    assert np.exp(poses[:, -1] - poses[0, -1]) == pytest.approx(SIZES / SIZES[0], rel=0.04)


def test_separate_tracks_agree_on_which_end_is_the_head(fish):
    headings = np.array([0.2, 3.0, 1.9, -1.4, 4.0])
    model = nsd.fit([fish((72, 72), 36, 36, angle=[a]) for a in headings], prior="pca", rotation="on")
    turns = np.exp(1j * (np.array([path.poses[0, -2] for path in model.paths]) + headings))
    assert np.abs(turns - turns[0]).max() < 0.1


def test_the_axis_of_a_nearly_round_shape_is_no_heading():
    """A disc with a notch that stays put, and a slight stretch in a random direction."""
    y, x = np.ogrid[-30:30, -30:30]
    around, axes = np.arctan2(y, x), np.random.default_rng(0).uniform(0, np.pi, (20, 1, 1))
    labels = np.hypot(y, x) < 18 + 3 * np.cos(3 * around) + np.cos(2 * (around - axes))
    assert not nsd.fit(labels, prior="pca").space.rotates


def test_a_volume_turns_about_z(fish):
    model = nsd.fit(fish((11, 60, 60), 30, 30, angle=0.3 * T[:8]), prior="pca", spacing=(2, 1, 1))
    assert model.space.rotates
    assert np.diff(model.paths[0].poses[:, -2]) == pytest.approx(-0.3, abs=0.05)
    assert model.paths[0].poses[:, 0] == pytest.approx(10)


def test_growth_is_noticed_in_an_object_that_also_turns(fish):
    t = np.arange(16)
    space = nsd.fit(fish((96, 96), 48, 48, 0, 0.3 * t, np.geomspace(0.8, 1.5, 16)), prior="pca").space
    assert (space.rotates, space.scales) == (True, True)
