"""Everything that decides a model besides its data."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Self

from passerby.covariance import CascadeSettings
from passerby.detection.model import Model
from passerby.detection.pyramid import Window
from passerby.detection.scales import Ladder
from passerby.detection.settings import Settings
from passerby.nets.graph import Graph
from passerby.nets.heads import Band
from passerby.training import architecture
from passerby.training.data.augmentation import Augmentation
from passerby.training.schedule import Schedule


@dataclass(frozen=True)
class Primer:
    """A first course for the dense network. The courses after it can then dwell on its false alarms."""

    schedule: Schedule
    augmentation: Augmentation


@dataclass(frozen=True)
class Recipe:
    """A part without a schedule or settings is left out of the model."""

    dense: Schedule
    primer: Primer | None = None
    rescorer: Schedule | None = None
    cascade: CascadeSettings | None = None
    augmentation: Augmentation = field(default_factory=Augmentation)
    settings: Settings = field(default_factory=Settings)
    heights: tuple[float, float] = (12, math.inf)  # searched in held-out pictures
    sizes: tuple[float, float] | None = None  # people's usual one, and the spread of its logarithm
    zooms: tuple[float, ...] = (1.0,)  # at which those are shown
    memory: int = 1_000_000_000  # bytes of decoded pictures
    seed: int = 0

    dense_graph: Graph = architecture.DENSE
    bands: tuple[Band, ...] = architecture.BANDS
    ladder: Ladder = field(default_factory=Ladder)
    gate: float = -2.0
    exposure: float = 100.0
    rescorer_graph: Graph = architecture.RESCORER
    window: Window = architecture.WINDOW

    def summary(self) -> str:
        """All but the graphs, which a model file holds anyway."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return ", ".join(
            f"{name}={value!r}" for name, value in values.items() if not isinstance(value, Graph)
        )

    @classmethod
    def after(cls, start: Model, **choices: Any) -> Self:
        """For a model that goes on from `start`, and searches as that does."""
        assert start.proposer is not None
        return cls(
            ladder=start.proposer.ladder,
            gate=start.proposer.gate,
            exposure=start.proposer.exposure,
            **choices,
        )
