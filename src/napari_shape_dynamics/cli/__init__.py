"""The `shape-dynamics` command."""

import logging
import sys
from collections.abc import Sequence

from ..io.failures import one_line
from .parser import PROGRAM, build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 1 on failure and 130 if interrupted. Wrong usage exits with 2."""
    options = build_parser().parse_args(arguments)
    try:
        from . import commands

        # What tifffile logs about a damaged file, our own error says in one line.
        logging.getLogger("tifffile").addHandler(logging.NullHandler())
        getattr(commands, options.command)(options)
    except KeyboardInterrupt:
        print(f"{PROGRAM}: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        if options.traceback:
            raise
        print(f"{PROGRAM}: error: {one_line(error)}", file=sys.stderr)
        return 1
    return 0
