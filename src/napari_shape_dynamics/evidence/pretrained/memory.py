"""SAM 2's memory of an object, for windows of any shape (Ravi et al. 2024, section 4).

Two things depart from the paper, both for speed. Far from the object a memory keeps one token in four,
which counts four times. And attention averages a memory's 64 features before they are projected to 256,
not after, which gives the same answer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from .network import Encoding, Network

TOKEN = 16  # pixels of the window along a token's side
NEAR = 1  # tokens round the object that are all kept
THINNING = 2  # farther out, one token is kept in this many along each axis
POINTER_PERIOD = 10_000  # of the slowest sine that encodes a pointer's age


@dataclass(frozen=True, eq=False)
class Memory:
    """One frame with the object's outline, as N tokens.

    Attributes
    ----------
    features, positions : (N, 64) tensors
        What each token holds, and the encoding of its place.
    places : (N, 2) tensor
        Its column and row, counted from the window's centre.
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
        _places(network, encoding)[kept.flatten()],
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


@torch.inference_mode()
def attend(
    network: Network,
    encoding: Encoding,
    memories: Sequence[tuple[int, Memory]],
    pointers: Sequence[tuple[int, torch.Tensor]],
) -> torch.Tensor:
    """`encoding.coarse`, conditioned on the object's past.

    Each memory and pointer comes with its age: 1 for the latest, and 0 for the memory of a painted frame.
    """
    model, attention = network.model, network.model.memory_attention
    ages = model.memory_temporal_positional_encoding[:, 0, 0]
    pointed, pointer_positions = _pointer_tokens(network, pointers)
    values = torch.cat([memory.features for _, memory in memories] + [pointed])
    keys = values + torch.cat([m.positions + ages[age - 1] for age, m in memories] + [pointer_positions])
    # Pointers have no place, so they are not turned.
    places = torch.cat([m.places for _, m in memories] + [torch.zeros_like(pointed[:, :2])])
    bias = torch.cat([m.log_counts for _, m in memories] + [torch.zeros_like(pointed[:, 0])])
    here, there = _turns(network, _places(network, encoding)), _turns(network, places)

    x = (encoding.coarse + 0.1 * encoding.positions)[0].flatten(1).T
    for layer in attention.layers:
        own, cross, y = layer.self_attn, layer.cross_attn_image, layer.layer_norm1(x)
        scores = _turned(own.q_proj(y), here * own.scaling) @ _turned(own.k_proj(y), here).T
        x = x + own.o_proj(scores.softmax(1) @ own.v_proj(y))
        queries = _turned(cross.q_proj(layer.layer_norm2(x)), here * cross.scaling)
        scores = torch.addmm(bias, queries, _turned(cross.k_proj(keys), there).T)
        x = x + cross.o_proj(cross.v_proj(scores.softmax(1) @ values))
        x = x + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(x))))
    return attention.layer_norm(x).T.reshape(encoding.coarse.shape)


def _places(network: Network, encoding: Encoding) -> torch.Tensor:
    rows, columns = np.indices(encoding.coarse.shape[2:]).reshape(2, -1)
    return network.tensor(np.stack([columns, rows], axis=1))


def _turns(network: Network, places: torch.Tensor) -> torch.Tensor:
    """The rotary position encoding of `places`, as a unit complex number for each pair of features."""
    cos, sin = network.model.memory_attention.rotary_emb(places, places)
    return torch.complex(cos[0, :, ::2], sin[0, :, ::2])


def _turned(features: torch.Tensor, turns: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(torch.view_as_complex(features.unflatten(1, (-1, 2))) * turns).flatten(1)


def _pointer_tokens(
    network: Network, pointers: Sequence[tuple[int, torch.Tensor]]
) -> tuple[torch.Tensor, torch.Tensor]:
    """The pointers cut into tokens as long as a memory's, and the encoding of their ages."""
    model = network.model
    half = model.hidden_dim // 2
    ages = np.array([age for age, _ in pointers]) / (model.config.max_object_pointers_in_encoder - 1)
    phases = ages[:, None] / POINTER_PERIOD ** (2 * (np.arange(half) // 2) / half)
    sines = network.tensor(np.hstack([np.sin(phases), np.cos(phases)]))
    positions = model.temporal_positional_encoding_projection_layer(sines)
    tokens = torch.stack([pointer for _, pointer in pointers]).reshape(-1, model.mem_dim)
    return tokens, positions.repeat_interleave(model.hidden_dim // model.mem_dim, dim=0)
