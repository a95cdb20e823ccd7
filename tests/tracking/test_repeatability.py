import numpy as np
import pytest

import napari_shape_dynamics as nsd


@pytest.fixture
def shoal(swim):
    return np.max([n * swim(7, phase=2 * n, row=14 * n) for n in (1, 2, 3)], 0)


def assert_same(result, other):
    assert np.array_equal(other.labels, result.labels)
    assert other.table.equals(result.table)
    assert other.weights.equals(result.weights)


@pytest.mark.parametrize("evidence", ["histogram", "learned"])
def test_the_result_is_the_same_on_repeat_and_on_any_number_of_cores(
    shoal, swim_model, filmed, woven, woven_model, evidence
):
    """Three fish that touch, followed both ways, so that each depends on what the others did."""
    images, model = (
        (woven(shoal), woven_model) if evidence == "learned" else (filmed(shoal, 0.6), swim_model())
    )
    first, *others = (nsd.segment(images, model, {3: shoal[3]}, cores=n) for n in (1, 2, 2))
    assert (first.table["area"] > 0).all()
    for other in others:
        assert_same(first, other)


@pytest.mark.parametrize("painted", [True, False])
def test_an_object_is_found_again_alike_on_any_number_of_cores(fish, swim_model, filmed, painted):
    """The second fish leaves and comes back, so the search has to read a frame of long ago."""
    column = 70 + 50 * np.sin(np.linspace(0, np.pi, 40))
    truth = fish((64, 100), 14, 20 + 0 * column) + 2 * fish((64, 100), 46, column)
    seeds = {0: truth[0]} if painted else None
    alone, shared = (nsd.segment(filmed(truth), swim_model("pca"), seeds, cores=n) for n in (1, 2))
    assert "absent" in set(alone.table["status"])
    assert alone.labels[-1][truth[-1] == 2].mean() > 0.9
    assert_same(alone, shared)


@pytest.mark.parametrize("prior", ["auto", "kde"])
def test_the_same_labels_give_the_same_model(swim, filmed, prior):
    labels = [swim(40), swim(40, phase=0.5)[..., ::-1]]
    first, second = (nsd.fit(labels, [filmed(own) for own in labels], prior) for _ in range(2))
    assert first.fingerprint == second.fingerprint
    assert first.fingerprint != nsd.fit(labels, [filmed(own, seed=1) for own in labels], prior).fingerprint


def test_a_run_that_nobody_watches_gives_the_same(shoal, swim_model, filmed):
    watched = nsd.prepare(filmed(shoal, 0.6), swim_model(), {1: shoal[1], 5: shoal[5]})
    assert {update.final for update in nsd.Run.over(watched)} == {True, False}
    assert_same(watched, nsd.segment(filmed(shoal, 0.6), swim_model(), {1: shoal[1], 5: shoal[5]}))
