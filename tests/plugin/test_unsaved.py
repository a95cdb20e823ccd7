"""Save, and the copies that bring work back after a crash or a close."""

import subprocess
import sys

import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QMessageBox

import napari_shape_dynamics as nsd
from napari_shape_dynamics.io.recovery import unsaved_work
from napari_shape_dynamics.plugin import result_of

CORRECT_AND_HANG = """
import sys
import napari
from qtpy.QtTest import QTest
import napari_shape_dynamics as nsd
from napari_shape_dynamics.plugin import add_result, result_of
from napari_shape_dynamics.plugin.workspace import Workspace

viewer = napari.Viewer(show=False)
layer = add_result(viewer, nsd.load_result(sys.argv[1]))
for frame in range(1, 11):
    layer.paint((frame, 23, 16 + frame), 1)
    result_of(viewer)
    # The last ones are made with no time left for the background to write them.
    while frame < 8 and Workspace.of(viewer).autosave.busy:
        QTest.qWait(5)
print(int((layer.data == 1).sum()), flush=True)
input()
"""


@pytest.fixture
def film(blobs, tmp_path):
    tifffile.imwrite(tmp_path / "film.tif", blobs.images, metadata={"axes": "TYX"})
    return tmp_path / "film.tif"


def offered(user):
    box = user.widget().unsaved
    user.until(lambda: not box.isHidden())
    return box


def kept(user, folder):
    user.qtbot.wait(5)
    user.until(lambda: not user.workspace.autosave.busy)
    return len(list(folder.glob("*/about.json")))


def test_ten_corrections_outlive_a_killed_process(user, viewer, blobs, film, unsaved_folder):
    saved = film.with_name("result.npz")
    nsd.write(nsd.segment(nsd.read_movie(film), blobs.model, blobs.seeds), saved)
    before, command = saved.read_bytes(), [sys.executable, "-c", CORRECT_AND_HANG, saved]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        pixels = int(process.stdout.readline())
        assert unsaved_work() == []  # it is still being worked on
        process.kill()
    user.press(user.widget(), offered(user).restore_button)
    assert result_of(viewer).corrected == {(1, frame) for frame in range(1, 11)}
    assert (viewer.layers["film outlines"].data == 1).sum() == pixels
    np.testing.assert_array_equal(viewer.layers["film"].data[3], blobs.images[3])
    assert saved.read_bytes() == before and kept(user, unsaved_folder) == 1 and unsaved_work() == []


def test_save_asks_once_and_ends_the_copy(user, viewer, layer, tmp_path, unsaved_folder):
    widget = user.widget()
    assert kept(user, unsaved_folder) == 0
    user.answer_dialogs(tmp_path / "mine.npz")
    for frame in 5, 8:
        layer.paint((frame, 22, 16 + frame), 1)
        assert kept(user, unsaved_folder) == 1 and "not saved" in widget.results.state.text()
        user.press(widget, widget.results.save_button)
        assert kept(user, unsaved_folder) == 0 and "not saved" not in widget.results.state.text()
        user.answer_dialogs(tmp_path / "asked again.npz")
    assert set(nsd.load_result(tmp_path / "mine.npz").seeds) == {0, 5, 8}


def test_a_closed_layer_is_offered_again_until_it_is_deleted(
    user, viewer, layer, monkeypatch, unsaved_folder
):
    widget = user.widget()
    layer.paint((5, 22, 21), 1)
    viewer.layers.remove(layer)
    user.press(widget, offered(user).restore_button)
    assert result_of(viewer).corrected == {(1, 5)} and len(viewer.layers) == 2
    assert kept(user, unsaved_folder) == 1
    viewer.layers.pop()
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    user.choose(widget, offered(user).more_button, "Delete it")
    assert kept(user, unsaved_folder) == 0 and widget.unsaved.isHidden()


def test_frames_that_were_painted_and_never_segmented_come_back(user, viewer, blobs, film, unsaved_folder):
    widget = user.widget()
    user.answer_dialogs(film)
    user.choose(widget, widget.files.image_button, "Movie file")
    user.choose(widget, widget.files.labels_button, "Empty")
    for frame in 0, 7:
        widget.seeds.value.data_setitem(
            np.nonzero((blobs.truth == 2) & (np.arange(12) == frame)[:, None, None]), 2
        )
    painted = widget.seeds.value.data.copy()
    kept(user, unsaved_folder)
    viewer.layers.clear()
    user.press(widget, offered(user).restore_button)
    np.testing.assert_array_equal(widget.seeds.value.data, painted)
    assert widget.image.value.name == "film" and kept(user, unsaved_folder) == 1
    user.segment()
    assert kept(user, unsaved_folder) == 1
    viewer.layers.clear()
    assert offered(user).choice.value.is_result


def test_the_user_is_told_when_no_copy_can_be_written(user, viewer, layer, unsaved_folder):
    unsaved_folder.parent.mkdir(exist_ok=True)
    unsaved_folder.write_text("a file in the folder's place")
    layer.paint((5, 22, 21), 1)
    user.until(lambda: "press Save" in user.widget().message.text())
