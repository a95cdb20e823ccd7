"""Inference in a sticky Markov chain of modes, in which any mode is as likely as any other to come next."""

import numpy as np

from ..runtime.kernels import kernel

# Log-likelihoods are floored this far under a frame's best, so that no product underflows to zero.
FLOOR = -200.0


def posterior(evidence: np.ndarray, named: np.ndarray, redraw: np.ndarray) -> tuple[np.ndarray, float]:
    """The forward-backward algorithm: each frame's chance of each mode, and the log-likelihood.

    Parameters
    ----------
    evidence : (N, K) array
        Log-likelihoods.
    named : (N,) array
        The mode of each frame where it is known, and -1 elsewhere.
    redraw : (N,) array
        The chance that a frame's mode is drawn afresh from all K. It is 1 where a track starts.
    """
    allowed = (named[:, None] < 0) | (named[:, None] == np.arange(evidence.shape[1]))
    top = np.where(allowed, evidence, -np.inf).max(1)
    chances = np.exp((evidence - top[:, None]).clip(FLOOR, 0)) * allowed
    weights, score = _forward_backward(chances, np.asarray(redraw, float))
    return weights, float(top.sum() + score)


@kernel
def _forward_backward(chances: np.ndarray, redraw: np.ndarray) -> tuple[np.ndarray, float]:
    length, count = chances.shape
    weights, message, score = np.empty_like(chances), np.full(count, 1 / count), 0.0
    for t in range(length):
        total = 0.0
        for k in range(count):
            message[k] = (message[k] * (1 - redraw[t]) + redraw[t] / count) * chances[t, k]
            total += message[k]
        score += np.log(total)
        for k in range(count):
            weights[t, k] = message[k] = message[k] / total
    message = np.ones(count)
    for t in range(length - 1, 0, -1):
        later, total = 0.0, 0.0
        for k in range(count):
            message[k] *= chances[t, k]
            later += message[k]
        for k in range(count):
            message[k] = message[k] / later * (1 - redraw[t]) + redraw[t] / count
            weights[t - 1, k] *= message[k]
            total += weights[t - 1, k]
        for k in range(count):
            weights[t - 1, k] /= total
    return weights, score


def decode(weights: np.ndarray, shortest: int) -> np.ndarray:
    """The modes (N,) with the greatest sum of `weights` (N, K) in bouts of at least `shortest` frames.

    The first and the last bout may be shorter, since part of them was not filmed.
    """
    if shortest <= 1 or not len(weights):
        return weights.argmax(1)
    return _decode(np.vstack([np.zeros(weights.shape[1]), weights.cumsum(0)]), shortest)


@kernel
def _decode(sums: np.ndarray, shortest: int) -> np.ndarray:
    """`best[t, k]` scores the first t frames if they end with a whole bout of mode k, from `began[t, k]`."""
    length, count = len(sums) - 1, sums.shape[1]
    best, began = np.zeros((length + 1, count)), np.zeros((length + 1, count), np.int64)
    leader = np.zeros(length + 1, np.int64)
    for t in range(1, length + 1):
        for k in range(count):
            best[t, k], began[t, k] = best[t - 1, k] + sums[t, k] - sums[t - 1, k], began[t - 1, k]
            for start in range(max(t - shortest, 1), t if t == length else t - shortest + 1):
                score = best[start, leader[start]] + sums[t, k] - sums[start, k]
                if score > best[t, k] + 1e-9:
                    best[t, k], began[t, k] = score, start
            if best[t, k] > best[t, leader[t]]:
                leader[t] = k
    modes, end = np.empty(length, np.int64), length
    while end:
        start = began[end, leader[end]]
        modes[start:end] = leader[end]
        end = start
    return modes
