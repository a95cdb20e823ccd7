"""From a box, clicks, a scribble or a rough outline to the outline of an object in one frame."""

from .prompt import Prompt
from .suggesting import Suggestion, suggestion

__all__ = ["Prompt", "Suggestion", "suggestion"]
