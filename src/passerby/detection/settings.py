"""How a model's parts work together."""

from dataclasses import dataclass

from passerby.detection.perspective import Perspective


@dataclass(frozen=True)
class Settings:
    # Where to search
    min_height: float | None = None  # the default range of heights, where the model has its own
    max_height: float | None = None
    perspective: Perspective | None = None
    # Whose fate is open, in log-odds
    rescored_odds: tuple[float, float] = (-2.5, 3.5)
    # So that a crowd costs little, only so many are judged again, and so many more for each megapixel scanned
    most_open: tuple[float, float] = (24.0, 100.0)
    least_odds: float = -7.0  # for a second look
    verified_odds: tuple[float, float] = (-0.7, 0.7)
    verified_from: float = 32.0  # pixels; shorter people have too few for covariances
    upright: float = 0.7  # the greatest width : height that the cascade judges
    # Merging, in intersections over union
    same_proposal: float = 0.6
    blends: bool = True  # whether a proposal's box is averaged with its near-copies
    same_person: float = 0.7
    doubt: float = 1.2  # log-odds lost by a box that lies wholly within a better one
    compared_aspect: float | None = None  # boxes are compared at this width : height, or else as they are
