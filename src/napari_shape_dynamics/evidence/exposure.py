"""Brings pixels to one brightness scale."""

from dataclasses import dataclass

import numpy as np

from ..runtime.kernels import kernel
from ..shapes.scalars import F

# Two exposures are the same if centre and spread differ by less than this share of the spread.
SAME = 0.35
# Normalised pixels are cut here, so that a hot pixel does not swamp its neighbours.
LIMIT = 5.0


@dataclass(frozen=True, eq=False)
class Exposure:
    """The centre and spread of each channel round an object, with object and background weighed alike."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def measure(cls, pixels: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> "Exposure":
        finite = np.isfinite(pixels).all(0)
        sides = [
            pixels[:, side & finite].astype(float) for side in (inside, outside) if (side & finite).any()
        ]
        if not sides:
            return cls(np.zeros(len(pixels)), np.ones(len(pixels)))
        sides = [side.clip(*np.percentile(side, (0.5, 99.5), axis=1)[..., None]) for side in sides]
        centre = np.mean([side.mean(1) for side in sides], axis=0)
        spread = np.sqrt(np.mean([((side - centre[:, None]) ** 2).mean(1) for side in sides], axis=0))
        return cls(centre, np.where(spread > 1e-9 * np.abs(centre), spread, np.abs(centre) + 1.0))

    @classmethod
    def typical(cls, several: "list[Exposure]") -> "Exposure":
        return cls(*np.median([(one.centre, one.spread) for one in several], axis=0))

    def nearest(self, known: "tuple[Exposure, ...]") -> "Exposure":
        """The one of `known` that this is only a fluctuation of, or else this one."""
        gaps = [
            np.abs([(self.centre - other.centre) / other.spread, np.log(self.spread / other.spread)])
            .mean(1)
            .max()
            for other in known
        ]
        return known[int(np.argmin(gaps))] if gaps and min(gaps) < SAME else self

    def normalise(self, pixels: np.ndarray) -> np.ndarray:
        """(C, ...) pixels as float32, in spreads from the centre. Missing pixels stay NaN."""
        shape = (-1,) + (1,) * (pixels.ndim - 1)
        exact = np.result_type(pixels.dtype, np.float32)
        out = pixels.astype(exact)
        out -= self.centre.astype(exact).reshape(shape)
        out *= (1 / self.spread).astype(exact).reshape(shape)
        return out.astype(np.float32, copy=False)


@kernel
def _mix(values: np.ndarray, mixing: np.ndarray, out: np.ndarray, present: np.ndarray) -> None:
    varies, bits = False, values.view(np.int32)
    for c in range(len(values)):
        for i in range(len(present)):  # by its exponent, since fast maths takes every number to be finite
            present[i] &= bits[c, i] & 0x7F800000 != 0x7F800000
    for c in range(len(values)):
        own = values[c]
        for i in range(len(present)):
            bits[c, i] *= present[i]
        for i in range(len(present)):
            varies |= own[i] != own[0]
        for k in range(len(out)):
            share, row = mixing[k, c], out[k]
            for i in range(len(row) if share else 0):
                row[i] += share * own[i]
    flat = out.ravel()
    for i in range(len(flat)):
        flat[i] = min(max(flat[i], F(-LIMIT)), F(LIMIT))
    for i in range(0 if varies else len(present)):
        present[i] = False


def mixed(normalised: np.ndarray, mixing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to three mixtures of the channels, and where the picture says anything: not where a value is
    missing, and nowhere if it is flat."""
    shape, values = (
        normalised.shape[1:],
        normalised.astype(np.float32, order="C").reshape(len(normalised), -1),
    )
    out, present = np.zeros((len(mixing), *shape), np.float32), np.ones(shape, bool)
    _mix(values, np.ascontiguousarray(mixing, np.float32), out.reshape(len(out), -1), present.ravel())
    return out, present


def channel_mixing(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """A matrix (at most 3, C) from (C, N) samples, under which the object is the brighter side.

    More than three channels are cut down to Fisher's discriminant and the two of most variance beside it.
    """
    contrast = inside.mean(1) - outside.mean(1)
    if len(contrast) <= 3:
        return np.diag(np.where(contrast < 0, -1, 1)).astype(np.float32)
    both = np.cov(np.hstack([inside, outside]))
    best = np.linalg.solve(np.cov(inside) + np.cov(outside) + 1e-2 * np.eye(len(both)), contrast + 1e-9)
    best /= np.sqrt(best @ both @ best + 1e-12)
    values, vectors = np.linalg.eigh(both - np.outer(both @ best, both @ best))
    return np.vstack([best, (vectors[:, -2:] / np.sqrt(values[-2:].clip(1e-2))).T]).astype(np.float32)
