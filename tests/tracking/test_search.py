"""With no seeds, objects like the training ones are found, and no others."""

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples

T, Y, X = np.ogrid[:22, :72, :96]
ELL = (abs(Y - 30) < 12) & (abs(X - 30 - T) < 5) | (abs(Y - 38) < 4) & (abs(X - 40 - T) < 8)


def disc(row, column, radius=8):
    return np.broadcast_to(np.hypot(Y - row, X - column) < radius, (T.size, Y.size, X.size))


def filmed(*masks, noise=20):
    return 60 + 120 * np.any(masks, 0) + np.random.default_rng(0).normal(0, noise, masks[0].shape)


def followed(result, mask):
    """The IoU of `mask` in each frame with the one label that covers most of it."""
    found = result.labels == np.bincount(result.labels[mask], minlength=2)[1:].argmax() + 1
    within = tuple(range(1, mask.ndim))
    return (found & mask).sum(within) / np.maximum((found | mask).sum(within), 1)


def training():
    first, second = disc(20, 16 + 2 * T, 8 + np.sin(T / 2)), disc(52, 80 - 2 * T, 8 - np.sin(T / 3))
    return first + 2 * second, filmed(first, second)


@pytest.fixture(scope="module", params=["histogram", "learned", "no images"])
def model(request):
    labels, images = training()
    return (
        nsd.fit(labels) if request.param == "no images" else nsd.fit(labels, images, appearance=request.param)
    )


def test_an_object_that_enters_later_is_found_from_its_entry(model):
    first, late = disc(20, 30 + T), disc(50, 2 * T - 22)
    result = nsd.segment(filmed(first, late), model)
    assert sorted(result.outlines) == [1, 2]
    assert followed(result, first).min() > 0.85 and followed(result, late)[10:].min() > 0.8
    assert set(result.table.query("label == 2 and frame < 6")["status"]) <= {"absent"}
    assert not (result.labels[:6] == 2).any()


def test_the_first_frames_may_be_empty(model):
    late = disc(36, 30 + T) & (T >= 8)
    result = nsd.segment(filmed(late), model)
    assert not result.labels[:8].any() and followed(result, late)[8:].min() > 0.85


@pytest.mark.parametrize(("count", "step"), [(3, 15), (2, 11)], ids=["with necks", "pressed together"])
def test_touching_objects_are_found_apart(model, count, step):
    row = [disc(36, 20 + step * k + T, 9 if step < 15 else 8) for k in range(count)]
    result = nsd.segment(filmed(*row), model)
    assert len(result.outlines) == count
    assert min(followed(result, mask).min() for mask in row) > 0.7


@pytest.mark.parametrize(
    "other",
    [disc(0, 0, 0), disc(36, 48, 26), disc(36, 48, 3), np.broadcast_to(abs(Y - 36) < 2, disc(0, 0).shape)],
    ids=["noise", "too large", "too small", "a line"],
)
def test_nothing_is_invented(model, other):
    result = nsd.segment(filmed(other), model)
    assert not result.labels.any() and result.table.empty


def test_an_object_that_was_lost_keeps_its_label(model):
    mask = disc(36, 20 + 2 * T) & ((T < 6) | (T >= 15))
    result = nsd.segment(filmed(mask), model, max_gap=3)
    assert list(result.outlines) == [1] and followed(result, mask)[15:].min() > 0.85


def test_both_daughters_of_a_found_object_are_followed(model):
    way = (2 * (T - 4)).clip(0, 18)
    daughters = [disc(36 + side * way, 30 + T, np.interp(way, (0, 6), (9, 7))) for side in (1, -1)]
    result = nsd.segment(filmed(*daughters), model)
    assert result.lineage["parent"].tolist() == [0, 1, 1] and len(np.unique(result.labels[2])) == 2
    assert min(followed(result, mask & (T >= 14))[14:].min() for mask in daughters) > 0.8


@pytest.mark.parametrize("gain", [40, -1], ids=["brighter", "inverted"])
def test_a_movie_of_another_brightness_is_searched_too(model, gain):
    masks = disc(20, 30 + T), disc(52, 70 - T)
    result = nsd.segment(1000 + gain * filmed(*masks), model)
    assert min(followed(result, mask).min() for mask in masks) > 0.85


@pytest.mark.parametrize(("gain", "offset"), [(0.3, 0), (1, 500)])
def test_another_brightness_needs_no_object_of_a_training_shape(gain, offset):
    result = nsd.segment(offset + gain * filmed(ELL), nsd.fit(*training()))
    assert followed(result, ELL).min() > 0.8


def test_a_newcomer_is_found_in_a_bleached_movie(model):
    masks = disc(20, 30 + T), disc(52, 70 - T) & (T >= 18)
    result = nsd.segment(filmed(*masks) * 0.94**T, model)
    assert followed(result, masks[1])[18:].min() > 0.85


def test_a_shape_that_no_training_shape_matches_is_found_by_its_size():
    assert followed(nsd.segment(filmed(ELL), nsd.fit(*training())), ELL).min() > 0.8


def test_volumes_are_searched():
    t, z, y, x = np.ogrid[:6, :10, :48, :64]
    balls = [np.sqrt((3 * (z - 4.5)) ** 2 + (y - row) ** 2 + (x - 20 - 2 * t) ** 2) < 9 for row in (12, 34)]
    model = nsd.fit(balls[0], filmed(balls[0]), spacing=(3, 1, 1))
    result = nsd.segment(filmed(*balls), model, spacing=(3, 1, 1))
    assert len(result.outlines) == 2 and min(followed(result, ball).min() for ball in balls) > 0.85


def test_a_walker_is_found_in_heavy_noise_without_training_images(walker_model):
    sample = samples.walker(noise=0.7, bar=0)
    result = nsd.segment(sample.images[:16], walker_model)
    assert list(result.outlines) == [1] and followed(result, sample.truth[:16] > 0).mean() > 0.75


def test_each_cell_of_another_cluster_is_found(cells_sample):
    other = samples.cells(seed=1)
    result = nsd.segment(other.images[:12], nsd.fit(cells_sample.seeds, cells_sample.images))
    assert len(result.outlines) == 5
    assert min(followed(result, other.truth[:12] == label).mean() for label in range(1, 6)) > 0.85
