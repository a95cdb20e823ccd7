"""Lets `python -m napari_shape_dynamics.cli` stand in for the command."""

import sys

from . import main

if __name__ == "__main__":
    sys.exit(main())
