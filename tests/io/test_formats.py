"""Each output is opened with the library that its users have."""

import codecs
import csv
import errno
import json
import tracemalloc
from dataclasses import replace
from xml.etree import ElementTree

import av
import geff
import nibabel
import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
import zarr
from matplotlib.path import Path as Polygon
from PIL import Image
from traccuracy.loaders import load_ctc_data

import napari_shape_dynamics as nsd
from napari_shape_dynamics import io
from napari_shape_dynamics.results import packing


@pytest.mark.parametrize("name", ["labels.tif", "labels.ome.zarr"])
def test_labels_come_back_with_their_calibration(painted, tmp_path, name):
    result, labels = painted
    io.write(result, tmp_path / name)
    back = io.read_labels(tmp_path / name)
    assert np.array_equal(back.data, labels)
    assert (back.axes, back.spacing, back.unit) == (result.movie.axes, result.movie.spacing, "micrometer")
    assert (back.interval, back.time_unit) == (40, "millisecond")


def test_ome_tiff(painted, tmp_path):
    result, labels = painted
    io.write(result, tmp_path / "labels.tif")
    with tifffile.TiffFile(tmp_path / "labels.tif") as tiff:
        assert np.array_equal(tiff.asarray(), labels)
        assert tiff.pages[0].resolution == (40_000, 20_000)
        image = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
    assert (image["Pixels"]["PhysicalSizeX"], image["Pixels"]["PhysicalSizeXUnit"]) == (0.25, "µm")
    made_by = json.loads(image["Description"])
    assert (made_by["model"], made_by["version"]) == (result.model.fingerprint, nsd.__version__)


def test_ome_zarr(flat, tmp_path):
    io.write(flat[0], tmp_path / "labels.zarr")
    group = zarr.open_group(tmp_path / "labels.zarr", mode="r")
    (pyramid,) = group.attrs["multiscales"]
    assert np.array_equal(group[pyramid["datasets"][0]["path"]], flat[1])
    assert pyramid["axes"][0] == {"name": "t", "type": "time", "unit": "millisecond"}


@pytest.mark.parametrize("label", [70_000, 2**40])
@pytest.mark.parametrize("name", ["labels.tif", "labels.zarr"])
def test_large_ids_and_a_still_image_are_written(flat, tmp_path, name, label):
    seeds = label * (flat[1][0] == 3)
    io.write(nsd.prepare(np.zeros(seeds.shape), flat[0].model, seeds, spacing=2), tmp_path / name)
    back = io.read_labels(tmp_path / name)
    assert np.array_equal(back.frame(0), seeds)
    assert (len(back), back.unit) == (1, None)


def test_csv_keeps_numbers_and_a_formula_stays_text(flat, tmp_path):
    result, _ = flat
    table, weights = io.write_outputs(result, tmp_path, ["table", "weights"])
    back = pd.read_csv(table)
    assert np.allclose(back[["label", "frame", "area"]], result.table[["label", "frame", "area"]])
    assert set(back["mode"]) == {"'=1+1"}
    assert list(csv.reader(weights.read_text().splitlines()))[:2] == [
        ["label", "frame", "'=1+1"],
        ["3", "0", "1.0"],
    ]


def test_the_plot_follows_its_suffix(flat, tmp_path):
    for name in "plot.png", "plot.svg":
        io.write(flat[0], tmp_path / name)
    with Image.open(tmp_path / "plot.png") as picture:
        assert picture.format == "PNG"
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")


def test_cell_tracking_challenge_links_across_a_gap(painted, tmp_path):
    result, labels = painted
    io.write(result, tmp_path / "01_RES", "ctc")
    assert (tmp_path / "01_RES" / "res_track.txt").read_text().splitlines() == [
        "1 3 4 300",
        "3 0 4 0",
        "300 0 1 0",
    ]
    tracks = load_ctc_data(str(tmp_path / "01_RES"), run_checks=True)
    assert np.array_equal(tracks.segmentation > 0, labels > 0)
    assert (tracks.graph.number_of_nodes(), tracks.graph.number_of_edges()) == (9, 7)


