"""Reads the weight of each mode from one object's finished outlines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.geometry import Geometry
from ..priors.markov import posterior
from .descriptors import COLUMNS, CUT, LOG_SIZE
from .examples import Example
from .features import VIEWS, features, reach
from .scores import Inputs, Scorer, Standardiser
from .series import Series, Units

# A mode is told from the others if its held-out frames are this share of the way from chance to all right.
TOLD_APART = 0.5


@dataclass(frozen=True, eq=False)
class ModeReader:
    """The examples of each mode, and the way of reading them that did best on held-out stretches.

    Attributes
    ----------
    thin : bool
        Whether the object has a midline that bends.
    dwell : float
        The usual length of a bout, in the frames of `units`.
    scale, view : int
        The frames over which changes are taken, and which of `VIEWS` is looked at.
    gains : (2,) array
        What a frame's evidence from the dynamics and from the summaries counts for. Zeros say that the
        examples do not tell the modes apart.
    calibration : (K, K) array
        Where the evidence is all for one mode, the chance of each.
    confusion : (K, K) array
        How many held-out frames of each mode were read as each mode.
    """

    names: tuple[str, ...]
    examples: tuple[Example, ...]
    thin: bool
    dwell: float
    units: Units
    scale: int
    view: int
    gains: np.ndarray
    calibration: np.ndarray
    confusion: np.ndarray

    def named(self, series: Series) -> np.ndarray:
        """For each frame the mode that the user gave it, if it is from one of the examples, or else -1."""
        modes = np.full(len(series.frames), -1)
        for example in self.examples:
            if example.named.any():
                mine, theirs = example.shared(series)
                modes[theirs[example.named[mine]]] = example.modes[mine[example.named[mine]]]
        return modes

    def weights(self, series: Series, named: np.ndarray) -> np.ndarray:
        """The chance of each mode in each frame, (N, K), given the modes `named`, which are -1 if unknown."""
        rows = series.resampled(self.scale, self._with_cut)
        known = ~np.isnan(rows[:, LOG_SIZE])
        evidence = np.zeros((len(rows), len(self.names)))
        if self.gains.any() and known.any():
            standardise, score = self._fitted
            inputs = standardise(features(rows, self.scale), np.flatnonzero(known), known)
            evidence[known] = np.tensordot(self.gains, score(inputs), 1)
        own = np.column_stack(
            [np.interp(series.times - series.times[0], range(len(rows)), e) for e in evidence.T]
        )
        weights = smoothed(own, named, series, self.dwell)
        return np.where(named[:, None] >= 0, np.eye(len(self.names))[named], weights @ self.calibration)

    def recalibrated(self, before: Geometry, after: Geometry) -> "ModeReader":
        """This reader once the calibration of a movie that it learned from has been mended."""
        (rate, zoom), new = self.units.factors(before), Units.of(after)
        units = Units(new.interval_s and new.interval_s / rate, new.pixel_um and new.pixel_um / zoom)
        return replace(self, units=units)

    @cached_property
    def _with_cut(self) -> bool:
        return mostly_cut(self.examples)

    @cached_property
    def _fitted(self) -> tuple[Standardiser, Scorer]:
        training = TrainingSet(self.examples, self.scale)
        standardise, inputs = training.inputs(self.view)
        return standardise, Scorer(inputs, training.modes, len(self.names))

    @property
    def recall(self) -> np.ndarray:
        """For each mode the share of its held-out frames that were read right; NaN if it had none."""
        totals = self.confusion.sum(1)
        return self.confusion.diagonal() / np.where(totals > 0, totals, np.nan)

    def describe(self) -> str:
        """How well the modes can be told apart, in plain words."""
        names, recall, chance = self.names, self.recall, 1 / len(self.names)
        tested = np.flatnonzero(np.isfinite(recall))
        advice = "Name more stretches of each, or give modes that look alike one name."
        if not self.gains.any():
            return (
                f"The modes ({', '.join(names)}) cannot be told apart on held-out stretches, so their "
                f"weights stay near {chance:.2g} and only the named frames get a mode. {advice}"
            )
        step = f"{self.scale} frame{'s' * (self.scale > 1)}"
        lines = [
            f"Modes are read from {VIEWS[self.view]}, in steps of {step}. "
            f"A bout lasts about {self.dwell:.0f} frames."
        ]
        if len(tested):
            # Rounded down, so that 100% means every frame.
            shares = ", ".join(f"{names[k]} {int(100 * recall[k] + 1e-9)}%" for k in tested)
            lines.append(f"Read right in held-out stretches: {shares}. Chance is {chance:.0%}.")
        for k in tested[recall[tested] < chance + TOLD_APART * (1 - chance)]:
            rival = np.argmax(np.where(np.arange(len(names)) == k, -1, self.confusion[k]))
            lines.append(f"{names[k]!r} cannot be told reliably from {names[rival]!r}. {advice}")
        counts = np.bincount([mode for mode, _ in bouts(self.examples)], minlength=len(names))
        if lone := [repr(name) for name, count in zip(names, counts, strict=True) if count < 2]:
            lines.append(
                f"There is no second stretch of {' or '.join(lone)} to test on, so new movies may be read "
                "less well. Name another."
            )
        return "\n".join(lines)


def smoothed(evidence: np.ndarray, named: np.ndarray, series: Series, dwell: float) -> np.ndarray:
    """The weights (N, K) of a track whose bouts last about `dwell`, from its `evidence` per unit time."""
    steps = np.diff(series.times)
    redraw = redraw_chance(np.append(np.inf, steps), dwell, evidence.shape[1])
    # A movie with more frames in a second than the examples have holds no more evidence for that.
    span = np.median(steps / np.diff(series.frames)) if len(steps) else 1.0
    return posterior(evidence * span, named, redraw)[0]


def redraw_chance(steps: np.ndarray, dwell: float, count: int) -> np.ndarray:
    """The chance that the mode is drawn afresh from all `count` within each of these `steps` of time."""
    return -np.expm1(-steps * count / ((count - 1) * dwell))


def mostly_cut(examples: Sequence[Example]) -> bool:
    """Whether the picture's edge cuts most of the outlines of some mode, so that those must be read."""
    modes = np.concatenate([example.modes for example in examples]) + 1
    cut = np.concatenate([example.rows[0, :, CUT] for example in examples])
    return bool((2 * np.bincount(modes, cut) > np.bincount(modes))[1:].any())


