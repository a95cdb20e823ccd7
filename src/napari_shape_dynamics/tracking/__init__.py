"""Solvers, inference over time, several objects, and search."""

from .sweeps import track

__all__ = ["track"]
