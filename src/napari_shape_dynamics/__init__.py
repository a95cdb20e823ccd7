"""Outline deforming objects through noisy or occluded movies with learned shape dynamics."""
