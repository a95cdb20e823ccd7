"""What can happen to an object while it is tracked, from the input to the outlines and their status."""

import numpy as np
import pytest
from napari.layers import Image, Labels

import napari_shape_dynamics as nsd

RADIUS = 8


def ovals(*paths, shape=(64, 96), zoom=1.0, rate=0.5, lobes=0.0):
    """Masks (object, T, Y, X) of pulsing ovals, from a (T, 2) path for each."""
    y, x = np.ogrid[: int(zoom * shape[0]), : int(zoom * shape[1])]
    masks = []
    for number, path in enumerate(paths):
        stretch = 1 + 0.2 * np.sin(rate * np.arange(len(path)) + 2 * number)[:, None, None]
        dy, dx = (y / zoom - path[:, :1, None]) * stretch, (x / zoom - path[:, 1:, None]) / stretch
        masks.append(np.hypot(dy, dx) < RADIUS * (1 + lobes * np.cos(5 * np.arctan2(dy, dx))))
    return np.array(masks)


def line(start, velocity, frames):
    return start + np.arange(frames)[:, None] * np.array(velocity, float)


def filmed(masks, noise=20):
    return 60 + 120 * masks.any(0) + np.random.default_rng(0).normal(0, noise, masks.shape[1:])


def labelled(masks):
    return (masks * np.arange(1, len(masks) + 1)[:, None, None, None]).max(0)


def ious(result, mask, label=1):
    found = np.asarray(result.labels) == label
    return (found & mask).sum((1, 2)) / np.maximum((found | mask).sum((1, 2)), 1)


def statuses(result, label=1):
    return result.table.query(f"label == {label}")["status"].to_numpy()


def calibration(seconds=1.0, microns=1.0):
    return {"scale": (seconds, microns, microns), "units": ("s", "um", "um")}


def fitted(appearance):
    masks = ovals(line((16, 16), (0, 2), 30), line((48, 76), (0, -2), 30))
    layers = Labels(labelled(masks), **calibration()), Image(filmed(masks), **calibration())
    return nsd.fit(*layers, appearance=appearance)


@pytest.fixture(scope="module", params=["histogram", "learned"])
def model(request):
    return fitted(request.param)


def test_a_shape_that_stretches_each_way_in_turn_has_no_heading(model):
    assert not model.space.rotates


def test_objects_painted_on_different_frames_are_followed_both_ways(model):
    masks = ovals(line((16, 16), (0, 2), 24), line((48, 76), (0, -2), 24))
    seeds = {6: {1: masks[0, 6]}, 12: {2: masks[1, 12]}, 18: {1: masks[0, 18]}}
    result = nsd.segment(filmed(masks), model, seeds)
    for label, painted in (1, [6, 18]), (2, [12]):
        scores = ious(result, masks[label - 1], label)
        assert np.flatnonzero(statuses(result, label) == "painted").tolist() == painted
        assert (scores[painted] == 1).all() and scores.min() > 0.85


@pytest.mark.parametrize("cause", ["the object fades", "the picture is blank"])
def test_a_dropout_is_predicted_then_lost_and_then_picked_up(model, cause):
    masks = ovals(line((20, 14), (0, 2), 32), line((46, 44), (0, 0.2), 32))
    shown = masks.copy()
    shown[0, 8:20] = False
    images = filmed(shown)
    if cause == "the picture is blank":
        images[8:20] = 0
    result = nsd.segment(images, model, {0: masks[0, 0]}, max_gap=5)
    assert statuses(result)[7:20].tolist() == ["seen"] + ["predicted"] * 5 + ["lost"] * 7
    assert ious(result, masks[0])[8:13].min() > 0.5 and not result.labels[13:20].any()
    assert ious(result, masks[0])[22:].min() > 0.85


def test_a_hidden_outline_goes_on_deforming(model):
    masks = ovals(line((32, 14), (0, 2), 30))
    images = filmed(masks)
    images[12:18] = 0
    result = nsd.segment(images, model, {0: masks[0, 0]})
    found, true = (movie[12:18].any(1).sum(1) for movie in (result.labels, masks[0]))
    assert np.ptp(found) >= 3 and np.abs(found - true).max() <= 2


def test_an_object_that_comes_back_elsewhere_is_picked_up_at_once(model):
    path = line((16, 14), (0, 2), 24)
    path[16:, 0] += 26
    masks = ovals(path)
    masks[0, 8:16] = False
    result = nsd.segment(filmed(masks), model, {0: masks[0, 0]})
    assert ious(result, masks[0])[16:].min() > 0.85


@pytest.mark.parametrize("grey", [60, 180], ids=["like the ground", "like the object"])
def test_an_object_comes_out_from_behind_a_wide_bar(model, grey):
    masks = ovals(line((32, 12), (0, 2), 38))
    images = filmed(masks)
    images[..., 36:60] = np.random.default_rng(1).normal(grey, 20, (38, 64, 24))
    result = nsd.segment(images, model, {0: masks[0, 0]})
    assert ious(result, masks[0])[-4:].min() > 0.85


