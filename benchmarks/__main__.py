"""Prints a Markdown table of speed and scale, and exits with 1 if a target is missed.

With `accuracy FOLDER`, scores a data set instead.
"""

import argparse
import os
import platform
import sys

from . import accuracy, cultures, front_ends, methods, prompts, reading, scaling

MODULES = methods, scaling, cultures, front_ends, reading, prompts
GROUPS = {group.__name__: group for module in MODULES for group in module.GROUPS}


def main():
    if sys.argv[1:2] == ["accuracy"]:
        return accuracy.main(sys.argv[2:])
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"by default all of: {', '.join(GROUPS)}")
    chosen = parser.parse_args().groups or list(GROUPS)
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}; choose from {', '.join(GROUPS)}")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"Python {platform.python_version()}, {machine}\n")
    print("| Group | What | Measured | Target | Detail |\n|---|---|---|---|---|")
    missed = False
    for name in chosen:
        for row in GROUPS[name]():
            print(
                f"| {name} | {row.what} | {row.value:.3g} {row.unit} | {row.target} | {row.detail} |",
                flush=True,
            )
            missed |= row.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
