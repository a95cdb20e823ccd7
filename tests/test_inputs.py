"""Each kind of array and layer that users bring, from the input to the outlines."""

import dask.array as da
import numpy as np
import pytest
import zarr
from napari.layers import Image, Labels

import napari_shape_dynamics as nsd

CHANNELS = {
    "RGB": lambda grey: np.stack([grey, grey // 2, 255 - grey], -1),
    "RGBA": lambda grey: np.stack([grey, grey // 2, 255 - grey, np.full_like(grey, 255)], -1),
    "two after time": lambda grey: np.stack([np.zeros_like(grey), grey], 1),
    "five last": lambda grey: np.stack([grey[:, ::-1], grey[..., ::-1], grey, grey, 255 - grey], -1),
}
VALUES = {
    "uint16": lambda grey: grey.astype(np.uint16) * 257,
    "big-endian with an offset": lambda grey: (grey + np.uint16(30_000)).astype(">u2"),
    "int8": lambda grey: (grey - np.int16(128)).astype(np.int8),
    "int64": lambda grey: grey * np.int64(2**40),
    "float16": lambda grey: grey.astype(np.float16),
    "tiny floats": lambda grey: grey * 1e-12,
    "small steps on a large value": lambda grey: 1e9 + grey,
    "inverted": lambda grey: 255 - grey,
}


@pytest.mark.parametrize("frames", [3, 4, 9])
@pytest.mark.parametrize("kind", CHANNELS)
def test_channels_anywhere_and_very_short_movies(pair, worst_iou, kind, frames):
    result = nsd.segment(CHANNELS[kind](pair.images[:frames]), seeds={0: pair.truth[0]})
    assert worst_iou(result.labels, pair.truth[:frames]) > 0.85


def test_seeds_that_may_be_a_volume_or_a_movie_need_axes_or_a_model(pair, pair_model):
    images = np.stack([pair.images] * 2)
    with pytest.raises(nsd.InputError, match="TZYX or CTYX"):
        nsd.prepare(images, seeds=pair.seeds)
    assert nsd.prepare(images, pair_model, pair.seeds).movie.axes == "CTYX"


def test_channels_before_time(pair, worst_iou):
    images = np.stack([np.zeros_like(pair.images), pair.images])
    result = nsd.segment(images, nsd.fit(pair.truth, images, appearance="histogram"), pair.seeds)
    assert worst_iou(result.labels, pair.truth) > 0.85


def test_singleton_axes_are_kept_and_change_nothing(pair, pair_model, pair_result):
    result = nsd.segment(pair.images[:, None, :, :, None], pair_model, pair.seeds[:, None])
    assert np.array_equal(result.labels.squeeze(), pair_result.labels)
    assert result.labels.shape[:4] == (24, 1, 56, 72)


def test_a_still_image_is_a_movie_of_one_frame(pair, pair_model, worst_iou):
    result = nsd.segment(pair.images[5], pair_model)
    assert result.table["frame"].tolist() == [0, 0]
    assert worst_iou([result.labels > 0], [pair.truth[5] > 0]) > 0.85


@pytest.fixture(scope="module")
def plain_labels(pair):
    return nsd.segment(pair.images[:10], seeds=pair.seeds[:10]).labels


@pytest.mark.parametrize("kind", VALUES)
def test_the_same_picture_gives_the_same_outlines(pair, plain_labels, worst_iou, kind):
    result = nsd.segment(VALUES[kind](pair.images[:10]), seeds=pair.seeds[:10])
    assert worst_iou(result.labels, plain_labels) > 0.97


@pytest.mark.parametrize("kind", ["uint16", "tiny floats", "inverted"])
def test_a_model_serves_a_movie_of_another_range(pair, pair_model, worst_iou, kind):
    result = nsd.segment(VALUES[kind](pair.images), pair_model, pair.seeds)
    assert worst_iou(result.labels, pair.truth) > 0.85


def test_nan_pixels_are_not_background(pair, pair_model, worst_iou):
    images = pair.images.astype(float)
    images[4:, 12:17] = images[np.random.default_rng(0).random(images.shape) < 0.1] = np.nan
    assert worst_iou(nsd.segment(images, pair_model, pair.seeds).labels, pair.truth) > 0.8


@pytest.mark.parametrize("value", [0, 255, np.nan])
def test_blank_frames_are_bridged(pair, pair_model, worst_iou, value):
    images = pair.images.astype(float)
    images[10:13] = value
    result = nsd.segment(images, pair_model, pair.seeds)
    assert set(result.table.query("10 <= frame < 13")["status"]) == {"predicted"}
    assert worst_iou(result.labels[10:13], pair.truth[10:13]) > 0.5
    assert worst_iou(result.labels[13:], pair.truth[13:]) > 0.85


def test_repeated_frames_are_followed(pair, pair_model, worst_iou):
    shown = np.repeat(np.arange(0, 24, 3), 3)
    result = nsd.segment(pair.images[shown], pair_model, pair.seeds)
    assert worst_iou(result.labels, pair.truth[shown]) > 0.85


@pytest.mark.parametrize(
    "gain", [np.geomspace(1, 0.15, 24), 1 + 0.5 * np.sin(2.0 * np.arange(24))], ids=["bleaching", "flicker"]
)
def test_changes_of_brightness_do_not_lose_the_object(pair, pair_model, worst_iou, gain):
    result = nsd.segment(pair.images * gain[:, None, None], pair_model, pair.seeds)
    assert worst_iou(result.labels, pair.truth) > 0.85


def test_anisotropic_layers_are_measured_in_their_units(worst_iou):
    t, z, y, x = np.ogrid[:5, :12, :40, :48]
    truth = (np.sqrt((3 * (z - 5.5)) ** 2 + (y - 20) ** 2 + (x - 18 - 2 * t) ** 2) < 11).astype(np.uint8)
    images = 100.0 * truth + np.random.default_rng(0).normal(0, 15, truth.shape)
    placed = {"scale": (10, 1.5, 0.5, 0.5), "translate": (0, 7, -3, 100), "units": ("s", "um", "um", "um")}
    result = nsd.segment(Image(images, **placed), seeds=Labels(truth * (t == 0), **placed))
    assert worst_iou(result.labels, truth) > 0.85
    assert np.allclose(result.table["volume"], 4 / 3 * np.pi * 5.5**3, rtol=0.1)
    assert np.allclose(result.table["speed"][1:], 0.1, rtol=0.2)


@pytest.mark.parametrize("level", [0, 1])
def test_a_multiscale_layer_is_segmented_at_the_level_that_is_picked(pair, worst_iou, level):
    images, truth = (movie[:8].repeat(2, 1).repeat(2, 2) for movie in (pair.images, pair.truth))
    layer = Image([images, pair.images[:8]], multiscale=True)
    result = nsd.segment(layer, seeds={0: truth[0]}, level=level)
    assert worst_iou(result.labels, pair.truth[:8] if level else truth) > 0.85


@pytest.mark.parametrize("kind", ["dask", "zarr", "memory map"])
def test_lazy_arrays_give_the_same_labels(pair, pair_model, pair_result, tmp_path, kind):
    np.save(tmp_path / "movie.npy", pair.images)
    mapped = np.load(tmp_path / "movie.npy", mmap_mode="r")
    images = {"dask": da.from_array, "zarr": zarr.array, "memory map": lambda same: same}[kind](mapped)
    out = zarr.create_array(tmp_path / "out.zarr", shape=mapped.shape, chunks=(1, 56, 72), dtype="u2")
    nsd.segment(images, pair_model, pair.seeds, out=out)
    assert np.array_equal(out[:], pair_result.labels)


@pytest.mark.parametrize("label", [True, np.uint32(70_000), np.int64(2**40), np.float32(300)])
def test_ids_are_never_wrapped(pair, worst_iou, label):
    truth = (pair.truth[:8] == 1) * label
    result = nsd.segment(pair.images[:8], nsd.fit(truth), {0: truth[0]})
    assert list(result.outlines) == [label]
    assert worst_iou(result.labels, truth) > 0.85
