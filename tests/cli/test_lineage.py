"""Lineages and edits of tracks on the command line."""

import shlex

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_shape_dynamics as nsd
from benchmarks.accuracy import ctc
from napari_shape_dynamics import samples
from napari_shape_dynamics.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: main([*shlex.split(line), "--traceback"])


def lives(path):
    return pd.read_csv(path)[["label", "first", "last", "parent"]].to_numpy().tolist()


@pytest.fixture
def edited(run, pair, pair_model):
    """A saved result in which 1 was divided at frame 20, and 300 was ended at frame 9."""
    tifffile.imwrite("movie.tif", pair.images, metadata={"axes": "TYX"})
    result = nsd.segment(nsd.read_movie("movie.tif"), pair_model, pair.seeds)
    result.edit.end(300, 9)
    result.edit.divide(1, 20)
    nsd.write(result, "result.npz")


def test_export_writes_the_tracks_as_edited(run, edited):
    assert run("export result.npz --formats lineage ctc --output out") == 0
    expected = [[1, 0, 19, 0], [300, 0, 9, 0], [301, 20, 20, 1], [302, 20, 20, 1]]
    assert lives("out/lineage.csv") == np.loadtxt("out/ctc/res_track.txt", int).tolist() == expected


def test_update_finishes_a_run_and_follows_a_correction(run, pair, pair_model, worst_iou):
    tifffile.imwrite("movie.tif", pair.images, metadata={"axes": "TYX"})
    result = nsd.prepare(nsd.read_movie("movie.tif"), pair_model, {0: pair.truth[0] == 1})
    next(update for update in nsd.Run.over(result) if update.frame == 5)
    result.correct(300, 0, pair.truth[0] == 300)
    nsd.write(result, "result.npz")
    assert run("update result.npz --output out") == 0
    assert worst_iou(tifffile.imread("out/labels.tif"), pair.truth) > 0.85
    with pytest.raises(nsd.InputError, match="input"):
        run("update out/result.npz --output out --overwrite")


def test_update_follows_the_daughters_and_keeps_the_edits(run, edited):
    assert run("update result.npz --output out") == 0
    assert lives("out/lineage.csv") == [[1, 0, 19, 0], [300, 0, 9, 0], [301, 20, 23, 1], [302, 20, 23, 1]]
    assert [edit.kind for edit in nsd.load_result("out/result.npz").edits] == ["end", "divide"]


def test_find_new_gives_the_whole_lineage_alone_and_in_a_batch(run, tmp_path):
    """Two of three cells are painted, and two divide."""
    culture = samples.colony(3, 16, cycle=18, crowding=0.1)
    ctc.write_truth(culture, tmp_path / "TRA")
    tifffile.imwrite("a.tif", culture.images, metadata={"axes": "TYX"})
    tifffile.imwrite("a_seeds.tif", np.where(culture.truth[0] == 3, 0, culture.truth[0]))
    nsd.fit(culture.seeds, culture.images).save("model.npz")
    line = "a.tif --model model.npz --seeds a_seeds.tif --formats lineage tree ctc geff"
    assert run(f"segment {line} --find-new --output all") == 0
    scores = ctc.tracking_scores(tmp_path / "all" / "ctc", tmp_path / "TRA")
    assert scores["TRA"] > 0.98 and scores["Divisions"] == 1
    assert run(f"batch {line} --find-new --output batch --workers 1") == 0
    assert lives("batch/a/lineage.csv") == lives("all/lineage.csv")
    assert run(f"segment {line} --output painted") == 0
    assert set(pd.read_csv("painted/lineage.csv")["family"]) == {1, 2}
