"""Whole cultures of dividing cells: how a run scales, and what edits and exports of its lineage take."""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import napari_shape_dynamics as nsd
from napari_shape_dynamics import io, samples

from .accuracy.ctc import tracking_scores, write_truth
from .data import CYCLE, blobs
from .front_ends import COMMAND, run
from .measuring import Row, in_new_process, once, ratio

LEAST_TRA = 0.98
LINEAGE_FORMATS = "lineage", "tree", "ctc", "geff", "result"


def _track_culture(folder):
    """Seconds from the first frame's labels to the lineage, with the code loaded by a small run."""
    small = samples.colony()
    nsd.segment(small.images, seeds=small.seeds, find_new=True)
    images, seeds = np.load(folder / "images.npy"), {0: np.load(folder / "first.npy")}
    seconds, result = once(lambda: nsd.segment(images, seeds=seeds, find_new=True))
    seconds += once(lambda: result.lineage)[0]
    nsd.write(result, folder / "RES", "ctc")
    return seconds


def culture(counts=(100, 1000), frames=200):
    """A cell vanishes for each that is born, so that the count holds through five cycles."""
    times = []
    for count in counts:
        with tempfile.TemporaryDirectory() as name:
            folder, sample = Path(name), samples.colony(count, frames, steady=True)
            np.save(folder / "images.npy", sample.images)
            np.save(folder / "first.npy", sample.truth[0])
            write_truth(sample, folder / "TRA")
            divisions = len(sample.true_parents) // 2
            del sample
            seconds, peak, _ = in_new_process(_track_culture, folder)
            scores = tracking_scores(folder / "RES", folder / "TRA")
        times.append(seconds)
        what = f"{count:,} cells over {frames} frames"
        detail = f"F1 {scores['Divisions']:.3f} on {divisions:,} divisions; {seconds:.1f} s"
        yield Row(f"{what}, TRA", np.floor(1000 * scores["TRA"]) / 1000, "", detail, least=LEAST_TRA)
        yield Row(f"{what}, peak", peak / 1e6, "MB", "with the movie in memory", most=4000)
    yield ratio(f"{counts[1]:,} cells against {counts[0]:,}", times[1], times[0], most=11)


def _first_run(folder, cores):
    images, seeds = np.load(folder / "images.npy"), {0: np.load(folder / "first.npy")}
    segment, model = nsd.segment, nsd.load_model(folder / "model.npz")
    return once(lambda: segment(images, model, seeds, cores=cores, pretrained="off"))[0]


def cold(count=100, lengths=(CYCLE, 5 * CYCLE), runs=5):
    """Each run is the first of a new process, which has to load its kernels."""
    one = blobs(size=50)
    model = nsd.fit(one.truth, one.images, appearance="histogram")
    nsd.segment(one.images, model, one.seeds, pretrained="off")  # compiles what no run has used yet
    for frames in lengths:
        with tempfile.TemporaryDirectory() as name:
            folder, sample = Path(name), blobs(frames, size=50, count=count)
            np.save(folder / "images.npy", sample.images)
            np.save(folder / "first.npy", sample.truth[0])
            model.save(folder / "model.npz")
            times = [[in_new_process(_first_run, folder, cores)[0] for cores in (1, 2)] for _ in range(runs)]
        what = f"{count} objects over {frames} frames, one core against two, median of {runs} first runs"
        yield ratio(what, *map(statistics.median, zip(*times, strict=True)), least=1.7)


def _edits(result):
    """One edit of each kind, on tracks that last some frames."""
    table = result.lineage.query("last - first >= 4")
    one, other = (next(table.query("first == 0").iloc[n:].itertuples()) for n in (0, 1))
    later = table.query(f"first > {one.last}")["label"].iloc[0]
    edit = result.edit
    return {
        "start": partial(edit.start, one.label, 2),
        "end": partial(edit.end, one.label, 2),
        "delete": partial(edit.delete, one.label),
        "swap": partial(edit.swap, one.label, other.label, 2),
        "join": partial(edit.join, one.label, later),
        "divide": partial(edit.divide, one.label, 2),
    }


def lineage(counts=(10, 1000), frames=100):
    """On the true tracks, so that these figures do not depend on the tracker."""
    for count in counts:
        sample = samples.colony(count, frames, steady=True)
        result = nsd.prepare(sample.images, nsd.fit(sample.truth[:1], prior="pca"), sample.truth)
        result.parents.update(sample.true_parents)
        what, size = f"{count:,} cells", f"{len(result.outlines):,} tracks over {frames} frames"
        times, tables = {}, []
        for kind, edit in _edits(result).items():
            times[kind] = once(edit)[0]
            tables.append(once(partial(getattr, result, "lineage"))[0])
            times[f"taking back {kind}"] = once(result.edit.take_back)[0]
        slowest = max(times, key=times.get)
        yield Row(f"{what}, the slowest edit", times[slowest], "s", f"{slowest}; {size}", most=0.25)
        yield Row(f"{what}, the lineage after an edit", statistics.median(tables), "s", size, most=1)
        _edits(result)["divide"]()  # so that the files hold an edit
        with tempfile.TemporaryDirectory() as name:
            for key in LINEAGE_FORMATS:
                seconds = once(partial(io.write_outputs, result, name, [key]))[0]
                yield Row(f"{what}, {io.FORMATS[key].title}", seconds, "s", size)
            export = COMMAND, "export", Path(name, io.FORMATS["result"].file), "--output", Path(name, "out")
            for key in LINEAGE_FORMATS[:-1]:
                seconds = once(partial(run, *export, "--formats", key))[0]
                yield Row(f"{what}, `export --formats {key}`", seconds, "s", "with start-up and reading")


GROUPS = culture, cold, lineage
