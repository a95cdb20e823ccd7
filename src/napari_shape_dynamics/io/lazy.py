"""An array whose pixels stay in their file until they are asked for."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..data.axes import Shape
from .failures import reading

Index = tuple[int | slice, ...]


class LazyArray:
    """A thread-safe, read-only array that `fetch` serves, given an integer or slice for each axis."""

    def __init__(self, name: object, shape: Shape, dtype: Any, fetch: Callable[[Index], Any]) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype).newbyteorder("=")
        self.ndim, self.size = len(shape), math.prod(shape)
        self._name, self._fetch, self._lock = name, fetch, threading.Lock()

    @classmethod
    def of_blocks(
        cls, name: object, leading: Shape, block: Shape, dtype: Any, read: Callable[[int], np.ndarray]
    ) -> "LazyArray":
        """Of shape `leading + block`, where `read(n)` gives block n in row-major order."""

        def fetch(index: Index) -> np.ndarray:
            outer, inner = index[: len(leading)], index[len(leading) :]
            numbers = np.zeros((), int)
            for length, at in zip(leading, outer, strict=True):
                numbers = np.add.outer(numbers * length, range(length)[at])
            if not numbers.ndim:
                return read(int(numbers)).reshape(block)[inner]
            out = np.empty(numbers.shape + np.broadcast_to(0, block)[inner].shape, dtype)
            for at_block, number in np.ndenumerate(numbers):
                out[at_block] = read(int(number)).reshape(block)[inner]
            return out

        return cls(name, leading + block, dtype, fetch)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        gap = next((i for i, at in enumerate(key) if at is Ellipsis), len(key))
        head, tail = key[:gap], key[gap + 1 :]
        index = (*head, *[slice(None)] * (self.ndim - len(head) - len(tail)), *tail)
        index = tuple(
            at if isinstance(at, slice) else range(n)[at] for at, n in zip(index, self.shape, strict=True)
        )
        with self._lock, reading(self._name):
            return np.asarray(self._fetch(index), self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[...], dtype)