def test_an_object_that_leaves_is_absent_until_it_returns(model):
    out = line((20, 70), (0, 2), 24)
    masks = ovals(np.vstack([out, out[::-1]]), line((46, 76), (0, 0), 48))
    result = nsd.segment(filmed(masks), model, {0: masks[0, 0]})
    gone = ~masks[0].any((1, 2))
    assert gone.sum() > 10 and set(statuses(result)[gone]) == {"absent"}
    assert not result.labels[gone].any()
    assert ious(result, masks[0])[-7:].min() > 0.85


@pytest.mark.parametrize("apart", [0, 6, 14], ids=["head on", "crossing", "brushing"])
def test_objects_keep_their_ids_through_a_meeting(model, apart):
    masks = ovals(line((24, 18), (0, 2), 30), line((24 + apart, 76), (0, -2), 30))
    result = nsd.segment(filmed(masks), model, {0: labelled(masks)[0]})
    assert min(ious(result, masks[k], k + 1)[-5:].min() for k in (0, 1)) > 0.85


@pytest.mark.parametrize("apart", [8, 14], ids=["crossing", "brushing"])
def test_an_unpainted_look_alike_is_not_taken_in(model, apart):
    masks = ovals(line((24, 18), (0, 2), 30), line((24 + apart, 76), (0, -2), 30))
    scores = ious(nsd.segment(filmed(masks), model, {0: masks[0, 0]}), masks[0])
    assert scores.min() > 0.6 and scores[-5:].min() > 0.85


def test_one_painted_frame_is_enough_to_brush_past_a_look_alike():
    masks = ovals(line((24, 18), (0, 1.6), 36), line((38, 76), (0, -1.6), 36), zoom=3)
    scores = ious(nsd.segment(filmed(masks), seeds={0: masks[0, 0]}), masks[0])
    assert scores.min() > 0.6 and scores[-5:].min() > 0.85


def test_a_clear_image_overrules_the_trained_shape(model):
    path = line((32, 24), (0, 2), 14)
    masks = ovals(path)
    masks[:, 4:] = ovals(path, lobes=0.45)[:, 4:]
    result = nsd.segment(filmed(masks, noise=12), model, {0: masks[0, 0]})
    assert ious(result, masks[0])[7:].min() > 0.85  # the trained shape would score 0.6


@pytest.mark.parametrize("speed", [0.7, 1.6, 6], ids=["slowly", "briskly", "at once"])
def test_a_mother_ends_and_two_daughters_begin(model, speed):
    t, y, x = np.ogrid[:24, :64, :96]
    way = (speed * (t - 5)).clip(0, 20)
    radius = RADIUS * np.interp(way, (0, 6), (1, 0.72))
    masks = np.array([np.hypot(y - 32 - side * way, x - 20 - 2 * t) < radius for side in (1, -1)])
    result = nsd.segment(filmed(masks), model, {0: masks[0, 0]})
    born = result.lineage["first"].max()
    assert result.lineage[["first", "last", "parent"]].to_numpy().tolist() == [
        [0, born - 1, 0],
        *[[born, 23, 1]] * 2,
    ]
    assert -3 <= born - np.argmax(way > radius) <= 6
    for daughter in masks:
        assert max(ious(result, daughter, label)[born + 1 :].min() for label in (2, 3)) > 0.8


def test_passing_behind_a_thin_pole_is_no_division(model):
    masks = ovals(line((32, 20), (0, 1), 36))
    shown = masks.copy()
    shown[..., 38:41] = False
    result = nsd.segment(filmed(shown), model, {0: masks[0, 0]})
    assert set(result.table["flag"]) == {""} and list(result.outlines) == [1]
    assert ious(result, masks[0])[-10:].min() > 0.85


@pytest.mark.parametrize(("seconds", "zoom"), [(2.5, 1), (0.4, 1), (1, 2), (1, 0.7)])
def test_a_model_is_rescaled_to_a_calibrated_movie(model, seconds, zoom):
    masks = ovals(line((32, 12), (0, 2 * seconds), 15), zoom=zoom, rate=0.5 * seconds)
    images = filmed(masks)
    images[9:12] = 0
    result = nsd.segment(Image(images, **calibration(seconds, 1 / zoom)), model, {0: masks[0, 0]})
    assert ious(result, masks[0]).min() > 0.7


@pytest.mark.parametrize(("seconds", "zoom"), [(2.5, 1), (0.4, 1), (1, 2), (1, 0.7)])
def test_without_calibration_the_image_is_still_followed(model, seconds, zoom):
    masks = ovals(line((32, 12), (0, 2 * seconds), 15), zoom=zoom, rate=0.5 * seconds)
    assert ious(nsd.segment(filmed(masks), model, {0: masks[0, 0]}), masks[0]).min() > 0.8
