"""How far training crops depart from the pictures that they are cut from."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes


@dataclass(frozen=True)
class Augmentation:
    """Shares are of tiles, unless they say otherwise."""

    # Framing
    sizes: tuple[float, float] = (10, 190)  # of the person whom a tile is cut around, in a crop's pixels
    anywhere: float = 0.25  # cut at random, and not around a person
    decoys: float = 0.0  # cut around something that an earlier model took for a person
    whole: float = 0.0  # of crops: one picture, edge to edge, as a search's coarsest level sees it
    half_length: float = 0.1  # cut off at the waist or so, as at a door
    leaning: float = 0.18  # turned by up to 35 degrees
    turned: float = (
        0.2  # by any angle, as under a camera in the ceiling; a third as many where people are large
    )
    from_above: float = 0.2  # foreshortened, with the head nearer than the feet
    # Pasting
    pasted: float = 0.6  # of the tiles cut anywhere: given cut-out and drawn people, and drawn clutter
    hidden: float = 0.08  # with drawn clutter in front of the person
    # Light
    colour: float = 1.0  # scales every change of hue, saturation, contrast and exposure
    grey: float = 0.12
    night: float = 0.2
    dim: float = 0.0  # underexposed, and perhaps brightened again with its noise
    inverted: float = 0.01
    # The camera, as shares of crops
    enlarged: float = 0.3  # recorded smaller, as a search for tiny people enlarges its frame
    blurred: float = 0.15
    compressed: float = 0.4

    @classmethod
    def for_one_camera(cls, people: Boxes, low: float) -> Self:
        """Mild changes and drawn people, for people like these and a search from `low`."""
        usual, tallest = np.quantile(boxes.sizes(people), [0.5, 1]).tolist()
        sizes = min(0.8 * usual, 24), min(2 * tallest, cls.sizes[1])
        return cls(
            sizes,
            anywhere=0.3,
            decoys=0.1,
            enlarged=0.6 if low < 14 and usual < 40 else 0.2,
            half_length=0.03,
            turned=0.15,
            from_above=0.05,
            pasted=0.4,
            colour=0.6,
            night=0.03,
            inverted=0,
        )


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return low * (high / low) ** rng.random()


def random_angle(size: float, settings: Augmentation, rng: np.random.Generator) -> float:
    """How far to turn people of this size."""
    chance, turned = rng.random(), settings.turned / (3 if size > 70 else 1)
    if chance < turned:
        # Half of these keep the head above the feet, as most wide-angle cameras do.
        return rng.uniform(-1, 1) * math.pi / rng.integers(1, 3)
    return rng.normal(0, 0.25) if chance < turned + settings.leaning else 0.0
