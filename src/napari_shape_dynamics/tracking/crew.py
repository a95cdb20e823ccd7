"""Passes the orders of a sweep to the objects' team."""

from collections.abc import Callable, Collection
from typing import Any

from .context import TrackingContext
from .team import Team


class Crew:
    def __init__(self, context: TrackingContext) -> None:
        self.context, self.own = context, Team(context)

    def take_on(self, labels: Collection[int]) -> None:
        return None

    def share(self, by_label: dict[int, Any], team: int) -> dict[int, Any]:
        return by_label

    def ask(self, name: str, arguments: Callable[[int], tuple], frame: int | None = None) -> dict[int, Any]:
        """The answers, by label, of the team's method `name`."""
        return dict(sorted((getattr(self.own, name)(*arguments(0)) or {}).items()))

    def close(self) -> None:
        return None
