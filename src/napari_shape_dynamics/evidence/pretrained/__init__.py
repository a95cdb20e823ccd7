"""The pretrained network, SAM 2.1. Importing this package does not import torch: `obtain` does."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...errors import InputError
from .colours import Contrast, as_rgb, contrast_of
from .weights import NetworkUnavailable, Progress, Weights, find_weights, missing_extra, require_extra

if TYPE_CHECKING:
    from .network import Network

__all__ = [
    "Access",
    "Contrast",
    "NetworkUnavailable",
    "Progress",
    "Weights",
    "as_rgb",
    "contrast_of",
    "fetch_ahead",
    "find_weights",
    "obtain",
    "resolved",
]

# The environment variable that stands in for "auto", for a machine that must always or never use the network.
AUTO_VARIABLE = "SHAPE_DYNAMICS_PRETRAINED"


@dataclass(frozen=True)
class Access:
    """The network, or None. If it was wanted and cannot be had, `problem` says why and what to do."""

    network: "Network | None"
    problem: str = ""


def resolved(pretrained: str) -> str:
    """The setting `pretrained`, with "auto" replaced by the environment's choice if there is one."""
    choice = (
        (os.environ.get(AUTO_VARIABLE, "").strip().lower() or "auto") if pretrained == "auto" else pretrained
    )
    if choice not in ("auto", "on", "off"):
        name = AUTO_VARIABLE if pretrained == "auto" else "pretrained"
        raise InputError(f"Unknown {name} {choice!r}. Choose one of: auto, on, off.")
    return choice


def fetch_ahead(pretrained: str, weights: str) -> None:
    """Fetches the weights for processes that are about to start. Imports no torch. Raises as `obtain`."""
    if (choice := resolved(pretrained)) != "off":
        with suppress(*[NetworkUnavailable] * (choice == "auto")):
            require_extra()
            find_weights(weights)


def obtain(pretrained: str = "auto", weights: str = "", progress: Progress | None = None) -> Access:
    """The process's one copy of the network, as far as the settings `pretrained` and `weights` allow.

    The first call takes seconds, and downloads the weights if they are not on this machine.

    Raises
    ------
    NetworkUnavailable
        If `pretrained` is "on" and the network cannot be had.
    """
    choice = resolved(pretrained)
    if choice == "off":
        return Access(None)
    try:
        require_extra()
        found = find_weights(weights, progress, retry=choice == "on")
        try:
            from .network import shared_network
        except (ImportError, OSError) as error:  # OSError: one of torch's libraries does not load
            raise missing_extra(f"cannot be imported ({error})") from error
        return Access(shared_network(found))
    except NetworkUnavailable as error:
        if choice == "on":
            raise
        return Access(None, str(error))
