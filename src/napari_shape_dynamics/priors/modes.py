"""Gives each training frame its mode: the name that the user gave, or one that is discovered."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ..data.movie import LabelMovie
from ..errors import InputError
from .discovery import discover
from .dynamics import TrainingPath

MOST_MODES = 32
# The name of a mode that is the only one, unless the user named it.
ONE_MODE = "all"


def frame_names(modes: Any, movies: list[LabelMovie]) -> list[list[str | None]]:
    """For each movie the name of each frame's mode, or None."""
    if modes is None or isinstance(modes, int):
        if modes is not None and not 1 <= modes <= MOST_MODES:
            raise InputError(f"modes is {modes}. Give a number from 1 to {MOST_MODES}, names, or None.")
        modes = [None] * len(movies)
    if not isinstance(modes, list | tuple) or len(modes) != len(movies):
        raise InputError(
            f"modes does not have one entry for each of the {len(movies)} label movies. "
            "Give each movie a name, or a list with a name for each of its frames."
        )
    out = []
    for given, movie in zip(modes, movies, strict=True):
        names = list(given) if np.iterable(given) and not isinstance(given, str) else [given] * len(movie)
        if len(names) != len(movie):
            raise InputError(
                f"There are {len(names)} mode names for the {len(movie)} frames of {movie.name!r}. "
                "Give one for each frame, with None where it is not known."
            )
        # A table's empty cells arrive as NaN, which is not equal to itself.
        out.append([None if name is None or name != name else str(name).strip() or None for name in names])
    if len({name for names in out for name in names} - {None}) > MOST_MODES:
        raise InputError(
            f"There are more than {MOST_MODES} different mode names. Name kinds of motion, not frames."
        )
    return out


def assign_modes(
    paths: tuple[TrainingPath, ...],
    names: list[list[str | None]],
    wanted: int | None,
    states: Callable[[], tuple[list[np.ndarray], int]],
) -> tuple[tuple[TrainingPath, ...], list[str]]:
    """`paths` with mode numbers, and the name of each number. `wanted` is the number of modes, if given.

    `states` is called if there are frames without a name. It gives each path's series, and how many frames
    make one step of discovery.
    """
    given = [[names[path.movie][t] for t in path.frames] for path in paths]
    known = [name for name in dict.fromkeys(name for own in given for name in own) if name is not None]
    numbers = [np.array([-1 if name is None else known.index(name) for name in own]) for own in given]
    if any((own < 0).any() for own in numbers):
        series, stride = states()
        starts = [np.arange(0, len(own), stride) for own in numbers]
        found = discover(
            [
                np.add.reduceat(own, at) / np.diff(at, append=len(own))[:, None]
                for own, at in zip(series, starts, strict=True)
            ],
            [np.maximum.reduceat(own, at) for own, at in zip(numbers, starts, strict=True)],
            wanted,
        )
        numbers = [
            np.where(own < 0, np.repeat(steps, stride)[: len(own)], own)
            for own, steps in zip(numbers, found, strict=True)
        ]
    used = np.unique(np.concatenate(numbers))
    if len(used) == 1 and not known:
        known = [ONE_MODE] * (used[0] + 1)
    fresh = (name for number in count(1) if (name := f"mode {number}") not in known)
    numbered = tuple(
        replace(p, modes=np.searchsorted(used, own)) for p, own in zip(paths, numbers, strict=True)
    )
    return numbered, [known[number] if number < len(known) else next(fresh) for number in used]
