"""Tracking as one generator: the frame level and the track level where they can be relied on, then a sweep of
the object level forwards and one backwards over what is left."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from ..data.movie import Movie
from ..data.outline import FrameUpdate
from ..data.seeds import Seeds
from ..model import Model
from ..runtime.threads import Pool, single_threaded
from ..settings import SegmentSettings
from ..shapes.raster import parts
from ..shapes.tracks import without_specks
from .board import Board
from .context import TrackingContext
from .frames.guesses import first_sighting
from .frames.objectness import MEASURED, objectness_for, painted_frames
from .frames.survey import SurveyedEvidence, survey
from .masks import some_masks
from .spans import spans_of
from .sweeps import Sweep
from .task import Task
from .tracks.plan import Plan, make_plan

# The share of a run's time that a survey takes, for the progress that is reported.
SURVEY_SHARE = 0.7
# Up to this share of the given outlines may be in several parts by accident, as behind a pole.
MAX_IN_PARTS = 0.25


def track(movie: Movie, model: Model, settings: SegmentSettings, task: Task) -> Iterator[FrameUpdate]:
    """Each frame of `task` comes once as final, in no set order. Provisional updates may come before that."""
    with closing(Pool(settings.cores)) as pool, single_threaded():
        shown = {} if task.candidates is None else some_masks(task.candidates)
        if shown:  # the network remembers labels by their paint, and masks have no labels
            settings = replace(settings, pretrained="off")
        context = TrackingContext.of(movie, task.probability, shown or task.seeds, model, settings)
        surveyed: list[int] = []
        try:
            context, plan = yield from _planned(context, task, shown, pool, surveyed)
        except Exception:
            if 0 < len(surveyed) < len(task.frames):
                yield from _salvaged(movie, model, settings, task, range(min(surveyed), max(surveyed) + 1))
            raise
        if plan is not None:
            task = replace(task, origins={}, previous={})
        board = Board(context, task, plan)
        yield from map(context.network.noted, _swept(board, pool, SURVEY_SHARE * (plan is not None)))


def _salvaged(
    movie: Movie, model: Model, settings: SegmentSettings, task: Task, frames: range
) -> Iterator[FrameUpdate]:
    """The `frames` that a survey got through before it failed. Paint beyond them leaves them provisional."""
    settled = all(t in frames for t in task.given)
    for update in track(movie, model, settings, replace(task, frames=frames, live=False)):
        yield replace(update, final=settled, progress=SURVEY_SHARE * len(frames) / len(task.frames))


def _left_to_the_prior(context: TrackingContext, given: Seeds) -> bool:
    """Whether the settings ask for the object level, or a lone object has learned dynamics to be followed
    by."""
    settings, prior = context.settings, context.model.prior
    asked = settings.inference == "paper" or not settings.occlusion or prior in ("kde", "none")
    lone = len({label for own in given.values() for label in own}) == 1
    return asked or context.network.always or (lone and prior in ("ar", "ar-mixture"))


def _planned(
    context: TrackingContext, task: Task, shown: Seeds, pool: Pool, surveyed: list[int]
) -> Generator[FrameUpdate, None, tuple[TrackingContext, Plan | None]]:
    """The track level's plan and the context to fill it in with, if objects can be found in single frames.

    `shown` are some of the task's candidates, which then stand for its objects in place of the paint.
    Each frame is added to `surveyed` when it has been looked at.
    """
    settings, given = context.settings, context.binned(task.given)
    needed = task.search or task.candidates is not None
    if not needed and (
        not task.relink or not given or _left_to_the_prior(context, given) or _in_parts(given)
    ):
        return context, None
    if painted := painted_frames(context, context.binned(shown or task.within(task.seeds)) or given):
        objectness = objectness_for(context, painted, task.candidates, needed)
    else:
        context, objectness = first_sighting(context, task.frames) or (context, None)
    if objectness is None:
        return context, None
    barred = {
        t: [
            context.binning.patch(p)
            for p in (*task.fixed.get(t, {}).values(), *task.constraints.excluded.get(t, ()))
        ]
        for t in task.fixed.keys() | task.constraints.excluded.keys()
    }
    steps = survey(context, objectness, task.frames, given, barred, task.search, pool)
    while True:
        try:
            surveyed.append(next(steps))
        except StopIteration as end:
            found = end.value
            break
        if task.live:
            yield FrameUpdate(
                surveyed[-1], {}, False, progress=SURVEY_SHARE * len(surveyed) / len(task.frames)
            )
    erased = task.within(task.seeds, empty=True)
    plan = make_plan(found, objectness, erased, task.constraints, settings.max_gap, task.search, task.fresh)
    if task.search and objectness.exact:  # an object that can be found anywhere has been
        context = replace(context, inference=replace(context.inference, searches=False))
    # The few frames that are left are not worth the pretrained network's time, unless it was asked for.
    sources = tuple(s for s in context.sources if s is not context.network or context.network.always)
    # What another tool has missed can only be seen in the image.
    if not sources or (objectness.learned and not shown):
        sources = (SurveyedEvidence(found),)
    return replace(context, sources=sources), plan


def _in_parts(given: Seeds) -> bool:
    """Whether these objects are made of separate parts, which a single frame would take for several."""
    patches = [patch for own in given.values() for patch in own.values()]
    some = patches[:: len(patches) // MEASURED + 1]
    return bool(np.mean([len(parts(without_specks(patch).mask)[1]) > 2 for patch in some]) > MAX_IN_PARTS)


def _swept(board: Board, pool: Pool, done: float) -> Iterator[FrameUpdate]:
    task, frames = board.task, board.task.frames
    spans = {
        way: [
            s
            for s in spans_of(board.known, board.lives.bounds, frames, way, task.origins)
            if s.label not in board.away.get(s.frames[0], ())
        ]
        for way in (1, -1)
    }
    sweeps = [Sweep(board, own, way, pool) for way, own in spans.items()]
    board.waits.update(t for span in spans[-1] for t in span.frames)
    step = (1 - done) / (len(frames) + len(board.waits))
    for sweep in sweeps:
        for t in frames[:: sweep.direction]:
            masks = sweep.step(t)
            done += step * (sweep.direction > 0 or t in board.waits)
            if task.live and masks and board.owed[t]:
                yield replace(board.update(t, masks | board.tracked.get(t, {}), False), progress=min(done, 1))
            for update in board.finals(t):
                yield replace(update, progress=min(done, 1))