def test_geff(painted, tmp_path):
    result, labels = painted
    io.write(result, tmp_path / "tracks.geff")
    graph, about = geff.read(tmp_path / "tracks.geff", backend="networkx")
    steps = [
        (graph.nodes[a]["label"], graph.nodes[a]["frame"], graph.nodes[b]["frame"]) for a, b in graph.edges
    ]
    assert sorted(steps) == [
        (3, 0, 1),
        (3, 1, 2),
        (3, 2, 3),
        (3, 3, 4),
        (300, 0, 1),
        (300, 1, 3),
        (300, 3, 4),
    ]
    node = graph.nodes[1]
    assert (node["t"], node["status"]) == (40, "painted")
    assert node["x"] == pytest.approx(0.25 * np.nonzero(labels[1] == 3)[-1].mean())
    assert [axis.unit for axis in about.axes] == ["millisecond"] + ["micrometer"] * result.movie.ndim


def test_filling_the_rois_gives_the_labels(painted, tmp_path):
    result, labels = painted
    io.write(result, tmp_path / "rois.zip")
    filled, centres = np.zeros_like(labels), np.argwhere(np.ones((21, 31)))[:, ::-1] + 0.5
    for roi in roifile.roiread(tmp_path / "rois.zip"):
        crossings = sum(Polygon(ring).contains_points(centres) for ring in roi.coordinates(multi=True))
        plane = (roi.t_position - 1, roi.z_position - 1) if roi.t_position else roi.position - 1
        filled[plane][crossings.reshape(21, 31) % 2 == 1] = int(roi.name.split("-")[0].removeprefix("label"))
    assert np.array_equal(filled, labels)


def test_the_video_shows_the_movie_with_outlines_on_the_borders(painted, tmp_path):
    io.write(painted[0], tmp_path / "outlines.mp4")
    with av.open(str(tmp_path / "outlines.mp4")) as container:
        assert container.streams.video[0].average_rate == 25
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode()])
    assert len(frames) == 5
    height, width = np.divide(frames.shape[1:3], (21, 31))
    assert height == pytest.approx(2 * width, rel=0.01)
    outside, border, inside = (frames[:, round(y * height), round(28 * width)] for y in (10, 13, 17))
    assert (np.ptp(border, axis=1) > 100).tolist() == [True, True, False, True, True]
    assert outside.max() < 10
    assert inside[0].min() > 245


def test_every_format_can_be_written_for_a_result_with_no_objects(flat, tmp_path):
    nothing = nsd.prepare(np.full((2, 21, 31), np.nan), flat[0].model)
    assert all(path.exists() for path in io.write_outputs(nothing, tmp_path, io.FORMATS))
    assert io.load_result(tmp_path / "result.npz").outlines == {}


