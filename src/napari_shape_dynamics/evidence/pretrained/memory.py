"""SAM 2's memory of an object in one window (Ravi et al., 2024).

For speed, it keeps only one token in four far from the object, which then counts four times.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from .network import Encoding, Network

TOKEN = 16  # pixels of the window along a token's side
NEAR = 1  # tokens round the object that are all kept
THINNING = 2  # farther out, one token is kept in this many along each axis


@dataclass(frozen=True, eq=False)
class Memory:
    """One frame with the object's outline, as N tokens.

    Attributes
    ----------
    features, positions : (N, 64) tensors
        What each token holds, and the encoding of its place.
    places : (N, 2) tensor
        Its column and row.
    log_counts : (N,) tensor
        The logarithm of the number of tokens that it stands for.
    """

    features: torch.Tensor
    positions: torch.Tensor
    places: torch.Tensor
    log_counts: torch.Tensor


@torch.inference_mode()
def memorise(network: Network, encoding: Encoding, probability: np.ndarray) -> Memory:
    """The memory of a window in which the object has this (H, W) `probability`."""
    config, inside = network.model.config, network.tensor(probability)[None, None]
    scaled = inside * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
    features, positions = network.model.memory_encoder(encoding.coarse, scaled)
    near = functional.max_pool2d(functional.max_pool2d(inside, TOKEN), 2 * NEAR + 1, 1, NEAR)[0, 0] > 0.5
    kept = near.clone()
    kept[::THINNING, ::THINNING] = True
    return Memory(
        features[0, :, kept].T.contiguous(),
        positions[0, :, kept].T.contiguous(),
        places_of(network, encoding)[kept.flatten()],
        torch.where(near[kept], 0.0, 2 * math.log(THINNING)),
    )


@torch.inference_mode()
def pointer_of(network: Network, token: torch.Tensor) -> torch.Tensor:
    """The object pointer, (256,), which sums up the mask that the decoder made from `token`."""
    return network.model.object_pointer_proj(token)


@torch.inference_mode()
def pointer_of_mask(network: Network, encoding: Encoding, mask: np.ndarray) -> torch.Tensor:
    """The object pointer of a known (H, W) `mask`."""
    prompt = network.model.mask_downsample(network.tensor(mask)[None, None])[0, 0].cpu().numpy()
    masks = network.decode(encoding, mask=prompt, several=False, conditioned=encoding.coarse)
    return pointer_of(network, masks.tokens[0])


def places_of(network: Network, encoding: Encoding) -> torch.Tensor:
    """The column and row of each token of a window."""
    rows, columns = np.indices(encoding.coarse.shape[2:]).reshape(2, -1)
    return network.tensor(np.stack([columns, rows], axis=1))
