"""Finds modes without names: EM for a switching autoregressive model with sticky transitions.

Modes are added one at a time, each by splitting an earlier one, for as long as the new mode makes
held-out frames clearly more likely and lasts long enough to be a kind of motion.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial import KDTree

from ..runtime.threads import checkpoint
from .autoregression import RIDGES, lagged, regress, student_density
from .markov import posterior

MOST_MODES = 6
# Kinds of motion differ in the largest components and in the pose increments, which are the last columns.
COMPONENTS, INCREMENTS = 5, 5
# The lowest order that can oscillate.
ORDER = 2
# Squared pixels of noise that are no sign of a mode, since drawing an outline leaves that much.
NOISE_FLOOR = 0.02
# Frames that share a mode while the models are fitted, and the chance of a change from block to block.
BLOCK, CHANGE = 4, 0.002
# Frames over which errors are averaged to propose a split: about one cycle of a gait.
WINDOW = 15
# A new mode must last this many frames at a time, so that it is not a phase of one cycle,
LEAST_DWELL = 14
# and gain this much log-likelihood, once and for each of its frames: slow drift alone gains about 1 a frame.
MODE_COST, FRAME_COST = 30.0, 1.0
EM_STEPS = 6


@dataclass(frozen=True, eq=False)
class _Steps:
    """The frames that have a history, of all series in a row. `first` marks where a series starts."""

    states: np.ndarray
    history: np.ndarray
    named: np.ndarray
    first: np.ndarray
    blocks: np.ndarray


@dataclass(frozen=True, eq=False)
class _Solution:
    """Each frame's share in each mode and held-out log-likelihood under it, and the total likelihood."""

    shares: np.ndarray
    densities: np.ndarray
    score: float


def discover(series: list[np.ndarray], named: list[np.ndarray], count: int | None) -> list[np.ndarray]:
    """The mode of every frame.

    Parameters
    ----------
    series : list of (N, d) arrays
        PCA coefficients, largest first, followed by pose increments, in comparable units.
    named : list of (N,) arrays
        The modes that are known, numbered from 0, and -1 elsewhere. They are kept.
    count : int or None
        The number of modes, named ones included; fewer come back if the frames cannot fill them.
        None chooses it from the data.
    """
    rows, modes = np.concatenate(series), np.concatenate(named).astype(int)
    ends, known = np.cumsum([len(s) for s in series]), int(modes.max()) + 1
    place = np.concatenate([np.arange(len(s)) for s in series])
    columns = np.arange(rows.shape[1])
    used = rows[:, ((columns < COMPONENTS) | (columns >= len(columns) - INCREMENTS)) & (rows.std(0) > 1e-9)]
    free, stepped = modes < 0, place >= ORDER
    if free.any() and used.size and stepped.sum() >= 2 * BLOCK:
        own = place[stepped] - ORDER
        blocks = np.flatnonzero((own % BLOCK == 0) | (np.diff(modes[stepped], prepend=-2) != 0))
        steps = _Steps(*lagged(np.split(used, ends[:-1]), ORDER), modes[stepped], own == 0, blocks)
        densities = _grown(steps, known, count).densities
        modes[stepped] = posterior(densities, steps.named, np.maximum(steps.first, CHANGE / BLOCK))[0].argmax(
            1
        )
        for start in np.flatnonzero(place == ORDER):
            modes[start - ORDER : start][free[start - ORDER : start]] = modes[start]
    # Frames with no neighbours in time go with the most similar shape.
    if (left := modes < 0).any():
        modes[left] = 0 if left.all() else modes[~left][KDTree(rows[~left]).query(rows[left])[1]]
    numbers = dict.fromkeys([*range(known), *modes.tolist()])
    renumbered = np.zeros(max(numbers) + 1, int)
    renumbered[list(numbers)] = np.arange(len(numbers))
    return np.split(renumbered[modes], ends[:-1])


