"""What the numbers in file names mean, and labels that are laid on their movie."""

import numpy as np
import pytest
import roifile
import tifffile
from PIL import Image

import napari_shape_dynamics as nsd
from napari_shape_dynamics import InputError, io
from napari_shape_dynamics.data.movie import as_movie, as_training_pair
from napari_shape_dynamics.data.seeds import as_seeded_movie


def saved(folder, pictures):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in pictures.items():
        Image.fromarray(np.broadcast_to(value, (12, 16)).astype(np.uint8)).save(folder / name)
    return folder


def seeded(images, seeds):
    return {t: list(own) for t, own in as_seeded_movie(images, seeds)[1].items()}


@pytest.mark.parametrize(
    "pattern",
    ["run_s{s}_t{t}.TIF", "run_w1GFP_s{s}_t{t}.TIF", "A0{s}_t00{t}.tif", "t{t}xy{s}.tif", "{s}_{t}.png",
     "r01c0{s}f01p01-ch1sk{t}fk1fl1.tiff", "img_position00{s}_time00{t}_z000.tif", "B{s}_1_00d0{t}h00m.tif"],
)  # fmt: skip
def test_positions_in_one_folder_are_series(tmp_path, pattern):
    saved(tmp_path, {pattern.format(s=s, t=t): 10 * s + t for s in (1, 2) for t in (1, 2, 3)})
    with pytest.raises(InputError, match="several series"):
        nsd.read_movie(tmp_path)
    assert nsd.read_movie(tmp_path, series=1).data[:, 0, 0].tolist() == [21, 22, 23]


@pytest.mark.parametrize(
    "pattern", ["r01c01f01p0{z}-ch{c}sk{t}.tiff", "a_z{z}_c{c}_t{t}.png", "{t}_ch{c}_z{z}.png"]
)
def test_planes_and_channels_are_axes(tmp_path, pattern):
    places = list(np.ndindex(3, 2, 2))
    saved(tmp_path, {pattern.format(t=t, c=c, z=z): n for n, (t, c, z) in enumerate(places)})
    movie = nsd.read_movie(tmp_path)
    assert (movie.axes, movie.data[..., 0, 0].ravel().tolist()) == ("TCZYX", list(range(12)))
    (tmp_path / pattern.format(t=1, c=1, z=0)).unlink()
    with pytest.raises(InputError, match="lacks a channel or a plane of frame 1"):
        nsd.read_movie(tmp_path)


@pytest.mark.parametrize(
    ("stems", "times", "unit"),
    [
        (["t6", "t7", "t10"], [0, 1, 4], None),
        (["cell2_f8", "cell2_f9", "cell2_f10"], [0, 1, 2], None),
        (["s1", "s2", "s3"], [0, 1, 2], None),
        (["1_0.5s", "2_1.0s", "3_1.5s"], [0, 1, 2], None),
        (["a_20260131_235900", "a_20260201_000000", "a_20260201_000300"], [0, 60, 240], "second"),
    ],
)
def test_one_movie_keeps_the_gaps_in_its_numbers(tmp_path, stems, times, unit):
    movie = nsd.read_movie(saved(tmp_path, {f"{stem}.png": n for n, stem in enumerate(stems)}))
    assert (movie.frame_times.tolist(), movie.time_unit) == (times, unit)
    assert movie.data[:, 0, 0].tolist() == [0, 1, 2]


def test_numbered_masks_land_on_their_frames(tmp_path):
    images = np.zeros((12, 12, 16))
    later = nsd.read_movie(saved(tmp_path / "01", {f"t{t:03}.tif": 0 for t in (2, 3, 4, 9, 10)}))
    for name in "man_seg{:03}.tif", "mask{}.png":
        folder = saved(tmp_path / name[:4], {name.format(2): 5, name.format(9): 6})
        for seeds in nsd.read_labels(folder), io.open_file(folder, labels=True):
            assert seeded(images, seeds) == {2: [5], 9: [6]}
            assert seeded(later, seeds) == {0: [5], 3: [6]}
            assert list(as_training_pair(seeds, images)[0].objects(9)) == [6]
        assert list(nsd.read_labels(folder).objects(9)) == [6]
        with pytest.raises(InputError, match="numbered 9"):
            seeded(images[:9], nsd.read_labels(folder))
    alone = nsd.read_labels(tmp_path / "man_" / "man_seg009.tif")
    assert (seeded(images, alone), seeded(images, {4: alone})) == ({9: [6]}, {4: [6]})
    from_one = saved(tmp_path / "all", {f"{t + 1}.png": t for t in range(12)})
    assert seeded(images, nsd.read_labels(from_one))[11] == [11]


