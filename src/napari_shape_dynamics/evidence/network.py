"""A small network from a pixel's features to two log-odds: that it is the object, and that it is hidden."""

from dataclasses import dataclass, replace

import numpy as np

from ..shapes.raster import sigmoid

HIDDEN_UNITS = (64, 32)
# Added to the features' variances before whitening, so that directions of mere noise stay small.
WHITENING_FLOOR = 0.03
# Pixels per product, so that the activations stay in the cache.
CHUNK = 2048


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
    """Dense layers with rectifiers. The inputs are whitened features, then a one-hot code of the object's kind.

    `parameters` holds each layer's matrix and then its bias, flat, so that a training step is a few
    array operations.
    """

    centre: np.ndarray
    whitening: np.ndarray
    kinds: int
    parameters: np.ndarray

    @classmethod
    def untrained(cls, features: np.ndarray, kinds: int, rng: np.random.Generator) -> "Network":
        """A random network that whitens `features` (F, N)."""
        spread = features.std(1) + 1e-3
        values, vectors = np.linalg.eigh(np.cov(features / spread[:, None]))
        whitening = vectors / np.sqrt(values + WHITENING_FLOOR) @ vectors.T / spread[:, None]
        sizes = (len(features) + kinds, *HIDDEN_UNITS, 2)
        count = sum((a + 1) * b for a, b in zip(sizes, sizes[1:], strict=False))
        network = cls(features.mean(1), whitening.astype(np.float32), kinds, np.zeros(count, np.float32))
        for matrix, _ in network.layers(network.parameters):
            matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
        return network

    def copy(self) -> "Network":
        return replace(self, parameters=self.parameters.copy())

    def layers(self, flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's matrix and bias, as views of `flat`."""
        sizes, out, at = (len(self.centre) + self.kinds, *HIDDEN_UNITS, 2), [], 0
        for a, b in zip(sizes, sizes[1:], strict=False):
            out.append((flat[at : at + a * b].reshape(a, b), flat[at + a * b : at + (a + 1) * b]))
            at += (a + 1) * b
        return out

    def inputs(self, features: np.ndarray, kind: int | np.ndarray) -> np.ndarray:
        """Training inputs from features (F, N). A `kind` of -1 is an object of any kind."""
        out = np.empty((features.shape[1], len(self.centre) + self.kinds), np.float32)
        out[:, : len(self.centre)] = (features.T - self.centre) @ self.whitening
        out[:, len(self.centre) :] = np.reshape(kind, (-1, 1)) == np.arange(self.kinds)
        return out

    def logits(self, features: np.ndarray, kind: int) -> np.ndarray:
        """The two log-odds (2, N) of features (F, N)."""
        (first, bias), *rest = self.layers(self.parameters)
        matrix = self.whitening @ first[: len(self.centre)]
        bias = bias - self.centre @ matrix + (first[len(self.centre) + kind] if kind >= 0 else 0)
        out = np.empty((features.shape[1], 2), np.float32)
        for start in range(0, len(out), CHUNK):
            out[start : start + CHUNK] = _forward(
                [(matrix, bias), *rest], features[:, start : start + CHUNK].T
            )[-1]
        return out.T

    def gradient(self, batch: Samples) -> np.ndarray:
        """The gradient of the mean weighted cross-entropy with respect to `parameters`."""
        layers, out = self.layers(self.parameters), np.empty_like(self.parameters)
        values = _forward(layers, batch.inputs)
        error = (sigmoid(values[-1]) - batch.targets) * batch.weights / len(batch)
        ones = np.ones(len(batch), np.float32)
        for depth, (matrix, bias) in reversed(list(enumerate(self.layers(out)))):
            np.matmul(values[depth].T, error, out=matrix)
            np.matmul(ones, error, out=bias)
            if depth:
                error = error @ layers[depth][0].T
                error *= values[depth] > 0
        return out


def _forward(layers: list[tuple[np.ndarray, np.ndarray]], inputs: np.ndarray) -> list[np.ndarray]:
    """The input and each layer's output."""
    values = [inputs]
    for depth, (matrix, bias) in enumerate(layers, 1):
        out = values[-1] @ matrix
        out += bias
        values.append(np.maximum(out, np.zeros_like(bias), out=out) if depth < len(layers) else out)
    return values


class Adam:
    """Kingma and Ba's optimiser with decoupled weight decay. It changes the network in place."""

    def __init__(self, network: Network, decay: float = 0.0) -> None:
        self.network, self.decay, self.steps = network, decay, 0
        self.momentum, self.power = np.zeros_like(network.parameters), np.zeros_like(network.parameters)

    def step(self, batch: Samples, rate: float) -> None:
        gradient = self.network.gradient(batch) + np.float32(1e-12)  # no denormal averages
        self.steps += 1
        self.momentum += (gradient - self.momentum) * max(0.1, 1 / self.steps)
        self.power += (gradient * gradient - self.power) * max(0.01, 1 / self.steps)
        parameters = self.network.parameters
        parameters -= rate * (self.momentum / (np.sqrt(self.power) + 1e-6) + self.decay * parameters)
