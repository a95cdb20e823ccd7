"""Writes the result file of today's format. Once a format is released its file stays as it is."""

from pathlib import Path

import numpy as np

import napari_shape_dynamics as nsd
from napari_shape_dynamics import io
from napari_shape_dynamics.storage.result_format import RESULT_FORMAT

y, x = np.ogrid[:24, :32]
labels = 7 * np.stack([np.hypot((y - 12) / (5 + np.sin(t)), (x - 10 - t) / 7) < 1 for t in range(8)])
result = nsd.segment(labels * 20.0, nsd.fit(labels, prior="ar"), {0: labels[0]}, spacing=0.5, max_gap=12)
result.correct(7, 2, None)
result.edit.divide(7, 6)
io.save_result(result, Path(__file__).with_name(f"result-v{RESULT_FORMAT}.npz"), overwrite=False)