@pytest.mark.parametrize("key", io.FORMATS)
def test_no_format_overwrites_unasked(flat, tmp_path, key):
    (path,) = io.write_outputs(flat[0], tmp_path, [key])
    with pytest.raises(nsd.InputError, match="already exists"):
        io.write(flat[0], path, key)
    io.write(flat[0], path, key, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("key", io.FORMATS)
def test_not_even_overwrite_replaces_a_folder_of_other_things(flat, tmp_path, key):
    folder = tmp_path / io.FORMATS[key].file
    folder.mkdir()
    (folder / "thesis.txt").touch()
    with pytest.raises(nsd.InputError, match=folder.name):
        io.write(flat[0], folder, key, overwrite=True)
    assert (folder / "thesis.txt").exists()


def test_if_one_output_exists_none_is_written(flat, tmp_path):
    (tmp_path / "weights.png").write_text("mine")
    with pytest.raises(nsd.InputError, match=r"weights\.png"):
        io.write_outputs(flat[0], tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("key", ["tiff", "zarr", "ctc", "rois"])
def test_a_writer_that_fails_part_way_leaves_nothing(flat, tmp_path, monkeypatch, key):
    def draw(self, t):
        if t == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        return flat[1][t]

    monkeypatch.setattr(nsd.Result, "draw", draw)
    with pytest.raises(nsd.InputError, match="No space left"):
        io.write_outputs(flat[0], tmp_path, [key])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("key", ["tiff", "zarr", "ctc", "rois", "result"])
def test_writers_hold_a_few_frames_and_not_the_movie(flat, tmp_path, monkeypatch, key):
    monkeypatch.setattr(packing, "PLAIN_PIXELS", 0)
    images, seed = np.broadcast_to(np.uint8(0), (60, 512, 512)), np.pad(np.ones((500, 500), "u2"), 6)
    result = nsd.prepare(images, flat[0].model, dict.fromkeys(range(60), seed))
    io.write_outputs(flat[0], tmp_path / "imports", [key])
    tracemalloc.start()
    io.write_outputs(result, tmp_path, [key])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * seed.nbytes


def test_an_unknown_format_lists_the_known_ones(flat, tmp_path):
    for arguments in ["out.xyz"], ["out.tif", "xyz"]:
        with pytest.raises(nsd.InputError, match="xyz.*tiff, zarr"):
            io.write(flat[0], tmp_path / arguments[0], *arguments[1:])


def test_nifti_has_the_calibration_in_millimetres_and_seconds(painted, tmp_path):
    result, labels = painted
    io.write(result, tmp_path / "a.nii.gz")
    back = io.read_labels(tmp_path / "a.nii.gz")
    assert np.array_equal([back.frame(t) for t in range(5)], labels)
    assert back.spacing == pytest.approx(np.divide(result.movie.spacing, 1000))
    assert (back.unit, back.interval_s) == ("millimeter", 0.04)


def test_nifti_labels_have_the_shape_and_the_affine_of_a_nifti_movie(flat, tmp_path):
    turn = np.array([[0, -0.3, 0], [0.4, 0, 0], [0, 0, 2.5]])
    movie = nibabel.Nifti1Image(flat[1].T, nibabel.affines.from_matvec(turn, (5, -6, 7)))
    movie.header.set_xyzt_units("mm")
    nibabel.save(movie, tmp_path / "movie.nii")
    io.write(nsd.prepare(io.read_movie(tmp_path / "movie.nii"), flat[0].model, flat[1]), tmp_path / "a.nii")
    written = nibabel.load(tmp_path / "a.nii", mmap=False)
    assert np.array_equal(written.dataobj, flat[1].T)
    np.testing.assert_allclose(written.affine, movie.affine)


def test_uneven_times_and_the_origin_reach_the_label_files(flat, tmp_path):
    movie = replace(flat[0].movie, times=np.array([0, 40, 80, 120, 400.0]), origin=(30.0, 40.0))
    io.write_outputs(nsd.prepare(movie, flat[0].model, flat[1]), tmp_path, ["tiff", "zarr"])
    assert io.read_labels(tmp_path / "labels.tif").frame_times == pytest.approx(movie.times)
    assert io.read_labels(tmp_path / "labels.ome.zarr").origin == (30, 40)


def test_csv_tells_excel_of_letters_beyond_ascii(tmp_path):
    for name, start in ("walk", b"mode"), ("Rückwärts", codecs.BOM_UTF8):
        io.sheets.write_csv(pd.DataFrame({"mode": [name, None]}), tmp_path / "a.csv", overwrite=True)
        assert (tmp_path / "a.csv").read_bytes().startswith(start)
        assert pd.read_csv(tmp_path / "a.csv")["mode"][0] == name


def test_nothing_is_written_over_the_movie_or_the_seeds(flat, tmp_path):
    (tmp_path / "frames").mkdir()
    for t, frame in enumerate(flat[1]):
        tifffile.imwrite(tmp_path / "frames" / f"t{t}.tif", frame)
    io.write(flat[0], tmp_path / "seeds.zarr")
    result = nsd.prepare(
        io.read_movie(tmp_path / "frames"), flat[0].model, io.read_labels(tmp_path / "seeds.zarr")
    )
    for name, format in ("frames/t2.tif", "tiff"), ("seeds.zarr", "zarr"), ("frames", "ctc"):
        with pytest.raises(nsd.InputError, match="would replace the input"):
            io.write(result, tmp_path / name, format, overwrite=True)
    with pytest.raises(nsd.InputError, match="is not a model"):
        result.model.save(tmp_path / "frames" / "t2.tif", overwrite=True)
    for _ in range(2):
        io.write(result, tmp_path / "frames" / "labels.tif", overwrite=True)
