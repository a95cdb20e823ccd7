"""Outline deforming objects through noisy or occluded movies with learned shape dynamics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .product import __version__ as __version__

# Each name is imported when it is first used, so that importing the package costs nothing.
_HOMES = {
    "History": "results.history",
    "InputError": "errors",
    "LesserWayWarning": "errors",
    "Model": "model",
    "Result": "results.result",
    "Run": "workflows.runs",
    "check_model": "workflows.checking",
    "fit": "api",
    "forecast": "workflows.synthesis",
    "frames_to_check": "workflows.review",
    "list_series": "io",
    "load_model": "model",
    "load_result": "io",
    "measure": "workflows.measuring",
    "plot": "plots",
    "prepare": "api",
    "read_labels": "io",
    "read_movie": "io",
    "repair": "workflows.repairing",
    "resume": "api",
    "review_list": "workflows.review",
    "segment": "api",
    "suggest": "workflows.suggesting",
    "synthesise": "workflows.synthesis",
    "update": "api",
    "write": "io",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from .api import fit as fit
    from .api import prepare as prepare
    from .api import resume as resume
    from .api import segment as segment
    from .api import update as update
    from .errors import InputError as InputError
    from .errors import LesserWayWarning as LesserWayWarning
    from .io import list_series as list_series
    from .io import load_result as load_result
    from .io import read_labels as read_labels
    from .io import read_movie as read_movie
    from .io import write as write
    from .model import Model as Model
    from .model import load_model as load_model
    from .plots import plot as plot
    from .results.history import History as History
    from .results.result import Result as Result
    from .workflows.checking import check_model as check_model
    from .workflows.measuring import measure as measure
    from .workflows.repairing import repair as repair
    from .workflows.review import frames_to_check as frames_to_check
    from .workflows.review import review_list as review_list
    from .workflows.runs import Run as Run
    from .workflows.suggesting import suggest as suggest
    from .workflows.synthesis import forecast as forecast
    from .workflows.synthesis import synthesise as synthesise


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
