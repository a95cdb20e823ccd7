"""Three levels: whole frames (`frames`), one object in a window (`objects`), and whole tracks (`tracks`)."""

from .pipeline import track
from .task import Task

__all__ = ["Task", "track"]
