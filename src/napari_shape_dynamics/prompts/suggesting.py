"""The answer to a prompt, by the network if it can be had, and else by the lesser way."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np

from ..data.movie import Movie
from ..data.patch import Patch
from ..errors import InputError
from ..evidence.pretrained import Access, Progress, obtain
from ..model import Model
from ..shapes.raster import grow, in_pixels
from .by_network import by_network
from .by_prior import with_prior
from .by_walker import by_walker
from .finishing import finished
from .prompt import Prompt
from .volume import in_volume
from .window import Scores

LESSER_WAY = (
    "The outline was found without the pretrained network, by colours and edges alone. That is the lesser "
    "way: check it."
)
VOLUME_LOGIT = 2.0  # how sure a volume's pixels count as, against a prior


@dataclass(frozen=True, eq=False)
class Suggestion:
    """An outline. `note` is empty if the network drew it, and else says that it did not, and why."""

    patch: Patch
    note: str


def suggestion(
    movie: Movie,
    frame: int,
    prompt: Prompt,
    model: Model | None = None,
    pretrained: str = "auto",
    weights: str = "",
    progress: Progress | None = None,
) -> Suggestion:
    """The object that `prompt` points at. `progress` is told how a download of the weights is going."""
    if not (isinstance(frame, Integral) and 0 <= frame < len(movie)):
        raise InputError(
            f"frame is {frame!r}, and {movie.name!r} (axes {movie.axes}) has frames 0 to {len(movie) - 1}. "
            "Give one of those."
        )
    if model is not None and model.ndim != movie.ndim:
        raise InputError(
            f"The model is of {model.ndim}D shapes, and {movie.name!r} was read as {movie.ndim}D, with axes "
            f"{movie.axes}. Give the right axes, or no model."
        )
    access = obtain(pretrained, weights, progress)
    patch = outlined(movie.frame(int(frame)), prompt, access, model, in_pixels(movie.spacing))
    return Suggestion(patch, note_on(access))


def note_on(access: Access) -> str:
    """What the user is told about outlines that were drawn with this access to the network."""
    return "" if access.network else f"{LESSER_WAY} {access.problem}".strip()


def outlined(
    pixels: np.ndarray, prompt: Prompt, access: Access, model: Model | None, spacing: np.ndarray
) -> Patch:
    """The object that `prompt` points at in a (C, [Z,] Y, X) frame, with `spacing` in pixel widths."""
    solve = partial(by_network, access.network) if access.network else by_walker
    if pixels.ndim == 3:
        scores = solve(pixels, prompt)
        return finished(with_prior(scores, model, prompt.box, spacing) if model else scores, prompt)
    patch = in_volume(pixels, prompt, solve)
    if model is None or patch.empty:
        return patch
    room = grow(patch.box, model.space.grid.clip, spacing, pixels.shape[1:])
    scores = Scores(room, np.where(patch.within(room), VOLUME_LOGIT, -VOLUME_LOGIT))
    return finished(with_prior(scores, model, None, spacing), Prompt(prompt.inside, prompt.outside, room))
