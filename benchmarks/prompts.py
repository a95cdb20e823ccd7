"""How long a prompt takes to answer, and the pretrained network's encoder."""

import cv2
import numpy as np

import napari_shape_dynamics as nsd
from napari_shape_dynamics.evidence import pretrained

from .measuring import Row, once, timed

SHAPE, FRAMES = (720, 1280), 5
BOX, CENTRE, SMALL = (190, 390, 530, 890), (360, 640), (120, 200)


def _movie():
    """A patterned oval and a small disc on a patterned ground, in colour. No two frames are alike."""
    rng, oval = np.random.default_rng(0), np.zeros(SHAPE, np.uint8)
    cv2.ellipse(oval, CENTRE[::-1], (240, 160), 0, 0, 360, 1, -1)
    cv2.circle(oval, SMALL[::-1], 30, 1, -1)
    grain = [cv2.GaussianBlur(rng.normal(0, 150, (*SHAPE, 3)), (0, 0), 3) for _ in range(FRAMES)]
    return (90 + np.array(grain) + oval[..., None] * np.array([70, 20, -30])).clip(0, 255).astype(np.uint8)


def prompts():
    movie = _movie()
    load = once(lambda: nsd.suggest(movie[:1, ::4, ::4], box=np.divide(BOX, 4), pretrained="on"))[0]
    yield Row("Loading the network, and a prompt", load, "s", "once in a process")
    detail = f"median of {FRAMES} frames of {SHAPE[1]} × {SHAPE[0]}"
    for name, prompt, clicks in (
        ("a box", {"box": BOX}, [(205, 410), (515, 870)]),
        ("a click on a small object", {"inside": [SMALL]}, [(90, 170), (150, 230)]),
    ):
        first, later = [], []
        for t in range(FRAMES):
            for times, outside in (first, []), (later, clicks[:1]), (later, clicks):
                arguments = prompt | {"outside": outside, "pretrained": "on"}
                times.append(once(lambda t=t, arguments=arguments: nsd.suggest(movie, t, **arguments))[0])
        yield Row(f"First prompt on a frame: {name}", np.median(first), "s", detail, most=1)
        yield Row(f"Each click after {name}", np.median(later), "s", detail, most=0.15)


def encoder():
    network = pretrained.obtain("on").network
    for side in 224, 320, 448, 512:
        window = np.random.default_rng(0).random((side, side, 3), np.float32)
        pixels = network.tensor(window).permute(2, 0, 1)[None]
        own = timed(lambda window=window: network.encode(window))[0]
        plain = timed(lambda pixels=pixels: network.model.get_image_features(pixels))[0]
        yield Row(f"Encoding {side} × {side}", 1000 * own, "ms", f"transformers' own: {1000 * plain:.0f} ms")


GROUPS = [prompts, encoder]
