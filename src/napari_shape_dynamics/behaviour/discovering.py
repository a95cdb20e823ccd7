"""What discovery looks at: states that show posture, at a time scale on which it changes."""

from collections.abc import Sequence

import numpy as np

from ..priors.dynamics import TrainingPath
from ..shapes.tracks import Shape
from .descriptors import is_thin
from .examples import described
from .features import wave_states
from .learning import natural_scale
from .series import Series

# The longest path keeps at least this many steps, however slowly its shape changes.
LEAST_STEPS = 100
# Components of a thin body's bends that are kept, and the pixels that a radian of bend counts for.
BEND_COMPONENTS, RADIAN = 4, 5.0


def discovery_states(
    shapes: list[Shape], paths: Sequence[TrainingPath], radius: float
) -> tuple[list[np.ndarray], int]:
    """A series of states for each of `paths`, whose `shapes` follow one another, and the frames a step.

    They are the extended shape vectors, except for a thin body, whose posture PCA of the outline misses.
    """
    lengths = [len(path.frames) for path in paths]
    states, most = [path.states(radius) for path in paths], max(max(lengths) // LEAST_STEPS, 1)
    thin = max(lengths) > 1 and is_thin([shape.patch for shape in shapes], shapes[0].spacing)
    if most == 1 and not thin:
        return states, 1
    tracks = []
    for number in range(len(paths)) if thin else [int(np.argmax(lengths))]:
        start, frames = sum(lengths[:number]), np.arange(lengths[number])
        own = shapes[start : start + lengths[number]]
        rows = described([shape.patch for shape in own], own[0].spacing, own[0].frame_shape, thin, False)
        tracks.append(Series(frames, frames.astype(float), rows[0], own[0].frame_shape[-1]))
    stride = min(max(natural_scale(tracks) // 2, 1), most)
    if not thin:
        return states, stride
    bends, wave = np.hsplit(np.vstack([wave_states(own.resampled(1, True), stride) for own in tracks]), [-1])
    if not (unlooped := np.isfinite(bends).all(1)).any():
        return states, stride
    bends, wave = np.nan_to_num(bends - bends[unlooped].mean(0)), np.nan_to_num(wave)
    axes = np.linalg.eigh(bends.T @ bends)[1][:, : -BEND_COMPONENTS - 1 : -1]
    columns = np.column_stack([RADIAN * bends @ axes, ~unlooped, wave / (wave.std() + 1e-3)])
    return np.split(columns, np.cumsum(lengths)[:-1]), stride
