import numpy as np
import pytest

from napari_shape_dynamics.evidence.refinement import refined, spread


def ball(shape, x, radius):
    z, y, columns = np.indices(shape)
    return (radius - np.hypot(y - shape[1] / 2 + z, columns - x)).astype(np.float32)


@pytest.mark.parametrize("shape", [(1, 96, 120), (1, 97, 113), (3, 90, 101)])
@pytest.mark.parametrize("expected", [True, False], ids=["tracking", "searching"])
def test_a_few_pixels_give_the_outline_of_all(shape, expected):
    true, asked = (3 * ball(shape, 55, 25)).clip(-8, 8), []

    def evaluate(indices):
        asked.extend(indices)
        return np.stack([true.ravel()[indices], np.full(len(indices), -8)])

    logit, hidden = refined(evaluate, ball(shape, 51, 24) if expected else np.full(shape, -5, "f"), 12, 1.0)
    assert np.array_equal(logit > 0, true > 0) and hidden is None
    assert len(set(asked)) == len(asked) < 0.15 * true.size


def test_an_occluder_is_placed_to_within_half_a_stride():
    shape = (1, 60, 70)
    bar = (np.indices(shape)[2] - 41.0).clip(-8, 8).astype(np.float32)
    hidden = refined(lambda at: np.stack([0 * at - 8, bar.ravel()[at]]), ball(shape, 20, 9), 12, 1.0)[1]
    assert np.array_equal(spread(hidden, shape[1:]) > 0.5, bar[0] > 0.5)
