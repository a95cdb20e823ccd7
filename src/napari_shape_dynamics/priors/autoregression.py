"""Autoregressive models of the extended shape vector (eq. 6 to 9 of Cremers, 2007)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_discrete_lyapunov

from ..settings import MAX_ORDER

# Ridge strengths that leave-one-out chooses from, relative to the mean squared singular value.
RIDGES = np.logspace(-2.5, 3, 12)
# A free-running process must die down, or a hidden object's outline would blow up.
LARGEST_ROOT = 0.99
# Frames of "same as the last frame" that the data has to outweigh.
PRIOR_FRAMES = 4
# Share of the noise covariance that is replaced by its diagonal.
SHRINKAGE = 0.5
# Squared pixels. Even identical shapes leave room for rounding.
LEAST_NOISE = 1e-4
# Degrees of freedom of Student's t. With its heavy tails one badly drawn frame is not a mode.
TAILS = 5.0


@dataclass(frozen=True, eq=False)
class Autoregression:
    """`state[t] = offset + sum(matrices[j] @ state[t - 1 - j]) + noise`, with noise of `covariance`."""

    offset: np.ndarray
    matrices: np.ndarray
    covariance: np.ndarray

    @property
    def order(self) -> int:
        return len(self.matrices)

    def predict(self, history: np.ndarray) -> np.ndarray:
        """The expected next state. `history` is (..., at least `order`, d), newest first."""
        return self.offset + np.einsum("jab,...jb->...a", self.matrices, history[..., : self.order, :])

    def log_density(self, states: np.ndarray, history: np.ndarray) -> np.ndarray:
        """Eq. 7 and 8, with the normalising factor of eq. 10."""
        error = states - self.predict(history)
        squares = np.sum(error @ np.linalg.inv(self.covariance) * error, axis=-1)
        return -0.5 * (squares + np.linalg.slogdet(2 * np.pi * self.covariance)[1])

    def companion(self, lags: int) -> np.ndarray:
        """The process as one of order 1 on the last `lags` states."""
        size = len(self.offset)
        matrix = np.eye(lags * size, k=-size)
        matrix[:size, : self.order * size] = np.hstack(list(self.matrices))
        return matrix

    @cached_property
    def mean(self) -> np.ndarray:
        return np.linalg.lstsq(np.eye(len(self.offset)) - self.matrices.sum(0), self.offset, rcond=None)[0]

    def stationary(self, lags: int) -> np.ndarray:
        """The covariance of `lags` successive states in the long run."""
        size = len(self.offset)
        noise = np.zeros((lags * size, lags * size))
        noise[:size, :size] = self.covariance
        found = solve_discrete_lyapunov(self.stable().companion(lags), noise)
        return (found + found.T) / 2

    def stable(self) -> "Autoregression":
        """The same process with all roots drawn inside `LARGEST_ROOT`."""
        largest = np.abs(np.linalg.eigvals(self.companion(self.order))).max()
        if largest <= LARGEST_ROOT:
            return self
        matrices = self.matrices * (LARGEST_ROOT / largest) ** np.arange(1, self.order + 1)[:, None, None]
        return Autoregression(self.mean - matrices.sum(0) @ self.mean, matrices, self.covariance)

    @cached_property
    def _main_root(self) -> complex:
        """The root that carries the most motion."""
        roots, vectors = np.linalg.eig(self.companion(self.order))
        left = np.linalg.pinv(vectors)
        power = np.einsum("ia,ab,ib->i", left, self.stationary(self.order), left.conj()).real
        # Nearly parallel eigenvectors share large amplitudes that cancel, so weigh by persistence too.
        # A slow drift has much variance and little motion.
        return complex(roots[np.argmax(power * np.abs(roots) ** 8 * np.abs(1 - roots))])

    @property
    def period(self) -> float:
        """Frames per cycle of the strongest oscillation; infinite if the motion does not oscillate."""
        angle = abs(np.angle(self._main_root))
        return float(2 * np.pi / angle) if angle > 1e-6 else float("inf")

    @property
    def damping(self) -> float:
        """Share of that motion's amplitude that is lost in each frame."""
        return 1 - abs(self._main_root)


