import math

import numpy as np
import pytest

from napari_shape_dynamics import samples


def frames_of(truth, label):
    return np.flatnonzero((truth == label).reshape(len(truth), -1).any(1))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("kind", ["round", "rod", "bud"])
def test_a_mother_ends_where_her_two_daughters_begin(kind, ndim):
    sample = samples.colony(4, 20, kind=kind, ndim=ndim, radius=5, cycle=20)
    truth, parents = sample.truth, sample.true_parents
    assert truth.ndim == ndim + 1 and len(parents) >= 6
    assert set(np.unique(truth)) == {0, 1, 2, 3, 4, *parents}
    for mother in set(parents.values()):
        daughters, last = [d for d in parents if parents[d] == mother], frames_of(truth, mother)[-1]
        assert [frames_of(truth, daughter)[0] for daughter in daughters] == [last + 1] * 2
        assert np.isin(truth[last + 1], daughters).sum() == pytest.approx((truth[last] == mother).sum(), 0.25)


def test_a_round_cell_brightens_before_it_divides():
    sample = samples.colony(1, 50, noise=0)
    last = frames_of(sample.truth, 1)[-1]
    before, then = (sample.images[t][sample.truth[t] == 1].mean() for t in (last - 8, last))
    assert then > 1.25 * before


def test_cells_enter_and_leave_at_the_edge():
    truth = samples.colony(5, 40, cycle=math.inf, newcomers=1, leavers=1).truth
    (left,), (entered,) = np.setdiff1d(truth[0], truth[-1]), np.setdiff1d(truth[-1], truth[0])
    assert left in truth[frames_of(truth, left)[-1]][:, [0, -1]]
    assert entered in truth[frames_of(truth, entered)[0]][:, [0, -1]]


def test_a_steady_colony_keeps_its_size_and_bleaches():
    sample = samples.colony(30, 60, radius=4, steady=True, bleaching=0.5, noise=0)
    assert {len(np.unique(frame)) - 1 for frame in sample.truth} == {30}
    first, last = (np.median(sample.images[t][sample.truth[t] > 0]) - sample.images.min() for t in (0, -1))
    assert last / first == pytest.approx(0.5, abs=0.06)
