"""The names under which a model is stored. Released names never change, whatever the code calls them.

Classes can be renamed freely. For a renamed field write `stored_name=Stored(attribute="new_name")`, and
for a new one `name=Stored(since=MODEL_FORMAT, before=value)`, with the value that older models get.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError
from ..product import PRODUCT
from .records import Record, Stored, flatten, layout, rebuild

MODEL_FORMAT = 2

SETTINGS = layout("prior appearance components order joint regularise rotation scale")
SPACE = layout(
    "mean components variances total_variance radii rotates scales", grid=layout("shape origin cell size")
)
PATH = layout("movie label frames coefficients poses modes")
DYNAMICS = layout("transitions", models=layout("offset matrices covariance"))
DENSITY = layout("mean axes points modes width")
DETAIL = layout("keep slack looseness novelty")
NETWORK = layout("centre whitening layers")
DETECTOR = layout("knee stride", lighting=layout("mixing brighter"), network=NETWORK)
LEARNED = layout("temper", network=NETWORK, memory=layout("inputs targets weights"))
APPEARANCE = layout(
    "mixing loss reason",
    exposures=layout("centre spread"),
    histogram=layout("low high counts gaussian smoothing correlation rim"),
    learned=LEARNED,
)
READER = layout(
    "names thin scale view gains dwell calibration confusion",
    units=layout("interval_s pixel_um"),
    examples=layout("frames times rows width modes named"),
)
MODEL = layout(
    "prior reason notes modes thicknesses marks pixel_um interval_s",
    settings=SETTINGS,
    space=SPACE,
    paths=PATH,
    dynamics=DYNAMICS,
    density=DENSITY,
    appearance=APPEARANCE,
    detail=DETAIL,
    reader=Stored(READER, since=2),
    detector=Stored(DETECTOR, since=2),
)


def pack_model(model: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A model as JSON and named arrays. The JSON gives the format, so it can go inside any other file."""
    meta, arrays = flatten(model, MODEL)
    return {"format": MODEL_FORMAT, "fields": meta}, arrays


def unpack_model(
    kind: type[Record],
    check: Callable[[Record], None],
    meta: dict[str, Any],
    arrays: dict[str, np.ndarray],
    source: str,
) -> Record:
    """The inverse of `pack_model`, for any format so far. In format 1 the JSON is just the fields.

    `check` raises a ValueError if the model's parts are at odds, and `source` names the file in errors.
    """
    try:
        version, fields = (meta["format"], meta["fields"]) if "format" in meta else (1, meta)
        if version <= MODEL_FORMAT:
            model = rebuild(kind, MODEL, version, fields, arrays)
            check(model)
            return model
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The model in {source} is damaged or incomplete ({error}). Fit and save it again."
        ) from error
    raise InputError(
        f"The model in {source} has format {version}, which is newer than this version reads "
        f"({MODEL_FORMAT}). Upgrade {PRODUCT}."
    )


def model_fingerprint(model: Any) -> str:
    """A hash of all that a model learned. A model of an older format keeps the hash that it had."""
    meta, arrays = flatten(model, MODEL, as_first_stored=True)
    digest = hashlib.sha256(json.dumps(meta, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).tobytes())
    return digest.hexdigest()
