"""Start-up, the command line and the widget, each in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import tifffile

import napari_shape_dynamics as nsd

from .data import CYCLE, blobs
from .measuring import Row, once, ratio, timed
from .methods import walker

COMMAND = shutil.which("shape-dynamics", path=Path(sys.executable).parent) or "shape-dynamics"


def run(*command, **environment):
    parts = [str(part) for part in command]
    done = subprocess.run(parts, env=os.environ | environment, text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(parts)} failed:\n{done.stderr}")
    return done.stdout


def startup():
    yield Row(
        "Import", timed(lambda: run(sys.executable, "-c", "import napari_shape_dynamics"))[0], "s", most=0.3
    )
    yield Row("`--help`", timed(lambda: run(COMMAND, "--help"))[0], "s", most=0.5)
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "site", nsd.__name__)
        shutil.copytree(Path(nsd.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
        # A file in the place of each cache folder stops even the superuser from writing there.
        for module in list(package.rglob("__init__.py")):
            module.with_name("__pycache__").touch()
        fresh = {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(Path(folder, "cache"))}

        def demo():
            return run(COMMAND, "demo", "--output", tempfile.mkdtemp(dir=folder), **fresh)

        yield Row("The demo, first time", once(demo)[0], "s", "package read-only, nothing compiled", most=30)
        yield Row("The demo, again", timed(demo)[0], "s", "package read-only", most=5)


def command():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        movie, seeds, training, model = (
            folder / n for n in ("movie.tif", "seeds.tif", "train.tif", "model.npz")
        )
        for path, pixels in (
            (movie, walker().images),
            (seeds, walker().seeds[0]),
            (training, walker().training_labels),
        ):
            tifffile.imwrite(path, pixels)
        seconds = once(lambda: run(COMMAND, "fit", training, "--output", model))[0]
        yield Row("`fit` on `walker`", seconds, "s", "with start-up and files")
        arguments = movie, "--model", model, "--seeds", seeds, "--output", folder / "out"
        yield Row(
            "`segment` on `walker`", once(lambda: run(COMMAND, "segment", *arguments))[0], "s", "the same"
        )


def batch():
    sample = blobs(1200)
    with tempfile.TemporaryDirectory() as name:
        movies, model = Path(name, "movies"), Path(name, "model.npz")
        movies.mkdir()
        nsd.fit(sample.truth[:CYCLE], sample.images[:CYCLE], appearance="histogram").save(model)
        for number in range(8):
            tifffile.imwrite(movies / f"{number}.tif", sample.images)
            tifffile.imwrite(movies / f"{number}_seeds.tif", sample.seeds[0])
        line = COMMAND, "batch", movies, "--model", model, "--seeds", movies
        one, two = (
            once(partial(run, *line, "--output", Path(name, f"out{n}"), "--workers", n))[0] for n in (1, 2)
        )
    yield ratio("8 movies of 1,200 frames, one worker against two", one, two, least=1.7)


def widget():
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    printed = run(*["xvfb-run", "--auto-servernum"] * headless, sys.executable, "-m", "benchmarks.in_viewer")
    return [Row(**row) for row in json.loads(printed.splitlines()[-1])]


GROUPS = startup, command, batch, widget
