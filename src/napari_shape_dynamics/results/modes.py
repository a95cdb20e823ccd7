"""The modes of a result's objects, read from their outlines, and corrected by the user."""

import reprlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..behaviour.teaching import corrected
from ..data.movie import Movie
from ..errors import InputError
from ..model import Model
from ..priors.markov import decode
from ..runtime.threads import single_threaded
from ..settings import SegmentSettings
from .measuring import Outlines, Track, present, series


class TrackModes(NamedTuple):
    """One object's `frames` (N,), and in each its `weights` (N, K) and mode, or -1 for none.

    A frame has none if it has no pixels, or if the modes cannot be told apart and it has no name.
    `named` says in which of them the user gave the mode.
    """

    frames: np.ndarray
    weights: np.ndarray
    modes: np.ndarray
    named: np.ndarray


def track_modes(track: Track, model: Model, movie: Movie, settings: SegmentSettings) -> TrackModes:
    """The weights are the reader's. Without one, or under the paper's inference, they are the tracker's."""
    frames, reader, count = np.array(sorted(track), int), model.reader, len(model.mode_names)
    shown = np.isin(frames, list(present(track)))
    named, weights = np.full(len(frames), -1), np.full((len(frames), count), 1 / count)
    if reader and shown.any():
        own = series(track, movie, reader.thin, reader.units)
        named[shown] = reader.named(own)
    tracked = model.mode_names == model.modes and (reader is None or settings.inference == "paper")
    decided = tracked or (reader is not None and reader.gains.any())
    if tracked:
        weights = np.reshape([track[t].weights for t in frames.tolist()], (-1, count))
        weights[named >= 0] = np.eye(count)[named[named >= 0]]
    elif reader and shown.any():
        read = reader.weights(own, named[shown])
        weights = np.column_stack([np.interp(frames, own.frames, column) for column in read.T])
    modes = np.full(len(frames), -1)
    rows = np.flatnonzero(shown)
    for run in np.split(rows, np.flatnonzero(np.diff(frames[rows]) > 1) + 1) if decided else ():
        modes[run] = decode(weights[run], settings.min_bout)
    return TrackModes(frames, weights, np.where(named >= 0, named, modes), named >= 0)


@single_threaded()
def taught(
    model: Model, outlines: Outlines, movie: Movie, label: int, frames: int | Iterable[int], mode: str | None
) -> Model:
    """`model` once it has learned the mode of some frames of one object, or for None, has forgotten it."""
    if label not in outlines:
        raise InputError(
            f"There is no label {label!r}. The labels are: {', '.join(map(str, sorted(outlines)))}."
        )
    if mode is not None and not (isinstance(mode, str) and mode.strip()):
        raise InputError(f"The mode is {mode!r}. Give a name, or None to take a name back.")
    chosen = list(islice(frames, len(movie) + 1)) if isinstance(frames, Iterable) else [frames]
    if not chosen or not all(isinstance(t, int | np.integer) and 0 <= t < len(movie) for t in chosen):
        raise InputError(
            f"frames is {reprlib.repr(frames)}. Give a frame, list or range from 0 to {len(movie) - 1}."
        )
    track = present(outlines[label])
    if track.keys().isdisjoint(chosen):
        raise InputError(
            f"Label {label} has no outline in frames {min(chosen)} to {max(chosen)}. "
            "Name frames in which it is seen."
        )
    patches = {t: outline.patch for t, outline in track.items()}
    tracked = np.array([outline.weights.argmax() for outline in track.values()])
    names = dict.fromkeys(chosen, mode and mode.strip())
    return replace(model, reader=corrected(model.reader, model.modes, patches, movie, names, tracked))
