"""Each prior and each kind of inference, from labels to outlines."""

import numpy as np
import pytest

import napari_shape_dynamics as nsd

PRIORS = ["ar-mixture", "ar", "pca", "kde", "none"]


@pytest.mark.parametrize("inference", ["smoothed", "paper"])
@pytest.mark.parametrize("prior", PRIORS)
def test_each_prior_follows_a_new_movie(swim, swim_model, filmed, ious, prior, inference):
    truth, model = swim(14, phase=4.5, row=24), swim_model(prior)
    result = nsd.segment(filmed(truth, 0.3), model, {0: truth[0]}, inference=inference)
    # The paper's estimate cannot know from one painted frame which way the tail is swinging.
    assert ious(result.labels, truth).min() > (0.7 if inference == "paper" else 0.85)
    assert tuple(result.weights.columns) == model.modes
    assert result.weights.sum(axis=1).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize("prior", PRIORS)
def test_each_prior_follows_a_volume_of_deep_voxels(fish, filmed, ious, prior):
    t = np.arange(22)
    labels = fish((9, 48, 72), 24, 14 + t, 0.6 * np.sin(2 * np.pi * t / 12), depth=2.5)
    model, truth = nsd.fit(labels[:16], prior=prior, spacing=(2.5, 1, 1)), labels[16:]
    result = nsd.segment(filmed(truth, 0.3), model, {0: truth[0]}, spacing=(2.5, 1, 1))
    assert ious(result.labels, truth).min() > 0.8
    assert result.table["centroid_z"].to_numpy() == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("prior", ["ar", "pca"])
def test_in_heavy_noise_learned_shapes_beat_no_prior(swim, swim_model, filmed, ious, prior):
    truth = swim(20, phase=4.5)
    movies = [filmed(truth, 1.5, seed) for seed in range(3)]
    learned, none = (
        np.mean([ious(nsd.segment(images, model, {0: truth[0]}).labels, truth) for images in movies])
        for model in (swim_model(prior), swim_model("none"))
    )
    assert learned > max(0.8, none + 0.04)


def test_only_dynamics_know_how_the_tail_beats_while_nothing_is_seen(swim, swim_model, filmed, ious):
    truth = swim(30, phase=4)
    images = filmed(truth)
    images[15:26] = np.nan
    dynamic, static = (
        ious(nsd.segment(images, swim_model(prior), {0: truth[0]}).labels, truth)[15:26].mean()
        for prior in ("ar", "pca")
    )
    assert dynamic > max(0.8, static + 0.1)


@pytest.mark.parametrize(
    ("fitting", "inference"),
    [
        ({"components": 6, "regularise": False, "appearance": "gaussian"}, "paper"),
        ({"joint": False}, "paper"),
        ({"joint": False}, "smoothed"),
    ],
    ids=["as published", "deformation only, paper", "deformation only"],
)
def test_the_papers_variants_hold_in_noise(swim, swim_model, filmed, ious, fitting, inference):
    truth = swim(20, phase=4)
    result = nsd.segment(filmed(truth, 0.8), swim_model(**fitting), {0: truth[0]}, inference=inference)
    assert ious(result.labels, truth).mean() > 0.8


@pytest.mark.parametrize(("inference", "looks_ahead"), [("paper", False), ("smoothed", True)])
def test_only_smoothing_lets_later_frames_change_earlier_ones(
    swim, swim_model, filmed, inference, looks_ahead
):
    truth = swim(14)
    whole, start = (
        nsd.segment(filmed(truth, 1.2)[:frames], swim_model(), {0: truth[0]}, inference=inference).labels[:8]
        for frames in (14, 8)
    )
    assert (whole != start).any() == looks_ahead


def test_the_papers_estimate_stays_in_the_subspace(swim, swim_model, filmed):
    truth = swim(8)
    bump = np.zeros(truth.shape, bool)
    for t in range(1, 8):
        bump[t, 15:22, 13 + t : 19 + t] = truth[t, 15:22, 13 + t : 19 + t] == 0
    paper, free = (
        nsd.segment(filmed(truth | bump), swim_model(), {0: truth[0]}, inference=kind, occlusion=False).labels
        for kind in ("paper", "smoothed")
    )
    assert paper[bump].mean() < 0.4
    assert free[bump].mean() > 0.8


@pytest.mark.parametrize(
    ("prior", "inference"), [("ar-mixture", "smoothed"), ("ar-mixture", "paper"), ("kde", "smoothed")]
)
def test_the_weights_tell_which_way_the_walker_goes(walker_sample, walker_model, prior, inference):
    sample, frames = walker_sample, slice(35, 75)
    model = (
        nsd.fit(sample.training_labels, prior=prior, modes=sample.training_modes)
        if prior == "kde"
        else walker_model
    )
    result = nsd.segment(sample.images[frames], model, {0: sample.truth[frames][0]}, inference=inference)
    assert np.mean(result.table["mode"] == sample.true_modes[frames]) > 0.85


@pytest.mark.parametrize("prior", ["ar", "pca"])
def test_an_object_that_turns_and_grows_is_followed_and_measured(fish, filmed, ious, prior):
    t = np.arange(24)
    training = fish((96, 96), 48, 48, 0.2 * np.sin(t), 0.1 * t, 1.02**t)
    truth = fish((96, 96), 44, 40 + 0.5 * t, 0.2 * np.sin(t + 2), 2.5 + 0.12 * t, 0.9 * 1.025**t)
    model = nsd.fit(training, prior=prior, rotation="on", scale="on")
    result = nsd.segment(filmed(truth, 0.5), model, {0: truth[0]})
    assert ious(result.labels, truth).min() > 0.8
    angle, scale = result.table[["angle", "scale"]].to_numpy().T
    assert angle[0] - angle[-1] == pytest.approx(np.degrees(0.12 * 23), abs=20)
    assert scale[-1] / scale[0] == pytest.approx(1.025**23, rel=0.1)


def test_the_kernel_density_follows_an_object_that_turns_and_grows(fish, filmed, ious):
    t = np.arange(24)
    training = fish((96, 96), 48, 48, 0.2 * np.sin(t), 0.1 * t, 1.02**t)
    truth = fish((96, 96), 44, 40 + 0.5 * t, 0.2 * np.sin(t + 2), 2.5 + 0.12 * t, 0.9 * 1.025**t)
    model = nsd.fit(training, prior="kde", rotation="on", scale="on")
    assert ious(nsd.segment(filmed(truth, 0.5), model, {0: truth[0]}).labels, truth).min() > 0.8


@pytest.mark.parametrize("prior", ["kde", "none"])
def test_a_prior_without_dynamics_follows_an_object_that_turns_back(fish, swim_model, filmed, ious, prior):
    """Training only ever went one way, at one speed."""
    t = np.arange(50)
    truth = fish((56, 96), 28, 68 - 2 * np.abs(t - 22), 0.8 * np.sin(2 * np.pi * t / 12))
    assert ious(nsd.segment(filmed(truth), swim_model(prior), {0: truth[0]}).labels, truth).min() > 0.9
