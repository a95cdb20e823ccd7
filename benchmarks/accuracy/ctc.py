"""The Cell Tracking Challenge's measures: SEG, and from traccuracy DET, TRA and the F1 of divisions."""

import contextlib
import io
import math
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

import napari_shape_dynamics as nsd

from ..measuring import once

# Frames by which a division may be early or late.
DIVISION_SLACK = 2


@dataclass(frozen=True)
class Sequence:
    name: str
    images: Path
    spacing: list[float] | None

    def score(self, **options):
        """One row. SEG leaves out the first frame, which was given."""
        gold, silver, tracks = (Path(f"{self.images}_{part}") for part in ("GT/SEG", "ST/SEG", "GT/TRA"))
        if not (tracks / "man_track.txt").is_file():
            raise nsd.InputError(f"{str(tracks / 'man_track.txt')!r} is missing. Use a training set.")
        source, first = first_annotation(gold, silver, tracks)
        movie = nsd.read_movie(self.images, axes="TZYX" if first.ndim == 3 else "TYX")
        if (count := len(annotations(tracks))) != len(movie):
            raise nsd.InputError(f"{str(tracks)!r} has {count} frames, and the movie has {len(movie)}.")
        options |= {"seeds": {0: first}, "find_new": True, "spacing": self.spacing}
        seconds, result = once(lambda: nsd.segment(movie, **options))
        yield {
            "Sequence": self.name,
            "Given": f"{source.parent.name}/{source.name}",
            "SEG": seg(result.draw, gold),
            "SEG, silver": seg(result.draw, silver),
            **result_scores(result, tracks),
            "ms a frame": f"{1e3 * seconds / len(movie):.0f}",
        }


def sequences(folder, spacing=None):
    truths = sorted([*folder.glob("[0-9]*_GT"), *folder.glob("*/[0-9]*_GT")])
    movies = [truth.with_name(truth.name.removesuffix("_GT")) for truth in truths if truth.is_dir()]
    return [Sequence(movie.relative_to(folder).as_posix(), movie, spacing) for movie in movies]


def annotations(folder):
    """The files of a SEG or TRA folder by (frame,), or by (frame, plane) if only that plane is outlined."""
    return {tuple(map(int, re.findall(r"\d+", file.stem))): file for file in folder.glob("man_*.tif")}


def first_annotation(gold, silver, tracks):
    """A folder, and its labels of the first frame: the outlines with more cells, or else TRA's markers."""
    for folders in (gold, silver), (tracks,):
        if found := {one: tifffile.imread(file) for one in folders if (file := annotations(one).get((0,)))}:
            return max(found.items(), key=lambda item: len(np.unique(item[1])))
    raise nsd.InputError(f"{str(tracks)!r} has no annotation of the first frame, man_track000.tif.")


def seg(draw, folder):
    """The mean IoU of each outline in `folder` with the one in `draw(frame)` that covers most of it, or 0."""
    scores = []
    for (frame, *plane), file in annotations(folder).items():
        if frame:
            true, found = tifffile.imread(file), draw(frame)[tuple(plane)]
            areas, sizes, both = (
                np.bincount(true.ravel()),
                np.bincount(found.ravel()),
                (true > 0) & (found > 0),
            )
            (ours, theirs), shared = np.unique([true[both], found[both]], axis=1, return_counts=True)
            ious = np.zeros(len(areas))
            most = 2 * shared > areas[ours]
            ious[ours[most]] = (shared / (areas[ours] + sizes[theirs] - shared))[most]
            scores += ious[1:][areas[1:] > 0].tolist()
    return float(np.mean(scores)) if scores else math.nan


def result_scores(result, tracks):
    """`tracking_scores` of the folder that `result` is exported as."""
    with tempfile.TemporaryDirectory() as folder:
        nsd.write(result, Path(folder, "RES"), "ctc")
        return tracking_scores(Path(folder, "RES"), tracks)


def tracking_scores(found, tracks):
    """DET, TRA and the F1 of divisions of a result's folder against a TRA folder."""
    from traccuracy.loaders import load_ctc_data
    from traccuracy.matchers import CTCMatcher, Matched
    from traccuracy.metrics import CTCMetrics, DivisionMetrics

    with contextlib.redirect_stderr(io.StringIO()):  # its progress bars
        true, ours = (load_ctc_data(str(folder)) for folder in (tracks, found))
        matched = CTCMatcher().compute_mapping(true, ours)
        true.segmentation = ours.segmentation = None  # the division metric would copy them
        scores, f1 = CTCMetrics().compute(matched).results, math.nan
        if divisions := len(true.get_divisions()) + len(ours.get_divisions()):
            # Divisions are scored one to one, so an outline that covers two cells counts as neither.
            uses = Counter(node for _, node in matched.mapping)
            single = Matched(true, ours, [pair for pair in matched.mapping if uses[pair[1]] == 1], {})
            counts = DivisionMetrics(DIVISION_SLACK).compute(single).results[f"Frame Buffer {DIVISION_SLACK}"]
            f1 = 2 * counts["True Positive Divisions"] / divisions
    return {"DET": float(scores["DET"]), "TRA": float(scores["TRA"]), "Divisions": f1}


def write_truth(sample, folder):
    """A generated sample's answer as a TRA folder. Each of its tracks has to be without gaps."""
    folder.mkdir(parents=True)
    lives = {}
    for t, frame in enumerate(sample.truth):
        tifffile.imwrite(folder / f"man_track{t:03}.tif", frame, photometric="minisblack", compression="zlib")
        for label in np.flatnonzero(np.bincount(frame.ravel())[1:]) + 1:
            lives.setdefault(int(label), [t, t])[1] = t
    lines = [f"{n} {first} {last} {sample.true_parents.get(n, 0)}\n" for n, (first, last) in lives.items()]
    (folder / "man_track.txt").write_text("".join(lines))
