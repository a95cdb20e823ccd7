"""The outline of one object in one frame, from a box, clicks, a scribble or a rough outline."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.movie import as_movie
from ..errors import InputError, LesserWayWarning
from ..model import Model
from ..prompts import Prompt, suggestion
from ..settings import SegmentSettings


def suggest(
    images: Any,
    frame: int = 0,
    *,
    box: Any = None,
    inside: Any = None,
    outside: Any = None,
    scribble: Any = None,
    outline: Any = None,
    model: Model | None = None,
    pretrained: str = "auto",
    weights: Any = "",
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    level: int = 0,
) -> np.ndarray:
    """Outline the object that is pointed at, as a boolean mask of ([Z,] Y, X).

    Give any of the prompts, in pixels. To add a click, call again with all the prompts so far: the costly
    part is remembered. Without the pretrained network a lesser way is used, with a `LesserWayWarning`.

    Parameters
    ----------
    images : (T, [Z,] Y, X) array or layer, with an optional channel axis
    box : ([z0,] y0, x0, [z1,] y1, x1), optional
        Round the object, half open like a slice. One that is a single plane deep grows into a volume.
    inside, outside : list of ([z,] y, x), optional
        Pixels that are the object's, and that are not. The mask agrees with every one.
    scribble : mask, optional
        Some of the object's pixels.
    outline : mask, optional
        An outline that is nearly right. Alone, it is snapped to the edges. With clicks that contradict it,
        it is mended there and stays as it is elsewhere.
    model : Model, optional
        Its shapes decide where the image is unclear.
    pretrained, weights, axes, spacing, level : optional
        As in `segment`.
    """
    if model is not None and not isinstance(model, Model):
        raise InputError(f"model is a {type(model).__name__}. Give what `fit` returns, or None.")
    settings = SegmentSettings(pretrained=pretrained, weights=weights)
    masks = [mask.shape for mask in (scribble, outline) if isinstance(mask, np.ndarray)]
    ndim = model.ndim if model else _dimensions(box, inside)
    movie = as_movie(images, axes=axes, spacing=spacing, like=next(iter(masks), None), ndim=ndim, level=level)
    prompt = Prompt.of(movie, box, inside, outside, scribble, outline)
    found = suggestion(movie, frame, prompt, model, settings.pretrained, settings.weights)
    if found.note:
        warnings.warn(found.note, LesserWayWarning, stacklevel=2)
    return found.patch.within(tuple(slice(0, n) for n in movie.shape))


def _dimensions(box: Any, inside: Any) -> int | None:
    """Whether the prompts are in 2D or 3D, which settles axes that are not known."""
    try:
        count = np.size(box) // 2 if box is not None else np.shape(inside)[-1]
    except (IndexError, ValueError):
        return None
    return count if count in (2, 3) else None
