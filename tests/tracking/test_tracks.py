"""The track level: the solver against brute force, and clear movies in other sizes, speeds and directions."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples
from napari_shape_dynamics.evidence.detector import ObjectMaps
from napari_shape_dynamics.shapes.binning import Binning, Frame
from napari_shape_dynamics.tracking.frames.candidates import AREA, Sizes, find_candidates
from napari_shape_dynamics.tracking.frames.registration import Registration
from napari_shape_dynamics.tracking.tracks.solver import Problem, solve


def total(problem, objects, links, divisions):
    """The cost of a choice, or infinity if it breaks a rule."""
    links, divisions, objects = np.array(links, bool), np.array(divisions, bool), np.array(objects, int)
    own = [*problem.links[links], *problem.divisions[divisions]]
    out = np.bincount([row[0] for row in own], minlength=5)
    into = np.bincount([target for row in own for target in row[1:]], minlength=5)
    if (np.maximum(out, into) > objects).any() or (problem.exclusions @ objects > 1).any() or not objects[0]:
        return np.inf
    loose = (objects - into) @ problem.start + (objects - out) @ problem.end
    return (
        objects @ problem.cost
        + loose
        + problem.link_costs[links].sum()
        + problem.division_costs[divisions].sum()
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_solver_finds_the_cheapest_choice(seed):
    rng = np.random.default_rng(seed)
    problem = Problem(
        rng.normal(-3, 3, 5), rng.uniform(0, 6, 5), rng.uniform(0, 6, 5), np.arange(5) == 0,
        np.array([[0, 2], [0, 4], [1, 3], [1, 4]]), rng.uniform(0, 6, 4), np.array([[0, 2, 3]]),
        rng.uniform(0, 6, 1), sparse.csr_array([[0, 0, 1, 0, 1.0], [0, 0, 0, 1, 1]]),
    )  # fmt: skip
    best = min(total(problem, bits[:5], bits[5:9], bits[9:]) for bits in product((0, 1), repeat=10))
    assert total(problem, *vars(solve(problem)).values()) == pytest.approx(best)


def disc(centre, radius, shape=(120, 120)):
    y, x = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(y - centre[0], x - centre[1]) < radius


def test_two_discs_with_a_neck_are_candidates_apart_and_together():
    mask = disc((60, 50), 9) | disc((60, 64), 9)
    logit, box = np.where(mask, np.float32(6), np.float32(-6)), np.s_[0:120, 0:120]
    found = find_candidates(ObjectMaps(logit), logit, box, np.ones(2), Sizes(250, 250, 6, 0.35, 15), {})
    assert found.sums[2, AREA] == mask.sum() == found.sums[:2, AREA].sum()
    assert found.likeliest.tolist() == [0, 1] and np.abs(found.centres[:2, 2] - (50, 64)).max() < 1


def test_a_jump_of_the_picture_is_measured_and_stillness_is_none():
    centres, registration = np.random.default_rng(0).uniform(20, 90, (8, 2)), Registration(10.0)
    frames = [
        np.any([disc(c + way, 5) for c in centres], 0)[None] * 1.0 for way in ((0, 0), (0, 0), (7, -13))
    ]
    shifts = [
        registration.shift(Frame(f, Binning(1, (120, 120)), t), np.s_[0:120, 0:120])
        for t, f in enumerate(frames)
    ]
    assert shifts[:2] == [None, None] and np.abs(shifts[2] - (7, -13)).max() < 1


def filmed(paths, radius, seed):
    """Labels and images of discs along `paths` (object, frame, 2). `radius` is one or has one for each."""
    radii = np.broadcast_to(radius, len(paths))
    masks = np.array([[disc(centre, r) for centre in path] for path, r in zip(paths, radii, strict=True)])
    labels = (masks * np.arange(1, len(paths) + 1)[:, None, None, None]).max(0)
    return labels, 60 + 100 * (labels > 0) + np.random.default_rng(seed).normal(0, 10, labels.shape)


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


@pytest.mark.parametrize("seed", range(4))
def test_ids_follow_a_stage_jump_of_any_size_and_direction(seed):
    rng = np.random.default_rng(seed)
    centres = np.mgrid[36:90:16, 36:90:16].reshape(2, -1).T + rng.uniform(-2, 2, (16, 2))
    turn = rng.uniform(0, 2 * np.pi)
    jump = rng.uniform(10, 26) * np.array([np.cos(turn), np.sin(turn)])
    labels, images = filmed(
        centres[:, None] + (np.arange(8) >= 4)[:, None] * jump, rng.uniform(3.5, 5.5, 16), seed
    )
    found = nsd.segment(images, seeds={0: labels[0]}).labels
    assert min(iou(found[-1] == label, labels[-1] == label) for label in range(1, 17)) > 0.85


@pytest.mark.parametrize("painted", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_objects_that_cross_at_any_angle_keep_their_ids(seed, painted):
    rng = np.random.default_rng(seed)
    turns = rng.uniform(0, 2 * np.pi) + np.array([0, rng.uniform(1.5, np.pi)])
    way = np.arange(-40, 40, rng.uniform(2, 4))[:, None]
    paths = [60 + rng.uniform(-2, 2, 2) + way * (np.cos(turn), np.sin(turn)) for turn in turns]
    labels, images = filmed(paths, rng.uniform(6, 11), seed)
    result = nsd.segment(images, seeds={0: labels[0] * (labels[0] <= painted)})
    assert len(result.outlines) == painted
    assert min(iou(result.labels[-1] == k, labels[-1] == k) for k in range(1, painted + 1)) > 0.85


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "round", "noise": 0.5},
        {"kind": "rod"},
        {"kind": "bud"},
        {"ndim": 3, "count": 3, "radius": 5},
        {"bleaching": 0.6},
    ],
    ids=["in noise", "rods", "buds", "volumes", "bleached"],
)
def test_a_culture_is_followed_with_its_divisions_and_newcomers(options):
    sample = samples.colony(**{"count": 6, "frames": 18, "cycle": 16, "newcomers": 1} | options)
    result = nsd.segment(sample.images, seeds={0: sample.truth[0]}, find_new=True)
    last, found = sample.truth[-1], result.labels[-1]
    ours = {k: np.bincount(found[last == k]).argmax() for k in np.unique(last[last > 0]).tolist()}
    assert np.mean([iou(found == own, last == k) for k, own in ours.items()]) > 0.8
    sisters = [
        (a, b)
        for a, b in product(ours, ours)
        if a < b and sample.true_parents.get(a, -a) == sample.true_parents.get(b)
    ]
    right = [result.parents.get(ours[a], -1) == result.parents.get(ours[b]) for a, b in sisters]
    assert len(right) >= 2 and np.mean(right) >= 0.75
    assert abs(len(result.lineage) - len(np.unique(sample.truth)) + 1) <= 2
