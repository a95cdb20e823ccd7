"""The largest inputs that are accepted. Each is checked before memory is spent on the input."""

import math

from ..errors import InputError

MAX_FRAME_VALUES = 2**30  # pixels times channels: 32,768 x 32,768 in grey, or 256 planes of 2048 x 2048
MAX_FRAMES = 10_000_000  # nearly four days of video at 30 frames a second
MAX_PLANES = 100_000_000  # in one file, over all its frames, channels and series
MAX_OBJECTS = 20_000  # in one frame
MAX_MODEL_BYTES = 2**30  # unpacked
MAX_RESULT_BYTES = 2**33  # unpacked; 1.25 bytes for each pixel of each outline's bounding box


def check_size(name: str, frames: int, frame_shape: tuple[int, ...]) -> None:
    """Refuse a movie that is too long, or whose frames (with their channels) are too large."""
    if math.prod(frame_shape) > MAX_FRAME_VALUES:
        raise InputError(
            f"A frame of {name!r} has shape {frame_shape}, over the limit of {MAX_FRAME_VALUES:,} values. "
            "Crop it or use a lower resolution."
        )
    if frames > MAX_FRAMES:
        raise InputError(f"{name!r} has {frames:,} frames, over the limit of {MAX_FRAMES:,}. Split it.")


def check_objects(name: str, frame: int, count: int) -> None:
    """Refuse a frame with too many objects."""
    if count > MAX_OBJECTS:
        raise InputError(
            f"Frame {frame} of {name!r} has {count:,} different ids, over the limit of {MAX_OBJECTS:,}. "
            "Check that it holds labels and not an image, or crop it."
        )
