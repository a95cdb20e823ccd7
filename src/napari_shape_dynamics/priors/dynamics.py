"""Fits the dynamics that a prior uses, and chooses the prior that the labels support."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from ..runtime.threads import checkpoint
from ..settings import FitSettings
from ..shapes.pose import increments
from ..shapes.space import ShapeSpace
from .autoregression import RIDGES, Autoregression, choose_order, lagged, regress
from .mixture import Mixture, sticky_transitions

# Steps from frame to frame that a mode needs for dynamics of its own.
LEAST_STEPS = 8
MOTIONS = {"pca": "without motion", "ar": "with one kind", "ar-mixture": "with several kinds"}
# What is assumed where no frames follow one another: the share of a deformation and of a speed that
# lasts to the next frame, and the change of speed as a share of the object's radius.
SHAPE_PERSISTENCE = 0.97
SPEED_PERSISTENCE = 0.7
SPEED_CHANGE = 0.06
# Turning and growing are slower than moving by this factor.
SLOWER = 0.4


@dataclass(frozen=True, eq=False)
class TrainingPath:
    """One object's way through shape space over frames that follow one another."""

    movie: int
    label: int
    frames: np.ndarray
    coefficients: np.ndarray
    poses: np.ndarray
    modes: np.ndarray

    def states(self, radius: float) -> np.ndarray:
        """The extended shape vectors of eq. 9. The first frame borrows the increment of the second."""
        steps = increments(self.poses, radius)
        first = steps[:1] if len(steps) else np.zeros_like(self.poses)
        return np.hstack([self.coefficients, np.vstack([first, steps])])

    def retimed(self, step: float) -> "TrainingPath":
        """The path at one frame in `step`, or backwards if that is negative."""
        old = np.arange(len(self.frames))
        new = np.arange(0, old[-1] + 1e-9, abs(step))[:: int(np.sign(step))]

        def at(values: np.ndarray) -> np.ndarray:
            columns = [np.interp(new, old, column) for column in values.T]
            return np.reshape(columns, (values.shape[1], len(new))).T

        nearest = new.round().astype(int)
        return replace(
            self,
            frames=self.frames[nearest],
            coefficients=at(self.coefficients),
            poses=at(self.poses),
            modes=self.modes[nearest],
        )


def _series(paths: tuple[TrainingPath, ...], radius: float, mode: int | None) -> list[np.ndarray]:
    """The unbroken stretches of one mode, or of all."""
    out = []
    for path in paths:
        cuts: list[int] = [] if mode is None else (np.flatnonzero(np.diff(path.modes)) + 1).tolist()
        pieces = zip(np.split(path.states(radius), cuts), np.split(path.modes, cuts), strict=True)
        out += [states for states, modes in pieces if mode in (None, modes[0])]
    return out


def _steps(series: list[np.ndarray]) -> int:
    return sum(len(states) - 1 for states in series)


def _assumed(space: ShapeSpace, series: list[np.ndarray]) -> Autoregression:
    """Slow change round the mean of `series`, within the variances of the static Gaussian prior."""
    count, ndim = len(space.variances), space.mean.ndim
    mean = np.concatenate(series).mean(0)
    persistence = np.array([SHAPE_PERSISTENCE] * count + [SPEED_PERSISTENCE] * (ndim + 2))
    speeds = SPEED_CHANGE * space.radius * np.array([1.0] * ndim + [SLOWER] * 2)
    noise = np.concatenate([space.variances * (1 - SHAPE_PERSISTENCE**2), speeds**2])
    return Autoregression(mean * (1 - persistence), np.diag(persistence)[None], np.diag(noise))


def _static(space: ShapeSpace, series: list[np.ndarray], regularise: bool) -> Autoregression:
    """The static Gaussian prior on shape, beside a speed that has no preferred direction.

    Regularised, each coefficient lingers as it did in training; its spread stays the same.
    """
    count, assumed = len(space.variances), _assumed(space, series)
    persistence, noise = assumed.matrices[0].diagonal().copy(), assumed.covariance.diagonal().copy()
    if _steps(series) >= LEAST_STEPS:
        states, history = lagged(series, 1)
        power = (history[:, 0] ** 2).mean(0) + 1e-9
        persistence = ((states * history[:, 0]).mean(0) / power).clip(0, SHAPE_PERSISTENCE)
        noise = ((states - persistence * history[:, 0]) ** 2).mean(0) + 1e-4
    persistence[:count] *= regularise
    noise[:count] = space.variances * (1 - persistence[:count] ** 2)
    return Autoregression(np.zeros(len(noise)), np.diag(persistence)[None], np.diag(noise))


