"""Everything that decides a model besides its data."""

import math
from dataclasses import dataclass, field

from passerby.covariance import CascadeSettings
from passerby.detection.model import Settings
from passerby.errors import PasserbyError
from passerby.fdml.network import Window
from passerby.training.augmentation import Augmentation
from passerby.training.trainable import Architecture, Shape


def proposer_for(aspect: float) -> Architecture:
    """People 15 px tall, in a window that widens with them."""
    across = max(round(7.5 * aspect) - 1, 2)
    shapes = Shape(3, 3, 2, 16), Shape(3, 3, 1, 32), Shape(7, across, 1, 16)
    return Architecture(Window(20, 2 * across + 6, 15), shapes, normalises=False)


def rescorer_for(aspect: float, context: float = 1, normalises: bool = True) -> Architecture:
    """People 32 px tall, unless they give way to context."""
    across = max(round(8 * aspect) - 2, 2)
    shapes = (
        Shape(3, 3, 2, 16),
        Shape(3, 3, 1, 32),
        Shape(3, 3, 2, 64),
        Shape(3, 3, 1, 64),
        Shape(6, across, 1, 96),
        Shape(1, 1, 1, 32),
    )
    return Architecture(Window(42, 4 * across + 18, 32 / context), shapes, normalises)


@dataclass(frozen=True)
class Schedule:
    steps: int
    rounds: int  # of mining, evenly spaced
    learning_rate: float = 0.02
    weight_decay: float = 0.03
    teacher_weight: float = 0.05  # of the KL loss; 0 where there is no high resolution to learn from


@dataclass(frozen=True)
class Recipe:
    proposer: Schedule
    rescorer: Schedule
    settings: Settings = field(default_factory=Settings)
    heights: tuple[float, float] = (12, math.inf)  # searched while mining and calibrating
    augmentation: Augmentation = field(default_factory=Augmentation)
    drawn: int = 0  # how many drawn people to stage in each round
    cut_outs: int = 0  # and how many real ones to cut out and paste elsewhere
    context: float = 1.0  # the rescorer sees this many times as far around a person, in as many pixels
    normalises: bool = True  # whether the rescorer evens out each window's brightness and contrast
    cascade: CascadeSettings | None = None
    most_people: int = 12_000  # with the next two, bounds memory and time however large the data is
    most_mistakes: int = 40_000
    most_scenes: int = 1300  # searched in one round of mining
    passed: float = 0.0015  # the share of background windows that the proposer's gate lets through
    prior: tuple[float, ...] = (0.25, 0.6, 0.8, 0, 0, 0, -3)  # the fusion's weights before calibration
    people_per_scene: float = 1.0  # the prior behind confidence, where the people come as crops
    seed: int = 0

    @staticmethod
    def check(effort: float, seed: int) -> None:
        """Refuse what a user may have set wrongly."""
        if not 0 < effort <= 100:
            raise PasserbyError(f"the effort must be above 0 and at most 100, not {effort:g}")
        if seed < 0:
            raise PasserbyError(f"the seed must be 0 or more, not {seed}")
