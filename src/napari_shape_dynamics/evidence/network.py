"""A small network from a pixel's features to two log-odds: that it is the object, and that it is hidden."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..runtime.kernels import kernel
from ..shapes.raster import sigmoid

HIDDEN_UNITS = (96, 32)
# Added to the features' variances before whitening, so that directions of mere noise stay small.
WHITENING_FLOOR = 0.15
# Pixels per product, so that the activations stay in the cache.
CHUNK = 1024


@dataclass(frozen=True, eq=False)
class Samples:
    """Whitened `inputs` (N, F), the two `targets` (N, 2), and how much each target counts (N, 2)."""

    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Samples":
        return Samples(self.inputs[rows], self.targets[rows], self.weights[rows])

    def __len__(self) -> int:
        return len(self.inputs)

    @classmethod
    def joined(cls, pieces: "list[Samples]") -> "Samples":
        return cls(
            *(np.concatenate([getattr(p, name) for p in pieces]) for name in ("inputs", "targets", "weights"))
        )


@dataclass(frozen=True, eq=False)
class Network:
    """Dense layers with rectifiers. The inputs are whitened features, then a one-hot code of the
    object's kind. The last row of each of `layers` is its bias."""

    centre: np.ndarray
    whitening: np.ndarray
    layers: tuple[np.ndarray, ...]

    @classmethod
    def untrained(
        cls,
        features: np.ndarray,
        kinds: int,
        rng: np.random.Generator,
        widths: tuple[int, ...] = (*HIDDEN_UNITS, 2),
    ) -> "Network":
        """A random network that whitens `features` (F, N). `widths` are those of its layers' outputs."""
        spread = features.std(1) + 1e-3
        values, vectors = np.linalg.eigh(np.cov(features / spread[:, None]))
        whitening = vectors / np.sqrt(values + WHITENING_FLOOR) @ vectors.T / spread[:, None]
        layers = [
            np.vstack([rng.normal(0, a**-0.5, (a, b)), np.zeros(b)]).astype(np.float32)
            for a, b in pairwise((len(features) + kinds, *widths))
        ]
        return cls(features.mean(1), whitening.astype(np.float32), tuple(layers))

    @property
    def kinds(self) -> int:
        return len(self.layers[0]) - 1 - len(self.centre)

    def copy(self) -> "Network":
        return replace(self, layers=tuple(layer.copy() for layer in self.layers))

    def inputs(self, features: np.ndarray, kind: int | np.ndarray) -> np.ndarray:
        """Training inputs from features (F, N). A `kind` of -1 is an object of any kind."""
        out = np.empty((features.shape[1], len(self.centre) + self.kinds), np.float32)
        out[:, : len(self.centre)] = (features.T - self.centre) @ self.whitening
        out[:, len(self.centre) :] = np.reshape(kind, (-1, 1)) == np.arange(self.kinds)
        return out

    def for_kind(self, kind: int) -> tuple[np.ndarray, ...]:
        """Layers for `logits`, in which the first does the whitening and knows the kind."""
        first, count = self.layers[0], len(self.centre)
        matrix = self.whitening @ first[:count]
        bias = first[-1] - self.centre @ matrix + (first[count + kind] if kind >= 0 else 0)
        return np.vstack([matrix, bias]), *self.layers[1:]

    def gradients(self, batch: Samples) -> list[np.ndarray]:
        """The gradient of the mean weighted cross-entropy with respect to each of `layers`."""
        values, out = _forward(self.layers, batch.inputs), [np.empty_like(layer) for layer in self.layers]
        error = (sigmoid(values[-1]) - batch.targets) * batch.weights / len(batch)
        ones = np.ones(len(batch), np.float32)
        for depth in reversed(range(len(out))):
            np.matmul(values[depth].T, error, out=out[depth][:-1])
            np.matmul(ones, error, out=out[depth][-1])
            if depth:
                error = error @ self.layers[depth][:-1].T
                error *= values[depth] > 0
        return out


def logits(layers: tuple[np.ndarray, ...], features: np.ndarray) -> np.ndarray:
    """The log-odds (outputs, N) of features (F, N), under the layers of `Network.for_kind`."""
    out = np.empty((features.shape[1], layers[-1].shape[1]), np.float32)
    for start in range(0, len(out), CHUNK):
        out[start : start + CHUNK] = _forward(layers, features[:, start : start + CHUNK].T)[-1]
    return out.T


@kernel
def _activate(values: np.ndarray, bias: np.ndarray, least: float) -> None:
    for row in range(len(values)):
        for unit in range(len(bias)):
            values[row, unit] = max(values[row, unit] + bias[unit], np.float32(least))


def _forward(layers: tuple[np.ndarray, ...], inputs: np.ndarray) -> list[np.ndarray]:
    """The input and each layer's output."""
    values = [inputs]
    for depth, layer in enumerate(layers, 1):
        values.append(values[-1] @ layer[:-1])
        _activate(values[-1], layer[-1], 0.0 if depth < len(layers) else -1e30)
    return values