def _dynamic(
    space: ShapeSpace, series: list[np.ndarray], settings: FitSettings
) -> tuple[Autoregression, np.ndarray]:
    """One mode's model, and its squared held-out error of shape in each frame."""
    checkpoint()
    count = len(space.variances)
    if _steps(series) < LEAST_STEPS or not (count or settings.joint):
        model = _assumed(space, series)
        states, history = lagged(series, 1)
        return model, ((states - model.predict(history))[:, :count] ** 2).sum(1)
    ridges = RIDGES if settings.regularise else np.zeros(1)
    used = series if settings.joint else [states[:, :count] for states in series]
    order = min(settings.order or choose_order(used, ridges), max(map(len, used)) - 1)
    fit = regress(*lagged(used, order), ridges=ridges)
    model = fit.model.stable() if settings.regularise else fit.model
    if not settings.joint:
        motion = _static(space, series, True)
        matrices = [
            block_diag(a, motion.matrices[0, count:, count:] * (j == 0)) for j, a in enumerate(model.matrices)
        ]
        covariance = block_diag(model.covariance, motion.covariance[count:, count:])
        model = Autoregression(np.append(model.offset, motion.offset[count:]), np.array(matrices), covariance)
    return model, (fit.held_out[:, :count] ** 2).sum(1)


def fit_dynamics(
    prior: str, space: ShapeSpace, paths: tuple[TrainingPath, ...], settings: FitSettings, modes: int
) -> tuple[Mixture, float]:
    """The dynamics of `prior`, and their root mean square held-out error of shape, in pixels.

    The error is NaN if no frames follow one another.
    """
    count, everything = len(space.variances), _series(paths, space.radius, None)
    modes = modes if prior == "ar-mixture" else 1
    if prior in ("ar", "ar-mixture"):
        groups = [_series(paths, space.radius, mode) for mode in range(modes)] if modes > 1 else [everything]
        models, errors = zip(
            *(_dynamic(space, series or everything, settings) for series in groups), strict=True
        )
    else:
        models = (_static(space, everything, settings.regularise),)
        states, history = lagged(everything, 1)
        errors = (((states - models[0].predict(history))[:, :count] ** 2).sum(1),)
    pooled = np.concatenate(errors)
    transitions = sticky_transitions([path.modes for path in paths if modes > 1], modes)
    return Mixture(tuple(models), transitions), float(np.sqrt(pooled.mean())) if pooled.size else float("nan")


def choose_prior(
    space: ShapeSpace, paths: tuple[TrainingPath, ...], settings: FitSettings, modes: int, asked: bool
) -> tuple[str, str, Mixture]:
    """The prior that best predicts held-out shapes, why, and its dynamics. Modes that were asked for stay."""
    steps = _steps(_series(paths, space.radius, None))
    several = modes > 1
    tried = (
        ["pca"]
        + ["ar"] * (steps >= LEAST_STEPS)
        + ["ar-mixture"] * (several and (asked or steps >= LEAST_STEPS))
    )
    fits = {prior: fit_dynamics(prior, space, paths, settings, modes) for prior in tried}
    if several and asked:
        best, reason = "ar-mixture", "several modes were asked for."
    elif steps < LEAST_STEPS:
        best = "pca"
        reason = (
            f"learning dynamics takes {LEAST_STEPS} steps between painted neighbouring frames, "
            f"and there are {steps}."
        )
    else:
        best, reason = min(tried, key=lambda prior: fits[prior][1]), "it best predicts the next shape."
    if steps >= LEAST_STEPS:
        reason += (
            " Error on unseen frames, in pixels: "
            + ", ".join(f"{fits[prior][1]:.2f} {MOTIONS[prior]}" for prior in tried)
            + "."
        )
    return best, reason, fits[best][0]
