import pytest

import napari_shape_dynamics as nsd


def test_a_forecast_carries_on_from_the_last_outlined_frame(pair, pair_model, worst_iou):
    result = nsd.segment(pair.images, pair_model, pair.seeds, frames=range(16))
    standing_still = worst_iou(result.labels[[15] * 5], pair.truth[16:21])
    assert worst_iou(nsd.forecast(result, 5), pair.truth[16:21]) > standing_still + 0.2


def test_a_forecast_needs_an_object_and_a_length(pair, pair_model, pair_result):
    with pytest.raises(nsd.InputError, match="nothing to continue"):
        nsd.forecast(nsd.prepare(pair.images, pair_model))
    with pytest.raises(nsd.InputError, match="frames is 0"):
        nsd.forecast(pair_result, 0)
    with pytest.raises(nsd.InputError, match="Ask for fewer"):
        nsd.forecast(pair_result, 10**6)
