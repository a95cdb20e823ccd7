from dataclasses import replace

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.movie import as_labels

PLAN = [("forward", 20), ("reverse", 16), ("forward", 18), ("reverse", 20), ("rest", 16), ("forward", 14)]


@pytest.fixture(scope="module")
def film(crawl):
    return crawl(PLAN)


@pytest.fixture
def result(film):
    """Two of the stretches are named, in part."""
    result = nsd.measure(film[0])
    result.correct_mode(1, range(2, 18), "forward")
    result.correct_mode(1, range(22, 34), "reverse")
    return result


def test_naming_two_stretches_names_the_rest_and_other_movies(crawl, film, result):
    assert list(result.weights) == ["forward", "reverse"]
    assert np.mean(result.table["mode"][:74] == film[1][:74]) > 0.95
    labels, modes = crawl([("reverse", 15), ("forward", 15)], heading=3, seed=1)
    assert np.mean(nsd.measure(labels, model=result.model).table["mode"] == modes) > 0.9


def test_one_name_is_set_against_all_other_frames_and_can_be_taken_back(film):
    result = nsd.measure(film[0])
    result.correct_mode(1, range(74, 90), "rest")
    assert result.bouts["mode"].tolist() == ["other", "rest", "other"]
    result.correct_mode(1, range(104), None)
    assert list(result.weights) == ["all"] and result.model.reader is None


def test_a_correction_adds_a_mode_that_is_then_found_elsewhere(crawl, result):
    before = result.model
    result.correct_mode(1, range(75, 89), " rest ")
    assert before.mode_names == ("forward", "reverse") and len(result.model.reader.examples) == 1
    labels, modes = crawl([("forward", 15), ("rest", 15), ("reverse", 15)], heading=1, seed=2)
    assert np.mean(nsd.measure(labels, model=result.model).table["mode"] == modes) > 0.9


def test_a_corrected_frame_keeps_its_name_through_edits_renaming_and_saving(result, tmp_path):
    result.correct_mode(1, 45, "reverse")
    result.min_bout = 8
    result.edit.end(1, 80)
    result.model = result.model.rename_modes({"reverse": "back"})
    nsd.write(result, tmp_path / "result.npz")
    for own in result, nsd.load_result(tmp_path / "result.npz"):
        assert own.table["mode"][45] == "back" and own.weights.loc[(1, 45), "back"] == 1
        assert own.min_bout == 8


def test_a_correction_overrules_the_name_that_a_frame_was_fitted_with(film):
    model = nsd.fit(film[0], modes=film[1], components=4, order=1)
    result = nsd.measure(film[0], model=model)
    result.correct_mode(1, range(5, 9), "rest")
    assert result.table["mode"].tolist() == [*film[1][:5], *["rest"] * 4, *film[1][9:]]


def test_names_stay_when_the_movie_is_segmented_again(film, filmed, result):
    result.correct_mode(1, range(40, 43), "reverse")
    again = nsd.segment(filmed(film[0][:50]), result.model, {0: film[0][0]}, pretrained="off")
    assert again.table["mode"][[10, 30, 40, 41, 42]].tolist() == ["forward", *["reverse"] * 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((2, 0, "a"), "no label 2"),
        ((1, range(100, 10**12), "a"), "from 0 to 103"),
        ((1, [], "a"), "frames is"),
        ((1, 1.5, "a"), "frames is"),
        ((1, 0, " "), "Give a name"),
    ],
)
def test_a_bad_correction_is_refused_and_changes_nothing(film, arguments, message):
    result = nsd.measure(film[0])
    model = result.model
    with pytest.raises(nsd.InputError, match=message):
        result.correct_mode(*arguments)
    assert result.model is model


def test_mending_a_wrong_calibration_changes_no_weight_that_was_learned_under_it(film):
    result = nsd.measure(film[0])
    result.calibrate(0.5, "um", 5, "s")
    result.correct_mode(1, range(2, 18), "forward")
    result.correct_mode(1, range(22, 34), "reverse")
    before = result.weights
    result.calibrate(0.5, "mm", 5, "min")
    np.testing.assert_allclose(result.weights, before, atol=1e-4)
    assert result.model.reader.units.interval_s == 300


def test_names_stay_on_a_training_movie_that_was_enlarged_to_match_another(crawl):
    movies = [
        replace(
            as_labels(crawl([("forward", 40)], seed=n, length=length)[0]),
            spacing=(size,) * 2,
            unit="micrometer",
        )
        for n, (length, size) in enumerate([(90, 1.0), (45, 2.0)])
    ]
    names = np.repeat(list("abba"), 10).tolist()
    model = nsd.fit(movies, modes=[names, names], components=4, order=1)
    assert nsd.measure(movies[1], model=model).weights["a"].tolist() == [name == "a" for name in names]
