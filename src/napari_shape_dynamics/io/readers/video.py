"""Video and GIF in, with exact access to any frame and the time at which it is shown."""

import bisect
import os
from collections import OrderedDict
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import av
import numpy as np

from ...data.limits import check_size
from ...data.source import Calibration, Source
from ...runtime.threads import checkpoint
from ..lazy import LazyArray
from .series import Request, Series, in_order, only

# Decoded frames that are kept, so that going backwards does not decode from a key frame at each step.
CACHE_BYTES = 2**27
# Colours that differ from grey by no more than this many levels of 255 are rounding error.
GREY_TOLERANCE = 2
MATROSKA_SEGMENT, GIF_END = b"\x18\x53\x80\x67", b";"


def contents(request: Request) -> list[Series]:
    return only(partial(_source, request))


def _source(request: Request) -> Source:
    """Grey that is stored as colour comes back as grey. Values of more than 8 bits are the stored ones."""
    path, name = request.path, request.name
    video = _Video(request.stack.enter_context(_container(path)), path)
    stream, first = video.stream, video.frame(0)
    check_size(name, len(video), (first.height, first.width))
    if request.labels and len(video) == 1 and stream.container.format.name == "gif":
        from . import pictures

        return pictures.contents(request)[0].open()  # for the numbers of its palette
    grey = _is_grey(path, path.stat().st_size, path.stat().st_mtime_ns)
    bits = max(part.bits for part in first.format.components)
    swapped, rows, columns = _orientation(first)

    def read(t: int) -> np.ndarray:
        frame = video.frame(t)
        if (frame.height, frame.width) != (first.height, first.width):
            raise ValueError(f"frame {t} differs in size from the first")
        pixels = _pixels(frame, grey, bits)
        return (pixels.swapaxes(0, 1) if swapped else pixels)[::rows, ::columns]

    example = read(0)
    data = LazyArray.of_blocks(name, in_order((len(video),)), example.shape, example.dtype, read)
    rate = stream.average_rate or stream.guessed_rate
    calibration: Calibration = {"T": (float(1 / rate) if rate else 0, "second")}
    calibration["Y" if swapped else "X"] = float(stream.sample_aspect_ratio or 1), None
    return Source(data, name, "TYX" if grey else "TYXC", calibration, times=video.times())


def _container(path: Path) -> av.container.InputContainer:
    return av.open(f"file:{path}")  # or a colon in the name would start a URL


def _pixels(frame: av.VideoFrame, grey: bool, bits: int) -> np.ndarray:
    if bits > 8 and grey and not frame.format.is_rgb:
        return _plane(frame, 0).astype(np.uint16)
    layout = f"gbrp{bits}le" if bits > 8 else "gray" if grey else "rgb24"
    pixels = frame.to_ndarray(format=layout, src_color_range=frame.color_range, dst_color_range="JPEG")
    return pixels[..., 1] if grey and bits > 8 else pixels


