import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples
from napari_shape_dynamics.data.movie import as_labels
from napari_shape_dynamics.workflows.faults import find_faults


def faults_of(labels):
    movie = as_labels(labels, axes="TZYX" if labels.ndim == 4 else "TYX")
    frames = {t: movie.objects(t) for t in range(len(movie))}
    return find_faults(frames, labels.shape, np.ones(movie.ndim), 8)


@pytest.fixture
def spoiled(pair):
    labels = pair.truth.copy()
    labels[4][labels[4] == 1] = 0
    labels[9, :15][labels[9, :15] == 1] = 0
    labels[14][labels[14] == 300] = 1
    labels[19, :28] = np.roll(labels[19, :28], 12, axis=1)
    return labels


FAULTS = [(1, 4, "missing"), (1, 9, "cut"), (1, 14, "merged"), (300, 14, "missing"), (1, 19, "jumped")]


def test_each_kind_of_fault_is_redone_and_nothing_else_changes(pair, spoiled, worst_iou):
    given = spoiled.copy()
    repaired = nsd.repair(pair.images, spoiled)
    assert repaired.faults == FAULTS
    assert np.array_equal(spoiled, given)
    labels = repaired.result.labels
    assert np.flatnonzero((labels != given).any((1, 2))).tolist() == [4, 9, 14, 19]
    assert np.array_equal(labels[9] == 300, given[9] == 300)
    assert worst_iou(labels, pair.truth) > 0.85


def test_ids_that_change_in_every_frame_are_linked_across_the_faults(pair, spoiled, worst_iou):
    spoiled[14], spoiled[19] = pair.truth[14], pair.truth[19]
    repaired = nsd.repair(pair.images, np.where(spoiled > 0, spoiled + np.arange(24)[:, None, None], 0))
    assert [fault[1:] for fault in repaired.faults] == [(4, "missing"), (9, "cut")]
    assert len(repaired.result.outlines) == 2
    assert worst_iou(repaired.result.labels > 0, pair.truth > 0) > 0.85
    assert "linked" in repaired.result.model.describe()


@pytest.mark.parametrize(("rows", "kind"), [(15, "cut"), (28, "missing")])
def test_pixels_that_got_a_new_id_for_a_frame_go_back_to_their_object(pair, worst_iou, rows, kind):
    labels = pair.truth.copy()
    labels[9, :rows][labels[9, :rows] == 1] = 7
    repaired = nsd.repair(pair.images, labels)
    assert repaired.faults == [(1, 9, kind), (7, 9, "cut")]
    assert sorted(repaired.result.outlines) == [1, 300]
    assert worst_iou(repaired.result.labels, pair.truth) > 0.85


@pytest.mark.parametrize("frame", [2, 22])
def test_a_division_near_an_end_of_the_movie_is_no_fault(pair, frame):
    labels = pair.truth.copy()
    for half, daughter in (labels[frame:, :15], 2), (labels[frame:, 15:], 3):
        half[half == 1] = daughter
    assert faults_of(labels) == []


def test_a_track_is_not_drawn_out_beyond_its_ends(pair):
    labels = pair.truth.copy()
    labels[:6, :28] = labels[16:, :28] = labels[10, :28] = 0
    repaired = nsd.repair(pair.images, labels)
    assert np.flatnonzero((repaired.result.labels == 1).any((1, 2))).tolist() == list(range(6, 16))
    assert list(map(str, repaired.result.edits)) == ["1 starts in frame 6", "1 ends in frame 15"]


@pytest.mark.parametrize(
    ("radius", "sudden", "hop", "period", "noise"),
    [(14, 9, 0, 10, 0.1), (6, 4, 0, 7, 0.1), (20, 27, 0, 12, 0.5), (10, 10, 12, 9, 0.3)],
    ids=["beats", "small", "swells", "hops"],
)
def test_sudden_changes_that_the_image_shows_are_kept(filmed, radius, sudden, hop, period, noise):
    t, y, x = np.ogrid[:36, :64, :72]
    now = t % period == 3
    truth = (np.hypot(y - 32, x - 30 - hop * now) < np.where(now, sudden, radius)).astype(np.uint8)
    assert len(faults_of(truth)) == now.sum()
    labels = truth.copy()
    labels[8] = truth[3]  # the same outline, where the image does not show it
    repaired = nsd.repair(filmed(truth, noise), labels)
    assert [fault.frame for fault in repaired.faults] == [8]
    assert np.array_equal(np.delete(repaired.result.labels, 8, 0), np.delete(truth, 8, 0))


@pytest.mark.parametrize("neighbour", [0, 2], ids=["unlabelled", "labelled"])
def test_a_neighbour_that_looks_the_same_does_not_bear_out_a_merger(filmed, neighbour):
    t, y, x = np.ogrid[:16, :40, :72]
    one, other = (np.hypot(y - 20, x - column - t / 2) < 9 for column in (18, 36))
    labels = (one + neighbour * other).astype(np.uint8)
    labels[7][other[7]] = 1
    assert (1, 7, "merged") in nsd.repair(filmed(one | other), labels).faults


def test_the_lineage_of_the_labels_is_kept_by_repair_and_by_later_runs():
    culture = samples.colony(3, 16, cycle=20, seed=1)
    labels, daughter = culture.truth.copy(), min(culture.true_parents)
    labels[13][labels[13] == daughter] = 0
    result = nsd.repair(culture.images, labels).result
    for _ in range(2):
        assert result.parents == culture.true_parents
        assert [np.unique(f).tolist() for f in result.labels] == [
            np.unique(f).tolist() for f in culture.truth
        ]
        nsd.Run.over(result).finish()


def test_faults_are_found_in_volumes(spoiled):
    assert faults_of(np.repeat(spoiled[:, None], 5, axis=1)) == FAULTS


def test_an_object_that_enters_and_leaves_the_picture_is_not_cut():
    t, y, x = np.ogrid[:44, :40, :80]
    labels = (np.hypot(y - 20, x + 20 - 3 * t) < 15).astype(np.uint8)
    assert faults_of(labels) == []
    labels[20, :20] = 0
    assert faults_of(labels) == [(1, 20, "cut")]


def test_good_labels_have_no_faults_even_at_a_turn(walker_sample, cells_sample):
    assert faults_of(walker_sample.truth) == faults_of(cells_sample.truth) == []


@pytest.mark.parametrize("frames", [[0], [23], [10, 11, 12, 13]])
def test_faults_at_the_ends_and_in_bursts_are_found(pair, frames):
    cut, missing = pair.truth.copy(), pair.truth.copy()
    cut[frames, :16] = missing[frames, :28] = 0
    assert faults_of(cut) == [(1, t, "cut") for t in frames]
    assert faults_of(missing) == [(1, t, "missing") for t in frames]


def test_a_long_gap_and_an_object_of_one_frame_are_left_alone(pair):
    labels = pair.truth.copy()
    labels[6:18, :28] = 0
    labels[12, 2:5, 2:5] = 7
    assert faults_of(labels) == []


def test_empty_labels_are_refused(pair):
    with pytest.raises(nsd.InputError, match="empty"):
        nsd.repair(pair.images, np.zeros_like(pair.truth))
