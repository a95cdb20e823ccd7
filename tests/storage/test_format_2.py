"""Files of format 2 open whole. They are never written again."""

from pathlib import Path

import numpy as np

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples

TESTS = Path(__file__).parents[1]


def test_a_model_keeps_its_modes_and_its_detector():
    model = nsd.load_model(TESTS / "data/model-v2.npz")
    assert (model.prior, model.mode_names, model.appearance.kind) == ("kde", ("tall", "wide"), "learned")
    culture, detector = samples.colony(3, 1, noise=0.5), model.detector
    pixels = detector.lighting.normalise(culture.images, detector.lighting.ground(culture.images))
    found, truth = detector.maps(pixels, np.ones(2)).logit > 0, culture.truth[0] > 0
    assert (found & truth).sum() / (found | truth).sum() > 0.8


def test_a_result_keeps_its_lineage_its_paint_and_an_edit_that_can_be_taken_back():
    result = nsd.load_result(TESTS / "io/data/result-v2.npz")
    rows = result.lineage[["label", "first", "last", "parent"]].to_numpy().tolist()
    assert rows == [[7, 0, 5, 0], [8, 6, 6, 7], [9, 6, 6, 7]]
    assert result.settings.max_gap == 12 and result.movie.spacing == (0.5, 0.5) and result.seeds[2][7].empty
    result.edit.take_back()
    assert result.lineage[["label", "first", "last"]].to_numpy().tolist() == [[7, 0, 7]]