def _grown(steps: _Steps, known: int, count: int | None) -> _Solution:
    best = _em(steps, np.eye(known + 1)[steps.named, :known] if known else np.ones((len(steps.named), 1)))
    while best.shares.shape[1] < (count or MOST_MODES):
        tried = [_em(steps, shares) for shares in _splits(steps, best)]
        tried = [new for new in tried if _earns_its_place(steps, new, best, known, count is not None)]
        if not tried:
            break
        best = max(tried, key=lambda solution: solution.score)
    return best


def _earns_its_place(steps: _Steps, new: _Solution, old: _Solution, known: int, asked: bool) -> bool:
    modes, count = new.shares.argmax(1), new.shares.shape[1]
    sizes = np.bincount(modes, minlength=count)
    if asked or not sizes[known:].all():
        return bool(sizes[known:].all())
    visits = np.bincount(modes[steps.first | (np.diff(modes, prepend=-1) != 0)], minlength=count)
    moved = max(sizes[-1], 1) if known else min(sizes[-1], len(modes) - sizes[-1])
    lasts = (sizes >= LEAST_DWELL * visits)[known:].all()
    if known:
        # One brief oddity is too little to learn from, and would take frames of other movies from the names.
        named = steps.named >= 0
        stretches = np.count_nonzero(named & (steps.first | (np.diff(steps.named, prepend=-1) != 0)))
        lasts &= visits[-1] > 1 or sizes[-1] * stretches >= named.sum()
    return bool(lasts and new.score - old.score > MODE_COST + FRAME_COST * moved)


def _splits(steps: _Steps, solution: _Solution) -> Iterator[np.ndarray]:
    """Shares with one more mode, for EM to start from."""
    modes, free = solution.shares.argmax(1), steps.named < 0
    before = steps.history[:, 0] - steps.states.mean(0)
    change = steps.states - steps.history[:, 0]
    # Modes differ in where they lie, or in which way they move from there.
    clues = [steps.states, (change[:, :, None] * before[:, None]).reshape(len(before), -1)]
    parts = []
    for clue in clues:
        smooth = uniform_filter1d(clue, WINDOW, axis=0, mode="nearest")
        for mode in np.unique(modes[free]):
            own = free & (modes == mode)
            centred = smooth - smooth[own].mean(0)
            side = centred @ np.linalg.svd(centred[own], full_matrices=False)[2][0] > 0
            # The new mode is the side with fewer of the named frames, or else the smaller side.
            anchor = ~free & (modes == mode)
            parts.append(own & (side != (side[anchor if anchor.any() else own].mean() > 0.5)))
    misfit = uniform_filter1d((solution.shares * solution.densities).sum(1), WINDOW, mode="nearest")
    if free.any():
        parts.append(free & (misfit <= np.quantile(misfit[free], 0.25)))
    for part in parts:
        if part.sum() >= BLOCK:
            yield np.column_stack([solution.shares * ~part[:, None], part])


def _em(steps: _Steps, shares: np.ndarray) -> _Solution:
    lengths = np.diff(steps.blocks, append=len(shares))
    for _ in range(EM_STEPS):
        densities = np.column_stack([_densities(steps, weights) for weights in shares.T])
        by_block = np.add.reduceat(densities, steps.blocks)
        found, score = posterior(
            by_block, steps.named[steps.blocks], np.maximum(steps.first[steps.blocks], CHANGE)
        )
        shares, earlier = np.repeat(found, lengths, axis=0), shares
        if np.abs(shares - earlier).sum() < 0.02 * len(shares):
            break
    return _Solution(shares, densities, score)


def _densities(steps: _Steps, weights: np.ndarray) -> np.ndarray:
    """Each frame's log-likelihood, up to a constant, under a model fitted to the others with `weights`."""
    checkpoint()
    own = weights > 0.05
    if own.sum() < BLOCK:
        return np.full(len(weights), -1e3)
    fit = regress(steps.states[own], steps.history[own], weights[own], RIDGES[::2])
    errors = steps.states - fit.model.predict(steps.history)
    errors[own] = fit.held_out
    return student_density(errors, fit.model.covariance + NOISE_FLOOR * np.eye(errors.shape[1]))