def bouts(examples: Sequence[Example]) -> list[tuple[int, np.ndarray]]:
    """Each unbroken stretch of one mode: the mode, and its rows among those of all the examples."""
    modes = np.concatenate([example.modes for example in examples])
    starts = np.diff(modes, prepend=-2) != 0
    starts[np.cumsum([len(example.modes) for example in examples[:-1]], dtype=int)] = True
    runs = np.split(np.arange(len(modes)), np.flatnonzero(starts)[1:])
    return [(int(modes[run[0]]), run) for run in runs if modes[run[0]] >= 0]


class TrainingSet:
    """The features at one time scale of each frame with a mode, in each version of each example.

    Attributes
    ----------
    modes, source, version : (M,) arrays
        For each its mode, its row among those of all the examples, and which version of it this is.
    """

    def __init__(self, examples: Sequence[Example], scale: int) -> None:
        self._scale, with_cut = scale, mostly_cut(examples)
        parts, found, length, first = [], [], 0, 0
        for example in examples:
            taught = np.flatnonzero((example.modes >= 0) & ((example.rows[0, :, CUT] == 0) | with_cut))
            for version, series in enumerate(example.versions if len(taught) else ()):
                parts += [series.resampled(scale, with_cut), np.full((reach(scale), COLUMNS), np.nan)]
                found.append(
                    [
                        length + series.ticks[taught],
                        example.modes[taught],
                        first + taught,
                        0 * taught + version,
                    ]
                )
                length += len(parts[-2]) + len(parts[-1])
            first += len(example.modes)
        rows = np.concatenate(parts)
        self._rows, self.modes, self.source, self.version = np.hstack(found)
        self._features, self._known = features(rows, scale), ~np.isnan(rows[:, LOG_SIZE])

    def inputs(self, view: int) -> tuple[Standardiser, Inputs]:
        standardise = Standardiser(self._features, self._rows, view, self._scale)
        return standardise, standardise(self._features, self._rows, self._known)
