"""The network's optimiser: Adam in the eigenbasis of each layer's gradients (SOAP; Vyas et al., 2024).

It needs about half the steps of plain Adam, which it equals until the basis is first turned.
"""

import numpy as np

from ..runtime.threads import checkpoint
from .network import Network, Samples

# Steps between turns of the basis.
TURN_EVERY = 40
# Share of the running averages that each step replaces: of gradients, their squares, and their products.
MOMENTUM, POWER, PRODUCTS = 0.1, 0.02, 0.1


class _Layer:
    def __init__(self, weights: np.ndarray) -> None:
        self.weights, self.momentum, self.power = weights, np.zeros_like(weights), np.zeros_like(weights)
        self.products = [np.zeros((n, n), np.float32) for n in weights.shape]
        self.left, self.right = (np.eye(n, dtype=np.float32) for n in weights.shape)

    def direction(self, gradient: np.ndarray, step: int) -> np.ndarray:
        if step % 4 == 0:
            for product, side in zip(self.products, (gradient, gradient.T), strict=True):
                product += PRODUCTS * (side @ side.T - product)
        if step % TURN_EVERY == 0:
            left, right = (np.linalg.eigh(product)[1] for product in self.products)
            a, b = left.T @ self.left, self.right.T @ right
            self.momentum, self.power = a @ self.momentum @ b, a**2 @ self.power @ b**2
            self.left, self.right = left, right
        turned = self.left.T @ gradient @ self.right + np.float32(1e-12)  # no denormal averages
        self.momentum += (turned - self.momentum) * max(MOMENTUM, 1 / step)
        self.power += (turned * turned - self.power) * max(POWER, 1 / step)
        return self.left @ (self.momentum / (np.sqrt(self.power) + 1e-6)) @ self.right.T


class Optimiser:
    """Changes the network in place, with decoupled weight decay."""

    def __init__(self, network: Network, decay: float = 0.0) -> None:
        self.network, self.decay, self.steps = network, decay, 0
        self.layers = [_Layer(weights) for weights in network.layers]

    def step(self, batch: Samples, rate: float) -> None:
        checkpoint()
        self.steps += 1
        for layer, gradient in zip(self.layers, self.network.gradients(batch), strict=True):
            layer.weights -= rate * (layer.direction(gradient, self.steps) + self.decay * layer.weights)
