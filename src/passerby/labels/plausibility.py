"""The most that a label file may claim. Past these it is damaged, and would cost hours or overflow."""

from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from passerby.errors import PasserbyError

MAX_COORDINATE = 10**9
MAX_FRAME = 10_000_000  # almost four days of video
MAX_FRAMES = 1_000_000  # each costs time and memory, even with nobody in it

Int64 = Annotated[int, Meta(ge=-(2**63) + 1, le=2**63 - 1)]
Side = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]


def check_coordinates(values: ArrayLike, where: object) -> None:
    if not np.isfinite(values).all():
        raise PasserbyError(f"{where} holds a number that is NaN or infinite")
    if (np.abs(values) > MAX_COORDINATE).any():
        raise PasserbyError(f"{where} holds a box past the limit of {MAX_COORDINATE:,} px")


def frame_range(first: int, last: int, where: object, step: int = 1) -> range:
    """The frames from `first` to `last`, both included."""
    if (last - first) // step >= MAX_FRAMES:
        raise PasserbyError(
            f"{where} spans frames {first:,} to {last:,}, past the limit of {MAX_FRAMES:,} for one video"
        )
    return range(first, last + 1, step)


def whole_number(text: str) -> int | None:
    """What a run of digits counts, unless it is too long to be a count."""
    return int(text) if text.isdecimal() and len(text) <= 100 else None
