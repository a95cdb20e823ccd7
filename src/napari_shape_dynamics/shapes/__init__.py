"""Shapes as signed distance maps: pose, alignment and the PCA space."""
