"""Shares the objects of a run among this process and workers. Which process has which changes nothing."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

import cv2

from .context import TrackingContext
from .team import Team
from .workers import Worker, hire, start

# Sending this many pixels to a worker takes about the time that it saves on one object.
PIXELS_PER_OBJECT = 400_000
# Beyond this many processes the work that cannot be shared sets the pace.
MOST_CORES = 8


class Crew:
    """Team 0 is this process's. No run waits for a worker to start: it joins when it is ready."""

    def __init__(self, context: TrackingContext) -> None:
        self.context, self.own, self.wanted = context, Team(context), 1
        self.cores = context.settings.cores or min(cv2.getNumberOfCPUs(), MOST_CORES)
        self.workers: list[Worker] = []
        self.teams: dict[int, int] = {}

    def take_on(self, labels: Collection[int]) -> None:
        """Gives new `labels` to the teams that have fewest, and a share of this one's to a new worker."""
        loads = Counter(self.teams.values())
        for label in sorted(set(labels) - self.teams.keys()):
            self.teams[label] = team = min(range(len(self.workers) + 1), key=loads.__getitem__)
            loads[team] += 1
        count, pixels = len(self.teams), math.prod(self.context.binning.full)
        wanted = max(min(self.cores, count, 1 + count * PIXELS_PER_OBJECT // pixels), 1)
        if wanted > self.wanted:
            start(wanted - 1 - len(self.workers))
            self.wanted = wanted
        while len(self.workers) + 1 < wanted and (worker := hire()):
            self.workers.append(worker)
            # Near labels are often neighbours, which then exchange their maps within one process.
            given = [label for label, team in self.teams.items() if not team][-(count // wanted) :]
            self.teams.update(dict.fromkeys(given, len(self.workers)))
            worker.post("join", None, (self.own.split(given),))
            worker.answer()

    def share(self, by_label: dict[int, Any], team: int) -> dict[int, Any]:
        """The part of `by_label` that is about the objects of one team."""
        return {label: value for label, value in by_label.items() if self.teams[label] == team}

    def ask(self, name: str, arguments: Callable[[int], tuple], frame: int | None = None) -> dict[int, Any]:
        """The joined answers, by label, of each team's method `name`. `frame` is one that they will read."""
        frames = {frame: self.context.read(frame)} if frame is not None and self.workers else None
        for team, worker in enumerate(self.workers, 1):
            worker.post(name, frames, arguments(team))
        out = getattr(self.own, name)(*arguments(0)) or {}
        for worker in self.workers:
            while (answer := worker.answer())[0] == "frame":
                worker.post(self.context.read(answer[1]))
            out |= answer[1] or {}
        return dict(sorted(out.items()))

    def close(self) -> None:
        while self.workers:
            self.workers.pop().release()
