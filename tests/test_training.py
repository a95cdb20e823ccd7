"""Each kind of training labels that users bring."""

from dataclasses import replace

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.movie import as_labels, as_movie
from napari_shape_dynamics.data.patch import Patch

PRIORS = ["auto", "ar-mixture", "ar", "pca", "kde", "none"]


def only(labels, frames):
    return labels * np.isin(range(len(labels)), frames)[:, None, None]


def assert_sound(model):
    assert all(np.isfinite(array).all() for array in model.pack()[1].values())
    for own in model.dynamics.models:
        assert np.abs(np.linalg.eigvals(own.companion(own.order))).max() < 1
        assert np.linalg.eigvalsh(own.covariance).min() > 0


def drawn(model, frame, shape):
    """A training frame as the model describes it."""
    path = model.paths[0]
    patch = model.space.draw(path.coefficients[frame], path.poses[frame], shape, (1.0, 1.0))
    return patch.within(tuple(slice(0, n) for n in shape))


def test_empty_frames_before_and_after_change_nothing(swim):
    plain, padded = nsd.fit(swim(24)), nsd.fit(np.pad(swim(24), ((5, 7), (0, 0), (0, 0))))
    assert padded.describe() == plain.describe()
    assert np.array_equal(padded.dynamics.models[0].matrices, plain.dynamics.models[0].matrices)


def test_no_lag_is_fitted_across_a_gap(swim):
    """In the one unpainted frame the fish leaps 30 pixels back."""
    first, second = swim(30), swim(30, phase=5, row=22)
    gapped = nsd.fit(np.concatenate([first, 0 * first[:1], second]), prior="ar", rotation="off")
    apart = nsd.fit([first, second], prior="ar", rotation="off")
    assert [path.frames[[0, -1]].tolist() for path in gapped.paths] == [[0, 29], [31, 60]]
    assert np.allclose(gapped.dynamics.models[0].matrices, apart.dynamics.models[0].matrices)
    assert gapped.dynamics.models[0].mean[-3] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("frames", [[0, 10, 20], [7]], ids=["one in ten", "a single frame"])
def test_frames_with_no_neighbours_give_a_static_prior_that_says_why(swim, filmed, ious, frames):
    truth = swim(21)
    model = nsd.fit(only(truth, frames), filmed(truth))
    assert model.prior == "pca"
    assert f"from {len(frames)} shape" in model.describe()
    assert "there are 0" in model.reason
    assert ious(nsd.segment(filmed(truth), model, only(truth, frames)).labels, truth).min() > 0.8


def test_unpainted_frames_do_not_teach_that_the_object_is_background(swim, filmed):
    truth, images = swim(12), filmed(swim(12))
    sparse, alone = nsd.fit(only(truth, [0]), images), nsd.fit(truth[:1], images[:1])
    assert np.array_equal(sparse.appearance.histogram.counts, alone.appearance.histogram.counts)


def test_unpainted_look_alikes_are_not_learned_as_background(fish, filmed, ious):
    t = np.arange(10)
    above, painted, below = (fish((80, 72), row, 20 + t, 0.2 * np.sin(t)) for row in (19, 40, 61))
    everyone = above | painted | below
    model = nsd.fit(painted, filmed(everyone))
    alone = nsd.fit(painted, filmed(painted))
    assert model.appearance.histogram.ratios.max() == pytest.approx(
        alone.appearance.histogram.ratios.max(), abs=0.5
    )
    found = nsd.segment(filmed(everyone, seed=1), model)
    assert len(found.outlines) == 3
    assert ious(found.labels, everyone).min() > 0.85


def test_specks_and_pinholes_change_neither_pose_nor_shape(fish):
    clean = fish((110, 150), 50, 40, np.linspace(-0.5, 0.5, 6), size=2)
    slipped = clean.copy()
    slipped[1, 100:103, 140:143] = slipped[2, 28, 40] = 1
    slipped[3, 50, 40] = 0
    found, expected = (nsd.fit(labels, prior="pca") for labels in (slipped, clean))
    assert np.array_equal(found.paths[0].poses, expected.paths[0].poses)
    assert np.array_equal(found.space.mean, expected.space.mean)


def test_real_parts_and_holes_stay(filmed, ious):
    t, y, x = np.ogrid[:6, :56, :80]
    around = np.hypot(y - 28, x - 26 - t)
    hole, moon = around < 5, np.hypot(y - 28, x - 50 - t) < 5
    truth = (around < 15) & ~hole | moon
    model = nsd.fit(truth, prior="pca")
    assert Patch.around(drawn(model, 0, (56, 80))).iou(Patch.around(truth[0])) > 0.95
    found = nsd.segment(filmed(truth, 0.2), model, {0: truth[0]}).labels
    assert found[hole].mean() < 0.2
    assert found[moon].mean() > 0.8


def test_the_cut_of_the_pictures_edge_is_not_learned_as_shape(fish):
    entering = fish((40, 72), 20, np.arange(-12, 30, 3))
    model, whole = nsd.fit(entering), nsd.fit(entering[-1:])
    assert len(model.paths[0].frames) == 7
    assert "edge cuts" in model.describe()
    assert len(model.space.variances) == 0
    assert np.allclose(model.space.mean, whole.space.mean, atol=0.2)


def test_if_every_shape_is_cut_they_still_give_a_model(fish, filmed, ious):
    truth = fish((56, 40), 20 + np.arange(8), 2)
    found = nsd.segment(filmed(truth), nsd.fit(truth), {0: truth[0]}).labels
    assert ious(found, truth).min() > 0.85


