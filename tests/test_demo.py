import sys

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
