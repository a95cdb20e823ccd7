import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.samples.sample import painted


def test_each_painted_frame_is_held_out_and_beats_standing_still(pair):
    check = nsd.check_model(painted(pair.truth, [0, 8, 16]), pair.images, appearance="histogram")
    assert check.table[["label", "frame"]].to_numpy().tolist() == [
        [i, t] for i in (1, 300) for t in (0, 8, 16)
    ]
    assert check.iou > 0.85
    before, now = pair.truth[8] == 1, pair.truth[16] == 1
    assert check.table["baseline_iou"][2] == (before & now).sum() / (before | now).sum()
    assert f"{check.iou:.2f}" in check.describe() and "unlikely to help" in check.describe()


def test_images_that_show_nothing_get_a_low_score_and_advice(pair):
    noise = np.random.default_rng(0).integers(0, 256, pair.images.shape, np.uint8)
    check = nsd.check_model(painted(pair.truth, [0, 10, 20]), noise, appearance="histogram")
    assert check.iou < 0.7
    assert "Paint more" in check.describe()


def test_without_images_the_next_shape_is_predicted(walker_sample):
    check = nsd.check_model(walker_sample.training_labels[:54])
    assert check.iou > check.baseline_iou + 0.15


def test_too_few_frames_are_refused(pair):
    with pytest.raises(nsd.InputError, match="at least two frames"):
        nsd.check_model(pair.seeds, pair.images)
    with pytest.raises(nsd.InputError, match="follow one another"):
        nsd.check_model(painted(pair.truth, [0, 8]))