def student_density(errors: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The log-likelihood of each of `errors` (N, d) under Student's t, up to a constant."""
    squares = np.sum(errors @ np.linalg.inv(covariance) * errors, axis=1)
    return -0.5 * (
        (TAILS + len(covariance)) * np.log1p(squares / (TAILS - 2)) + np.linalg.slogdet(covariance)[1]
    )


def lagged(series: list[np.ndarray], order: int) -> tuple[np.ndarray, np.ndarray]:
    """States (N, d) and the history of each (N, order, d), newest first. No lag spans two series."""
    size = series[0].shape[1]
    long = [s for s in series if len(s) > order]
    if not long:
        return np.empty((0, size)), np.empty((0, order, size))
    history = [np.stack([s[order - 1 - j : len(s) - 1 - j] for j in range(order)], axis=1) for s in long]
    return np.concatenate([s[order:] for s in long]), np.concatenate(history)


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted model, its leave-one-out errors (N, d), and Schwarz's criterion (lower is better)."""

    model: Autoregression
    held_out: np.ndarray
    schwarz: float


def regress(
    states: np.ndarray,
    history: np.ndarray,
    weights: np.ndarray | None = None,
    ridges: np.ndarray = RIDGES,
) -> Regression:
    """Ridge regression towards "each number stays about as it was", with a strength for each number.

    `ridges` of `[0]` is the paper's least squares, and `[inf]` keeps only the persistence.
    """
    (count, order, size), plain = history.shape, not ridges.any()
    weights = np.ones(count) if weights is None else weights
    total, root = weights.sum(), np.sqrt(weights)[:, None]
    mean = weights @ states / total
    past_mean = np.tensordot(weights, history, 1) / total if plain else mean
    now, past = (states - mean) * root, (history - past_mean) * root[..., None]
    power = (past[:, 0] ** 2).sum(0) + LEAST_NOISE
    kept = (now * past[:, 0]).sum(0) / power
    persistence = ((total * kept + PRIOR_FRAMES) / (total + PRIOR_FRAMES)).clip(0, 1) * (not plain)
    target = now - persistence * past[:, 0]
    left, values, right = np.linalg.svd(past.reshape(count, -1), full_matrices=False)
    squares, projected = values**2, left.T @ target
    shares = squares / (squares + ridges[:, None] * (squares.mean() + 1e-12) + 1e-10 * (1 + squares.max()))
    errors = target - (left * shares[:, None]) @ projected
    leverage = shares @ (left**2).T + weights / total
    held_out = errors / np.maximum(1 - leverage, 1e-3)[..., None]
    best, each = (held_out**2).sum(1).argmin(0), np.arange(size)
    solution = right.T @ (shares[best].T / np.maximum(values, 1e-12)[:, None] * projected)
    matrices = solution.T.reshape(size, order, size).transpose(1, 0, 2).copy()
    matrices[0] += np.diag(persistence)
    errors, held_out = errors[best, :, each].T, held_out[best, :, each].T
    noise = errors if plain else held_out
    covariance = noise.T @ noise / total
    if not plain:
        covariance += SHRINKAGE * (np.diag(covariance.diagonal()) - covariance)
    offset = mean - np.einsum("jab,jb->a", matrices, np.broadcast_to(past_mean, (order, size)))
    fit = total * np.log((errors**2).sum(0) / total + LEAST_NOISE).sum()
    schwarz = float(fit + np.log(max(total, 2)) * shares[best].sum())
    model = Autoregression(offset, matrices, covariance + LEAST_NOISE * np.eye(size))
    return Regression(model, held_out / np.maximum(root, 1e-9), schwarz)


def choose_order(series: list[np.ndarray], ridges: np.ndarray = RIDGES) -> int:
    """The order that Schwarz's criterion prefers, among those that leave enough frames to fit."""
    frames, size = sum(len(s) - 1 for s in series), series[0].shape[1]

    def supported(order: int) -> bool:
        rows = sum(max(len(s) - order, 0) for s in series)
        return rows >= max(0.7 * frames, 8 * order if ridges.any() else 2 * order * size)

    highest = max([order for order in range(2, MAX_ORDER + 1) if supported(order)], default=1)
    states, history = lagged(series, highest)
    scores = [regress(states, history[:, :order], ridges=ridges).schwarz for order in range(1, highest + 1)]
    return int(np.argmin(scores)) + 1
