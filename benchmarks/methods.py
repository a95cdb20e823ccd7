"""Each prior, each kind of evidence and each workflow, through Python."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import napari_shape_dynamics as nsd
from napari_shape_dynamics import io, samples
from napari_shape_dynamics.samples.walking import walk

from .data import blobs
from .measuring import Row, chan_vese, mean_iou, once, timed

# Times the speed of Chan-Vese.
LEAST_SPEED = 2

walker, cells = cache(samples.walker), cache(samples.cells)


def walker_model(prior="auto"):
    return nsd.fit(walker().training_labels, prior=prior, modes=walker().training_modes)


@cache
def _peer(sample):
    return timed(lambda: chan_vese(sample.images, sample.seeds))


def _race(what, sample, model, least=LEAST_SPEED, **options):
    """Segmenting `sample`, beside Chan-Vese."""
    nsd.segment(sample.images, model, sample.seeds, frames=range(3), **options)
    seconds, labels = timed(lambda: nsd.segment(sample.images, model, sample.seeds, **options).labels)
    theirs, their_labels = _peer(sample)
    detail = (
        f"{1e3 * seconds / len(labels):.1f} ms a frame at IoU {mean_iou(labels, sample.truth):.2f}; "
        f"Chan-Vese {1e3 * theirs / len(labels):.1f} ms at {mean_iou(their_labels, sample.truth):.2f}"
    )
    return Row(what, theirs / seconds, "× Chan-Vese", detail, least)


def priors():
    for prior in "ar-mixture", "ar", "pca", "kde", "none":
        yield _race(f"`walker`, {prior}", walker(), walker_model(prior))
    yield _race("`walker`, the paper's inference", walker(), walker_model(), inference="paper")
    yield _race("`walker` past a post, kde", samples.walker(noise=0, bar=12), walker_model("kde"))


def evidence():
    sample = cells()
    for appearance in "gaussian", "histogram", "learned":
        model = nsd.fit(sample.seeds, sample.images, appearance=appearance)
        yield _race(f"`cells`, {appearance}", sample, model)
    probability = ndimage.gaussian_filter((sample.truth > 0).astype(np.float32), 2, axes=(1, 2))
    yield _race("`cells`, a probability layer", sample, model, probability=probability)


def dimensions():
    worm = samples.worm()
    yield _race(
        "`worm`", worm, nsd.fit(worm.training_labels, worm.training_images, modes=worm.training_modes)
    )
    for what, sample in (
        ("2D, 24 px", blobs(size=24)),
        ("2D, 300 px", blobs(20, size=300)),
        ("3D, 32 px by 12 planes", blobs(12, size=32, depth=12)),
        ("3D, 80 px by 32 planes", blobs(4, size=80, depth=32)),
    ):
        yield _race(what, sample, nsd.fit(sample.truth, sample.images, appearance="histogram"))


def fit():
    labels, worm = walk((50,) * 4, 50)[0], samples.worm()
    for prior in "auto", "kde":
        yield Row(f"200 shapes, {prior}", timed(partial(nsd.fit, labels, prior=prior))[0], "s", most=1)
    labels, images = [worm.training_labels, worm.truth[:32]], [worm.training_images, worm.images[:32]]
    seconds = timed(lambda: nsd.fit(labels, images, appearance="learned"))[0]
    yield Row("200 shapes, learned appearance", seconds, "s", most=5)
    volumes = blobs(size=48, depth=16).truth
    yield Row("40 volumes", timed(lambda: nsd.fit(volumes))[0], "s")


def workflows():
    sample = cells()
    seconds, result = timed(lambda: nsd.segment(sample.images, seeds=sample.seeds))
    yield Row("`cells`, fit and segment", seconds, "s")
    seconds, found = timed(lambda: nsd.segment(sample.images, result.model))
    yield Row("`cells`, search", seconds, "s", f"{len(found.outlines)} objects found of {sample.truth.max()}")
    result.correct(3, 24, sample.truth[24] == 3)
    run = nsd.Run.corrections(result)
    yield Row("`cells`, update", once(run.finish)[0], "s", f"{run.total} frames of one cell", most=2)
    spoiled = sample.truth.copy()
    for label, t in zip((2, 1, 4, 3, 5), range(5, 50, 10), strict=True):
        spoiled[t][spoiled[t] == label] = 0
    seconds, repaired = timed(lambda: nsd.repair(sample.images, spoiled))
    yield Row("`cells`, repair", seconds, "s", f"{len(repaired.faults)} faults found of 5")
    yield Row("`cells`, check the model", once(lambda: nsd.check_model(sample.seeds, sample.images))[0], "s")
    volumes = blobs(12, size=32, depth=12, count=2)
    model = nsd.fit(volumes.truth, volumes.images, appearance="histogram")
    seconds, found = timed(lambda: nsd.segment(volumes.images, model))
    yield Row("12 volumes, search", seconds, "s", f"{len(found.outlines)} objects found of 2")


def repeatability():
    sample = cells()
    first, *others = (nsd.segment(sample.images, seeds=sample.seeds, cores=n) for n in (1, 2, 2))
    differ = sum(np.count_nonzero(first.labels != other.labels) for other in others)
    yield Row("`cells`, fitted and segmented again on two cores", differ, "pixels differ", most=0)


def export():
    result = nsd.segment(walker().images, walker_model(), walker().seeds)
    with tempfile.TemporaryDirectory() as folder:
        for key, kind in io.FORMATS.items():
            seconds = timed(partial(nsd.write, result, Path(folder, kind.file), key, overwrite=True))[0]
            yield Row(kind.title, seconds, "s", "100 frames of `walker`")


GROUPS = priors, evidence, dimensions, fit, workflows, repeatability, export
