"""One object's tracker by itself, with no track level to help it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError, replace

import cv2
import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.patch import Patch
from napari_shape_dynamics.evidence.sources import EvidenceSource, ObservationModel, Window
from napari_shape_dynamics.tracking.context import TrackingContext
from napari_shape_dynamics.tracking.objects.observation import Observation
from napari_shape_dynamics.tracking.objects.steps import observed
from napari_shape_dynamics.tracking.objects.tracker import ObjectTracker

SHAPE = (96, 128)


def disc(y, x, radius=9.0):
    rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
    return np.hypot(rows - y, columns - x) < radius


def filmed(masks, noise=10):
    return 60 + 100 * np.asarray(masks) + np.random.default_rng(0).normal(0, noise, np.shape(masks))


def context_of(images, first, **options):
    result = nsd.prepare(images, seeds={0: first}, pretrained="off", **options)
    return TrackingContext.of(result.movie, None, result.seeds, result.model, result.settings)


def started(context, first, label=1):
    tracker, company = ObjectTracker(context, context.filter(1), label), np.unique(first[first > 0])
    tracker.paint(0, Patch.around(first == label), [Patch.around(first == other) for other in company])
    return tracker


def step(trackers, t, shift=None):
    frame = trackers[0].context.frame(t)
    windows = [tracker.expect(frame, [], shift) for tracker in trackers]
    for tracker, own in zip(trackers, windows, strict=True):
        tracker.observe(t, frame, [window for window in windows if window and window is not own])


def iou(tracker, mask):
    draft = tracker.last.draft
    return Patch(draft.box, draft.logit > 0).iou(Patch.around(mask))


def follow(images, truth, shifts=None, **options):
    """The IoU and the mask of label 1 in each frame but the first."""
    tracker, scores, masks = started(context_of(images, truth[0], **options), truth[0]), [], []
    for t in range(1, len(images)):
        step([tracker], t, (shifts or {}).get(t))
        scores.append(iou(tracker, truth[t]))
        masks.append(tracker.last.draft)
    return np.array(scores), masks


def test_a_context_cannot_be_changed():
    context = context_of(filmed([disc(40, 40)] * 2), disc(40, 40))
    with pytest.raises(FrozenInstanceError):
        context.appearance = None


def test_a_step_leaves_its_state_as_it_was():
    truth = [disc(40, 40), disc(42, 43)]
    context = context_of(filmed(truth), truth[0])
    tracker, frame = started(context, truth[0]), context.frame(1)
    box, expected = tracker.expect(frame, [])
    observation = Observation(box, tracker._evidence.read(Window(frame, box, expected)))
    first, second = (observed(context, tracker._prediction, 1, observation, []) for _ in range(2))
    assert np.array_equal(first.step.draft.logit, second.step.draft.logit)
    assert first.state.box == Patch.around(truth[1]).box


def test_threads_that_share_a_context_get_what_one_thread_does():
    places = [(y, x) for y in (20, 48, 76) for x in (20, 50, 80, 110)]
    truth = np.array([sum(k * disc(y + t, x, 7) for k, (y, x) in enumerate(places, 1)) for t in range(5)])

    def logits(threads):
        context = context_of(filmed(truth > 0, 40), truth[0])

        def run(label):
            tracker = started(context, truth[0], label)
            for t in range(1, 5):
                step([tracker], t)
            return tracker.settle(5)[-1].logit

        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(run, range(1, len(places) + 1)))

    assert all(map(np.array_equal, logits(1), logits(4)))


@pytest.mark.parametrize("status", ["painted", "seen"])
def test_known_outlines_in_a_row_give_the_velocity(status):
    truth = [disc(40, 20 + 5 * t) for t in range(5)]
    context = context_of(filmed(truth), truth[0])
    tracker = ObjectTracker(context, context.filter(1), 1)
    for t in range(4):
        tracker.paint(t, Patch.around(truth[t]), [], status)
    box, expected = tracker.expect(context.frame(4), [])
    assert box[1].start + np.nonzero(expected > 0)[1].mean() > 35 + 2.5


@pytest.mark.parametrize("jump", [(0, 24), (-21, 11)])
def test_an_object_moves_with_a_stage_jump_and_not_onto_its_neighbour(jump):
    y, x = np.transpose([np.add((60, 50 + t), np.multiply(jump, t >= 4)) for t in range(7)])
    truth = np.array([disc(*place) for place in zip(y, x, strict=True)])
    other = np.array([disc(*place, 7) for place in zip(y - jump[0], x - jump[1], strict=True)])
    assert follow(filmed(truth | other), truth, {4: np.array(jump)})[0].min() > 0.9


def test_an_object_that_the_camera_follows_stays_where_it_is():
    truth = np.array([disc(48, 60)] * 5)
    assert follow(filmed(truth), truth, {t: np.array([0, -25]) for t in range(1, 5)})[0].min() > 0.9


@pytest.mark.parametrize(("cause", "covered"), [("missing", True), ("odd colour", True), ("gone", False)])
def test_a_hidden_object_is_covered_only_if_something_shows_in_its_place(cause, covered):
    truth = np.array([disc(48, 40 + t) for t in range(6)])
    images = filmed(truth)
    images[5, 30:66, 25:65] = {"missing": np.nan, "odd colour": 110, "gone": filmed(np.zeros((36, 40)))}[
        cause
    ]
    images[5] = np.where(images[5] == 110, 400, images[5]) if covered else images[5]
    masks = follow(images, truth)[1]
    assert [mask.status for mask in masks] == ["seen"] * 4 + ["predicted"]
    assert [mask.covered for mask in masks] == [False] * 4 + [covered]


def test_daughters_are_reported_once_they_have_parted_with_the_larger_first():
    ways = np.clip(2.0 * np.arange(-2, 10), 0, None)
    halves = np.array(
        [
            [disc(48 + s * w, 60, np.interp(w, (0, 6), (10, r))) for s, r in ((1, 7.6), (-1, 6.6))]
            for w in ways
        ]
    )
    tracker = started(context_of(filmed(halves.any(1)), halves[0, 0]), halves[0, 0])
    t = next(t for t in range(1, len(ways)) if step([tracker], t) or tracker.daughters)
    assert 7 < ways[t] < 16
    assert all(
        found.iou(Patch.around(true)) > 0.9 for found, true in zip(tracker.daughters, halves[t], strict=True)
    )


@pytest.mark.parametrize(("width", "sway", "contrast"), [(1, 0.15, 1.0), (1, 0.25, 1.0), (2, 0.15, 0.5)])
def test_thin_branches_do_not_wear_away(width, sway, contrast):
    truth = np.array([disc(48, 60, 7)] * 14, np.uint8)
    for t, k in np.ndindex(14, 5):
        angle = 1.25 * k + sway * np.sin(t / 3 + k)
        cv2.line(truth[t], (60, 48), (int(60 + 38 * np.cos(angle)), int(48 + 38 * np.sin(angle))), 1, width)
    assert follow(filmed(contrast * truth), truth)[0].mean() > 0.93


@pytest.mark.parametrize("brightness", [0.4, -0.45], ids=["brighter", "darker"])
def test_a_nucleus_is_followed_within_its_cell(brightness):
    truth = np.array([1 * disc(48, 45 + t, 22) + disc(48 + 4 * np.sin(t / 3), 45 + t, 8) for t in range(14)])
    context = context_of(filmed((truth > 0) + brightness * (truth == 2)), truth[0])
    trackers = [started(context, truth[0], label) for label in (1, 2)]
    for t in range(1, 14):
        step(trackers, t)
        assert min(iou(tracker, truth[t] == tracker.label) for tracker in trackers) > 0.85


def test_the_window_takes_in_what_a_source_proposes():
    truth = [disc(20, 20), disc(70, 105)]

    class Oracle(EvidenceSource, ObservationModel):
        def follow(self, anchor, previous):
            return self

        def propose(self, frame, expected):
            return Patch.around(truth[frame.number])

        def revise(self, window, likelihood):
            return likelihood

    context = context_of(filmed(truth), truth[0])
    alone, helped = (
        started(replace(context, sources=(*context.sources, *extra)), truth[0]) for extra in ((), (Oracle(),))
    )
    (narrow, _), (wide, _) = (tracker.expect(context.frame(1), []) for tracker in (alone, helped))
    assert not truth[1][narrow].any() and truth[1][wide].sum() == truth[1].sum()


def test_a_perfect_small_outline_is_not_doubted():
    truth = np.array([disc(48 + 2 * np.sin(t / 3), 40 + t, 4) for t in range(15)])
    scores, masks = follow(filmed(truth), truth)
    assert scores.mean() > 0.97 and min(mask.confidence for mask in masks) > 0.9


def test_an_outline_that_shatters_is_flagged_and_doubted():
    truth = np.array([disc(48, 60, 20)] * 8)
    shown = truth.copy()
    shown[4:] &= (np.indices(SHAPE) % 12 < 8).all(0)
    masks = follow(filmed(shown), truth, occlusion=False)[1]
    assert [mask.flag for mask in masks[:3]] == [""] * 3 and masks[-1].flag == "shattered"
    assert 0 < masks[-1].confidence < 0.7
