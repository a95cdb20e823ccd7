"""A switching Kalman filter and smoother over shape, pose and their increments.

The state is the last `order` extended shape vectors, newest first, and then the pose. A frame
measures the newest shape vector and the pose. One hypothesis is kept for each likely mode.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from ...priors.autoregression import Autoregression
from ...priors.mixture import Mixture
from ...shapes.pose import stepping
from ...shapes.space import ShapeSpace
from .subspace import inverse

# A new movie is less predictable than held-out frames of the training movies.
NOISE_INFLATION = 1.4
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
    """`next = matrix @ state + offset + noise`, before the pose takes its increment."""

    matrix: np.ndarray
    offset: np.ndarray
    noise: np.ndarray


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
        self.block = np.ix_(self.measured, self.measured)
        moves = np.array([MOVE_NOISE] * space.mean.ndim + [TURN_NOISE] * 2) * space.radius
        floor = np.diag(np.concatenate([SHAPE_NOISE**2 * space.variances, moves**2]))
        models = [replace(m, covariance=self.inflation * m.covariance + floor) for m in mixture.models]
        self.noisy = replace(mixture, models=tuple(models))
        self.usual = [(np.tile(m.mean, mixture.order), m.stationary(mixture.order)) for m in models]
        self.staying = [self._staying(model) for model in models]
        self.entering = [self._entering(*pair) for pair in zip(self.staying, self.usual, strict=True)]

    def _staying(self, model: Autoregression) -> Transition:
        matrix = block_diag(model.companion(self.mixture.order), np.eye(self.size - self.count))
        rest = len(matrix) - self.size
        return Transition(matrix, np.pad(model.offset, (0, rest)), np.pad(model.covariance, (0, rest)))

    def _entering(self, step: Transition, usual: tuple[np.ndarray, np.ndarray]) -> Transition:
        """The step into a mode from another, whose history says little about what follows."""
        lags = step.matrix[:, : self.past]
        return Transition(
            np.hstack([CARRY_OVER * lags, step.matrix[:, self.past :]]),
            step.offset + (1 - CARRY_OVER) * lags @ usual[0],
            step.noise + (1 - CARRY_OVER**2) * lags @ usual[1] @ lags.T,
        )

    def split(self, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shape vector and the pose in a state."""
        return mean[: self.count], mean[self.past :]

    def start(self, coefficients: np.ndarray, pose: np.ndarray) -> Belief:
        """The belief at a painted frame: each mode's long-run spread, given this shape."""
        found, count = [], self.count
        for mode, (mean, covariance) in enumerate(self.usual):
            spread, error = (
                covariance[:count, :count] + PAINTED_VARIANCE * np.eye(count),
                coefficients - mean[:count],
            )
            gain = np.linalg.solve(spread, covariance[:count]).T
            weight = -0.5 * (error @ np.linalg.solve(spread, error) + np.linalg.slogdet(spread)[1])
            left = block_diag(covariance - gain @ covariance[:count], np.zeros((len(pose),) * 2))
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
        covariance = step.matrix @ before.covariance @ step.matrix.T + step.noise
        moving = stepping(before.mean[pose], self.space.radius)
        mean[pose] += moving @ mean[increment]
        covariance[pose] += moving @ covariance[increment]
        covariance[:, pose] += covariance[:, increment] @ moving.T
        return Hypothesis(mode, mean, covariance, before.log_weight + np.log(chance), parent, step, moving)

    def prior(self, hypothesis: Hypothesis) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of shape vector and pose."""
        return hypothesis.mean[self.measured], hypothesis.covariance[self.block]

    def update(
        self, before: Hypothesis, pull: np.ndarray, damping: np.ndarray, log_evidence: float
    ) -> Hypothesis:
        """After a frame. `pull` is the prior precision times the move that the frame caused, and `damping`
        the inverse covariance of the innovation."""
        rows = before.covariance[self.measured]
        covariance = before.covariance - rows.T @ damping @ rows
        return replace(
            before,
            mean=before.mean + pull @ rows,
            covariance=(covariance + covariance.T) * 0.5,
            log_weight=before.log_weight + log_evidence,
            pull=pull,
            damping=damping @ rows,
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

    inflation = 1.0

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
