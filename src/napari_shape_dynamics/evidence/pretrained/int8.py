"""Linear layers in 8-bit integers, which x86 processors multiply about twice as fast as floats."""

import numpy as np
import torch

from ...runtime.kernels import kernel

MAX_LEVEL = 127


def int8_is_faster(device: torch.device) -> bool:
    """True for an x86 CPU with AVX2, for which torch has oneDNN's integer kernels."""
    capable = torch.cpu.get_capabilities().get("avx2", False) and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and capable and hasattr(torch.ops.onednn, "qlinear_pointwise")


@kernel
def _quantise(
    rows: np.ndarray, mean: np.ndarray, gain: np.ndarray, levels: np.ndarray, steps: np.ndarray
) -> None:
    """Each row of `(rows - mean) * gain` as `step * (level - 128)`."""
    row, largest = np.empty(rows.shape[1], np.float32), np.empty(1, np.int32)
    bits = row.view(np.int32)  # sizes are compared as integers, because that loop vectorises
    for r in range(len(rows)):
        for c in range(len(row)):
            row[c] = (rows[r, c] - mean[c]) * gain[c]
        top = np.int32(0)
        for c in range(len(row)):
            top = max(top, np.int32(bits[c] & 0x7FFFFFFF))
        largest[0] = top
        steps[r] = max(largest.view(np.float32)[0], np.float32(1e-12)) / np.float32(MAX_LEVEL)
        per_step = np.float32(1) / steps[r]
        for c in range(len(row)):
            levels[r, c] = np.uint8(np.int32(row[c] * per_step + np.float32(128.5)))


@kernel
def _restore(products: np.ndarray, steps: np.ndarray, bias: np.ndarray) -> None:
    for r in range(len(products)):
        step = steps[r]
        for c in range(products.shape[1]):
            products[r, c] = products[r, c] * step + bias[c]


class Int8Linear:
    """A stand-in for `layer` on the CPU, for inputs like the (..., C) tokens `example`.

    Each token and each output channel has a scale of its own, so that an outlier blurs no others. The
    inputs are centred, and share their range evenly with the weights (SmoothQuant; Xiao et al., 2023).
    """

    def __init__(self, layer: torch.nn.Linear, example: torch.Tensor) -> None:
        spread, mean = torch.std_mean(example.reshape(-1, example.shape[-1]), dim=0)
        gain = ((layer.weight.norm(dim=0) + 1e-6) / (spread + spread.mean() + 1e-6)).sqrt()
        weight = layer.weight / gain
        # Without VNNI instructions, the products of neighbouring weights are summed in 16 bits. Bounding
        # each pair's sum, as well as each weight, keeps those from overflowing.
        largest = torch.maximum(
            weight.abs().amax(dim=1), (weight[:, ::2] + weight[:, 1::2]).abs().amax(dim=1)
        )
        self._scales = largest.clamp(min=1e-12) / MAX_LEVEL
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._scales[:, None]).round().char(), None)
        self._mean, self._gain, self._bias = mean.numpy(), gain.numpy(), layer(mean).numpy()

    def __call__(self, tokens: torch.Tensor) -> torch.Tensor:
        rows = tokens.reshape(-1, tokens.shape[-1]).contiguous().numpy()
        levels, steps = torch.empty(rows.shape, dtype=torch.uint8), np.empty(len(rows), np.float32)
        _quantise(rows, self._mean, self._gain, levels.numpy(), steps)
        weights = self._packed, self._scales, self._zeros
        products = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        _restore(products.numpy(), steps, self._bias)
        return products.view(*tokens.shape[:-1], -1)
