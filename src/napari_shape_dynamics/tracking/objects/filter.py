"""A switching Kalman filter and smoother over shape, pose and their increments.

The state is the last `order` extended shape vectors, newest first, and then the pose. A frame
measures the newest shape vector and the pose. One hypothesis is kept for each likely mode.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from ...priors.autoregression import Autoregression
from ...priors.mixture import Mixture
from ...runtime.kernels import kernel
from ...shapes.pose import stepping
from ...shapes.space import ShapeSpace
from .cholesky import inverse

# A new movie is less predictable than held-out frames of the training movies.
NOISE_INFLATION = 1.4
# Noise is fitted to clean labels, but a filter that takes its estimates as exact predicts from noisy ones,
# whose errors the dynamics amplify. Its prior must be this much wider: the inverse of the paper's weight ν.
POINT_INFLATION = 6.0
# Least noise per frame: of a coefficient as a share of its spread, and of moving, turning and growing
# as shares of the object's radius. Training cannot rule out what it merely did not show.
SHAPE_NOISE, MOVE_NOISE, TURN_NOISE = 0.1, 0.015, 0.004
# Share of the state's deviation that survives a change of mode.
CARRY_OVER = 0.5
# Hypotheses kept, and how far in log-probability one may fall behind the best.
MAX_HYPOTHESES, MAX_LOG_DEFICIT = 3, 15.0
# Variance, in squared pixels, of what a painted frame says about a coefficient.
PAINTED_VARIANCE = 0.01


@dataclass(frozen=True, eq=False)
class Transition:
    """`next = matrix @ state + offset + noise`, before the pose takes its increment.

    Below its first block of rows, `matrix` only moves the history down, times `carry`, and keeps the pose.
    """

    matrix: np.ndarray
    offset: np.ndarray
    noise: np.ndarray
    carry: float = 1.0


@kernel
def _advance(
    before: np.ndarray, top: np.ndarray, noise: np.ndarray, carry: float, moving: np.ndarray
) -> np.ndarray:
    """The covariance after a transition whose first rows are `top`, and a step of the pose by `moving`."""
    size, total = top.shape
    past, first = total - len(moving), size - len(moving)
    rows, out = np.dot(top, before), np.empty((total, total))
    corner = np.dot(rows, top.T)
    for i in range(total):
        source = rows[i] if i < size else before[i - size if i < past else i]
        share, older, row = carry if size <= i < past else 1.0, out[i, size:], out[i]
        for j in range(size):
            row[j] = 0.5 * (corner[i, j] + corner[j, i]) if i < size else out[j, i]
        for j in range(past - size):
            older[j] = share * carry * source[j]
        for j in range(past, total):
            row[j] = share * source[j]
    for i in range(total):
        for j in range(total):
            out[i, j] += noise[i, j]
    for a in range(len(moving)):
        for b in range(len(moving)):
            for j in range(total):
                out[past + a, j] += moving[a, b] * out[first + b, j]
    for a in range(len(moving)):
        for b in range(len(moving)):
            for i in range(total):
                out[i, past + a] += moving[a, b] * out[i, first + b]
    for a in range(past, total):
        for b in range(a):
            out[a, b] = out[b, a]
    return out


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A Gaussian over the state, given one history of modes.

    `parent` numbers the hypothesis of the frame before. `transition`, `stepping`, `pull` and `damping`
    are what the backward pass needs.
    """

    mode: int
    mean: np.ndarray
    covariance: np.ndarray
    log_weight: float
    parent: int = -1
    transition: Transition | None = None
    stepping: np.ndarray | None = None
    pull: np.ndarray | None = None
    damping: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Belief:
    """The hypotheses after a frame, best first, and the filtered weight of each mode."""

    hypotheses: list[Hypothesis]
    weights: np.ndarray


