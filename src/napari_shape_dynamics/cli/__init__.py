"""The `shape-dynamics` command."""

import sys
import warnings
from collections.abc import Sequence
from io import TextIOWrapper

from ..io.failures import one_line, quiet_decoders
from .parser import PROGRAM, build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 1 on failure and 130 if interrupted. Wrong usage exits with 2."""
    options = build_parser().parse_args(arguments)
    quiet_decoders()
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a mode's name may be in any script
    try:
        from . import commands

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: print(
                f"{PROGRAM}: {message}", file=sys.stderr
            )
            getattr(commands, options.command)(options)
    except KeyboardInterrupt as stop:
        print(f"{PROGRAM}: interrupted{_way_on(stop)}", file=sys.stderr)
        return 130
    except Exception as error:
        if options.traceback:
            raise
        print(f"{PROGRAM}: error: {one_line(error)}{_way_on(error)}", file=sys.stderr)
        return 1
    return 0


def _way_on(error: BaseException) -> str:
    saved = getattr(error, "rescued", None)
    return f' (the work is kept: go on with {PROGRAM} update "{saved}" --output NEW_FOLDER)' if saved else ""
