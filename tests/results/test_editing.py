"""Edits of tracks show at once, are saved, and can be taken back."""

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.edit import constraints_of


def lives(result):
    return {row.label: (row.first, row.last, row.parent) for row in result.lineage.itertuples()}


EDITS = {
    "start": (lambda edit: edit.start(1, 5), {1: (5, 23, 0), 300: (0, 23, 0)}),
    "end": (lambda edit: edit.end(300, 9), {1: (0, 23, 0), 300: (0, 9, 0)}),
    "delete": (lambda edit: edit.delete(1), {300: (0, 23, 0)}),
    "swap": (lambda edit: edit.swap(1, 300, 10), {1: (0, 23, 0), 300: (0, 23, 0)}),
    "join": (lambda edit: edit.join(1, 300), {1: (0, 23, 0)}),
    "divide": (lambda edit: edit.divide(1, 12, [300]), {1: (0, 11, 0), 300: (12, 23, 1), 301: (12, 23, 1)}),
    "halve": (
        lambda edit: edit.divide(1, 12),
        {1: (0, 11, 0), 300: (0, 23, 0), 301: (12, 12, 1), 302: (12, 12, 1)},
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_saved_and_can_be_taken_back_afterwards(pair, pair_result, name, tmp_path):
    before, seeds = pair_result.labels.copy(), {t: set(own) for t, own in pair_result.seeds.items()}
    make, expected = EDITS[name]
    make(pair_result.edit)
    assert lives(pair_result) == expected and not np.array_equal(pair_result.labels, before)
    nsd.write(pair_result, tmp_path / "result.npz")
    opened = nsd.load_result(tmp_path / "result.npz", pair.images)
    assert lives(opened) == expected and str(opened.edits[0]) == str(pair_result.edits[0])
    for result in pair_result, opened:
        result.edit.take_back()
        assert np.array_equal(result.labels, before) and not result.edits and not result.parents
        assert {t: set(own) for t, own in result.seeds.items()} == seeds and set(result.outlines) == {1, 300}


def test_a_swap_takes_paint_and_daughters_along(pair, pair_result):
    pair_result.correct(1, 14, pair.truth[14] == 1)
    pair_result.edit.divide(1, 18)
    pair_result.edit.swap(1, 300, 10)
    assert set(pair_result.seeds[14]) == {300}
    assert lives(pair_result) == {1: (0, 23, 0), 300: (0, 17, 0), 301: (18, 18, 300), 302: (18, 18, 300)}
    rules = constraints_of(pair_result.edits, pair_result.seeds)
    assert (rules.last, rules.parents) == ({300: 17}, {301: 300, 302: 300})
    with pytest.raises(nsd.InputError, match="1 and 300 are swapped from frame 10. Take that back first"):
        pair_result.edit.take_back(pair_result.edits[0])


def test_joining_a_mother_to_a_daughter_undoes_the_division(pair_result):
    pair_result.edit.divide(1, 12, [300])
    pair_result.edit.join(1, 301)
    assert lives(pair_result) == {1: (0, 23, 0), 300: (12, 23, 0)}
    assert not constraints_of(pair_result.edits, pair_result.seeds).parents


def test_later_paint_overrules_an_end(pair, pair_result):
    pair_result.edit.end(1, 9)
    assert constraints_of(pair_result.edits, pair_result.seeds).last == {1: 9}
    pair_result.correct(1, 15, pair.truth[15] == 1)
    assert not constraints_of(pair_result.edits, pair_result.seeds).last


def test_the_lineage_says_how_each_track_ends_and_times_whole_cycles(pair_result):
    pair_result.calibrate(interval=5, time_unit="min")
    pair_result.edit.divide(1, 8, [300])
    pair_result.edit.divide(301, 20)
    table = pair_result.lineage.set_index("label")
    assert table["end"].tolist() == ["divides", "lasts", "divides", "vanishes", "vanishes"]
    assert table["generation"].tolist() == [0, 1, 1, 2, 2] and table["cycle"].dropna().to_dict() == {301: 60}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda edit: edit.start(7, 3), "Label 7 has no outline in any frame"),
        (lambda edit: edit.end(1, 24), "frame is 24. Give a whole number from 0 to 23"),
        (lambda edit: edit.swap(1, 1, 3), "Both labels are 1"),
        (lambda edit: edit.divide(1, 0), "frame is 0. Give a whole number from 1"),
        (lambda edit: edit.take_back(), "no such edit"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(pair_result, make, message):
    before = pair_result.labels.copy()
    with pytest.raises(nsd.InputError, match=message):
        make(pair_result.edit)
    assert np.array_equal(pair_result.labels, before) and not pair_result.edits
