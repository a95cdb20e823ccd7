import pickle
from collections import Counter

import numpy as np
import pytest
import zarr

import napari_shape_dynamics as nsd
from napari_shape_dynamics.results import packing


def test_weights_have_a_row_for_each_label_and_frame(walker_sample, walker_model):
    weights = nsd.segment(walker_sample.images[:12], walker_model, walker_sample.seeds[:12]).weights
    assert weights.index.names == ["label", "frame"]
    assert weights.index.tolist() == [(1, t) for t in range(12)]
    assert np.allclose(weights.sum(axis=1), 1)
    assert (weights["left"][3:] > 0.5).all()


def test_the_table_measures_the_labels_in_physical_units(pair, pair_model):
    result = nsd.segment(pair.images, pair_model, pair.seeds, spacing=(0.5, 0.5))
    table = result.table.set_index(["label", "frame"])
    pixels = np.argwhere(result.labels[7] == 300)
    assert table.loc[(300, 7), "area"] == len(pixels) / 4
    assert np.allclose(table.loc[(300, 7), ["centroid_y", "centroid_x"]].tolist(), pixels.mean(0) / 2)
    assert table["speed"].mean() == pytest.approx(0.5, abs=0.05)
    assert table["speed"].isna().to_numpy().nonzero()[0].tolist() == [0, 24]
    assert table[["angle", "scale", "shape_1", "reliance", "confidence", "mode"]].notna().all().all()
    points, features = result.tracks()
    assert np.allclose(points[24 + 7], [300, 7, *pixels.mean(0)])
    assert len(features) == len(points) == 48


def test_a_result_with_no_objects_has_empty_tables(pair, pair_model):
    result = nsd.prepare(pair.images, pair_model)
    assert result.table.empty and result.weights.empty and not result.labels.any()
    assert result.tracks()[0].shape == (0, 4)


def test_labels_keep_the_axes_of_the_images(pair, pair_model, pair_result):
    turned = pair.images.transpose(2, 1, 0)[:, None]
    result = nsd.segment(turned, pair_model, {0: pair_result.seeds[0]}, axes="XCYT")
    assert np.array_equal(result.labels, pair_result.labels.transpose(2, 1, 0))
    result.correct(1, 5, None)
    assert np.unique(result.labels[..., 5]).tolist() == [0, 300]


def test_probability_and_inferred_pixels_agree_with_the_labels(pair, pair_model):
    images = pair.images.copy()
    images[10:12] = 0
    result = nsd.segment(images, pair_model, pair.seeds)
    assert np.mean((result.probability[:10] > 127) == (result.labels[:10] > 0)) > 0.995
    assert result.inferred[10].any() and not result.inferred[:8].any()
    assert np.array_equal(result.inferred[10], result.labels[10] * (result.inferred[10] > 0))


def test_each_frame_is_written_to_out_once(pair, pair_model, pair_result):
    writes = Counter()

    class Counted:
        store = zarr.zeros(pair.truth.shape, chunks=(1, 56, 72), dtype="u2")
        shape, dtype = store.shape, store.dtype

        def __setitem__(self, index, values):
            writes[index[0]] += 1
            self.store[index] = values

    result = nsd.segment(pair.images, pair_model, pair.seeds, out=Counted())
    assert np.array_equal(result.labels.store[:], pair_result.labels)
    assert writes == Counter(range(24))


def test_a_large_result_has_the_same_outlines_and_keeps_them_small(
    pair, pair_model, pair_result, monkeypatch
):
    pair_result.correct(1, 3, np.ones((56, 72)))
    monkeypatch.setattr(packing, "PLAIN_PIXELS", 1000)
    result = nsd.segment(pair.images, pair_model, pair.seeds, out=np.ones_like(pair.truth))
    result.correct(1, 3, np.ones((56, 72)))
    assert np.array_equal(result.labels, pair_result.labels)
    assert np.array_equal(result.probability, pair_result.probability)
    assert len(pickle.dumps(result.outlines[1][3])) < len(pickle.dumps(pair_result.outlines[1][3])) / 8
    assert result.table.equals(pair_result.table)


def test_a_correction_shows_at_once_and_can_be_taken_back(pair, pair_result):
    before, table = pair_result.labels.copy(), pair_result.table
    mask = np.roll(pair.truth[5] == 300, 4, axis=0)
    pair_result.correct(70_000, 5, mask)
    assert np.array_equal(pair_result.labels[5] == 70_000, mask)
    pair_result.correct(1, 5, None)
    assert pair_result.table.query("frame == 5")["status"].tolist() == ["painted", "seen", "painted"]
    pair_result.retract(1, 5)
    pair_result.retract(70_000, 5)
    assert np.array_equal(pair_result.labels, before)
    assert pair_result.table.equals(table)
    assert not pair_result.corrected
    with pytest.raises(nsd.InputError, match="not painted in frame 5"):
        pair_result.retract(1, 5)


def test_a_correction_that_a_run_has_used_needs_an_update_when_taken_back(pair_result):
    pair_result.correct(1, 5, None)
    nsd.update(pair_result)
    pair_result.correct(1, 5, None)
    pair_result.retract(1, 5)
    assert pair_result.corrected == {(1, 5)}


def test_painting_over_a_painted_object_takes_its_pixels(pair, pair_result):
    mask = np.roll(pair.truth[0] == 300, 4, axis=0)
    pair_result.correct(1, 0, mask)
    assert np.array_equal(pair_result.labels[0] == 1, mask)
    assert pair_result.seeds[0][300].mask.sum() == ((pair.truth[0] == 300) & ~mask).sum()
