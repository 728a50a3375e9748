"""Keeping a bounded sample of a fixed camera's footage, however long it is, with the scenery behind it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from passerby.arrays import Pixels
from passerby.detection.background import Background
from passerby.detection.pyramid import Pyramid
from passerby.detection.stillness import Glimpse
from passerby.detections import Frame
from passerby.errors import PasserbyError
from passerby.io.images import as_rgb
from passerby.labels.labelled import LabelledImage, no_boxes

# Frames are kept in runs, so that people can be followed through them.
RUN, MOST_RUNS, SPACING = 10, 20, 0.075  # frames; runs; and the least seconds between a run's frames
STILL_WEIGHT = (
    0.002  # of a run in which nothing moves, so that an hour of those leaves room for a minute of people
)
SCENERY_FRAMES, SCENERY_SPACING = 9, 2.0  # the scenery is the median of so many frames, so many seconds apart
NOISE_FRAMES = 70


@dataclass(frozen=True)
class Run:
    images: list[LabelledImage]
    times: list[float]
    scenery: Path | None  # as it was just before, if there was footage enough

    def discard(self) -> None:
        for path in filter(None, [self.scenery, *(image.path for image in self.images)]):
            path.unlink()


def pixels_of(image: LabelledImage) -> Pixels:
    return as_rgb(str(image.path))


def _median(frames: Sequence[Pixels]) -> Pixels:
    """By a sorting network, which is many times faster on bytes than sorting each pixel's values."""
    ranked = list(frames)
    for done in range(len(ranked) // 2 + 1):
        for index in range(done + 1, len(ranked)):
            ranked[done], ranked[index] = (
                np.minimum(ranked[done], ranked[index]),
                np.maximum(ranked[done], ranked[index]),
            )
    return ranked[len(ranked) // 2]


def _stored(pixels: Pixels, path: Path) -> Path:
    Image.fromarray(pixels).save(path)
    return path


def _runs(frames: Iterable[Frame]) -> Iterator[tuple[list[Frame], list[Pixels]]]:
    """Each run, with the frames from which its scenery can be made."""
    run: list[Frame] = []
    recent: deque[Frame] = deque(maxlen=SCENERY_FRAMES)
    for frame in frames:
        if recent and frame.size != recent[-1].size:
            raise PasserbyError(
                f"the picture changes size at frame {frame.number}; adapt needs one fixed view"
            )
        if not recent or frame.time - recent[-1].time >= SCENERY_SPACING:
            recent.append(frame)
        if not run or frame.time - run[-1].time >= SPACING:
            if len(run) == RUN:
                yield run, [each.image for each in recent]
                run = []
            run.append(frame)
    if run:
        yield run, [each.image for each in recent]


def sampled(frames: Iterable[Frame], folder: Path, rng: np.random.Generator) -> list[Run]:
    """Runs by weighted reservoir sampling (Efraimidis and Spirakis 2006), in order, stored in `folder`."""
    kept: dict[float, Run] = {}
    for run, recent in _runs(frames):
        first, last = run[0].image, run[-1].image
        wait = rng.exponential() / (STILL_WEIGHT if Glimpse(first, len(first) / 40).matches(last) else 1)
        if len(kept) == MOST_RUNS:
            if wait > max(kept):
                continue
            kept.pop(max(kept)).discard()
        images = [
            LabelledImage(
                frame.number,
                f"frame {frame.number}",
                _stored(frame.image, folder / f"{frame.number}.ppm"),
                size=frame.size,
                sequence="footage",
                frame=frame.number,
            )
            for frame in run
        ]
        known = len(recent) == SCENERY_FRAMES
        scenery = _stored(_median(recent), folder / f"before-{run[0].number}.ppm") if known else None
        kept[wait] = Run(images, [frame.time for frame in run], scenery)
    return list(kept.values())


@dataclass(frozen=True)
class Scenery:
    """The view without anyone in it."""

    pixels: Pixels
    noise: Pixels  # as `Background` learns it
    low: float  # the least height of a person

    @classmethod
    def of(cls, runs: Sequence[Run], low: float) -> Self:
        images = [image for run in runs for image in run.images]
        median = _median([pixels_of(image) for image in images[:: len(images) // 15 + 1]])
        background = Background(Pyramid(median), low)
        # Shuffled, so that someone who lingers does not pass for flicker.
        for index in np.random.default_rng(0).permutation(len(images))[:NOISE_FRAMES]:
            background.update(Pyramid(pixels_of(images[index])), no_boxes())
        return cls(median, background.noise, low)

    def against(self, pixels: Pixels) -> Background:
        """How a frame differs from it."""
        background = Background(Pyramid(self.pixels), self.low, self.noise)
        background.update(Pyramid(pixels), no_boxes())
        return background
