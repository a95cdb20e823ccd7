"""SAM 2's memory attention for windows of any shape, arranged for speed on a CPU.

It computes what transformers' `memory_attention` does, from the same weights. A memory's 64 features are
averaged before they are projected to 256, not after, and the large layers may run in 8 bits.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from ...runtime.threads import checkpoint
from .int8 import Int8Linear, int8_is_faster
from .memory import Memory, memorise, places_of, pointer_of_mask
from .network import Encoding, Network, dead_leaves

POINTER_PERIOD = 10_000  # of the slowest sine that encodes a pointer's age


class Attention:
    """Conditions a window's encoding on an object's past. Threads may share it."""

    def __init__(self, network: Network, int8: bool) -> None:
        self._network, self._int8 = network, int8
        self._quantised: dict[Any, Int8Linear] = {}
        if int8:  # each layer is tuned to what it is first given, so that is always the same
            card = dead_leaves()
            encoding, mask = network.encode(card), card[..., 0] > card[..., 0].mean()
            self(
                encoding,
                [(0, memorise(network, encoding, mask))],
                [(1, pointer_of_mask(network, encoding, mask))],
            )

    @torch.inference_mode()
    def __call__(
        self,
        encoding: Encoding,
        memories: Sequence[tuple[int, Memory]],
        pointers: Sequence[tuple[int, torch.Tensor]],
    ) -> torch.Tensor:
        """`encoding.coarse` after attention.

        Each memory and pointer comes with its age: 1 for the latest, and 0 for the memory of a painted frame.
        """
        network, model, linear = self._network, self._network.model, self._linear
        ages = model.memory_temporal_positional_encoding[:, 0, 0]
        pointed, pointer_positions = _pointer_tokens(network, pointers)
        values = torch.cat([memory.features for _, memory in memories] + [pointed])
        keys = values + torch.cat([m.positions + ages[age - 1] for age, m in memories] + [pointer_positions])
        # Pointers have no place, so they are not turned.
        places = torch.cat([m.places for _, m in memories] + [torch.zeros_like(pointed[:, :2])])
        bias = torch.cat([m.log_counts for _, m in memories] + [torch.zeros_like(pointed[:, 0])])
        here, there = _turns(network, places_of(network, encoding)), _turns(network, places)

        x = (encoding.coarse + 0.1 * encoding.positions)[0].flatten(1).T.contiguous()
        for layer in model.memory_attention.layers:
            checkpoint()
            own, cross, y = layer.self_attn, layer.cross_attn_image, layer.layer_norm1(x)
            queries = _turned(linear(own.q_proj, y), here * own.scaling)
            scores = queries @ _turned(linear(own.k_proj, y), here).T
            x += linear(own.o_proj, scores.softmax(1) @ linear(own.v_proj, y))
            queries = _turned(linear(cross.q_proj, layer.layer_norm2(x)), here * cross.scaling)
            scores = torch.addmm(bias, queries, _turned(cross.k_proj(keys), there).T)
            x += linear(cross.o_proj, cross.v_proj(scores.softmax(1) @ values))
            x += linear(layer.linear2, layer.activation(linear(layer.linear1, layer.layer_norm3(x))))
        return model.memory_attention.layer_norm(x).T.reshape(encoding.coarse.shape)

    def _linear(self, layer: Any, tokens: torch.Tensor) -> torch.Tensor:
        if self._int8 and layer not in self._quantised:
            self._quantised[layer] = Int8Linear(layer, tokens)
        return self._quantised.get(layer, layer)(tokens)


@lru_cache(1)
def shared_attention(network: Network) -> Attention:
    """The fastest attention for the network's device."""
    return Attention(network, int8_is_faster(network.device))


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
