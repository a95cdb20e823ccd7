"""Edits of tracks bind every kind of run: where the track level decides, and in noise, where it cannot."""

from functools import cache
from itertools import islice

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples
from napari_shape_dynamics.tracking import pipeline

FRAMES, NOISE = 16, {"clear": 0.05, "noisy": 0.9}
T, Y, X = np.ogrid[:FRAMES, :72, :88]


def disc(row, column, radius=9):
    return np.broadcast_to(np.hypot(Y - row, X - column) < radius, (FRAMES, 72, 88))


def numbered(*masks):
    return np.max([number * mask for number, mask in enumerate(masks, 1)], 0).astype(np.uint8)


def film(truth, kind):
    return (truth > 0) + np.random.default_rng(0).normal(0, NOISE[kind], truth.shape)


def life(result, label):
    return np.flatnonzero((result.labels == label).any((1, 2))).tolist()


def iou(found, true):
    return ((found & true).sum((1, 2)) / (found | true).sum((1, 2))).min()


TWO = numbered(disc(18, 20 + T), disc(52, 60 - T))
APART = (T - 6).clip(0) * 3.5
DIVIDING = numbered(
    disc(36, 44, 12) & (T < 8), *(disc(36, 44 + way * (APART + 1), 8.5) & (T >= 8) for way in (-1, 1))
)


@cache
def _followed(kind):
    return nsd.segment(film(TWO, kind), seeds={0: TWO[0]})


@pytest.fixture(params=NOISE)
def kind(request):
    return request.param


@pytest.fixture
def result(kind):
    return _followed(kind).copy()


def after_each_run(result):
    """Yields after an update, a partial run, a run that is cancelled and resumed, and a whole one."""
    nsd.update(result)
    yield "update"
    nsd.update(result, frames=range(3, 13))
    yield "some frames"
    nsd.update(result, labels=[min(result.outlines)])
    yield "one label"
    list(islice((update for update in nsd.Run.over(result) if update.final), 6))
    assert not result.complete
    nsd.resume(result)
    yield "resumed"
    nsd.Run.over(result).finish()
    yield "all"


def test_only_the_clear_movie_is_left_to_the_track_level(result, kind, monkeypatch):
    plans, make_plan = [], pipeline.make_plan
    monkeypatch.setattr(pipeline, "make_plan", lambda *given: plans.append(given) or make_plan(*given))
    nsd.Run.over(result).finish()
    assert bool(plans) == (kind == "clear")


def test_an_end_stays(result):
    result.edit.end(1, 7)
    for run in after_each_run(result):
        assert (life(result, 1), life(result, 2)) == ([*range(8)], [*range(FRAMES)]), run
        assert sorted(result.outlines) == [1, 2], run


def test_a_start_stays(result):
    result.edit.start(1, 7)
    for run in after_each_run(result):
        assert (life(result, 1), life(result, 2)) == ([*range(7, FRAMES)], [*range(FRAMES)]), run
        assert sorted(result.outlines) == [1, 2], run


def test_a_swap_stays(result):
    result.edit.swap(1, 2, 8)
    truth = np.where((T >= 8) & (TWO > 0), 3 - TWO, TWO)
    for run in after_each_run(result):
        assert min(iou(result.labels == label, truth == label) for label in (1, 2)) > 0.6, run
        assert sorted(result.outlines) == [1, 2], run


def test_a_join_stays_and_its_gap_is_filled(result):
    result.edit.end(1, 4)
    result.correct(5, 11, TWO[11] == 1)
    result.edit.start(5, 11)
    nsd.update(result)
    assert life(result, 5) == [*range(11, FRAMES)]
    result.edit.join(1, 5)
    for run in after_each_run(result):
        assert iou(result.labels == 1, TWO == 1) > 0.6, run
        assert sorted(result.outlines) == [1, 2], run


@pytest.mark.parametrize(("kind", "find_new"), [("clear", False), ("clear", True), ("noisy", False)])
def test_a_deleted_object_is_not_found_again(kind, find_new):
    result = nsd.segment(film(TWO, kind), _followed(kind).model, {0: TWO[0]}, find_new=find_new)
    result.edit.delete(2)
    for run in after_each_run(result):
        assert np.unique(result.labels).tolist() == [0, 1], run
        assert iou(result.labels == 1, TWO == 1) > 0.6, run


def test_a_division_into_named_daughters_stays(result):
    """No run would find this one: the second daughter is far off, and has been there all along."""
    result.edit.divide(1, 8, [2])
    for run in after_each_run(result):
        assert result.parents == {2: 1, 3: 1}, run
        assert [life(result, k) for k in (1, 2, 3)] == [[*range(8)], *[[*range(8, FRAMES)]] * 2], run
        assert iou(result.labels[8:] == 3, TWO[8:] == 1) > 0.6, run


