import cv2
import numpy as np
import pytest
from scipy import ndimage

import napari_shape_dynamics as nsd

pytestmark = pytest.mark.filterwarnings("ignore::napari_shape_dynamics.LesserWayWarning")
# The two ovals of `pair` in frame 0.
BOXES = {1: (6, 13, 25, 32), 300: (31, 41, 50, 60)}
CENTRES = {1: (15, 22), 300: (40, 50)}


def rectangle(t, y0, x0, y1, x1):
    return np.array([(t, y0, x0), (t, y0, x1), (t, y1, x1), (t, y1, x0)], float)


def seeded(pair, pair_model, seeds, images=None):
    """The label movie of the seeds alone."""
    return nsd.prepare(pair.images if images is None else images, pair_model, seeds).labels


@pytest.mark.parametrize(
    "seeds",
    [
        {0: BOXES},
        {0: CENTRES},
        {0: {1: {"box": BOXES[1], "outside": [(7, 14)]}, 300: [(38, 50), (42, 50)]}},
    ],
    ids=["boxes", "points", "prompts"],
)
def test_boxes_and_points_are_followed_like_paint(pair, worst_iou, seeds):
    result = nsd.segment(pair.images[:8], seeds=seeds)
    assert worst_iou(result.labels, pair.truth[:8]) > 0.85 and not result.table["flag"].any()


@pytest.mark.parametrize(
    "seeds",
    [
        {0: list(BOXES.values())},
        {0: np.array(list(CENTRES.values()))},
        np.array([(0, *centre) for centre in CENTRES.values()], float),
        list(CENTRES.values()),
        [rectangle(0, *box) for box in BOXES.values()],
    ],
    ids=["boxes", "points", "data of Points", "points without a frame", "data of Shapes"],
)
def test_marks_without_labels_are_numbered_in_order(pair, pair_model, worst_iou, seeds):
    assert worst_iou(seeded(pair, pair_model, seeds)[:1], pair.truth[:1].clip(0, 2)) > 0.9


def test_paint_and_boxes_mix_and_the_paint_stays(pair, pair_model):
    labels = seeded(pair, pair_model, {0: {1: pair.truth[0] == 1, 7: BOXES[300]}, 5: {1: None}})
    assert np.array_equal(labels[0] == 1, pair.truth[0] == 1) and labels[0][CENTRES[300]] == 7


def test_marks_in_several_frames_keep_to_their_objects(pair, pair_model):
    labels = seeded(pair, pair_model, [(0, 15, 22), (0, 40, 50), (9, 40, 41), (9, 15, 31)])
    assert (labels[9, 15, 31], labels[9, 40, 41]) == (1, 2)
    labels = seeded(pair, pair_model, [(0, 15, 22), (2, 40, 48), (2, 15, 24)])
    assert (labels[2, 15, 24], labels[2, 40, 48]) == (1, 2)


def test_layers_are_placed_by_their_transforms_and_labelled_by_their_features(pair, pair_model, worst_iou):
    from napari.layers import Image, Points, Shapes

    scale, shift = np.array([2, 0.5, 0.25]), np.array([0, 10, -3])
    image = Image(pair.images, scale=scale, translate=shift)
    points = Points(np.array([(4, 15, 26), (4, 40, 46)]) * scale + shift, features={"label": [1, 300]})
    shapes = Shapes(
        [rectangle(4, 6, 16, 24, 36), np.array([(4, 38, 44), (4, 42, 48)])],
        shape_type=["ellipse", "line"],
        features={"label": [1, 300]},
        scale=scale,
        translate=shift,
    )
    for layer in points, shapes:
        assert worst_iou(seeded(pair, pair_model, layer, image)[4:5], pair.truth[4:5]) > 0.9


def test_a_layer_made_on_a_movie_with_channels_has_their_axis(pair):
    from napari.layers import Image, Points

    image = Image(np.stack([pair.images] * 2, axis=1), axis_labels=tuple("tcyx"))
    assert nsd.prepare(image, None, Points([(4, 1, 15, 26)])).labels[4].sum() > 150


def test_a_polygon_is_its_own_outline(pair, pair_model):
    triangle = np.array([(3, 9.5, 19.5), (3, 9.5, 30), (3, 20, 19.5)])
    y, x = np.ogrid[:56, :72]
    assert np.array_equal(seeded(pair, pair_model, [triangle])[3], (y > 9) & (x > 19) & (x + y < 40))


def test_a_model_is_fitted_to_boxes(pair):
    boxes = {t: {1: (4, 11 + t, 27, 34 + t)} for t in range(6)}
    model = nsd.fit(boxes, pair.images, appearance="histogram")
    assert "6 shapes in 1 track" in model.describe() and model.space.radius == pytest.approx(5.7, abs=0.4)
    with pytest.raises(nsd.InputError, match="need an image"):
        nsd.fit(boxes)


def test_the_result_names_the_weights_that_drew_a_seed(network, pair, pair_model):
    result = nsd.prepare(pair.images, pair_model, {0: BOXES[1]})
    assert result.networks == {network.weights.identity}


def test_a_clear_crowd_does_not_wait_for_the_network(filmed, monkeypatch):
    monkeypatch.setattr("napari_shape_dynamics.prompts.seeding.obtain", pytest.fail)
    centres, truth = np.mgrid[12:80:24, 12:80:24].reshape(2, -1).T, np.zeros((84, 84), np.uint8)
    for label, centre in enumerate(centres, 1):
        cv2.circle(truth, centre[::-1].tolist(), 6, label, -1)
    assert np.mean(nsd.prepare(filmed(truth[None]), seeds={0: centres}).labels != truth) < 0.01


