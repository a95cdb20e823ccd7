"""What every sample holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Sample:
    """A movie to segment, what a user would have painted, and the answer.

    Attributes
    ----------
    images, seeds, truth : (T, [Z,] Y, X) arrays
        `seeds` is `truth` in the painted frames and empty in the others.
    true_modes, training_modes : list of str, optional
        The kind of motion in each frame of `truth` and of `training_labels`.
    training_labels, training_images : arrays, optional
        Another movie to learn from. A sample without one is learned from its seeds.
    true_parents : dict
        The mother of each label of `truth` that has one.
    """

    name: str
    images: np.ndarray
    seeds: np.ndarray
    truth: np.ndarray
    true_modes: list[str] | None = None
    training_labels: np.ndarray | None = None
    training_images: np.ndarray | None = None
    training_modes: list[str] | None = None
    true_parents: dict[int, int] = field(default_factory=dict)


def painted(truth: np.ndarray, frames: Iterable[int]) -> np.ndarray:
    """`truth` in `frames`, and nothing elsewhere."""
    seeds, chosen = np.zeros(truth.shape, truth.dtype), list(frames)
    seeds[chosen] = truth[chosen]
    return seeds
