"""Movies that a model makes up: from nothing, or to follow a result."""

import numpy as np

from ..data.patch import Patch
from ..errors import InputError
from ..results.result import Result
from ..settings import MAX_ORDER
from ..tracking import synthesis
from ..tracking.synthesis import synthesise

__all__ = ["forecast", "synthesise"]


def forecast(result: Result, frames: int = 20) -> np.ndarray:
    """Labels (frames, [Z,] Y, X) that carry on from the last frame that has been outlined."""
    movie = result.movie
    synthesis.check_length(frames, movie.shape)
    last = max((max(track) for track in result.outlines.values()), default=0)
    present = [label for label, outline in result.at(last).items() if not outline.patch.empty]
    if not present:
        raise InputError(
            f"There is no object in frame {last}, the last of the result, so nothing to continue."
        )
    labels = np.zeros((frames, *movie.shape), result.dtype)
    for label in present:
        history = run_up({t: outline.patch for t, outline in result.outlines[label].items()}, last)
        ahead = synthesis.forecast(result.model, history, frames, movie.shape, movie.spacing)
        for plane, patch in zip(labels, ahead, strict=True):
            plane[patch.box][patch.mask] = label
    return labels


def run_up(track: dict[int, Patch], last: int) -> list[Patch]:
    """The unbroken outlines that end with frame `last`, oldest first: as many as a forecast can use."""
    first = last + 1
    while last - first < MAX_ORDER and first - 1 in track and not track[first - 1].empty:
        first -= 1
    return [track[t] for t in range(first, last + 1)]
