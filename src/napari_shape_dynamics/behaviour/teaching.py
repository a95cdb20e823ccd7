"""From named frames to a reader: at a fit, and again each time that a mode is corrected on a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ..data.geometry import Geometry
from ..data.patch import Patch
from ..errors import InputError
from ..priors.dynamics import TrainingPath
from ..priors.modes import MOST_MODES, ONE_MODE
from ..shapes.raster import in_pixels
from ..shapes.tracks import Shape
from .descriptors import is_thin
from .examples import MOST_COPIED, Example, described
from .learning import learn_reader
from .reader import ModeReader
from .series import Series, Units

# While the user has named only one mode, the frames without a name are examples of this one.
OTHER = "other"


def fit_reader(
    shapes: list[Shape],
    movies: Sequence[Geometry],
    given: list[list[str | None]],
    paths: Sequence[TrainingPath],
    modes: Sequence[str],
) -> ModeReader | None:
    """The reader of a model with several `modes`, from its sorted training shapes.

    It learns the modes that were `given` for each movie's frames from those frames alone, and the
    discovered ones from the frames that `paths` have for them.
    """
    typed = dict.fromkeys(name for shape in shapes if (name := given[shape.movie][shape.frame]))
    numbers = {name: number for number, name in enumerate(dict.fromkeys([*modes, *typed]))}
    # A name whose shapes are all cut by the picture's edge is not among `modes`, yet it can be read.
    if len(numbers) < 2 or tuple(modes) == (ONE_MODE,):
        return None
    found = {
        (path.movie, path.label, t): mode
        for path in paths
        # A path that was brought to a slower frame rate skips frames.
        for t in range(path.frames[0], path.frames[-1] + 1)
        if modes[mode := int(path.modes[np.searchsorted(path.frames, t)])] not in typed
    }
    thin, units = is_thin([shape.patch for shape in shapes], shapes[0].spacing), Units.of(movies[0])
    examples = []
    for (movie, label), group in groupby(shapes, lambda shape: (shape.movie, shape.track)):
        patches, names = {shape.frame: shape.patch for shape in group}, given[movie]
        own = np.array(
            [numbers[name] if (name := names[t]) else found.get((movie, label, t), -1) for t in patches]
        )
        if (own >= 0).any():
            example = _example(patches, movies[movie], thin, units, len(shapes) <= MOST_COPIED)
            examples.append(replace(example, modes=own, named=np.array([bool(names[t]) for t in patches])))
    return learn_reader(list(numbers), examples, thin, units)


def corrected(
    reader: ModeReader | None,
    modes: Sequence[str],
    patches: Mapping[int, Patch],
    movie: Geometry,
    names: Mapping[int, str | None],
    tracked: np.ndarray,
) -> ModeReader | None:
    """`reader` once it has learned the `names` of some frames of one object. A name of None takes one back.

    Parameters
    ----------
    modes : sequence of str
        The model's own modes.
    patches : mapping
        The object's outlines by rising frame, none of them empty.
    tracked : (N,) array
        The tracker's choice among `modes` for each. Without a reader, these stand for the other frames.
    """
    thin = reader.thin if reader else is_thin(list(patches.values()), in_pixels(movie.spacing))
    units = reader.units if reader else Units.of(movie)
    new = _example(patches, movie, thin, units, len(patches) <= MOST_COPIED)
    own = [name for name in modes if name != ONE_MODE]
    known = list(dict.fromkeys([*(reader.names if reader else own), *filter(None, names.values()), OTHER]))
    if len(known) > MOST_MODES + 1:
        raise InputError(f"There would be more than {MOST_MODES} modes. Name kinds of motion, not frames.")
    if reader is None and own:
        new.modes[:] = tracked
    examples = [*(_take_over(new, example) for example in (reader.examples if reader else ())), new]
    for row, t in enumerate(patches):
        if t in names:
            name = names[t]
            new.modes[row], new.named[row] = (known.index(name), True) if name else (-1, False)
    for example in examples:
        if OTHER not in own:
            example.modes[(example.modes == known.index(OTHER)) & ~example.named] = -1
    used = {*range(len(own)), *(mode for example in examples for mode in example.modes.tolist())} - {-1}
    if len(used) == 1 and not own and new.named.any() and (rest := known.index(OTHER)) not in used:
        new.modes[new.modes < 0] = rest
        used.add(rest)
    kept = sorted(used, key=lambda mode: (known[mode] == OTHER and OTHER not in own, mode))
    if len(kept) < 2:
        return None
    renumbered = np.array([kept.index(mode) if mode in used else -1 for mode in range(len(known))] + [-1])
    examples = [replace(e, modes=renumbered[e.modes]) for e in examples if (e.modes >= 0).any()]
    return learn_reader([known[mode] for mode in kept], examples, thin, units) if examples else None


def _take_over(new: Example, old: Example) -> Example:
    """Move to `new` the modes of the frames that `old` shares with it, and return what is left of `old`."""
    mine, theirs = old.shared(new.versions[0])
    mine, theirs = mine[old.modes[mine] >= 0], theirs[old.modes[mine] >= 0]
    new.modes[theirs], new.named[theirs] = old.modes[mine], old.named[mine]
    left = replace(old, modes=old.modes.copy(), named=old.named.copy())
    left.modes[mine], left.named[mine] = -1, False
    return left


def _example(
    patches: Mapping[int, Patch], movie: Geometry, thin: bool, units: Units, copies: bool
) -> Example:
    """An example none of whose modes is known yet."""
    frames = np.array(list(patches))
    rows = described(list(patches.values()), in_pixels(movie.spacing), movie.shape, thin, copies)
    unknown = np.full(len(frames), -1)
    own = Series.of(frames, rows, movie, units)
    return Example(frames, own.times, own.rows, own.width, unknown, unknown >= 0)
