"""Fits and segments the walker sample, and shows or writes the result."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from .api import fit, segment
from .io import write_outputs
from .samples import walker

DEFAULT_OUTPUT = Path("shape-dynamics-demo")


def _why_no_viewer() -> str | None:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "There is no display"
    if not any(find_spec(binding) for binding in ("PyQt6", "PySide6", "PyQt5")):
        return "Qt is not installed (the extra 'qt' brings it)"
    return None


def run_demo(output: Path | None = None, overwrite: bool = False) -> None:
    """Show the result in napari. With `output`, or where napari cannot open, write it as files."""
    if output is None and (reason := _why_no_viewer()):
        # This folder is the demo's own, so a second run may replace what the first one wrote.
        output, overwrite = DEFAULT_OUTPUT, True
        print(f"{reason}, so the result is written as files.")
    sample = walker()
    model = fit(sample.training_labels, modes=sample.training_modes)
    print(model.describe(), flush=True)
    result = segment(sample.images, model, sample.seeds)
    found, true = result.labels > 0, sample.truth > 0
    iou = np.mean((found & true).sum((1, 2)) / (found | true).sum((1, 2)))
    print(f"Outlined {len(true)} frames from one painted frame. Mean IoU with the true outlines: {iou:.2f}")
    if output is not None:
        written = write_outputs(result, output, overwrite=overwrite)
        print(f"Wrote {', '.join(path.name for path in written)} to {output}")
        return
    from .plugin import run_viewer

    run_viewer(sample.images, result, name=sample.name)
