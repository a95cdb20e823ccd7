"""The lineage reaches each format, as the libraries that its users have read it."""

import geff
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from geff.core_io import read_to_memory
from geff.validate.data import ValidationConfig
from napari.layers import Tracks
from traccuracy.loaders import load_ctc_data

import napari_shape_dynamics as nsd
from benchmarks.accuracy import ctc
from napari_shape_dynamics import samples


def as_painted(labels, parents, **options):
    model = nsd.fit(labels[:1], prior="pca", axes="TZYX" if labels.ndim == 4 else "TYX")
    result = nsd.prepare(labels > 0, model, labels, **options)
    result.parents.update(parents)
    return result


@pytest.fixture(params=[2, 3], ids=["2D", "3D"])
def family(request):
    """70,000 is missing from frame 1 and divides into 2 and 3. 3 divides into 5 and 6. 9 is a newcomer."""
    labels = np.zeros((7, 12, 40), np.uint32)
    lives = {70_000: [0, 2], 2: [3, 5, 6], 3: [3, 4], 5: [5, 6], 6: [5, 6], 9: [4, 5]}
    for place, (label, frames) in enumerate(lives.items()):
        labels[frames, 4:8, 2 + 6 * place : 6 + 6 * place] = label
    if request.param == 3:
        labels = np.stack([0 * labels, labels, labels, 0 * labels, 0 * labels], axis=1)
    return as_painted(labels, {2: 70_000, 3: 70_000, 5: 3, 6: 3}, interval=10, time_unit="min")


def test_a_daughter_descends_from_the_last_piece_of_a_mother_with_a_gap(family, tmp_path):
    nsd.write(family, tmp_path / "RES", "ctc")
    assert np.loadtxt(tmp_path / "RES" / "res_track.txt", int).tolist() == [
        [1, 0, 0, 0],
        [2, 3, 3, 4],
        [3, 3, 4, 4],
        [4, 2, 2, 1],
        [5, 5, 6, 3],
        [6, 5, 6, 3],
        [7, 5, 6, 2],
        [9, 4, 5, 0],
    ]
    assert sorted(load_ctc_data(str(tmp_path / "RES")).get_divisions()) == ["3_4", "4_2"]


@pytest.mark.parametrize("deleted", [[], [6]], ids=["two daughters", "an only daughter"])
def test_geff_forks_at_each_division_and_is_valid(family, tmp_path, deleted):
    for label in deleted:
        family.edit.delete(label)
    nsd.write(family, tmp_path / "tracks.geff")
    checks = ValidationConfig(graph=True, lineage=True, tracklet=True)
    read_to_memory(tmp_path / "tracks.geff", data_validation=checks)
    graph, _ = geff.read(tmp_path / "tracks.geff", backend="networkx")
    graph = nx.relabel_nodes(graph, {n: (own["label"], own["frame"]) for n, own in graph.nodes(data=True)})
    births = {((70_000, 2), (2, 3)), ((70_000, 2), (3, 3)), ((3, 4), (5, 5)), ((3, 4), (6, 5))}
    assert {(a, b) for a, b in graph.edges if a[0] != b[0]} == {e for e in births if e[1][0] not in deleted}
    assert [graph.nodes[5, 6][name] for name in ("parent", "generation", "family")] == [3, 2, 70_000]


def test_the_csv_has_generations_and_cycles_in_the_movies_time(family, tmp_path):
    nsd.write(family, tmp_path / "A1_lineage.csv")
    table = pd.read_csv(tmp_path / "A1_lineage.csv", index_col="label")
    assert table.loc[3].to_dict() == {
        "first": 3,
        "last": 4,
        "parent": 70_000,
        "end": "divides",
        "generation": 1,
        "cycle": 20,
        "family": 70_000,
        "first_time": 30,
        "last_time": 40,
        "time_unit": "minute",
    }
    assert table["cycle"].count() == 1
    assert table.loc[9, ["parent", "family", "end"]].tolist() == [0, 9, "vanishes"]


def test_the_name_tells_formats_with_one_suffix_apart(family, tmp_path):
    for name in "lineage.svg", "other.csv":
        nsd.write(family, tmp_path / name)
    assert "time (min)" in (svg := (tmp_path / "lineage.svg").read_text()) and "vanishes" in svg
    assert "centroid_x" in pd.read_csv(tmp_path / "other.csv")


def test_napari_takes_the_graph(family):
    layer = Tracks(family.tracks()[0], graph=family.tracks_graph())
    assert layer.graph == {2: [70_000], 3: [70_000], 5: [3], 6: [3]}


def test_traccuracy_finds_just_the_errors_that_were_made(tmp_path):
    sample = samples.colony(3, 16, radius=4, cycle=18)
    ctc.write_truth(sample, tmp_path / "TRA")
    result = as_painted(sample.truth, sample.true_parents)
    assert ctc.result_scores(result, tmp_path / "TRA") == {"DET": 1, "TRA": 1, "Divisions": 1}
    lives, (mother, other) = result.lineage, sorted(set(sample.true_parents.values()))
    nodes = int((lives["last"] - lives["first"] + 1).sum())
    result.correct(mother, 1, None)  # a missing node and two missing links, and a false link over the gap
    result.parents = {label: parent for label, parent in result.parents.items() if parent != other}
    scores = ctc.result_scores(result, tmp_path / "TRA")
    assert scores["TRA"] == pytest.approx(1 - (10 + 3 + 1 + 3) / (10 * nodes + 1.5 * (nodes - 3)))
    assert scores["Divisions"] == pytest.approx(2 / 3)
