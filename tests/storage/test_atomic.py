import errno
import subprocess
import sys

import pytest

from napari_shape_dynamics.errors import InputError
from napari_shape_dynamics.storage.atomic import atomic, remove_drafts


def test_nothing_is_overwritten_unasked_even_if_it_appears_meanwhile(tmp_path):
    path = tmp_path / "new" / "table.csv"
    with pytest.raises(InputError, match="already exists"), atomic(path) as draft:
        draft.write_text("ours")
        path.write_text("theirs")
    assert path.read_text() == "theirs"
    with atomic(path, overwrite=True) as draft:
        draft.write_text("ours")
    assert path.read_text() == "ours"
    assert list(path.parent.iterdir()) == [path]


def test_a_folder_is_replaced_whole(tmp_path):
    for name in "first", "second":
        with atomic(tmp_path / "out", overwrite=True) as draft:
            draft.mkdir()
            (draft / name).touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "second"]


def test_a_file_never_takes_the_place_of_a_folder(tmp_path):
    (tmp_path / "data" / "movie").mkdir(parents=True)
    with pytest.raises(InputError, match="Cannot write"), atomic(tmp_path / "data", overwrite=True) as draft:
        draft.touch()
    assert (tmp_path / "data" / "movie").exists()


def test_a_full_disk_keeps_the_good_file(tmp_path):
    path = tmp_path / "model.npz"
    path.write_text("good")
    with pytest.raises(InputError, match=r"model\.npz.*No space left"), atomic(path, overwrite=True) as draft:
        draft.write_text("ha")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [own.read_text() for own in tmp_path.iterdir()] == ["good"]


def test_a_killed_writer_keeps_the_good_file(tmp_path):
    path = tmp_path / "model[1].npz"
    path.write_text("good")
    dying = (
        "import os, sys\nfrom napari_shape_dynamics.storage.atomic import atomic\n"
        "with atomic(sys.argv[1], overwrite=True) as draft:\n    draft.write_text('ha')\n    os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", dying, path]).returncode == 9
    assert path.read_text() == "good"
    assert len(list(tmp_path.iterdir())) == 2
    remove_drafts(path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_draft_is_made_in_a_folder_with_the_usual_rights(tmp_path):
    """On Windows, what is made in a private folder stays private after it is moved out."""
    (tmp_path / "usual").mkdir()
    with atomic(tmp_path / "a.txt") as draft:
        assert draft.parent.stat().st_mode == (tmp_path / "usual").stat().st_mode
        draft.touch()
