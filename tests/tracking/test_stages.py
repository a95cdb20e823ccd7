"""The object level's stages on tiny windows with exact answers."""

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.evidence.observation_models import probable
from napari_shape_dynamics.shapes.distance import signed_distance
from napari_shape_dynamics.tracking.objects import distractors
from napari_shape_dynamics.tracking.objects.contour import PreviousContour
from napari_shape_dynamics.tracking.objects.freeform import finish
from napari_shape_dynamics.tracking.objects.observation import Observation
from napari_shape_dynamics.tracking.objects.occlusion import areas, find_occluder
from napari_shape_dynamics.tracking.objects.pieces import attached, without_strays
from napari_shape_dynamics.tracking.objects.redetection import LookAlikes
from napari_shape_dynamics.tracking.objects.visibility import claimed_by

BOX, UNIT = (slice(0, 60), slice(0, 80)), np.ones(2)
Y, X = np.mgrid[BOX]


def disc(y, x, radius):
    return (radius - np.hypot(Y - y, X - x)).astype(np.float32)


def seen(mask, logit=6.0):
    return Observation(
        BOX, probable(np.where(mask, logit, -logit).astype("f"), np.ones(mask.shape, "f"), None)
    )


@pytest.mark.parametrize("keep", [0.0, 0.6, 1.0])
def test_the_predicted_outline_is_the_shape_vectors_with_the_carried_detail(swim, keep):
    space = nsd.fit(swim(12), prior="pca", components=2).space
    before, after = np.array([28.0, 36, 1.2, 0]), np.array([31.0, 43, 1.5, 0.1])
    vector = np.sqrt(space.variances)
    distance = signed_distance(space.render(vector, before, BOX, UNIT), UNIT, 15)
    field = PreviousContour(space, UNIT, BOX, distance, vector, before).field(keep, -vector, after, BOX) > 0
    true = space.render(-vector, after, BOX, UNIT) > 0
    assert (field & true).sum() / (field | true).sum() > 0.95


@pytest.mark.parametrize("level", [0, 1], ids=["like the ground", "like the object"])
@pytest.mark.parametrize("angle", [0.0, 0.8, np.pi / 2])
def test_an_occluder_is_found_where_a_bar_is(level, angle):
    expected, bar = disc(30, 40, 18), np.abs((Y - 30) * np.cos(angle) + (X - 43) * np.sin(angle)) < 5
    observation = seen(np.where(bar, level, expected > 0) > 0)
    area, _, growth = areas(observation, expected)
    found, telling = find_occluder(observation, expected, area, growth, False), (expected > 0) != level
    assert found.level == level
    assert found.region[bar & telling].mean() > 0.9 and found.region[~bar & telling].mean() < 0.15


def test_an_object_that_has_merely_moved_has_no_occluder():
    observation, expected = seen(disc(30, 46, 18) > 0), disc(30, 40, 18)
    area, shown, growth = areas(observation, expected)
    assert (area, shown) == pytest.approx([np.pi * 18**2] * 2, rel=0.01)
    assert find_occluder(observation, expected, area, growth, False) is None


@pytest.mark.parametrize("alike", [True, False])
def test_a_rival_claims_its_own_pixels_only_if_it_looks_like_the_object(alike):
    own, rival = disc(30, 30, 10), disc(30, 50, 10)
    claimed = claimed_by([(BOX, rival)], seen((disc(30, 33, 10) > 0) | (rival > 0) & alike), own)
    assert claimed[rival > 0].mean() == alike and not claimed[own > 0].any()


def test_a_large_separate_piece_is_a_distractor_and_a_small_one_may_be_a_limb():
    own, large, small = disc(30, 20, 10) > 0, disc(20, 60, 9) > 0, disc(48, 50, 4) > 0
    logit = seen(own | large | small).likelihood.logit
    assert np.array_equal(distractors.newcomers(logit, 0 * own > 0, own, own), large)
    moved = seen(own | (disc(20, 57, 9) > 0)).likelihood.logit
    claim = distractors.claimed(large, moved, disc(30, 20, 10), 18, UNIT)
    assert claim[disc(20, 57, 9) > 0].all() and not claim[own].any()


def test_pieces_stay_if_they_are_near_what_was_expected_or_near_the_body():
    body, near, far = disc(30, 20, 12), disc(30, 36.5, 2), disc(10, 70, 3)
    logit = np.maximum.reduce([body, near, far])
    kept, count = attached(logit, X < 40)
    assert count == 2 and np.array_equal(kept > 0, (body > 0) | (near > 0))
    assert np.array_equal(without_strays(logit, 30, UNIT) > 0, kept > 0)


@pytest.mark.parametrize(("logit", "radius"), [(8.0, 18), (0.2, 12)], ids=["clear", "faint"])
def test_clear_evidence_overrules_the_shape_force_and_faint_evidence_does_not(logit, radius):
    found = finish(disc(30, 40, 12), 1.5, seen(disc(30, 40, 18) > 0, logit), UNIT)
    assert np.sqrt((found > 0).sum() / np.pi) == pytest.approx(radius, abs=0.4)


def test_look_alikes_move_on_together_and_leave_the_new_place_free():
    """Taking the shortest move first would give the second's place to the first, and leave the first's
    free."""
    others = LookAlikes(np.array([[0.0, 6], [0, 12]]), np.zeros(2, int))
    moved, free = others.followed(np.array([[0.0, 0.5], [0, 7], [40, 40]]), np.array([30.0, 30]), 10)
    assert moved.places.tolist() == [[0, 0.5], [0, 7]] and free.tolist() == [[40, 40]]
