import numpy as np
import pytest
from napari.layers import Image, Labels

from napari_shape_dynamics.data.movie import as_movie
from napari_shape_dynamics.data.patch import Patch
from napari_shape_dynamics.data.seeds import as_seeded_movie, as_seeds, seeds_as_labels
from napari_shape_dynamics.errors import InputError

BOX = (slice(4, 8), slice(10, 16))
MOVIE = as_movie(np.zeros((5, 20, 30)), spacing=(2, 1))


def picture(*shape):
    labels = np.zeros(shape or (20, 30), np.uint16)
    labels[..., *BOX] = 700
    return labels


def boxes(seeds):
    return {t: {label: patch.box for label, patch in patches.items()} for t, patches in seeds.items()}


def test_every_way_to_give_seeds_agrees():
    movie = np.zeros((5, 20, 30), int)
    movie[0] = picture()
    for seeds in (
        {0: picture(), 3: 0 * picture()},
        {np.int64(0): {700: picture() > 0}},
        {0: {700: Patch.around(picture() > 0)}},
        picture(),
        picture(1, 20, 30),
        movie,
        Labels(movie),
        Labels(picture()),
    ):
        assert boxes(as_seeds(seeds, MOVIE)) == {0: {700: BOX}}


def test_none_and_an_empty_mask_say_not_here():
    seeds = as_seeds({2: {1: None, 2: np.zeros((20, 30), bool)}}, MOVIE)
    assert [patch.empty for patch in seeds[2].values()] == [True, True]
    assert as_seeds(None, MOVIE) == {}


def test_seeds_do_not_change_when_their_array_does():
    labels = picture()
    seeds = as_seeds(labels, MOVIE)
    labels[:] = 0
    assert seeds[0][700].mask.all()


@pytest.mark.parametrize(
    ("images", "seeds", "ndim", "axes"),
    [
        ((3, 20, 30), {0: picture()}, None, "TYX"),
        ((3, 20, 30, 3), {0: picture()}, None, "TYXC"),
        ((7, 5, 20, 30), {0: picture()}, None, "TCYX"),
        ((7, 5, 20, 30), {0: picture(5, 20, 30)}, None, "TZYX"),
        ((7, 5, 20, 30), picture(5, 20, 30), 3, "TZYX"),
        ((7, 5, 20, 30), picture(7, 20, 30), None, "TCYX"),
        ((7, 5, 20, 30), picture(7, 5, 20, 30), None, "TZYX"),
        ((5, 5, 20, 30), picture(5, 20, 30), 2, "TCYX"),
        ((5, 5, 20, 30), picture(5, 20, 30), 3, "TZYX"),
        ((7, 5, 20, 30), None, 3, "TZYX"),
        ((7, 5, 20, 30), Labels(picture(7, 5, 20, 30)), 2, "TCYX"),
        ((5, 20, 30), {0: picture(5, 20, 30)}, None, "ZYX"),
        ((20, 30, 3), picture(), None, "YXC"),
    ],
)
def test_the_seeds_settle_the_axes(images, seeds, ndim, axes):
    movie, found = as_seeded_movie(np.zeros(images), seeds, ndim=ndim)
    assert movie.axes == axes
    assert seeds is None or found[0][700].box[-2:] == BOX


@pytest.mark.parametrize("seeds", [picture(40, 60), Labels(picture(3, 40, 60))])
def test_full_resolution_seeds_follow_a_picked_level(seeds):
    pyramid = Image([np.zeros((3, 40, 60)), np.zeros((3, 20, 30))])
    movie, found = as_seeded_movie(pyramid, seeds, level=1)
    assert movie.shape == (20, 30)
    assert found[0][700].box == (slice(2, 4), slice(5, 8))


@pytest.mark.parametrize(
    ("seeds", "words"),
    [
        ({5: picture()}, "frame 5.*frames 0 to 4"),
        ({-1: picture()}, "frame -1"),
        ({"0": picture()}, "frame '0'"),
        ({0: picture(20, 31)}, r"seeds\[0\].*\(20, 31\).*\(20, 30\)"),
        ({0: picture(2, 20, 30)}, "has 2 frames"),
        (picture(4, 20, 30), "has 4 frames.*has 5"),
        ({0: {0: picture()}}, "label 0"),
        ({0: {1: Patch((slice(18, 22), slice(0, 2)), np.ones((4, 2), bool))}}, "does not lie within"),
    ],
)
def test_seeds_that_do_not_fit_are_refused(seeds, words):
    with pytest.raises(InputError, match=words):
        as_seeds(seeds, MOVIE)


def test_seeds_serve_as_training_labels():
    labels = seeds_as_labels(as_seeds({1: picture(), 2: {700: None}}, MOVIE), MOVIE)
    assert [list(labels.objects(t)) for t in range(len(labels))] == [[], [700], [], [], []]
    assert np.array_equal(labels.frame(1), picture())
    assert labels.spacing == (2, 1)
