import numpy as np
import pytest

import napari_shape_dynamics as nsd


@pytest.mark.parametrize("evidence", ["histogram", "learned"])
def test_the_result_is_the_same_on_repeat_and_on_any_number_of_threads(
    swim, swim_model, filmed, woven, woven_model, evidence
):
    """Three fish that touch, followed both ways, so that each depends on what the others did."""
    truth = np.max([n * swim(7, phase=2 * n, row=14 * n) for n in (1, 2, 3)], 0)
    images, model = (
        (woven(truth), woven_model) if evidence == "learned" else (filmed(truth, 0.6), swim_model())
    )
    first, *others = (nsd.segment(images, model, {3: truth[3]}, threads=n) for n in (1, 2, 2))
    assert (first.table["area"] > 0).all()
    for other in others:
        assert np.array_equal(other.labels, first.labels)
        assert other.table.equals(first.table)
        assert other.weights.equals(first.weights)


@pytest.mark.parametrize("prior", ["auto", "kde"])
def test_the_same_labels_give_the_same_model(swim, filmed, prior):
    labels = [swim(40), swim(40, phase=0.5)[..., ::-1]]
    first, second = (nsd.fit(labels, [filmed(own) for own in labels], prior) for _ in range(2))
    assert first.fingerprint == second.fingerprint
    assert first.fingerprint != nsd.fit(labels, [filmed(own, seed=1) for own in labels], prior).fingerprint
