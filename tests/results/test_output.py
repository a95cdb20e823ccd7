import dask.array as da
import numpy as np
import pytest
import zarr
from napari.layers import Image

import napari_shape_dynamics as nsd


def test_frames_that_were_not_asked_for_stay_in_out(pair, pair_model):
    out = np.full_like(pair.truth, 9)
    seeds = {0: pair.truth[0], 10: pair.truth[10]}
    nsd.segment(pair.images, pair_model, seeds, frames=range(10, 13), out=out)
    assert (np.delete(out, [10, 11, 12], axis=0) == 9).all()
    assert np.unique(out[10:13]).tolist() == [0, 1, 300]


def test_objects_that_were_not_asked_for_stay_in_out(pair, pair_model, worst_iou):
    out = np.where(pair.truth == 300, 300, 0).astype(np.uint16)
    out[:, 0, 0], out[:, 0, 1] = 9, 1
    result = nsd.segment(pair.images, pair_model, pair.seeds, labels=[1], out=out)
    assert np.array_equal(out == 300, pair.truth == 300)
    assert (out[:, 0, :2] == (9, 0)).all()
    assert worst_iou(out * (out != 9), pair.truth) > 0.85
    result.correct(1, 4, None)
    assert np.unique(result.labels[4]).tolist() == [0, 9, 300]


def test_out_is_never_the_movie(pair, pair_model, tmp_path):
    images = pair.images.astype(np.uint16)
    np.save(tmp_path / "movie.npy", images)
    zarr.save(tmp_path / "movie.zarr", images)
    for movie, out in [
        (images, images),
        (Image(images), images[::-1]),
        (nsd.read_movie(tmp_path / "movie.npy"), np.load(tmp_path / "movie.npy", mmap_mode="r+")),
        (nsd.read_movie(tmp_path / "movie.zarr"), zarr.open(tmp_path / "movie.zarr")),
        (da.from_zarr(str(tmp_path / "movie.zarr")) + 1, zarr.open(tmp_path / "movie.zarr")),
    ]:
        with pytest.raises(nsd.InputError, match="would overwrite"):
            nsd.segment(movie, pair_model, pair.seeds, out=out)
    with pytest.raises(nsd.InputError, match="would overwrite"):
        nsd.segment(
            pair.images, pair_model, pair.seeds, probability=(mask := pair.truth.clip(0, 1)), out=mask
        )
    with pytest.raises(nsd.InputError, match="read-only"):
        nsd.segment(images, pair_model, pair.seeds, out=zarr.open(tmp_path / "movie.zarr", mode="r"))


@pytest.mark.parametrize("second", [0, 22])
def test_a_run_that_fails_late_can_be_resumed(pair, pair_model, worst_iou, second):
    class Flaky:
        shape, dtype, offline = pair.images.shape, pair.images.dtype, True

        def __getitem__(self, index):
            if self.offline and index[0] == 23:
                raise OSError("the drive is gone")
            return pair.images[index]

    images, seeds = Flaky(), {0: {1: pair.truth[0] == 1}}
    seeds.setdefault(second, {})[300] = pair.truth[second] == 300
    with pytest.raises(OSError, match="the drive is gone") as failure:
        nsd.segment(images, pair_model, seeds)
    result, images.offline = failure.value.result, False
    assert not result.complete and result.labels[15].any()
    assert nsd.resume(result).complete
    assert worst_iou(result.labels, pair.truth) > 0.85