def test_a_division_by_halving_is_followed_and_stays(kind):
    seeds = {t: np.minimum(DIVIDING[t], 1) for t in (0, 8, FRAMES - 1)}
    result = nsd.segment(film(DIVIDING, kind), seeds=seeds)
    mother, *daughters = result.edit.divide(1, 8).labels
    for run in after_each_run(result):
        assert result.parents == dict.fromkeys(daughters, mother), run
        assert life(result, 1) == [*range(8)] and np.unique(result.labels).tolist() == [0, 1, *daughters], run
        for label in daughters:
            true = DIVIDING[8:] == np.bincount(DIVIDING[8][result.labels[8] == label]).argmax()
            assert iou(result.labels[8:] == label, true) > 0.6, run


def test_a_division_that_was_found_late_is_moved_and_keeps_its_daughters(kind):
    result = nsd.segment(film(DIVIDING, kind), seeds={0: DIVIDING[0], 8: np.minimum(DIVIDING[8], 1)})
    assert life(result, 2)[0] > 8
    result.edit.divide(1, 8)
    for run in after_each_run(result):
        assert result.parents == {2: 1, 3: 1}, run
        assert [life(result, k) for k in (1, 2, 3)] == [[*range(8)], *[[*range(8, FRAMES)]] * 2], run


@pytest.fixture(scope="module")
def culture():
    sample = samples.colony(6, 14, cycle=np.inf, noise=0.03, seed=2)
    return sample.truth, nsd.segment(sample.images, seeds={0: sample.truth[0]}, find_new=True)


@pytest.mark.parametrize("edit", ["join", "divide", "swap"])
def test_an_update_after_an_edit_in_a_culture_touches_only_its_own_labels(culture, edit):
    truth, result = culture[0], culture[1].copy()
    if edit == "join":
        result.edit.end(1, 4)
        result.correct(50, 9, truth[9] == 1)
    own = getattr(result.edit, edit)(*{"join": (1, 50), "divide": (1, 13), "swap": (1, 2, 7)}[edit]).labels
    others = {label: dict(track) for label, track in result.outlines.items() if label not in own}
    nsd.update(result)
    assert {label: track for label, track in result.outlines.items() if label not in own} == others
    assert (result.labels[truth == 1] > 0).mean() > 0.9


def test_a_label_that_is_painted_in_later_is_followed_back_to_the_first_frame(kind):
    result = nsd.segment(film(TWO, kind), _followed(kind).model, {0: {1: TWO[0] == 1}})
    result.correct(2, 2, TWO[2] == 2)
    assert iou(nsd.update(result).labels == 2, TWO == 2) > 0.6


def test_in_noise_an_unpainted_look_alike_is_not_taken_for_a_move_of_the_stage():
    result = nsd.segment(film(TWO, "noisy"), seeds={0: {1: TWO[0] == 1}})
    assert iou(result.labels == 1, TWO == 1) > 0.6


def test_in_noise_a_division_gives_two_daughters_with_a_parent():
    result = nsd.segment(film(DIVIDING, "noisy"), seeds={0: DIVIDING[0]})
    assert result.parents == {2: 1, 3: 1}
    assert life(result, 1)[-1] + 1 == life(result, 2)[0] == life(result, 3)[0] == pytest.approx(8, abs=2)
    assert iou(result.labels[10:] > 0, DIVIDING[10:] > 0) > 0.7


def test_daughters_that_are_painted_later_are_not_followed_back_into_their_mother(kind):
    result = nsd.segment(film(DIVIDING, kind), seeds={0: DIVIDING[0], 13: DIVIDING[13]})
    assert result.parents == {2: 1, 3: 1} and np.unique(result.labels).tolist() == [0, 1, 2, 3]
    assert life(result, 1)[-1] + 1 == life(result, 2)[0] == life(result, 3)[0] == pytest.approx(8, abs=2)
    assert min(iou(result.labels[10:] == k, DIVIDING[10:] == k) for k in (2, 3)) > 0.6


@pytest.mark.parametrize(
    "stage",
    [np.outer(np.arange(FRAMES) >= 8, (3, 20)), np.random.default_rng(1).normal(0, 3.5, (FRAMES, 2))],
    ids=["jump", "shake"],
)
def test_in_noise_objects_keep_their_labels_when_the_stage_moves(stage):
    dy, dx = stage.T[..., None, None]
    cells = (16, 14, 7), (18, 35, 8), (36, 52, 7), (52, 18, 8), (54, 39, 6.5)
    truth = numbered(*(disc(row + dy, column + dx, radius) for row, column, radius in cells))
    labels = nsd.segment(film(truth, "noisy"), seeds={0: truth[0]}).labels
    assert min(iou(labels == label, truth == label) for label in range(1, 6)) > 0.5
