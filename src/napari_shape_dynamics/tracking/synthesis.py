"""Runs the dynamics without images: sampled movies and forecasts."""

import numpy as np

from ..data.patch import Patch
from ..errors import InputError
from ..model import Model
from ..shapes.distance import signed_distance
from ..shapes.grid import mapped
from ..shapes.pose import placing, stepping
from ..shapes.raster import grow, in_pixels
from ..shapes.tracks import without_specks
from .objects.contour import PreviousContour
from .objects.filter import Filter

# The fitted noise includes errors of estimation, which make sampled outlines ragged.
NOISE_SHARE = 0.5
MAX_PIXELS = 2**31


def _check_dynamic(model: Model) -> None:
    if model.prior in ("kde", "none"):
        raise InputError(f"The prior {model.prior!r} has no dynamics to run. Fit with 'ar' or 'ar-mixture'.")


def check_length(frames: int, shape: tuple[int, ...]) -> None:
    """Refuses a number of frames that is none, or too many to hold at this `shape`."""
    if not isinstance(frames, int | np.integer) or frames < 1:
        raise InputError(f"frames is {frames!r}. Give a whole number from 1.")
    if frames * np.prod(shape, dtype=float) > MAX_PIXELS:
        raise InputError(f"{frames} frames of shape {shape} are too many to hold. Ask for fewer.")


def synthesise(
    model: Model, frames: int, *, mode: str | None = None, moving: bool = True, seed: int = 0,
    shape: tuple[int, ...] | None = None,
) -> np.ndarray:  # fmt: skip
    """A sampled silhouette movie (Figure 2 of Cremers, 2007), in one `mode` or switching as in training.

    The frame is just large enough for the whole path, unless `shape` is given. Its pixels are
    square (or cubes), and as wide as those of the training movies.
    """
    _check_dynamic(model)
    if mode is not None and mode not in model.modes:
        raise InputError(f"There is no mode {mode!r}. The modes are: {', '.join(model.modes)}.")
    if shape is not None and (len(shape) != model.ndim or min(shape) < 1):
        raise InputError(f"shape is {shape}. Give {model.ndim} sizes from 1, as the model is {model.ndim}D.")
    check_length(frames, shape or model.space.grid.shape)
    rng, space, dynamics, ndim = np.random.default_rng(seed), model.space, model.dynamics, model.ndim
    count, number = len(space.variances), model.modes.index(mode) if mode else 0
    roots = [np.linalg.cholesky(m.covariance + 1e-9 * np.eye(len(m.offset))) for m in dynamics.models]
    history, pose, samples = _opening(model, number), np.zeros(ndim + 2), []
    for _ in range(frames):
        if mode is None and (new := int(rng.choice(len(roots), p=dynamics.transitions[number]))) != number:
            number, history = new, _opening(model, new)
        noise = NOISE_SHARE * roots[number] @ rng.standard_normal(history.shape[1])
        history = np.vstack([dynamics.models[number].stable().predict(history) + noise, history[:-1]])
        pose = pose + moving * stepping(pose, space.radius) @ history[0, count:]
        samples.append((history[0, :count], pose))
    whole, unit = tuple(slice(0, n) for n in space.grid.shape), np.ones(ndim)
    boxes = [mapped(whole, placing(pose) @ space.grid.from_cells, unit) for _, pose in samples]
    ends = np.array([[(s.start, s.stop) for s in box] for box in boxes])
    low, high = ends[..., 0].min(0), ends[..., 1].max(0)
    shape = shape or tuple((high - low).tolist())
    check_length(frames, shape)
    out, shift = np.zeros((frames, *shape), np.uint8), np.array([*((shape - high - low) / 2), 0, 0])
    for frame, (coefficients, pose) in zip(out, samples, strict=True):
        patch = space.draw(coefficients, pose + shift, shape, tuple(unit))
        frame[patch.box] = patch.mask
    return out


def _opening(model: Model, mode: int) -> np.ndarray:
    """A history from the middle of a mode's training frames, newest first."""
    path = max(model.paths, key=lambda p: np.count_nonzero(p.modes == mode))
    own = np.flatnonzero(path.modes == mode)
    return path.states(model.space.radius)[(own[len(own) // 2] - np.arange(model.dynamics.order)).clip(0)]


def forecast(
    model: Model, history: list[Patch], frames: int, shape: tuple[int, ...], spacing: tuple[float, ...]
) -> list[Patch]:
    """The expected outlines in the `frames` frames after the outlines `history`, oldest first."""
    _check_dynamic(model)
    space, steps, kalman = (
        model.space,
        in_pixels(spacing),
        Filter(model.dynamics, model.space),
    )
    coefficients, pose = space.locate(without_specks(history[0]), steps, shape)
    belief = kalman.start(coefficients, pose)
    for patch in history[1:]:
        coefficients, pose = space.locate(without_specks(patch), steps, shape, pose)
        belief = kalman.given(kalman.predict(belief), np.concatenate([coefficients, pose]), belief)
    reach = space.grid.reach(pose)
    box = grow(history[-1].box, reach, steps, shape)
    contour, out = (
        PreviousContour(
            space, steps, box, signed_distance(history[-1].within(box), steps, reach), coefficients, pose
        ),
        [],
    )
    for ahead in range(1, frames + 1):
        belief = kalman.select(kalman.predict(belief)[:1])
        coefficients, pose = kalman.split(belief.hypotheses[0].mean)
        box = space.grid.footprint(pose, steps, shape)
        if all(s.stop > s.start for s in box):
            out.append(
                Patch.around(contour.field(model.detail.keep**ahead, coefficients, pose, box) > 0, box)
            )
        else:
            out.append(Patch.nothing(len(shape)))
    return out