@pytest.mark.parametrize("numbering", ["new in each frame", "shuffled"])
def test_ids_that_change_are_linked_by_overlap_and_the_user_is_told(pair, numbering):
    rng, labels = np.random.default_rng(0), np.zeros_like(pair.truth)
    for t, frame in enumerate(pair.truth):
        ids = 1 + (2 * t + np.arange(2) if numbering == "new in each frame" else rng.permutation(2))
        labels[t] = ids[0] * (frame == 1) + ids[1] * (frame == 300)
    model = nsd.fit(labels, prior="ar")
    assert "48 shapes in 2 tracks" in model.describe()
    assert "linked by overlap" in model.describe()
    assert sorted(path.poses[-1, 1] - path.poses[0, 1] for path in model.paths) == pytest.approx([-23, 23])
    assert "linked" not in nsd.fit(pair.truth, prior="ar").describe()


def test_objects_that_do_not_overlap_are_not_linked(fish):
    labels = fish((40, 120), 20, [12, 13, 14, 70, 71, 72]) * np.arange(1, 7)[:, None, None]
    assert [path.frames.tolist() for path in nsd.fit(labels).paths] == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("frames", [1, 20])
@pytest.mark.parametrize("prior", PRIORS)
def test_identical_shapes_give_a_sound_model_that_still_follows_the_image(swim, filmed, ious, prior, frames):
    model = nsd.fit(swim(1)[[0] * frames], prior=prior)
    assert_sound(model)
    truth = swim(6)
    result = nsd.segment(filmed(truth), model, {0: truth[0]})
    assert ious(result.labels, truth).min() > 0.75
    assert np.isfinite(result.table["confidence"]).all()


@pytest.mark.parametrize("regularise", [True, False])
def test_a_mode_of_five_frames_gives_a_sound_model(swim, filmed, ious, regularise):
    model = nsd.fit(swim(40), modes=["long"] * 35 + ["short"] * 5, regularise=regularise)
    assert model.modes == ("long", "short")
    if regularise:
        assert_sound(model)
    truth = swim(10, phase=3)
    result = nsd.segment(filmed(truth, 0.3), model, {0: truth[0]})
    assert ious(result.labels, truth).min() > 0.8
    assert result.weights.sum(axis=1, skipna=False).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda movie: nsd.fit(0 * movie), "Nothing is painted.*Paint the object"),
        (lambda movie: nsd.fit([0 * movie] * 2, [movie] * 2), "Nothing is painted.*Paint the object"),
        (lambda movie: nsd.fit([movie, np.stack([movie] * 6, 1)]), "mix 2D and 3D"),
        (lambda movie: nsd.fit([movie] * 2, [movie, np.stack([movie] * 3, -1)]), "number of channels"),
        (lambda movie: nsd.fit(movie, movie * np.nan), "no pixels with values"),
        (lambda movie: nsd.fit(movie, modes=["a", "b"]), "2 mode names for the 5 frames"),
        (lambda movie: nsd.fit([movie] * 2, modes=["a"] * 3), "each of the 2 label movies"),
        (lambda movie: nsd.fit(movie, modes=0), "modes is 0"),
    ],
)
def test_labels_that_teach_nothing_say_what_to_do(swim, call, says):
    with pytest.raises(nsd.InputError, match=says):
        call(swim(5))


def beating(pixel_um, interval_s, seconds):
    """A disc of radius 12 µm whose width beats every 16 s, and its images."""
    y, x = np.ogrid[-24:24:pixel_um, -24:24:pixel_um]
    times = np.arange(0, seconds, interval_s)
    labels = np.stack([np.hypot(y / 12, x / (12 + 4 * np.sin(np.pi * t / 8))) < 1 for t in times])
    calibration = pixel_um, "um", interval_s, "s"
    return as_labels(labels).calibrated(*calibration), as_movie(50 + 100 * labels).calibrated(*calibration)


@pytest.mark.parametrize("other", [(0.5, 1), (1, 0.25), (2, 2)])
def test_movies_of_another_pixel_size_or_rate_are_brought_to_one_scale(other):
    labels, images = zip(beating(1, 1, 64), beating(*other, 15), strict=True)
    model = nsd.fit(list(labels), list(images), prior="ar", scale="off", appearance="histogram")
    assert (model.pixel_um, model.interval_s) == (min(1, other[0]), 1)
    assert "were all brought to" in model.describe()
    first, second = (path.coefficients[:15, 0] for path in model.paths)
    assert np.abs(first - second).max() < 0.15 * np.ptp(first)
    assert model.space.radius * model.pixel_um == pytest.approx(
        nsd.fit(labels[0], scale="off").space.radius, rel=0.03
    )


def test_no_dynamics_are_learned_across_a_gap_in_time():
    labels = replace(beating(1, 1, 12)[0], times=np.array([*range(7), *range(20, 25)], float))
    assert [len(path.frames) for path in nsd.fit(labels, prior="ar").paths] == [7, 5]


def test_a_calibration_that_is_far_out_is_refused():
    labels = beating(1, 1, 4)[0]
    with pytest.raises(nsd.InputError, match="pixel size .* 1000 times"):
        nsd.fit([labels, labels.calibrated(1, "mm")])


def test_a_transposed_patch_at_swapped_coordinates_has_another_mark():
    one, other = (
        Patch(np.s_[2:5, 7:11], np.ones((3, 4), bool)),
        Patch(np.s_[7:11, 2:5], np.ones((4, 3), bool)),
    )
    assert one.mark != other.mark