class Filter:
    """Pure functions of one model's dynamics."""

    inflation = NOISE_INFLATION

    def __init__(self, mixture: Mixture, space: ShapeSpace) -> None:
        self.mixture, self.space = mixture, space
        self.count, self.size = len(space.variances), len(mixture.models[0].offset)
        self.past = mixture.order * self.size
        self.measured = np.r_[: self.count, self.past : self.past + self.size - self.count]
        self.block = self.measured[:, None] * (self.measured[-1] + 1) + self.measured
        moves = np.array([MOVE_NOISE] * space.mean.ndim + [TURN_NOISE] * 2) * space.radius
        floor = np.diag(np.concatenate([SHAPE_NOISE**2 * space.variances, moves**2]))
        models = [replace(m, covariance=self.inflation * m.covariance + floor) for m in mixture.models]
        self.noisy = replace(mixture, models=tuple(models))
        self.usual = [(np.tile(m.mean, mixture.order), m.stationary(mixture.order)) for m in models]
        self.staying = [self._staying(model) for model in models]
        self.entering = [self._entering(*pair) for pair in zip(self.staying, self.usual, strict=True)]
        self.openings = [self._opening(covariance) for _, covariance in self.usual]

    def _opening(self, usual: np.ndarray) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
        """Conditions a mode's `usual` covariance on a painted shape vector.

        Returns that vector's precision and log volume, the gain, and the covariance that is left.
        """
        count = self.count
        precision, volume = inverse(usual[:count, :count] + PAINTED_VARIANCE * np.eye(count))
        gain = usual[:, :count] @ precision
        return precision, volume, gain, np.pad(usual - gain @ usual[:count], (0, self.size - count))

    def _staying(self, model: Autoregression) -> Transition:
        matrix = np.ascontiguousarray(
            block_diag(model.companion(self.mixture.order), np.eye(self.size - self.count))
        )
        rest = len(matrix) - self.size
        return Transition(matrix, np.pad(model.offset, (0, rest)), np.pad(model.covariance, (0, rest)))

    def _entering(self, step: Transition, usual: tuple[np.ndarray, np.ndarray]) -> Transition:
        """The step into a mode from another, whose history says little about what follows."""
        lags = step.matrix[:, : self.past]
        return Transition(
            np.hstack([CARRY_OVER * lags, step.matrix[:, self.past :]]),
            step.offset + (1 - CARRY_OVER) * lags @ usual[0],
            step.noise + (1 - CARRY_OVER**2) * lags @ usual[1] @ lags.T,
            CARRY_OVER,
        )

    def split(self, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shape vector and the pose in a state."""
        return mean[: self.count], mean[self.past :]

    def start(self, coefficients: np.ndarray, pose: np.ndarray) -> Belief:
        """The belief at a painted frame: each mode's long-run spread, given this shape."""
        found = []
        for mode, ((mean, _), (precision, volume, gain, left)) in enumerate(
            zip(self.usual, self.openings, strict=True)
        ):
            error = coefficients - mean[: self.count]
            weight = -0.5 * (error @ precision @ error + volume)
            found.append(Hypothesis(mode, np.concatenate([mean + gain @ error, pose]), left, weight))
        return self.select(found)

    def predict(self, belief: Belief) -> list[Hypothesis]:
        """What may come next, most likely first: each hypothesis goes on, or the best changes mode."""
        chances, best = self.mixture.transitions, belief.hypotheses[0]
        out = [
            self._step(h, i, h.mode, self.staying[h.mode], chances[h.mode, h.mode])
            for i, h in enumerate(belief.hypotheses)
        ]
        others = [mode for mode in range(len(chances)) if mode != best.mode]
        return out + [
            self._step(best, 0, mode, self.entering[mode], chances[best.mode, mode]) for mode in others
        ]

    def _step(
        self, before: Hypothesis, parent: int, mode: int, step: Transition, chance: float
    ) -> Hypothesis:
        increment, pose = slice(self.count, self.size), slice(self.past, None)
        mean = step.matrix @ before.mean + step.offset
        moving = stepping(before.mean[pose], self.space.radius)
        mean[pose] += moving @ mean[increment]
        covariance = _advance(before.covariance, step.matrix[: self.size], step.noise, step.carry, moving)
        return Hypothesis(mode, mean, covariance, before.log_weight + math.log(chance), parent, step, moving)

    def prior(self, hypothesis: Hypothesis) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of shape vector and pose."""
        return hypothesis.mean[self.measured], hypothesis.covariance.take(self.block)

    def update(
        self, before: Hypothesis, pull: np.ndarray, damping: np.ndarray, log_evidence: float
    ) -> Hypothesis:
        """After a frame. `pull` is the prior precision times the move that the frame caused, and `damping`
        the inverse covariance of the innovation."""
        rows = before.covariance[self.measured]
        gain = damping @ rows
        mean, covariance = before.mean + pull @ rows, before.covariance - rows.T @ gain
        weight = before.log_weight + log_evidence
        return Hypothesis(
            before.mode,
            mean,
            covariance,
            weight,
            before.parent,
            before.transition,
            before.stepping,
            pull,
            gain,
        )

    def given(self, candidates: list[Hypothesis], measured: np.ndarray, before: Belief) -> Belief:
        """The belief at a frame whose shape vector and pose are known."""
        found = []
        for candidate in candidates:
            mean, covariance = self.prior(candidate)
            damping, volume = inverse(covariance * (1 + PAINTED_VARIANCE * np.eye(len(mean))))
            pull = damping @ (measured - mean)
            found.append(self.update(candidate, pull, damping, -0.5 * (pull @ (measured - mean) + volume)))
        return self.select(found, before)

    def loosened(self, hypothesis: Hypothesis, distances: np.ndarray) -> Hypothesis:
        """The hypothesis with its position unsure by a further `distances`."""
        covariance, where = hypothesis.covariance.copy(), np.arange(self.past, self.past + len(distances))
        covariance[where, where] += distances**2
        covariance[self.measured, self.measured] += 1e-4
        return replace(hypothesis, covariance=covariance)

    def shifted(self, belief: Belief, way: np.ndarray) -> Belief:
        """The belief with every position moved by `way`."""
        offset = np.pad(way, (self.past, 2))
        return replace(belief, hypotheses=[replace(h, mean=h.mean + offset) for h in belief.hypotheses])

    def select(self, found: list[Hypothesis], before: Belief | None = None) -> Belief:
        """The best hypothesis of each likely mode."""
        found = sorted(found, key=lambda h: -h.log_weight)
        top, weights, kept = found[0].log_weight, np.full(len(self.usual), 1e-30), {}
        for hypothesis in found:
            weights[hypothesis.mode] += np.exp(hypothesis.log_weight - top)
            if hypothesis.mode not in kept and hypothesis.log_weight > top - MAX_LOG_DEFICIT:
                kept[hypothesis.mode] = replace(hypothesis, log_weight=hypothesis.log_weight - top)
        return Belief(list(kept.values())[:MAX_HYPOTHESES], weights / weights.sum())

    def smooth(self, beliefs: list[Belief]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The state and the mode weights at each frame, given all of them.

        The state follows the best hypothesis back, by the adjoint form of Bryson and Frazier, which
        inverts nothing. The weights follow Kim (1994).
        """
        out, index, chances = [], 0, self.mixture.transitions
        adjoint, weights = np.zeros_like(beliefs[-1].hypotheses[0].mean), None
        for belief in reversed(beliefs):
            now = belief.hypotheses[index]
            weights = belief.weights * (
                1 if weights is None else chances @ (weights / (belief.weights @ chances))
            )
            out.append((now.mean + now.covariance @ adjoint, weights / weights.sum()))
            if now.transition is None or now.stepping is None:
                adjoint, index = np.zeros_like(adjoint), 0
                continue
            if now.pull is not None and now.damping is not None:
                adjoint[self.measured] += now.pull - now.damping @ adjoint
            adjoint[self.count : self.size] += now.stepping.T @ adjoint[self.past :]
            adjoint, index = now.transition.matrix.T @ adjoint, now.parent
        return out[::-1]


class PointFilter(Filter):
    """The inference of Cremers (2007): each frame's estimate is taken as exact, and is never revised."""

    inflation = POINT_INFLATION

    def predict(self, belief: Belief) -> list[Hypothesis]:
        """Each mode's prediction from the last estimates, the present mode's first."""
        best = belief.hypotheses[0]
        modes = sorted(range(len(self.staying)), key=lambda mode: mode != best.mode)
        return [self._step(best, 0, mode, self.staying[mode], 1.0) for mode in modes]

    def update(
        self, before: Hypothesis, pull: np.ndarray, damping: np.ndarray, log_evidence: float
    ) -> Hypothesis:
        after = super().update(before, pull, damping, log_evidence)
        return replace(after, covariance=0 * after.covariance)

    def select(self, found: list[Hypothesis], before: Belief | None = None) -> Belief:
        """The best hypothesis alone, with the weights of eq. 16."""
        belief = super().select(found)
        best, weights = belief.hypotheses[0], belief.weights
        if before is not None:
            history = before.hypotheses[0].mean[: self.past].reshape(-1, self.size)
            weights = self.noisy.mode_weights(best.mean[: self.size], history)
        return Belief([best], weights)

    def smooth(self, beliefs: list[Belief]) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(belief.hypotheses[0].mean, belief.weights) for belief in beliefs]
