import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import tifffile

from napari_shape_dynamics import InputError, demo, plugin


def test_without_a_viewer_the_demo_writes_its_result(tmp_path, monkeypatch, walker_sample):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    demo.run_demo()
    found, true = tifffile.imread(demo.DEFAULT_OUTPUT / "labels.tif") > 0, walker_sample.truth > 0
    assert (found & true).sum() / (found | true).sum() > 0.85
    assert (pd.read_csv(demo.DEFAULT_OUTPUT / "table.csv")["mode"] == walker_sample.true_modes).mean() > 0.95
    assert (demo.DEFAULT_OUTPUT / "weights.png").read_bytes().startswith(b"\x89PNG")


def test_the_demo_does_not_overwrite_files_in_a_chosen_folder(tmp_path):
    (tmp_path / "table.csv").write_text("mine")
    with pytest.raises(InputError, match="table.csv"):
        demo.run_demo(tmp_path)
    assert (tmp_path / "table.csv").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is moved as on Linux")
def test_the_demo_runs_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "site" / "napari_shape_dynamics"
    shutil.copytree(Path(demo.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the place of each cache folder stops even the superuser from writing there.
    for blocked in tmp_path / "numba", *(m.with_name("__pycache__") for m in package.rglob("__init__.py")):
        blocked.touch()
    places = {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(tmp_path), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-m", "napari_shape_dynamics.cli", "demo", "--output", tmp_path / "out"]
    subprocess.run(command, env=os.environ | places, check=True)
    assert tifffile.imread(tmp_path / "out" / "labels.tif")[-1].any()


def test_with_a_display_the_demo_opens_napari(qtbot, monkeypatch):
    import napari

    shown = []

    def look():
        viewer = napari.current_viewer()
        qtbot.waitUntil(lambda: any("Mode weights" in dock for dock in viewer.window.dock_widgets))
        shown.append((viewer.layers[0].name, len(plugin.result_of(viewer).table)))
        viewer.close()

    monkeypatch.setattr(napari, "run", look)
    demo.run_demo()
    assert shown == [("walker", 100)]
