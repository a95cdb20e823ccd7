from itertools import islice

import numpy as np
import pytest

import napari_shape_dynamics as nsd


def snapshot(result):
    return {(label, t): outline for label, track in result.outlines.items() for t, outline in track.items()}


def redone(result, before):
    return {key for key, outline in snapshot(result).items() if outline is not before.get(key)}


def test_an_update_redoes_one_object_between_its_painted_frames(pair, pair_model, worst_iou):
    result = nsd.segment(pair.images, pair_model, {t: pair.truth[t] for t in (0, 6, 16)})
    before, mask = snapshot(result), np.roll(pair.truth[10] == 1, 1, axis=0)
    result.correct(1, 10, mask)
    nsd.update(result)
    assert {(1, 10)} <= redone(result, before) <= {(1, t) for t in range(7, 16)}
    assert np.array_equal(result.labels[10] == 1, mask)
    assert worst_iou(result.labels, pair.truth) > 0.8
    assert result.table.query("status == 'painted'").groupby("label").size().tolist() == [4, 3]
    assert result.table["shape_1"].notna().all()
    assert nsd.Run.corrections(result).total == 0


def test_a_correction_mends_the_frames_after_it(pair, pair_model, worst_iou):
    images = pair.images.copy()
    images[8:] = images[8:, :, ::-1][:, ::-1]
    truth = pair.truth[8:, ::-1, ::-1] == 1
    result = nsd.segment(images, pair_model, {0: {1: pair.truth[0] == 1}})
    assert worst_iou(result.labels[8:], truth) < 0.5
    result.correct(1, 8, truth[0])
    assert worst_iou(nsd.update(result).labels[8:], truth) > 0.85


def test_an_erased_object_stays_erased_through_every_run(pair_result):
    pair_result.correct(1, 10, None)
    for run in nsd.Run.corrections, nsd.Run.over:
        run(pair_result).finish()
        assert np.unique(pair_result.labels[10]).tolist() == [0, 300]
        assert pair_result.outlines[1][10].status == "painted"


def test_a_correction_made_during_a_run_is_not_overwritten(pair, pair_model):
    result, mask = nsd.prepare(pair.images, pair_model, pair.seeds), np.roll(pair.truth[20] == 1, 3, axis=0)
    updates = iter(nsd.Run.over(result))
    next(updates)
    result.correct(1, 20, mask)
    list(updates)
    assert np.array_equal(result.labels[20] == 1, mask)
    assert result.complete and result.corrected == {(1, 20)}


def test_an_object_that_is_painted_over_is_redone_too(pair, pair_result):
    pair_result.correct(2, 10, pair.truth[10] == 300)
    run = nsd.Run.corrections(pair_result)
    assert set(run.todo) == {2, 300}
    run.finish()
    areas = pair_result.table.groupby("frame")["area"].sum()
    assert areas.tolist() == (pair_result.labels > 0).sum((1, 2)).tolist()


@pytest.mark.parametrize("frames", [range(5), range(12, 18), [3, 4, 20]])
def test_only_the_chosen_frames_and_labels_are_done(pair, pair_model, frames, worst_iou):
    result = nsd.segment(pair.images, pair_model, pair.seeds, frames=frames, labels=[300])
    assert set(snapshot(result)) == {(1, 0), (300, 0), *((300, t) for t in frames)}
    assert worst_iou(result.labels[list(frames)] == 300, pair.truth[list(frames)] == 300) > 0.85


def test_an_update_stays_within_the_frames_that_were_run(pair, pair_model):
    result = nsd.segment(pair.images, pair_model, pair.seeds, frames=range(10))
    result.correct(1, 5, pair.truth[5] == 1)
    assert nsd.update(result).table["frame"].max() == 9


def test_redoing_a_range_leaves_the_rest_and_paints_nothing(pair_result):
    before = snapshot(pair_result)
    nsd.update(pair_result, frames=range(8, 12))
    assert redone(pair_result, before) == {(label, t) for label in (1, 300) for t in range(8, 12)}
    assert list(pair_result.seeds) == [0]
    assert set(pair_result.table.query("frame > 0")["status"]) == {"seen"}


@pytest.mark.parametrize("seed_frame", [0, 12, None])
@pytest.mark.parametrize("updates", [0, 5, 20])
def test_resuming_finishes_a_cancelled_run(pair, pair_model, seed_frame, updates, worst_iou):
    seeds = None if seed_frame is None else {seed_frame: pair.truth[seed_frame]}
    result = nsd.prepare(pair.images, pair_model, seeds)
    seen = list(islice(nsd.Run.over(result), updates))
    assert not result.complete
    assert all(result.labels[update.frame].any() for update in seen)
    final = {
        key: kept for key, kept in snapshot(result).items() if key[1] not in result.pending.get(key[0], ())
    }
    run = nsd.Run.remaining(result)
    assert sum(update.final for update in run) == run.total
    assert result.complete and len(result.table) == 48
    assert worst_iou(result.labels > 0, pair.truth > 0) > 0.85
    assert seed_frame is None or not redone(result, final) & set(final)


def test_a_found_object_can_be_run_again_under_its_label(pair, pair_model, worst_iou):
    result = nsd.segment(pair.images, pair_model)
    first = result.labels.copy()
    nsd.Run.over(result).finish()
    assert sorted(result.outlines) == [1, 2] and not result.seeds
    assert worst_iou(result.labels, first) > 0.85


def test_an_object_that_is_nowhere_painted_in_is_absent(pair, pair_model):
    result = nsd.segment(pair.images, pair_model, {0: {1: pair.truth[0] == 1}, 3: {2: None}}, labels=[2])
    assert result.table.query("label == 2")["status"].value_counts().to_dict() == {"absent": 23, "painted": 1}


def test_a_cancelled_run_leaves_its_frames_in_out(pair, pair_model):
    out = np.zeros_like(pair.truth)
    for update in nsd.Run.over(nsd.prepare(pair.images, pair_model, pair.seeds, out=out)):
        if update.frame == 4:
            break
    assert out.any((1, 2)).tolist() == [True] * 5 + [False] * 19
