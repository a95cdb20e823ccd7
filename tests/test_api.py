import subprocess
import sys

import numpy as np
import pytest

import napari_shape_dynamics as nsd


def test_importing_the_package_loads_nothing_heavy():
    code = (
        "import sys, napari_shape_dynamics; print(*{'numba', 'qtpy', 'napari', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_every_public_name_exists():
    assert all(callable(getattr(nsd, name)) for name in nsd.__all__)
    assert not hasattr(nsd, "segmant")


def test_ids_and_painted_frames_come_back_exactly(pair, pair_result, worst_iou):
    assert np.array_equal(pair_result.labels[0], pair.truth[0])
    assert worst_iou(pair_result.labels, pair.truth) > 0.85
    assert pair_result.complete


def test_without_a_model_one_is_fitted_to_the_seeds(pair, worst_iou):
    result = nsd.segment(pair.images, seeds={12: pair.truth[12]})
    assert worst_iou(result.labels, pair.truth) > 0.8


def test_without_seeds_objects_are_searched_for(pair, pair_model, worst_iou):
    result = nsd.segment(pair.images, pair_model)
    assert sorted(result.outlines) == [1, 2]
    assert worst_iou(result.labels > 0, pair.truth > 0) > 0.85


def test_another_tools_probability_stands_in_for_the_images(pair, pair_model, worst_iou):
    probability = np.where(pair.truth > 0, 0.95, 0.05)
    result = nsd.segment(np.zeros_like(pair.images), pair_model, pair.seeds, probability=probability)
    assert worst_iou(result.labels, pair.truth) > 0.85


@pytest.mark.parametrize(
    ("movies", "modes", "names"),
    [
        (1, "swim", {"swim"}),
        (1, ["swim"], {"swim"}),
        (1, np.repeat(["a", "b"], 12), {"a", "b"}),
        (2, "swim", {"swim"}),
        (2, ["a", "b"], {"a", "b"}),
        (2, ["a", ["a"] * 12 + ["b"] * 12], {"a", "b"}),
    ],
)
def test_modes_are_named_by_movie_or_by_frame(pair, movies, modes, names):
    labels = pair.truth if movies == 1 else [pair.truth] * movies
    assert set(nsd.fit(labels, prior="ar-mixture", modes=modes).modes) == names


def test_a_number_of_modes_may_be_a_numpy_integer(walker_sample):
    assert len(nsd.fit(walker_sample.training_labels[20:100], modes=np.int64(3)).modes) == 3


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda s, m: nsd.fit(None), "Paint the object"),
        (lambda s, m: nsd.fit([]), "Paint the object"),
        (lambda s, m: nsd.fit(s.truth, prior="best"), "'best'.*ar-mixture"),
        (lambda s, m: nsd.fit([s.truth] * 2, s.images), "2 label movies and 1 image"),
        (lambda s, m: nsd.segment(s.images), "no model and nothing is painted"),
        (lambda s, m: nsd.segment(s.images, "model.npz", s.seeds), "load_model"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, smooth=1), "'smooth'"),
        (lambda s, m: nsd.segment(s.images, m, axes="ZYX"), "2D shapes.*3D"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, probability=s.images[:5]), "probability"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, frames=range(20, 25)), "0 to 23"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, frames=range(10**12)), "0 to 23"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, frames=5), "frames is 5"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, frames=[1.5]), "frames is"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, labels=[2]), "1, 300"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, labels=s.seeds), "1, 300"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, out="labels.zarr"), "Give an array"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, out=np.zeros((3, 4))), r"\(24, 56, 72\)"),
        (lambda s, m: nsd.segment(s.images, m, s.seeds, out=np.zeros_like(s.images)), "label 300"),
    ],
)
def test_bad_input_says_what_to_do(pair, pair_model, call, says):
    with pytest.raises(nsd.InputError, match=says):
        call(pair, pair_model)
