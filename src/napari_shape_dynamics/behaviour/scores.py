"""Two ways to score each mode at each time: by the dynamics of the states, and by the summaries."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..priors.autoregression import RIDGES, regress, student_density
from .features import Features

# Principal components of the states that are modelled, and the lowest order that can oscillate.
COMPONENTS, ORDER = 8, 2
# Rows of a mode that are fitted to at most, and that it needs for dynamics of its own.
MOST_ROWS, LEAST_ROWS = 600, 8
# Standard deviations at which a feature is clipped, so that one bad outline cannot decide.
CLIP = 4.0
# Features are shares of the object's size. One that varies by less than this is rounding.
LEAST_SPREAD = 2e-3
# Variance that no mode can rule out, as a share of that among all the named frames.
NOISE_FLOOR = 0.03
# Variance that is added to the feature that best separates two modes, as a share of its own.
SHRINKAGE = 0.3


@dataclass(frozen=True, eq=False)
class Inputs:
    """Standardised `summaries` (N, s) and `states` (N, d), with the states before each, (N, ORDER, d)."""

    summaries: np.ndarray
    states: np.ndarray
    history: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Inputs":
        return Inputs(self.summaries[rows], self.states[rows], self.history[rows])


class Standardiser:
    """Brings the features of one view to unit variance in the rows `named`. What is unknown becomes 0."""

    def __init__(self, found: Features, named: np.ndarray, view: int, scale: int) -> None:
        self._view, self._scale = view, scale
        self._moments = []
        for blocks in found:
            values = np.ma.masked_invalid(np.hstack(blocks[: view + 1])[named])
            self._moments.append(
                (values.mean(0).filled(0), np.hypot(values.std(0).filled(np.inf), LEAST_SPREAD))
            )
        states = self._standard(found)[0][named]
        self._axes = np.linalg.eigh(states.T @ states)[1][:, -COMPONENTS:]

    def _standard(self, found: Features) -> list[np.ndarray]:
        return [
            np.nan_to_num((np.hstack(blocks[: self._view + 1]) - mean) / spread).clip(-CLIP, CLIP)
            for blocks, (mean, spread) in zip(found, self._moments, strict=True)
        ]

    def __call__(self, found: Features, rows: np.ndarray, known: np.ndarray) -> Inputs:
        """The inputs of `rows`. A history does not reach back over a row that is not `known`."""
        states, summaries = self._standard(found)
        states = states @ self._axes
        times = np.arange(len(known))
        first = np.minimum(np.maximum.accumulate(np.where(known, 0, times + 1)), times)[rows, None]
        earlier = np.maximum(rows[:, None] - self._scale * np.arange(1, ORDER + 1), first)
        return Inputs(summaries[rows], states[rows], states[earlier])


class Scorer:
    """The mixture of autoregressive models (eq. 10 of Cremers, 2007), and a linear discriminant."""

    def __init__(self, inputs: Inputs, modes: np.ndarray, count: int) -> None:
        self._count, self._taught = count, np.unique(modes)
        groups = [inputs[_evenly(np.flatnonzero(modes == mode))] for mode in self._taught]
        self._pairs = list(combinations(range(len(groups)), 2))
        moments = [(own.summaries.mean(0), np.cov(own.summaries.T, bias=True)) for own in groups]
        self._lines = [_discriminant(*moments[a], *moments[b]) for a, b in self._pairs]
        self._dynamics = []
        if min(len(group.states) for group in groups) >= LEAST_ROWS:
            self._dynamics = [regress(own.states, own.history, ridges=RIDGES[3::3]).model for own in groups]

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """Evidence (2, N, K) from the dynamics and from the summaries; 0 for the best mode, else negative.

        It grows only as the logarithm of a log-likelihood ratio, since neither model is true in its tails.
        """
        scores = np.zeros((2, len(inputs.states), len(self._taught)))
        for number, model in enumerate(self._dynamics):
            errors = inputs.states - model.predict(inputs.history)
            scores[0, :, number] = student_density(
                errors, model.covariance + NOISE_FLOOR * np.eye(COMPONENTS)
            )
        for (a, b), (slope, offset) in zip(self._pairs, self._lines, strict=True):
            ratio = inputs.summaries @ slope + offset
            scores[1, :, a] = np.minimum(scores[1, :, a], ratio)
            scores[1, :, b] = np.minimum(scores[1, :, b], -ratio)
        evidence = -np.log1p(scores.max(2, keepdims=True) - scores)
        out = np.repeat(evidence.min(2, keepdims=True) - 1, self._count, axis=2)
        out[..., self._taught] = evidence
        return out


def _discriminant(
    mean: np.ndarray, covariance: np.ndarray, other_mean: np.ndarray, other_covariance: np.ndarray
) -> tuple[np.ndarray, float]:
    """The slope and offset of the log-likelihood ratio of one mode to another.

    A few stretches differ in most features by chance, as posture drifts slowly. So a feature is trusted
    only as far as it separates the two modes about as well as the best one does.
    """
    difference, within = mean - other_mean, (covariance + other_covariance) / 2
    variances = within.diagonal() + NOISE_FLOOR
    separation = difference**2 / variances + 1e-9
    doubt = SHRINKAGE * (separation.max() / separation) ** 2
    slope = np.linalg.solve(within + np.diag(variances * doubt), difference)
    return slope, -float(slope @ (mean + other_mean)) / 2


def _evenly(rows: np.ndarray) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_ROWS)).astype(int)]
