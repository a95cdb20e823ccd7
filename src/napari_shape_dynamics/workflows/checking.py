"""How well a model does on painted frames that it was not shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..api import training_movies
from ..data.geometry import Geometry
from ..data.movie import Movie
from ..data.seeds import Seeds, seeds_as_labels
from ..errors import InputError
from ..model import Model
from ..results.result import Result
from ..settings import FitSettings
from ..shapes.tracks import linked
from ..tracking.synthesis import forecast
from ..training import train
from .faults import by_label
from .runs import Run
from .stretches import stretches
from .synthesis import run_up

FOLDS = 3
# Neighbouring frames are held out together, up to this many, since each would give the next away.
BLOCK = 10
# Blocks that one fold tries at most, which bounds the time that a long movie takes.
MOST_BLOCKS = 10
# Above this IoU, outlines differ about as much as two paintings of one frame do.
GOOD_IOU = 0.85

# Label, frame, IoU of the model, and IoU of the last frame that it was shown.
Score = tuple[int, int, float, float]


@dataclass(frozen=True, eq=False)
class Check:
    """`table` has a row for each held-out outline: movie, label, frame, iou and baseline_iou.

    With images (`segmented`), held-out frames were segmented from the other painted frames. Without,
    each was forecast from the frames before it. The baseline repeats the last frame that was shown.
    """

    table: pd.DataFrame
    segmented: bool

    @property
    def iou(self) -> float:
        return float(self.table["iou"].mean())

    @property
    def baseline_iou(self) -> float:
        return float(self.table["baseline_iou"].mean())

    def describe(self) -> str:
        """The figures in plain words, with advice."""
        how = "segmented from the other painted frames" if self.segmented else "predicted from shape alone"
        label, frame = self.table.loc[self.table["iou"].idxmin(), ["label", "frame"]].astype(int)
        if not self.segmented:
            advice = "Add the images to check the segmentation itself."
        elif self.iou >= GOOD_IOU:
            advice = "More painting is unlikely to help much."
        else:
            advice = f"Paint more, starting near frame {frame}, where label {label} did worst."
        return (
            f"{len(self.table)} painted outlines were held out and {how}. Mean IoU is {self.iou:.2f}; "
            f"'same as the last frame' gets {self.baseline_iou:.2f}. {advice}"
        )


def check_model(
    labels: Any,
    images: Any = None,
    prior: str = "auto",
    modes: Any = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    **options: Any,
) -> Check:
    """Held-out accuracy of the model that `fit` would learn from the same arguments. It fits three times.

    `labels` may also be a `Result`. Then only its painted outlines count, on its own movie.
    """
    settings = FitSettings.of({"prior": prior, **options})
    if isinstance(labels, Result):
        given, _, modes = training_movies(
            seeds_as_labels(labels.seeds, labels.movie), None, modes, None, None
        )
        movies: list[Movie] | None = [labels.movie]
    else:
        given, movies, modes = training_movies(labels, images, modes, axes, spacing)
    painted = [linked({t: found for t in range(len(own)) if (found := own.objects(t))})[0] for own in given]
    size = min(BLOCK, max(sum(map(len, painted)) // (2 * FOLDS), 1))
    blocks = [
        (number, stretch[start : start + size])
        for number, frames in enumerate(painted)
        for stretch in stretches(set(frames))
        for start in range(0, len(stretch), size)
    ]
    rows = []
    for fold in range(min(FOLDS, len(blocks)) if len(blocks) > 1 else 0):
        chosen = blocks[fold::FOLDS]
        held = {(number, t) for number, block in chosen[:: -(-len(chosen) // MOST_BLOCKS)] for t in block}
        shown = [
            {t: own for t, own in frames.items() if (n, t) not in held} for n, frames in enumerate(painted)
        ]
        model = train(
            [seeds_as_labels(*pair) for pair in zip(shown, given, strict=True)], movies, modes, settings
        )
        for n, frames in enumerate(painted):
            hidden = {t: frames[t] for t in frames.keys() - shown[n].keys()}
            if movies:
                scores = _segmented(model, movies[n], shown[n], hidden)
            else:
                scores = _predicted(model, given[n], frames, hidden)
            rows += [(n, *score) for score in scores]
    if not rows:
        need = (
            "in at least two frames"
            if movies
            else "in frames that follow one another, or give the images too"
        )
        raise InputError(f"There is nothing to hold out and check against. Paint the same object {need}.")
    table = pd.DataFrame(sorted(rows), columns=["movie", "label", "frame", "iou", "baseline_iou"])
    return Check(table, movies is not None)


def _segmented(model: Model, movie: Movie, shown: Seeds, hidden: Seeds) -> Iterator[Score]:
    tracks = by_label(shown)
    asked = {label: track for label, track in by_label(hidden).items() if label in tracks}
    todo: dict[int, set[int]] = {label: set() for label in asked}
    for label, track in asked.items():
        for t in track:
            start = max((s + 1 for s in tracks[label] if s < t), default=t)
            todo[label].update(range(start, min((s for s in tracks[label] if s > t), default=t + 1)))
    result = Run(Result(movie, model, seeds=shown), todo).finish()
    for label, track in asked.items():
        for t, truth in track.items():
            last = max((s for s in tracks[label] if s < t), default=min(tracks[label]))
            yield label, t, result.outlines[label][t].patch.iou(truth), tracks[label][last].iou(truth)


def _predicted(model: Model, movie: Geometry, frames: Seeds, hidden: Seeds) -> Iterator[Score]:
    tracks = by_label(frames)
    for label, track in by_label(hidden).items():
        for t, truth in track.items():
            if history := run_up(tracks[label], t - 1):
                (guess,) = forecast(model, history, 1, movie.shape, movie.spacing)
                yield label, t, guess.iou(truth), history[-1].iou(truth)
