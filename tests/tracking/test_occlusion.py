import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.samples.walking import walk

OBJECT, BACKGROUND, OTHER = (1, 0, 0), (0, 0, 0), (0.5, 1, 1)


def behind(truth, columns, colour):
    """A colour movie in which a bar covers `columns`, and where the bar is."""
    bar = np.zeros(truth.shape, bool)
    bar[..., columns] = True
    images = np.where(bar[..., None], colour, np.where(truth[..., None], OBJECT, BACKGROUND))
    return images + np.random.default_rng(0).normal(0, 0.1, images.shape), bar


@pytest.mark.parametrize("colour", [OBJECT, BACKGROUND, OTHER], ids=["object's", "background's", "another"])
def test_the_outline_goes_on_behind_a_bar_of_any_colour(swim, swim_model, ious, colour):
    truth = swim(48, phase=4)
    images, bar = behind(truth, slice(44, 56), colour)
    result = nsd.segment(images, swim_model(), {0: truth[0]})
    hidden = bar & (truth > 0)
    assert ious(result.labels, truth).min() > 0.7
    assert result.inferred[hidden].mean() > 0.6
    assert result.inferred[~bar & (truth > 0)].mean() < 0.15


def test_from_one_frame_too_an_object_does_not_pass_to_a_bar_of_its_colour(fish, ious):
    truth = fish((56, 96), 28, 16 + np.arange(48))
    result = nsd.segment(behind(truth, slice(44, 56), OBJECT)[0], seeds={0: truth[0]})
    assert ious(result.labels, truth).min() > 0.7 and list(result.outlines) == [1]


def test_without_occlusion_handling_a_bar_of_the_backgrounds_colour_cuts_the_outline(swim, swim_model):
    truth = swim(36, phase=4)
    images, bar = behind(truth, slice(44, 56), BACKGROUND)
    result = nsd.segment(images, swim_model(), {0: truth[0]}, occlusion=False)
    assert result.labels[bar & (truth > 0)].mean() < 0.5


def test_the_kernel_density_alone_keeps_the_outline_off_a_post(ious):
    """Figures 2 and 3 of Cremers, Osher and Soatto: Chan-Vese takes in a post of the walker's own grey."""
    training, truth = walk([44], 50, seed=1)[0], walk([30], 110, stride=21)[0]
    post = np.abs(np.arange(truth.shape[-1]) - 160) < 6
    images = np.random.default_rng(0).normal(truth | post, 0.1)
    density, free = (
        nsd.segment(images, nsd.fit(training, prior=prior), {0: truth[0]}, occlusion=False).labels
        for prior in ("kde", "none")
    )
    assert ious(density, truth).mean() > 0.8
    assert density[post & (truth == 0)].mean() < 0.15
    assert free[post & (truth == 0)].mean() > 0.4


@pytest.mark.parametrize("prior", [None, "kde", "none"])
def test_a_limb_that_swings_further_than_expected_is_not_taken_for_hidden(
    swim, swim_model, filmed, ious, prior
):
    truth = swim(21)
    result = nsd.segment(filmed(truth, 0.3), prior and swim_model(prior), {7: truth[7]})
    assert ious(result.labels, truth).min() > 0.85


def test_the_papers_descent_gets_past_a_post(ious):
    training, truth = walk([44], 50, seed=1)[0], walk([30], 110, stride=21)[0]
    post = np.abs(np.arange(truth.shape[-1]) - 160) < 6
    images = np.random.default_rng(0).normal(truth | post, 0.1)
    model = nsd.fit(training, prior="kde", rotation="off", scale="off", appearance="gaussian")
    labels = nsd.segment(images, model, {0: truth[0]}, inference="paper", occlusion=False).labels
    assert ious(labels, truth)[-6:].mean() > 0.8
