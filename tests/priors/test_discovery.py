import numpy as np
import pytest

from napari_shape_dynamics.priors.discovery import discover

# Radians of shape cycle and pixels of travel in a frame.
MOTIONS = [(0.5, 3.0), (-0.5, -3.0), (1.1, 7.0)]


def motion(modes, seed=0, moving=True):
    rng = np.random.default_rng(seed)
    turn, speed = np.array(MOTIONS)[modes].T
    rows = rng.normal(0, 0.3, (len(modes), 7))
    rows[:, 0] += 4 * np.cos(turn.cumsum())
    rows[:, 1] += 4 * np.sin(turn.cumsum())
    rows[:, 4] += speed * moving
    return rows


def unnamed(*series):
    return [np.full(len(rows), -1) for rows in series]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("plan", [[0], [0, 1, 0], [0, 1, 2, 0]])
def test_the_number_of_modes_comes_from_the_data(plan, seed):
    truth = np.repeat(plan, 50)
    rows = motion(truth, seed)
    (found,) = discover([rows], unnamed(rows), None)
    assert found.max() == truth.max()
    assert np.mean(found == truth) > 0.95


def test_modes_that_differ_only_in_the_order_of_their_shapes_are_told_apart():
    truth = np.repeat([0, 1, 0], 50)
    rows = motion(truth, moving=False)
    assert np.mean(discover([rows], unnamed(rows), None)[0] == truth) > 0.95


def test_a_few_badly_drawn_frames_are_not_a_mode():
    rows = motion(np.zeros(150, int))
    rows[[20, 70, 71, 120]] += 15
    assert not discover([rows], unnamed(rows), None)[0].any()


def test_named_stretches_stay_and_spread_and_leave_room_for_a_new_mode():
    truth = np.repeat([1, 0, 2, 1, 0], 40)
    named = np.full(len(truth), -1)
    named[:30], named[45:75] = 1, 0
    (found,) = discover([motion(truth)], [named], None)
    assert np.array_equal(found[named >= 0], named[named >= 0])
    assert np.mean(found == truth) > 0.95


@pytest.mark.parametrize("count", [1, 2])
def test_a_given_number_of_modes_is_kept(count):
    rows = motion(np.repeat([0, 1, 2], 50))
    assert discover([rows], unnamed(rows), count)[0].max() == count - 1


def test_lone_frames_take_the_mode_of_the_most_similar_shape():
    series = [np.full((1, 5), value) for value in (0.0, 9.0, 8.0, 1.0)]
    found = discover(series, [np.array([mode]) for mode in (0, 1, -1, -1)], None)
    assert np.concatenate(found).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("length", [1, 3, 40])
def test_identical_shapes_are_one_mode(length, count):
    rows = np.zeros((length, 4))
    assert discover([rows], unnamed(rows), count)[0].tolist() == [0] * length


def test_one_oddity_much_shorter_than_the_named_stretches_is_no_new_mode():
    truth = np.repeat([1, 2, 0], [80, 30, 80])
    (found,) = discover([motion(truth)], [np.where(truth == 2, -1, truth)], None)
    assert found.max() == 1
