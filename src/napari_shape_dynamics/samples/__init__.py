"""Generated movies with their true outlines. The same `seed` gives the same sample."""

from .crawling import worm
from .culture import cells
from .sample import Sample
from .walking import walker

__all__ = ["Sample", "cells", "walker", "worm"]