def _plane(frame: av.VideoFrame, number: int) -> np.ndarray:
    """The stored values of a format that keeps each component in a plane of its own."""
    plane, deep = frame.planes[number], frame.format.components[0].bits > 8
    dtype = (">u2" if frame.format.is_big_endian else "<u2") if deep else "u1"
    return np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width]


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """How players show it: whether rows and columns are swapped, and then the step along each."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
    swapped = abs(b) > abs(a)
    return swapped, -1 if (b if swapped else d) < 0 else 1, -1 if (c if swapped else a) < 0 else 1


@lru_cache
def _is_grey(path: Path, size: int, modified: int) -> bool:
    """Whether no frame has any colour. `size` and `modified` make a changed file a new question."""
    with _container(path) as container:
        for frame in container.decode(video=0):
            checkpoint()
            layout = frame.format
            if len(layout.components) < 3 and not layout.has_palette:
                return True
            if layout.is_rgb or len(frame.planes) < 3:
                red, green, blue = np.moveaxis(frame.to_ndarray(format="rgb24").astype(np.int16), -1, 0)
                chroma, level, neutral = [red - green, blue - green], 1, 0
            else:
                level = 2 ** (layout.components[0].bits - 8)
                chroma, neutral = [_plane(frame, 1), _plane(frame, 2)], 128 * level
            if any(
                max(int(c.max()) - neutral, neutral - int(c.min())) > GREY_TOLERANCE * level for c in chroma
            ):
                return False
    return True


def _lacks_its_end(path: Path, container: str) -> bool:
    """Whether a Matroska file is shorter than it says, or a GIF has no last byte. FFmpeg lets both pass."""
    with path.open("rb") as file:
        head, size = file.read(256), file.seek(0, os.SEEK_END)
        if container == "gif":
            file.seek(max(size - 256, 0))
            return not file.read().rstrip(b"\0\r\n").endswith(GIF_END)
    if "matroska" not in container or MATROSKA_SEGMENT not in head:
        return False
    start = head.index(MATROSKA_SEGMENT) + len(MATROSKA_SEGMENT)
    width = 9 - head[start].bit_length()
    unknown = 2 ** (7 * width) - 1  # as a live recording leaves it
    length = int.from_bytes(head[start : start + width]) & unknown
    return length != unknown and size < start + width + length


class _Video:
    """The frames of a file's first video stream, in the order in which they are shown."""

    def __init__(self, container: av.container.InputContainer, path: Path) -> None:
        self._container = container
        if not container.streams.video:
            raise ValueError("it has no video")
        self.stream = stream = container.streams.video[0]
        codec = stream.codec_context
        packets = [
            (p.pts, p.dts, p.is_keyframe, p.is_discard, p.is_corrupt)
            for p in container.demux(stream)
            if p.size
        ]
        shown = [pts for pts, _, _, discarded, _ in packets if not discarded]
        self._length = len(shown)
        self._stamps = sorted({pts for pts in shown if pts is not None})
        if (
            not shown
            or packets[-1][-1]
            or self._cut_short(len(packets))
            or _lacks_its_end(path, container.format.name)
        ):
            raise ValueError("it ends before its last frame")
        # AVI does not record when reordered frames are shown, so those are counted from the start.
        reordered = container.format.name == "avi" and codec.has_b_frames
        self._stamped = len(self._stamps) == len(shown) and not reordered
        self._start = min(stamp for stamp in (*packets[0][:2], 0) if stamp is not None)
        keys = [pts for pts, _, key, _, _ in packets if key and self._stamped]
        self._keys = sorted({0, *(bisect.bisect_left(self._stamps, pts) for pts in keys if pts is not None)})
        self._cache: OrderedDict[int, av.VideoFrame] = OrderedDict()
        self._room = max(2, CACHE_BYTES // max(1, 3 * codec.width * codec.height))
        self._decoded: Iterator[av.VideoFrame] = iter(())
        self._next = self._length

    def __len__(self) -> int:
        return self._length

    def times(self) -> np.ndarray | None:
        """When each frame is shown, in seconds. Stamps that only round a steady rate are evened out."""
        if not (self._stamped and self.stream.time_base):
            return None
        tick, rate = float(self.stream.time_base), self.stream.guessed_rate
        times = (np.array(self._stamps) - self._stamps[0]) * tick
        if rate and np.abs(times - np.arange(len(times)) / float(rate)).max() < min(tick, 0.5 / rate):
            return np.arange(len(times)) / float(rate)
        return times

    def _cut_short(self, packets: int) -> bool:
        """Whether the header promises more. Frames that a camera dropped leave gaps in the time stamps."""
        stream, container = self.stream, self._container
        if not (self._stamps and stream.average_rate and stream.time_base):
            return packets < stream.frames
        spanned = 1 + (self._stamps[-1] - min(self._stamps[0], 0)) * stream.time_base * stream.average_rate
        if stream.frames:
            return packets < stream.frames and (container.format.name != "avi" or spanned < stream.frames)
        return False

    def frame(self, t: int) -> av.VideoFrame:
        if t not in self._cache:
            key = bisect.bisect_right(self._keys, t) - 1
            if not self._keys[key] <= self._next <= t:
                self._seek(key)
            # Some containers seek to a later place than asked, so try the key frames before.
            while not self._decode_to(t):
                if key < 0:
                    raise ValueError(f"frame {t} cannot be decoded")
                key = key - 1 if key and self._next > t else -1
                self._seek(max(key, 0))
        return self._cache[t]

    def _seek(self, key: int) -> None:
        self._next = self._keys[key]
        self._container.seek(self._stamps[self._next] if key else self._start, stream=self.stream)
        self._decoded = self._container.decode(self.stream)

    def _decode_to(self, t: int) -> bool:
        for frame in self._decoded:
            stamped = self._stamped and frame.pts is not None
            number = bisect.bisect_left(self._stamps, frame.pts or 0) if stamped else self._next
            self._next = number + 1
            self._cache[number] = frame
            self._cache.move_to_end(number)
            if len(self._cache) > self._room:
                self._cache.popitem(last=False)
            if number >= t:
                return number == t
        self._next = self._length
        return False
