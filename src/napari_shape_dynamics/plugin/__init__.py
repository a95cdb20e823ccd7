"""The napari front end: widgets, samples and readers."""

from inspect import unwrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import napari

    from ..results.result import Result

__all__ = ["add_result", "result_of", "run_viewer"]


def add_result(viewer: "napari.Viewer", result: "Result", image: Any = None) -> Any:
    """Show a script's result, with its weights plot, as a layer to review and correct.

    `image` is the layer that was segmented. Without it, the result's movie is added as a layer.
    """
    from .canvas import Canvas
    from .files import show_result
    from .placement import Placement
    from .workspace import Workspace

    workspace, image = Workspace.of(viewer), unwrap(image)
    return show_result(workspace, result, Canvas(result, Placement(result.movie, image)), image).layer


def result_of(viewer: "napari.Viewer", layer: Any = None) -> "Result":
    """A copy of the result behind a layer, or of the current one, with all that was painted on it."""
    from ..errors import InputError
    from .workspace import Workspace

    workspace = Workspace.of(viewer)
    overlay = workspace.overlay if layer is None else workspace.overlay_of(unwrap(layer))
    if overlay is None:
        what = "The viewer holds no result" if layer is None else f"Layer {layer.name!r} is not a result"
        raise InputError(f"{what}. Press Segment, and use the layer that it makes.")
    overlay.draw_all()
    return overlay.snapshot()


def run_viewer(images: Any, result: "Result", *, name: str = "movie") -> None:
    """Open napari on a movie and its result, and return when the window is closed."""
    import napari

    viewer = napari.Viewer()
    add_result(viewer, result, viewer.add_image(images, name=name))
    napari.run()
