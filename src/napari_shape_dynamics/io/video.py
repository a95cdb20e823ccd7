"""Video in, with exact access to any frame."""

import bisect
import weakref
from collections import OrderedDict
from collections.abc import Iterator

import av
import numpy as np

from ..data.limits import check_size
from ..data.source import Calibration, Source
from .lazy import LazyArray

# Decoded frames that are kept, so that going backwards does not decode from a key frame at each step.
CACHE_BYTES = 2**27
# Colour channels that differ by no more than this many levels of 255 are rounding error on grey.
GREY_TOLERANCE = 2
SAMPLED_FRAMES = 5


def open_video(path: str, name: str) -> Source:
    """Grey that is stored as colour comes back as grey."""
    video = _Video(path)
    stream = video.stream
    check_size(name, len(video), (stream.codec_context.height, stream.codec_context.width))
    sampled = np.unique(np.linspace(0, len(video) - 1, SAMPLED_FRAMES).astype(int))
    grey = all(_is_grey(video.frame(t).to_ndarray(format="rgb24")) for t in sampled)
    deep = max(part.bits for part in video.frame(0).format.components) > 8
    layout = ("gray16le" if deep else "gray") if grey else ("rgb48le" if deep else "rgb24")

    def read(t: int) -> np.ndarray:
        frame = video.frame(t)
        if (frame.height, frame.width) != size:
            raise ValueError(f"frame {t} differs in size from the first")
        pixels = frame.to_ndarray(format=layout, src_color_range=frame.color_range, dst_color_range="JPEG")
        return np.rot90(pixels, round(frame.rotation / 90))

    size = video.frame(0).height, video.frame(0).width
    first = read(0)
    data = LazyArray.of_blocks(name, (len(video),), first.shape, first.dtype, read)
    rate = stream.average_rate or stream.guessed_rate
    calibration: Calibration = {"T": (float(1 / rate), "second")} if rate else {}
    return Source(data, name, "TYX" if grey else "TYXC", calibration)


def _is_grey(rgb: np.ndarray) -> bool:
    red, green, blue = np.moveaxis(rgb.astype(np.int16), -1, 0)
    return bool(max(np.abs(red - green).max(), np.abs(blue - green).max()) <= GREY_TOLERANCE)


class _Video:
    """The frames of a file's first video stream, in the order in which they are shown."""

    def __init__(self, path: str) -> None:
        self._container = container = av.open(f"file:{path}")  # or a colon in the name would start a URL
        weakref.finalize(self, container.close)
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
        if not shown or packets[-1][-1] or self._cut_short(len(packets)):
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

    def _cut_short(self, packets: int) -> bool:
        """Whether the header promises more. Frames that a camera dropped leave gaps in the time stamps."""
        stream, container = self.stream, self._container
        if not (self._stamps and stream.average_rate and stream.time_base):
            return packets < stream.frames
        spanned = 1 + (self._stamps[-1] - min(self._stamps[0], 0)) * stream.time_base * stream.average_rate
        if stream.frames:
            return packets < stream.frames and (container.format.name != "avi" or spanned < stream.frames)
        alone = len(container.streams) == 1  # sound may go on for longer
        return alone and spanned + 2 < (container.duration or 0) / av.time_base * stream.average_rate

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
