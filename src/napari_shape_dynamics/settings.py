"""The one parameter model. Defaults, labels, tooltips, command-line help and saved runs come from it."""

import os
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from .errors import InputError

PRIORS = ("auto", "ar-mixture", "ar", "pca", "kde", "none")
MAX_ORDER = 8
MAX_COMPONENTS = 64


def option(
    default: Any,
    label: str,
    help: str,
    *,
    choices: tuple[str, ...] | None = None,
    limits: tuple[float, float] | None = None,
    expert: bool = True,
) -> Any:
    """A setting. Its type is that of `default`; for a count, 0 leaves the choice to the data."""
    about = {"label": label, "help": help, "choices": choices, "limits": limits, "expert": expert}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class Settings:
    """Checks each value against its choices or limits."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value, choices, limits = (
                getattr(self, item.name),
                item.metadata["choices"],
                item.metadata["limits"],
            )
            if choices and value not in choices:
                raise InputError(f"Unknown {item.name} {value!r}. Choose one of: {', '.join(choices)}.")
            if isinstance(item.default, bool) and value not in (True, False):
                raise InputError(f"{item.name} is {value!r}. Give True or False.")
            if isinstance(item.default, str) and not choices:
                if not isinstance(value, str | os.PathLike | None):
                    raise InputError(f"{item.name} is {value!r}. Give the path of a folder.")
                object.__setattr__(self, item.name, os.fspath(value or ""))
            if limits:
                kinds = (int,) if isinstance(item.default, int) else (int, float)
                if not (isinstance(value, kinds) and limits[0] <= value <= limits[1]):
                    noun = "a whole number" if kinds == (int,) else "a number"
                    raise InputError(
                        f"{item.name} is {value!r}. Give {noun} from {limits[0]} to {limits[1]}."
                    )

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """Settings from keyword arguments."""
        names = [item.name for item in fields(cls)]
        if unknown := sorted(set(options) - set(names)):
            raise InputError(f"Unknown option {unknown[0]!r}. The options are: {', '.join(names)}.")
        return cls(
            **{name: value.item() if hasattr(value, "item") else value for name, value in options.items()}
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class FitSettings(Settings):
    """How a model is learned."""

    prior: str = option(
        "auto",
        "Learn",
        "What is learned about shape. auto: the best that the labels support. ar-mixture: several kinds of "
        "motion. ar: one kind. pca: shapes but not their order. kde: stay near the training shapes. "
        "none: Chan-Vese.",
        choices=PRIORS,
        expert=False,
    )
    appearance: str = option(
        "auto",
        "Appearance",
        "How pixels are told from the background. auto: learned where that beats histograms on held-out "
        "pixels. gaussian is the papers' choice.",
        choices=("auto", "learned", "histogram", "gaussian"),
    )
    components: int = option(
        0,
        "Ways to vary",
        "Number of PCA components. More follow finer detail and need more frames. 0 chooses from the data.",
        limits=(0, MAX_COMPONENTS),
    )
    order: int = option(
        0,
        "Frames to look back",
        "How many past frames predict the next shape. 0 chooses by Schwarz's criterion, for each mode.",
        limits=(0, MAX_ORDER),
    )
    joint: bool = option(
        True, "Learn motion too", "Learn movement together with deformation. Off: deformation only."
    )
    regularise: bool = option(
        True,
        "Keep the motion cautious",
        "Shrink the dynamics towards 'same as the last frame'. Off: the paper's plain least squares.",
    )
    rotation: str = option(
        "auto",
        "Ignore turning",
        "Whether turning counts as pose and not as shape. auto: if the training shapes turn.",
        choices=("auto", "on", "off"),
    )
    scale: str = option(
        "auto",
        "Ignore size",
        "Whether size counts as pose and not as shape. auto: if the training shapes differ in size.",
        choices=("auto", "on", "off"),
    )


@dataclass(frozen=True)
class SegmentSettings(Settings):
    """How a movie is segmented."""

    pretrained: str = option(
        "auto",
        "Pretrained network",
        "Whether to use SAM 2.1, whose weights (156 MB) are downloaded once. auto: where it pays, if it can "
        "be had. on: for every object. off: never, and nothing is downloaded.",
        choices=("auto", "on", "off"),
    )
    weights: str = option(
        "",
        "Weights folder",
        "A folder with the network's config.json and model.safetensors, to use in place of a download.",
    )
    inference: str = option(
        "smoothed",
        "Outline",
        "smoothed: carry uncertainty through time, both ways, and finish each outline freely. "
        "paper: the best shape for each frame given only the frames before it.",
        choices=("smoothed", "paper"),
    )
    occlusion: bool = option(
        True,
        "Outline what is hidden",
        "Look for occluders and look-alikes of the object's or the background's colour, and outline what "
        "they hide from the prior. Pixels that look like neither are left to the prior in any case.",
    )
    max_gap: int = option(
        30,
        "Longest gap (frames)",
        "How many frames a hidden object is predicted for before it counts as lost.",
        limits=(0, 10_000),
    )
    min_bout: int = option(
        1,
        "Shortest bout (frames)",
        "A change of mode has to last this long to count as a bout. Outlines and weights stay the same.",
        limits=(1, 100_000),
    )
    cores: int = option(
        0,
        "Processor cores",
        "Threads that share the work. 0 uses every core, up to 8. Without the network the result is the "
        "same for any number.",
        limits=(0, 256),
    )
    find_new: bool = option(
        False,
        "Find new objects",
        "Also follow every object that is like the painted ones: those that were not painted, that enter the "
        "picture, or that brighten into view. Off: only the painted objects and their daughters.",
        expert=False,
    )
