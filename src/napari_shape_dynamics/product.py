"""The name and version that saved files record."""

PRODUCT = "napari-shape-dynamics"
__version__ = "0.1.0"
