"""How time and memory grow with the job."""

import tempfile
from functools import partial

import dask.array as da
import numpy as np
import zarr

import napari_shape_dynamics as nsd

from .data import CYCLE, blob_labels, blobs
from .measuring import Row, in_new_process, ratio, timed


def _model(size=100):
    sample = blobs(size=size)
    return nsd.fit(sample.truth, sample.images, appearance="histogram")


def _segmenting(sample, model, **options):
    """Seconds to segment, reading seeds and drawing labels aside."""
    prepare = partial(nsd.prepare, sample.images, model, **options)
    seeds = prepare(sample.seeds).seeds
    return timed(lambda: nsd.Run.over(prepare(seeds)).finish())[0]


def size():
    model = _model()
    large, small = (_segmenting(blobs(side=side), model) for side in (2048, 256))
    yield ratio("A 2048 px frame against a 256 px one", large, small, most=1.5)
    yield ratio(
        "A 400 px object against a 100 px one", _segmenting(blobs(size=400), _model(400)), small, most=6
    )


def growth():
    model = _model(50)
    times = [_segmenting(blobs(frames, size=50), model) for frames in (1000, 100)]
    yield ratio("1,000 frames against 100", *times, most=11)
    many, few = (blobs(size=50, count=count) for count in (100, 10))
    # In turns, so that the second turn finds the kernels loaded.
    alone, shared = np.min([[_segmenting(many, model, cores=n) for n in (1, 2)] for _ in range(3)], 0)
    yield ratio("100 objects against 10, one core", alone, _segmenting(few, model, cores=1), most=11)
    yield ratio("100 objects, one core against two", alone, shared, least=1.6)


def shapes():
    training, sample = blob_labels(2000, size=60, drift=0.37), blobs(size=60)
    for prior in "auto", "kde":
        times, models = zip(
            *(timed(partial(nsd.fit, training[:n], prior=prior)) for n in (2000, 200)), strict=True
        )
        yield ratio(f"Fitting 2,000 shapes against 200, {prior}", *times, most=11)
    yield ratio(
        "Segmenting with 2,000 kernels against 200", *(_segmenting(sample, m) for m in models), most=3
    )


def _long_run(frames):
    sample = blobs(side=1024)

    def read(block_id):
        return sample.images[None, block_id[0] % CYCLE].copy()

    images = da.map_blocks(read, chunks=((1,) * frames, (1024,), (1024,)), meta=sample.images[:0])
    with tempfile.TemporaryDirectory() as folder:
        out = zarr.create_array(folder, shape=images.shape, chunks=images.chunksize, dtype=np.uint8)
        nsd.segment(images, _model(), {0: sample.truth[0]}, out=out)
        if not out[-1].any():
            raise RuntimeError("The object was lost, so the figure would mean nothing.")


def memory():
    frames = 10_000
    _, peak, used = in_new_process(_long_run, frames)
    detail = f"{1e3 * used / frames:.1f} ms of CPU a frame, with reading and writing"
    yield Row("10,000 dask frames of 1024 px to zarr, peak", peak / 1e6, "MB", detail, most=1000)


GROUPS = size, growth, shapes, memory
