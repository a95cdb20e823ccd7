"""SAM 2's image encoder, Hiera (Ryali et al., 2023) and its neck, arranged for speed on a CPU.

It computes what transformers' `vision_encoder` does, from the same weights. Tokens stay (H, W, C)
throughout, no linear layer sees the padding of the attention windows, layers that follow one another
with nothing between them are multiplied out, and the large ones may run in 8 bits.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import torch
from torch.nn import functional

from ...runtime.threads import checkpoint
from .int8 import Int8Linear

Layer = Callable[[torch.Tensor], torch.Tensor]
# Blocks before this one stay in floats: they have the least to gain, and their rounding spreads furthest.
FIRST_INT8_BLOCK = 1
# Tokens that pass through the feed-forward layers at once, so that they stay in the CPU's cache.
CHUNK_TOKENS = 1024


class Encoder:
    """Turns (H, W, 3) standardised pixels into the three feature maps of `model`, a Sam2VideoModel."""

    def __init__(self, model: Any, attention: torch.dtype = torch.float32) -> None:
        self._backbone, neck, decoder = (
            model.vision_encoder.backbone,
            model.vision_encoder.neck,
            model.mask_decoder,
        )
        self._blocks = [_Block(block, attention) for block in self._backbone.blocks]
        self._necks = [
            _pointwise(neck.convs[3], decoder.conv_s0),
            _pointwise(neck.convs[2], decoder.conv_s1),
            _pointwise(neck.convs[1]),
            _pointwise(neck.convs[0]),
        ]
        self._positions = lru_cache(8)(self._make_positions)

    def __call__(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        """(1, 32, H/4, W/4), (1, 64, H/8, W/8) and (1, 256, H/16, W/16)."""
        tokens = self._backbone.patch_embed(pixels[None].permute(0, 3, 1, 2))[0]
        tokens = tokens + self._positions(*tokens.shape[:2])
        maps: list[torch.Tensor] = []
        for number, block in enumerate(self._blocks):
            checkpoint()
            tokens = block(tokens)
            if number in self._backbone.stage_ends:
                maps.append(self._necks[len(maps)](tokens))
        coarsest = maps.pop()
        maps[-1] += coarsest.repeat_interleave(2, 0).repeat_interleave(2, 1)
        return [values.permute(2, 0, 1)[None].contiguous() for values in maps]

    def quantise(self, example: torch.Tensor) -> None:
        """Turns the large layers to 8 bits, each tuned to what it is given when `example` is encoded."""

        def replace(layers: list[Layer], index: int, layer: Any, tokens: torch.Tensor) -> torch.Tensor:
            layers[index] = Int8Linear(layer, tokens)
            return layers[index](tokens)

        for block in self._blocks[FIRST_INT8_BLOCK:]:
            for index, layer in enumerate(block.layers):
                block.layers[index] = partial(replace, block.layers, index, layer)
        self(example)

    def _make_positions(self, rows: int, columns: int) -> torch.Tensor:
        smooth = functional.interpolate(self._backbone.pos_embed, (rows, columns), mode="bicubic")
        tile = self._backbone.pos_embed_window
        tiled = tile.tile(rows // tile.shape[2], columns // tile.shape[3])
        return (smooth + tiled)[0].permute(1, 2, 0).contiguous()


class _Block:
    """Attention within windows, or over all tokens, and then two feed-forward layers."""

    def __init__(self, block: Any, attention: torch.dtype) -> None:
        self._block, self._dtype = block, attention
        self.layers: list[Layer] = [block.attn.qkv, block.attn.proj, block.mlp.proj_in, block.mlp.proj_out]
        # The first block of a stage halves the grid and widens the tokens.
        self._skip = block.proj if block.query_stride else None

    def __call__(self, tokens: torch.Tensor) -> torch.Tensor:
        qkv, merge, widen, narrow = self.layers
        normal = self._block.layer_norm1(tokens)
        if self._skip:
            tokens = _pooled(self._skip(normal))
        attended = self._attend(qkv(normal))[: tokens.shape[0], : tokens.shape[1]]
        tokens = merge(attended).add_(tokens)
        rows = tokens.view(-1, tokens.shape[-1])
        for part in rows.split(CHUNK_TOKENS) if rows.is_cpu else [rows]:
            part += narrow(functional.gelu(widen(self._block.layer_norm2(part))))
        return tokens

    def _attend(self, qkv: torch.Tensor) -> torch.Tensor:
        rows, columns, width = qkv.shape
        side, heads = self._block.window_size, self._block.attn.num_attention_heads
        down, across = (-(-rows // side), -(-columns // side)) if side else (1, 1)
        if side and (rows % side or columns % side):
            # The model pads its input with zeros, of which the layer makes its bias.
            padded = self._block.attn.qkv.bias.expand(down * side, across * side, width).clone()
            padded[:rows, :columns] = qkv
            qkv = padded
        query, key, value = qkv.to(self._dtype).chunk(3, dim=-1)
        query = _pooled(query) if self._skip else query

        def windows(values: torch.Tensor) -> torch.Tensor:
            cut = values.unflatten(0, (down, -1)).unflatten(2, (across, -1)).transpose(1, 2)
            return cut.reshape(down * across, -1, heads, width // 3 // heads).transpose(1, 2)

        out = functional.scaled_dot_product_attention(windows(query), windows(key), windows(value))
        out = out.transpose(1, 2).reshape(down, across, len(query) // down, -1, width // 3)
        return out.transpose(1, 2).reshape(query.shape).float()


def _pooled(tokens: torch.Tensor) -> torch.Tensor:
    """The maximum of each 2 by 2 tokens."""
    rows = torch.maximum(tokens[::2], tokens[1::2])
    return torch.maximum(rows[:, ::2], rows[:, 1::2])


def _pointwise(first: Any, second: Any = None) -> Layer:
    """A 1 by 1 convolution, or two in a row, as one linear layer."""
    weight, bias = first.weight.flatten(1), first.bias
    if second is not None:
        weight, bias = second.weight.flatten(1) @ weight, second.weight.flatten(1) @ bias + second.bias
    return lambda tokens: functional.linear(tokens, weight, bias)
