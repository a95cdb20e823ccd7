import numpy as np
import pytest

import napari_shape_dynamics as nsd


def test_confidence_falls_with_the_iou_as_noise_grows(swim, swim_model, filmed, ious):
    truth = swim(14, phase=4)
    results = [
        nsd.segment(filmed(truth, noise), swim_model("pca"), {0: truth[0]}) for noise in (0.1, 0.8, 2.5)
    ]
    for measure in lambda r: ious(r.labels, truth)[1:].mean(), lambda r: r.table["confidence"][1:].mean():
        clean, noisy, poor = map(measure, results)
        assert 1 >= clean > noisy > poor + 0.03 > 0


@pytest.mark.parametrize("damage", ["noise", "half hidden", "blank"])
def test_poor_frames_are_the_least_sure_and_rely_most_on_the_prior(swim, swim_model, filmed, damage):
    truth = swim(18, phase=4)
    images, poor = filmed(truth), np.isin(range(18), [8, 9, 10])
    if damage == "noise":
        images[poor] = filmed(truth, 1.5)[poor]
    else:
        images[poor, 0 if damage == "blank" else 28 :] = np.nan
    table = nsd.segment(images, swim_model(), {0: truth[0]}).table
    assert table["confidence"][0] == 1
    assert table["confidence"][poor].max() < table["confidence"][~poor].min()
    assert table["reliance"][poor].min() > table["reliance"][~poor].max()
