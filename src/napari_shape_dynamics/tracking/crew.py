"""Shares the objects of a run among this process and workers. Which process has which changes nothing."""

import math
from collections.abc import Callable, Collection
from copy import copy
from typing import Any

import cv2
import numpy as np

from .scene import Scene
from .team import Team
from .workers import Worker, hire

# Objects times frames from which a run is long enough to wait for workers to start.
WORTH_WAITING = 1000
# Sending this many pixels to a worker takes about the time that it saves on one object.
PIXELS_PER_OBJECT = 400_000
# Beyond this many processes the work that cannot be shared sets the pace.
MOST_CORES = 8


class Crew:
    """Team 0 is this process's. An object stays with its team, which keeps its sensors between sweeps."""

    def __init__(self, scene: Scene, frames: int) -> None:
        self.scene, self.frames, self.own = scene, frames, Team(scene)
        self.cores = scene.settings.cores or min(cv2.getNumberOfCPUs(), MOST_CORES)
        self.workers: list[Worker] = []
        self.teams: dict[int, int] = {}

    def turn(self, direction: int) -> None:
        self.direction = direction
        self.ask("turn", lambda team: (direction,))

    def take_on(self, labels: Collection[int]) -> None:
        """Gives each new one of `labels` to the team that has fewest."""
        if not (new := sorted(set(labels) - self.teams.keys())):
            return
        count = len(self.teams) + len(new)
        wanted = min(self.cores, count, 1 + count * PIXELS_PER_OBJECT // math.prod(self.scene.binning.full))
        if (more := wanted - 1 - len(self.workers)) > 0:
            portable = copy(self.scene)
            del portable.read
            portable.sensors = {}
            hired = hire(more, count * self.frames >= WORTH_WAITING)
            self.workers += hired
            for order in ("join", None, (portable,)), ("turn", None, (self.direction,)):
                for worker in hired:
                    worker.post(*order)
                for worker in hired:
                    worker.answer()
        loads = np.bincount(np.array([*self.teams.values()], int), minlength=len(self.workers) + 1)
        for label in new:
            self.teams[label] = int(loads.argmin())
            loads[self.teams[label]] += 1

    def share(self, by_label: dict[int, Any], team: int) -> dict[int, Any]:
        """The part of `by_label` that is about the objects of one team."""
        return {label: value for label, value in by_label.items() if self.teams[label] == team}

    def ask(self, name: str, arguments: Callable[[int], tuple], frame: int | None = None) -> dict[int, Any]:
        """The joined answers, by label, of each team's method `name`. `frame` is one that they will read."""
        frames = {frame: self.scene.read(frame)} if frame is not None and self.workers else None
        for team, worker in enumerate(self.workers, 1):
            worker.post(name, frames, arguments(team))
        out = getattr(self.own, name)(*arguments(0)) or {}
        for worker in self.workers:
            while (answer := worker.answer())[0] == "frame":
                worker.post(self.scene.read(answer[1]))
            out |= answer[1] or {}
        return dict(sorted(out.items()))

    def close(self) -> None:
        while self.workers:
            self.workers.pop().release()
