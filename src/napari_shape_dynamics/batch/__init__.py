"""Segmenting many movies with one model, on dask.distributed."""

from .driver import run_batch

__all__ = ["run_batch"]
