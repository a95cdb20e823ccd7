"""An array whose pixels stay in their file until they are asked for."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..data.axes import Shape
from ..errors import InputError
from .failures import unreadable

Index = tuple[int | slice, ...]
ALL = slice(None)


class LazyArray:
    """A thread-safe, read-only array that `fetch` serves, given an integer or slice for each axis."""

    def __init__(self, name: object, shape: Shape, dtype: Any, fetch: Callable[[Index], Any]) -> None:
        self.shape, self.dtype = tuple(map(int, shape)), np.dtype(dtype).newbyteorder("=")
        self.ndim, self.size = len(shape), math.prod(self.shape)
        self._name, self._fetch, self._lock = name, fetch, threading.Lock()

    @classmethod
    def of_blocks(
        cls, name: object, numbers: np.ndarray, block: Shape, dtype: Any, read: Callable[[int], np.ndarray]
    ) -> "LazyArray":
        """Of shape `numbers.shape + block`, with the block `read(n)` wherever `numbers` has n."""

        def fetch(index: Index) -> np.ndarray:
            wanted, inner = numbers[index[: numbers.ndim]], index[numbers.ndim :]
            if wanted.size == 1:
                return read(wanted.item()).reshape(block)[(None,) * wanted.ndim + inner]
            out = np.empty(wanted.shape + np.broadcast_to(0, block)[inner].shape, dtype)
            for at, number in np.ndenumerate(wanted):
                out[at] = read(int(number)).reshape(block)[inner]
            return out

        return cls(name, numbers.shape + block, dtype, fetch)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        if len(key) != self.ndim or Ellipsis in key:
            gap = key.index(Ellipsis) if Ellipsis in key else len(key)
            head, tail = key[:gap], key[gap + 1 :]
            key = (*head, *[ALL] * (self.ndim - len(head) - len(tail)), *tail)
        index = [at if isinstance(at, slice) else range(n)[at] for at, n in zip(key, self.shape, strict=True)]
        try:
            with self._lock:
                return np.asarray(self._fetch(tuple(index)), self.dtype)
        except InputError:
            raise
        except Exception as error:
            raise unreadable(self._name, error) from error

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[...], dtype)
