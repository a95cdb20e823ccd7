import numpy as np
import pytest
from scipy import ndimage

import napari_shape_dynamics as nsd


def outlines(truth, images, appearance="auto"):
    """The second half of a movie, by a model that was fitted on the first and knows nothing of shape."""
    half = len(truth) // 2
    model = nsd.fit(truth[:half], images[:half], "none", appearance=appearance)
    return model, nsd.segment(images[half:], model, {0: truth[half]}, occlusion=False).labels


def ratios(model, values):
    """The log-likelihood ratio that a model gives to grey values."""
    appearance = model.appearance
    pixels = appearance.mixing @ appearance.exposures[0].normalise(np.array([values], float))
    return appearance.histogram.ratios[appearance.histogram.bins(pixels)]


@pytest.mark.parametrize("kind", ["histogram", "gaussian"])
def test_the_evidence_is_the_log_likelihood_ratio_of_the_true_distributions(swim, filmed, kind):
    truth, values = swim(), np.linspace(-0.3, 1.3, 9)
    model = nsd.fit(truth, filmed(truth, 0.7), "none", appearance=kind)
    assert model.appearance.kind == kind
    assert ratios(model, values) == pytest.approx((values**2 - (values - 1) ** 2) / (2 * 0.7**2), abs=0.3)


@pytest.mark.parametrize("kind", ["histogram", "gaussian"])
def test_an_object_that_differs_only_in_variance_is_outlined(swim, ious, kind):
    truth = swim(16)
    images = np.random.default_rng(0).normal(0, 1 + 4 * truth)
    assert ious(outlines(truth, images, kind)[1], truth[8:]).mean() > 0.75


def test_histograms_see_what_two_gaussians_cannot(swim, ious):
    """The two sides have the same mean and variance."""
    truth, rng = swim(16), np.random.default_rng(0)
    sides = rng.choice([-1, 1], truth.shape), rng.choice([-2, 0, 0, 0, 0, 0, 0, 2], truth.shape)
    images = np.where(truth, *sides) + rng.normal(0, 0.1, truth.shape)
    assert ious(outlines(truth, images, "histogram")[1], truth[8:]).min() > 0.85
    gaussian = nsd.fit(truth, images, "none", appearance="gaussian")
    assert np.abs(ratios(gaussian, [-1, 0, 1])).max() < 0.2


@pytest.mark.parametrize("kind", ["histogram", "gaussian"])
def test_channels_are_read_together(swim, ious, kind):
    """Each channel alone is the same noise everywhere. They agree on the object, and are opposed off it."""
    truth, rng = swim(16), np.random.default_rng(0)
    first = rng.standard_normal(truth.shape)
    images = np.stack([first, np.where(truth, first, -first) + rng.normal(0, 0.1, truth.shape)], -1)
    assert ious(outlines(truth, images, kind)[1], truth[8:]).mean() > 0.8


def test_one_telling_channel_is_found_among_many_louder_ones(swim, filmed, ious):
    truth = swim(16)
    images = np.random.default_rng(1).normal(0, 100, (*truth.shape, 7))
    images[..., 5] = filmed(truth, 0.3)
    assert ious(outlines(truth, images)[1], truth[8:]).min() > 0.85


@pytest.mark.parametrize("noise", [0.05, 1.0])
def test_no_network_is_trained_where_single_pixels_say_it_all(swim, filmed, noise):
    model = nsd.fit(swim(12), filmed(swim(12), noise))
    assert "Appearance: histogram, because" in model.describe()


def test_a_network_is_chosen_for_texture_and_outlines_it(swim, woven, woven_model, ious):
    assert "Appearance: learned, because" in woven_model.describe()
    truth, plain = (
        swim(14, phase=5, row=24),
        nsd.fit(swim(24), woven(swim(24)), "pca", appearance="histogram"),
    )
    learned, histogram = (
        ious(nsd.segment(woven(truth, seed=1), model, {0: truth[0]}).labels, truth).mean()
        for model in (woven_model, plain)
    )
    assert learned > max(0.75, histogram + 0.2)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_saved_appearance_gives_way_to_seeds_that_look_different(swim, filmed, woven_model, ious, channels):
    truth = swim(10, phase=3)
    images = np.stack([filmed(truth, 0.2, seed) for seed in range(channels)], -1)
    assert ious(nsd.segment(images, woven_model, {0: truth[0]}).labels, truth).min() > 0.85


@pytest.mark.parametrize(
    "stored",
    [
        lambda p: p,
        lambda p: (255 * p).astype(np.uint8),
        lambda p: (65535 * p).astype(np.uint16),
        lambda p: p > 0.5,
    ],
    ids=["float", "uint8", "uint16", "mask"],
)
def test_a_probability_layer_overrules_the_images(swim, swim_model, filmed, ious, stored):
    """The images show a fish that stays where it was painted."""
    truth = swim(12)
    probability = stored(np.where(truth, 0.9, 0.1))
    result = nsd.segment(filmed(truth[[0] * 12]), swim_model("pca"), {0: truth[0]}, probability=probability)
    assert ious(result.labels, truth).min() > 0.85


def test_missing_probabilities_are_not_background(swim, swim_model, filmed, ious):
    truth = swim(12)
    probability = np.where(truth, 0.9, 0.1)
    probability[5:7] = np.nan
    result = nsd.segment(filmed(truth), swim_model(), {0: truth[0]}, probability=probability)
    assert result.table["status"][4:8].tolist() == ["seen", "predicted", "predicted", "seen"]
    assert ious(result.labels, truth).min() > 0.7


def test_a_network_is_chosen_for_the_direction_of_a_grain(swim):
    noise = np.random.default_rng(0).standard_normal((2, *swim(24).shape))
    along_y, along_x = (ndimage.gaussian_filter1d(noise[a], 2.0, a, mode="wrap") for a in (-2, -1))
    assert nsd.fit(swim(24), np.where(swim(24), along_y, along_x), "ar").appearance.kind == "learned"
