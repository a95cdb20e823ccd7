"""Carries one object from frame to frame with SAM 2's memory, on a window that follows it."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from ...data.patch import Patch
from ...shapes.binning import Frame
from ...shapes.raster import sigmoid
from .attention import shared_attention
from .memory import Memory, memorise, pointer_of, pointer_of_mask
from .network import Encoding, Network
from .window import MAX_LOGIT, Candidate, Window, resampled

# Frames that are remembered in full, and by their object pointer alone. The paper keeps 6 and 16; each of
# the first kind costs time in every frame.
RECENT_MEMORIES, RECENT_POINTERS = 2, 15


@dataclass(frozen=True, eq=False)
class Reference:
    """What the network keeps of the known outline in one `frame`."""

    frame: int
    memory: Memory
    pointer: Any


@dataclass(frozen=True, eq=False)
class Answer:
    """The network's three `candidates` for a window, and the log-odds that the object is in it at all."""

    window: Window
    encoding: Encoding
    candidates: tuple[Candidate, ...]
    presence: float


@contextmanager
def running(lock: threading.Lock, cores: int) -> Iterator[None]:
    """Gives the network `cores` threads, or all if that is 0, while it holds `lock`."""
    with lock:
        before = torch.get_num_threads()
        torch.set_num_threads(min(cores or before, before))
        try:
            yield
        finally:
            torch.set_num_threads(before)


def reference_of(network: Network, frame: Frame, window: Window, patch: Patch) -> Reference:
    """`patch`, in the frame's own pixels, as the network remembers it."""
    encoding = network.encode(window.picture(frame))
    mask = resampled(patch.within(frame.binning.pixels(window.box)), window.shape) >= 0.5
    return Reference(
        frame.number, memorise(network, encoding, mask), pointer_of_mask(network, encoding, mask)
    )


class Propagator:
    """The network's memory of one object: its `references`, and a fixed number of recent frames.

    The network runs only within `turn()`.
    """

    def __init__(
        self, network: Network, references: Sequence[Reference], turn: Callable[[], AbstractContextManager]
    ) -> None:
        self._network, self._references, self._turn = network, references, turn
        self._memories: deque[Memory] = deque(maxlen=RECENT_MEMORIES)
        self._pointers: deque[Any] = deque(maxlen=RECENT_POINTERS)

    def ask(self, frame: Frame, window: Window) -> Answer:
        """Looks for the object in a window of a frame."""
        memories = [(0, known.memory) for known in self._references] + list(enumerate(self._memories, 1))
        pointers = [(abs(frame.number - known.frame), known.pointer) for known in self._references]
        pointers += enumerate(self._pointers, 1)
        network, picture = self._network, window.picture(frame)
        with self._turn():
            encoding = network.encode(picture)
            conditioned = shared_attention(network)(encoding, memories, pointers)
            masks = network.decode(encoding, conditioned=conditioned)
        candidates = [
            Candidate(window.box, window.to_bins(logit.clip(-MAX_LOGIT, MAX_LOGIT)), float(quality), token)
            for logit, quality, token in zip(masks.logits, masks.quality, masks.tokens, strict=True)
        ]
        return Answer(window, encoding, tuple(candidates), masks.presence)

    def remember(self, answer: Answer, chosen: Candidate) -> None:
        """Takes note that the object was the `chosen` one of the candidates in `answer`."""
        probability = sigmoid(resampled(chosen.logit, answer.window.shape))
        with self._turn():
            self._memories.appendleft(memorise(self._network, answer.encoding, probability))
            self._pointers.appendleft(pointer_of(self._network, chosen.token))
