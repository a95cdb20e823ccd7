import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.results.history import changed_outlines


def state(result):
    painted = {t: set(own) for t, own in result.seeds.items()}
    return np.array(result.labels).tobytes(), painted, len(result.edits), set(result.corrected)


def test_a_correction_an_update_and_an_edit_are_each_taken_back_whole(pair, pair_result):
    result, history = pair_result, nsd.History(pair_result)
    steps = {
        "correction": lambda: result.correct(1, 9, np.roll(pair.truth[9] == 1, 3, 0)),
        "update": lambda: nsd.update(result),
        "swap": lambda: result.edit.swap(1, 300, 12),
    }
    states = [state(result)]
    for name, act in steps.items():
        with history.step(name):
            act()
        states.append(state(result))
    for name, before in reversed(list(zip(steps, states, strict=False))):
        assert (history.undo(), state(result)) == (name, before)
    with pytest.raises(nsd.InputError, match="nothing to undo"):
        history.undo()
    for name, after in zip(steps, states[1:], strict=True):
        assert (history.redo(), state(result)) == (name, after)


def test_a_step_that_fails_leaves_no_trace_and_a_new_one_ends_redo(pair_result):
    history, before = nsd.History(pair_result), state(pair_result)
    history.mark("end")
    pair_result.edit.end(1, 5)
    history.undo()
    with pytest.raises(nsd.InputError), history.step("two edits"):
        pair_result.edit.delete(1)
        pair_result.edit.delete(77)
    assert (state(pair_result), history.to_undo, history.to_redo) == (before, "", "end")
    history.mark("another")
    assert history.to_redo == ""


def test_a_copy_and_its_original_change_apart(pair_result):
    twin = pair_result.copy()
    twin.correct(1, 3, None)
    pair_result.edit.end(300, 21)
    assert changed_outlines(twin, pair_result) == {(1, 3), (300, 21), (300, 22), (300, 23)}
    assert not twin.edits and 3 not in pair_result.seeds


def test_undo_reaches_the_output_array(pair, pair_model):
    result = nsd.segment(pair.images, pair_model, pair.seeds, out=np.zeros_like(pair.truth))
    before, history = result.labels.copy(), nsd.History(result)
    with history.step("delete"):
        result.edit.delete(1)
    assert 1 not in result.labels
    history.undo()
    np.testing.assert_array_equal(result.labels, before)
