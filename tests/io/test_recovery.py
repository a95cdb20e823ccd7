import numpy as np
import pandas as pd
import pytest

from napari_shape_dynamics.data.patch import Patch
from napari_shape_dynamics.io import recovery


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(recovery.FOLDER_VARIABLE, str(tmp_path))


def test_changes_are_kept_beside_the_whole_copy_and_come_back_with_it(pair, pair_result):
    copy = recovery.RecoveryCopy()
    copy.keep_result(pair_result.copy(), "pair")
    pair_result.correct(9, 2, np.roll(pair.truth[2] == 1, 30, 1))
    copy.keep_result(pair_result.copy(), "pair")
    pair_result.edit.end(300, 21)
    pair_result.put(1, 23, None)
    pair_result.confirm(1, 7)
    copy.keep_result(pair_result.copy(), "pair")
    assert sorted(path.name for path in copy.folder.glob("*.npz")) == ["changes-1.npz", "whole-1.npz"]
    copy.release()
    (found,) = recovery.unsaved_work()
    back = found.result()
    pd.testing.assert_frame_equal(
        back.table.filter(regex="^(?!intensity|mean_int)"),
        pair_result.table.filter(regex="^(?!intensity|mean_int)"),
    )
    np.testing.assert_array_equal(back.labels, pair_result.labels)
    assert (back.corrected, back.confirmed) == (pair_result.corrected, pair_result.confirmed)
    assert [str(edit) for edit in back.edits] == ["300 ends in frame 21"]


def test_only_the_corrections_noted_after_the_last_writing_are_replayed(pair_result):
    copy, patch = recovery.RecoveryCopy(), pair_result.outlines[1][9].patch
    copy.note({3: {1: patch}}, 1)  # and undone before revision 2
    copy.keep_result(pair_result.copy(), "pair", 2)
    copy.note({5: {1: patch, 300: Patch.nothing(2)}}, 3)
    with (copy.folder / recovery.JOURNAL).open("a") as journal:
        journal.write("[4, 1, 6, [[2,")
    copy.release()
    back = recovery.unsaved_work()[0].result()
    assert back.corrected == {(1, 5), (300, 5)}
    assert back.seeds[5][1].iou(patch) == 1 and back.seeds[5][300].empty


def test_many_changes_make_a_new_whole_copy(pair_result):
    copy = recovery.RecoveryCopy()
    copy.keep_result(pair_result.copy(), "pair")
    pair_result.edit.delete(1)
    copy.keep_result(pair_result.copy(), "pair")
    assert [path.name for path in copy.folder.glob("*.npz")] == ["whole-2.npz"]
    copy.release()
    assert list(recovery.unsaved_work()[0].result().outlines) == [300]


def test_work_is_offered_only_once_its_program_lets_go_and_until_it_is_discarded(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / recovery.ABOUT).write_text('{"title": "not a copy", "time": "2020-01-01"}')
    copy = recovery.RecoveryCopy()
    for frame in 3, 12:
        copy.keep_painted({frame: np.full((2, 2), frame)}, "cells painted", {})
    assert recovery.unsaved_work() == []
    copy.release()
    (found,) = recovery.unsaved_work()
    assert str(found).startswith("cells painted, ") and not found.is_result
    assert {frame: labels.max() for frame, labels in found.painted()} == {3: 3, 12: 12}
    found.discard()
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