@pytest.mark.parametrize(
    "seeds, message",
    [
        ({24: BOXES}, "frames 0 to 23"),
        ([(24, 15, 22)], "in frame 24"),
        ([(0, 0, 0, 15, 22)], "5 coordinates"),
        ({0: {1: (99, 0)}}, "not in the frames"),
        ({0: {1: {"boxes": BOXES[1]}}}, "key 'boxes'"),
        ({0: {0: BOXES[1]}}, "whole numbers from 1"),
        ({0: [BOXES[1], BOXES[1]]}, "Mark each object once"),
    ],
)
def test_bad_marks_are_named(pair, pair_model, seeds, message):
    with pytest.raises(nsd.InputError, match=message):
        seeded(pair, pair_model, seeds)


def sketches():
    blank = np.zeros((56, 96), np.uint8)
    return {
        "stroke": cv2.line(blank.copy(), (12, 28), (22, 29), 1, 2),
        "zigzag": cv2.polylines(blank.copy(), [np.array([(12, 25), (14, 31), (17, 25), (19, 31)])], False, 1),
        "dab": cv2.circle(blank.copy(), (16, 28), 2, 1, -1),
        "pixel": cv2.circle(blank.copy(), (16, 28), 0, 1),
    }


@pytest.mark.parametrize("kind", [*sketches(), "contour", "open contour"])
def test_partial_paint_grows_to_its_object_and_keeps_its_pixels(swim, filmed, ious, kind):
    truth = swim(5)
    paint = sketches().get(kind, truth[0] - ndimage.binary_erosion(truth[0]))
    if kind == "open contour":
        paint[27:29, :12] = 0
    before = paint.copy()
    result = nsd.segment(filmed(truth), seeds={0: paint})
    assert ious(result.labels, truth).min() > 0.85 and result.labels[0][paint > 0].all()
    assert np.array_equal(paint, before) and not result.table["flag"].any()


@pytest.mark.parametrize("planes", [np.s_[8], np.s_[4], np.s_[4:13:4], np.s_[:, 24], np.s_[8, 23:26, 18:27]])
def test_some_planes_grow_into_the_volume(filmed, ious, planes):
    z, y, x = np.ogrid[:18, :48, :48]
    truth = (((z - 8) / 6) ** 2 + ((y - 24) / 11) ** 2 + ((x - 22) / 11) ** 2 < 1)[None]
    paint = np.zeros_like(truth[0])
    paint[planes] = truth[0][planes]
    labels = nsd.prepare(filmed(truth), seeds={0: paint}, axes="TZYX").labels
    assert ious(labels, truth) > 0.9 and labels[0][paint].all()


def test_fit_learns_the_object_and_not_the_scribble(swim, filmed):
    truth, paint = swim(3), np.zeros((3, 56, 96), np.uint8)
    paint[0] = sketches()["stroke"]
    model = nsd.fit(paint, filmed(truth), appearance="histogram")
    assert model.space.radius == pytest.approx(nsd.fit(truth[:1]).space.radius, rel=0.05)
    assert "label 1 in frame 0 of 'labels' was grown" in model.describe()


def test_whole_outlines_are_left_as_they_are(filmed):
    truth = np.zeros((100, 140), np.uint8)
    cv2.circle(truth, (25, 25), 18, 1, 5)  # a ring
    cv2.ellipse(truth, (75, 25), (20, 14), 0, 0, 310, 2, 3)  # a worm that nearly closes
    cv2.line(truth, (10, 60), (60, 90), 3, 1)
    cv2.circle(truth, (120, 20), 2, 4, -1)
    for label, x in enumerate((80, 97, 114), 5):  # cells that touch
        cv2.circle(truth, (x, 70), 9, label, -1)
    for noise in 0.0, 0.1, 0.5:
        result = nsd.prepare(filmed(truth[None], noise), seeds=truth, model=nsd.fit(truth[None] == 4))
        assert np.array_equal(result.labels[0], truth)
        assert not result.table.query("label > 4")["flag"].any()


def test_a_flat_object_in_a_volume_stays_flat(filmed, swim):
    truth = np.zeros((1, 5, 56, 96), np.uint8)
    truth[:, 2] = swim(1)
    assert np.array_equal(nsd.prepare(filmed(truth), seeds=truth, axes="TZYX").labels, truth)


def test_a_scribble_that_cannot_be_grown_is_flagged_until_it_is_corrected(swim, woven, tmp_path):
    truth = swim(4)
    images = woven(0 * truth)
    model = nsd.fit(sketches()["stroke"][None], images[:1], appearance="histogram")
    assert "may be only part of its object" in model.describe()
    result = nsd.prepare(images, model, {0: sketches()["stroke"]})
    nsd.write(result, tmp_path / "result.npz")
    result = nsd.update(nsd.load_result(tmp_path / "result.npz", images), frames=range(4))
    drawn = result.table.query("area > 0")
    assert np.array_equal(result.labels[0], sketches()["stroke"])
    assert set(drawn["flag"]) == {"unsure seed"} and (drawn["confidence"][1:] <= 0.4).all() and len(drawn) > 1
    result.correct(1, 0, truth[0])
    assert "unsure seed" not in set(nsd.update(result).table["flag"])


def test_the_network_grows_a_scribble_on_a_patterned_object(network, ious):
    y, x = np.ogrid[:96, :128]
    truth = np.hypot(y - 48, (x - 60) / 1.4) < 28
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 1, truth.shape), 1)
    paint = cv2.line(np.zeros(truth.shape, np.uint8), (40, 44), (80, 52), 1, 3)
    images = np.where(truth, grain, 0.02 * grain)[None]
    assert ious(nsd.prepare(images, nsd.fit(truth[None]), paint).labels, truth[None]) > 0.85
