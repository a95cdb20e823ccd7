"""Chooses how to read the modes, by trying each way on stretches that were held out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..priors.markov import posterior
from ..runtime.threads import checkpoint
from .descriptors import LOBES, SPREAD
from .examples import Example
from .features import VIEWS
from .reader import ModeReader, TrainingSet, bouts, redraw_chance
from .scores import Scorer
from .series import Series, Units

FOLDS = 4
# Time scales in frames. One is tried if the usual bout is at least this many times as long.
SCALES, BOUT_SCALES = (1, 2, 4, 8, 16, 32, 64), 6
# The scale that is tried first is that over which the shape changes by this share of its whole variance.
NOTICEABLE = 0.01
# The share of the evidence that comes from the dynamics, in order of preference.
DYNAMICS_SHARES = (0.5, 1.0, 0.0)
# What the evidence of one time scale's worth of frames may count for.
GAINS = 2.0 ** np.arange(-5, 2)
# A way of reading is judged by its mean log loss plus this many standard errors, so luck does not win.
CAUTION = 1.5
# A later choice has to cut the loss by this share and by this much. A wider view has to halve it.
BETTER, MARGIN, WIDER = 0.1, 0.01, 0.5
# No held-out frame costs more than this chance would: the user's own names are sometimes wrong.
LEAST_CHANCE = 0.01
# The gains where there are too few frames to hold any out.
UNTESTED = (0.0, 0.5)
# A mode that is read stays this many times as likely as any that it was mistaken for.
LEAD = 1.05
# Bouts are not taken to be shorter than this many frames.
LEAST_DWELL = 4.0


class _Trial(NamedTuple):
    loss: float
    scale: int
    view: int
    gains: np.ndarray
    calibration: np.ndarray
    confusion: np.ndarray


def learn_reader(names: Sequence[str], examples: Sequence[Example], thin: bool, units: Units) -> ModeReader:
    """The reader of two or more modes that does best on held-out stretches of `examples`."""
    count, stretches = len(names), bouts(examples)
    times = np.concatenate([example.times for example in examples])
    track = np.repeat(np.arange(len(examples)), [len(example.times) for example in examples])
    lengths = np.array([(mode, np.ptp(times[rows]) + 1) for mode, rows in stretches])
    means = [lengths[lengths[:, 0] == mode, 1].mean() for mode in np.unique(lengths[:, 0])]
    dwell = max(float(np.exp(np.log(means).mean())), LEAST_DWELL)
    folds = _folds(stretches, len(times))
    best = _Trial(np.log(count), 1, 0, np.zeros(2), np.eye(count), np.zeros((count, count)))
    natural = natural_scale([example.versions[0] for example in examples])
    scales = [scale for scale in SCALES if scale <= max(dwell / BOUT_SCALES, 1)]
    sets = {
        scale: TrainingSet(examples, scale)
        for scale in sorted(scales, key=lambda s: abs(np.log(s / natural)))
    }
    if (folds < 0).all():
        best = best._replace(gains=np.array(UNTESTED))
    for view in range(len(VIEWS)):
        bar = best.loss * (WIDER if best.gains.any() else 1 - BETTER) - MARGIN
        for scale, training in sets.items():
            for trial in _trials(training, scale, view, folds, times, track, dwell, count) if bar > 0 else ():
                if trial.loss < bar:
                    best, bar = trial, trial.loss * (1 - BETTER) - MARGIN
    return ModeReader(tuple(names), tuple(examples), thin, dwell, units, *best[1:])


def natural_scale(tracks: Sequence[Series]) -> int:
    """The fewest frames, among `SCALES`, over which the shape changes by clearly more than its jitter."""
    shapes = [track.resampled(1, True)[:, SPREAD : LOBES.stop] for track in tracks]

    def changed(lag: int) -> float:
        squares = np.concatenate([((own[lag:] - own[:-lag]) ** 2).sum(1) for own in shapes])
        return float(np.median(known)) if (known := squares[np.isfinite(squares)]).size else np.inf

    variance = np.average([np.nanvar(own, axis=0).sum() for own in shapes], weights=[*map(len, shapes)])
    # Jitter is the same at any lag, and a smooth change grows with its square.
    jitter = min(changed(1), np.finfo(float).max)
    return next((scale for scale in SCALES if (changed(2 * scale) - jitter) / 4 >= NOTICEABLE * variance), 1)


def _folds(stretches: list[tuple[int, np.ndarray]], length: int) -> np.ndarray:
    """For each row of the examples the fold in which it is held out, or -1.

    Whole stretches are held out, as neighbouring frames are near copies. A mode's only stretch is cut up.
    """
    folds = np.full(length, -1)
    for mode in {mode for mode, _ in stretches}:
        own = [rows for other, rows in stretches if other == mode]
        if len(own) == 1:
            own = np.array_split(own[0], min(FOLDS, len(own[0])))
        sizes = np.array([len(rows) for rows in own])
        middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
        numbers = np.arange(len(own)) if len(own) <= FOLDS else (FOLDS * middles).astype(int)
        for rows, number in zip(own, numbers, strict=True):
            folds[rows] = (number + mode) % FOLDS if len(own) > 1 else -1
    return folds


def _trials(
    training: TrainingSet,
    scale: int,
    view: int,
    folds: np.ndarray,
    times: np.ndarray,
    track: np.ndarray,
    dwell: float,
    count: int,
) -> Iterator[_Trial]:
    """For each share of the dynamics, the gain that gives the best calibrated weights on held-out frames."""
    checkpoint()
    inputs, modes, fold = training.inputs(view)[1], training.modes, folds[training.source]
    evidence = np.zeros((2, len(modes), count))
    for number in np.unique(fold[fold >= 0]):
        if (out := fold == number).all():
            return
        evidence[:, out] = Scorer(inputs[~out], modes[~out], count)(inputs[out])
    if not (tested := fold >= 0).any():
        return
    # The two sides of a change of mode are read as one movie would be, and unnamed frames are left out.
    steps = np.diff(times[training.source], prepend=0)
    follows = (np.diff(track[training.source], prepend=-1) == 0) & (np.diff(training.version, prepend=0) == 0)
    redraw = redraw_chance(np.where(follows, steps, np.inf), dwell, count)
    groups, group = np.unique((modes * FOLDS + fold)[tested], return_inverse=True)
    sizes = np.bincount(group)
    # Each mode counts the same, however few frames it has.
    shares = sizes / np.bincount(groups // FOLDS, sizes)[groups // FOLDS]
    shares /= shares.sum()
    truth = np.eye(count)[modes[tested]] * (shares / sizes)[group, None]
    for share in DYNAMICS_SHARES:
        tried = []
        for gain in GAINS / scale:
            gains = gain * np.array([share, 1 - share])
            weights = posterior(np.tensordot(gains, evidence, 1), np.full(len(modes), -1), redraw)[0]
            calibration = _calibration(weights[tested].T @ truth)
            weights = weights @ calibration
            right = weights[np.arange(len(modes)), modes][tested]
            losses = np.bincount(group, -np.log(np.maximum(right, LEAST_CHANCE))) / sizes
            mean = shares @ losses
            loss = mean + CAUTION * np.sqrt(shares**2 @ (losses - mean) ** 2)
            shown = tested & (training.version == 0)
            pairs = np.bincount((modes * count + weights.argmax(1))[shown], minlength=count**2)
            tried.append(
                _Trial(loss, scale, view, gains, calibration, pairs.reshape(count, count).astype(float))
            )
        yield min(tried, key=lambda trial: trial.loss)


def _calibration(found: np.ndarray) -> np.ndarray:
    """The chance (K, K) of each mode where each is read, from the held-out weight `found[read, true]`.

    Evidence adds up over a long stretch, so without this a mode that is often mistaken would still get a 1.
    """
    found = found + 1e-9 * np.eye(len(found))
    np.fill_diagonal(found, np.maximum(found.diagonal(), LEAD * (found - np.diag(found.diagonal())).max(1)))
    return found / found.sum(1, keepdims=True)