def test_a_challenges_outlines_take_the_ids_of_its_markers(tmp_path):
    outlines, markers = np.zeros((2, 12, 16))
    outlines[:6], outlines[8:], markers[2, 2], markers[9, 9] = 1, 2, 40, 30
    saved(tmp_path / "01_GT" / "SEG", {"man_seg003.tif": outlines})
    saved(tmp_path / "01_GT" / "TRA", {f"man_track{t:03}.tif": markers for t in range(5)})
    labels = nsd.read_labels(tmp_path / "01_GT", like=as_movie(np.zeros((5, 12, 16))))
    assert np.array_equal(labels.frame(3), np.choose(outlines.astype(int), [0, 40, 30]))
    saved(tmp_path / "3D" / "SEG", {"man_seg_001_002.tif": outlines})
    movie, seeds = as_seeded_movie(np.zeros((10, 9, 12, 16)), nsd.read_labels(tmp_path / "3D"))
    assert (movie.axes, seeds[1][2].box) == ("TZYX", np.s_[2:3, 8:12, 0:16])


def test_our_rois_come_back_pixel_for_pixel(painted, tmp_path):
    result, labels = painted
    nsd.write(result, tmp_path / "rois.zip")
    assert np.array_equal(
        nsd.prepare(result.movie, result.model, nsd.read_labels(tmp_path / "rois.zip")).labels, labels
    )


def test_rois_as_imagej_names_them_keep_their_objects_apart(tmp_path):
    def roi(kind, name, top, left, **place):
        return roifile.ImagejRoi(
            roitype=kind, name=name, top=top, left=left, bottom=top + 4, right=left + 5, **place
        )

    rectangle, oval = roifile.ROI_TYPE.RECT, roifile.ROI_TYPE.OVAL
    rois = [roi(rectangle, "0002-0003-0003", 1, 1), roi(oval, "0002-0009-0012", 7, 10)]
    rois += [roi(oval, "0009-0011", 7, 9, t_position=5), roi(rectangle, "0003-0004", 1, 2, position=5)]
    roifile.roiwrite(tmp_path / "RoiSet.zip", rois)
    _, seeds = as_seeded_movie(np.zeros((10, 12, 16)), nsd.read_labels(tmp_path / "RoiSet.zip"))
    assert (seeds[1][1].box, seeds[4][1].box) == (np.s_[1:5, 1:6], np.s_[1:5, 2:7])
    assert (seeds[1][1].mask.sum(), seeds[4][2].mask.sum()) == (20, 16)
    with pytest.raises(InputError, match="lies outside the movie"):
        as_seeded_movie(np.zeros((3, 12, 16)), nsd.read_labels(tmp_path / "RoiSet.zip"))
    named = [("mother", 1), ("other", 3), ("mother-1", 5)]
    roifile.roiwrite(tmp_path / "named.zip", [roi(oval, name, 1, 2 * t, position=t) for name, t in named])
    assert seeded(np.zeros((10, 12, 16)), nsd.read_labels(tmp_path / "named.zip")) == {0: [1], 2: [2], 4: [1]}
    roi(roifile.ROI_TYPE.LINE, "spine", 1, 1).tofile(tmp_path / "line.roi")
    with pytest.raises(InputError, match="'spine'.*a line or a point"):
        nsd.read_labels(tmp_path / "line.roi")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_mask_with_smoothed_edges_is_one_object(tmp_path, name):
    y, x = np.ogrid[:64, :64]
    cover = (18.5 - np.hypot(y - 30, x - 33)).clip(0, 1)
    Image.fromarray((255 * cover).astype(np.uint8)).save(tmp_path / name)
    (patch,) = nsd.read_labels(tmp_path / name).objects(0).values()
    assert np.count_nonzero(patch.within(np.s_[0:64, 0:64]) ^ (cover > 0.5)) < 12
    tifffile.imwrite(tmp_path / "two.tif", np.hstack([255 * cover, 120 * cover]).astype(np.uint8))
    with pytest.raises(InputError, match="smoothed"):
        nsd.read_labels(tmp_path / "two.tif").objects(0)
