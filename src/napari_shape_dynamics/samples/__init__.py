"""Generated movies with their true outlines. The same `seed` gives the same sample."""

from .colonies import colony
from .crawling import worm
from .culture import cells
from .sample import Sample
from .walking import walker

__all__ = ["Sample", "cells", "colony", "walker", "worm"]
