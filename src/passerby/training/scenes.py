"""Training images, read one at a time so that memory does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from passerby.arrays import Boxes, Pixels


def _no_boxes() -> Boxes:
    return np.empty((0, 4))


@dataclass(frozen=True, eq=False)
class Scene:
    people: Boxes = field(default_factory=_no_boxes)
    ignored: Boxes = field(default_factory=_no_boxes)
    # A crop around one person: others in it are unlabelled, and the box's width is only nominal.
    cropped: bool = False


@dataclass(frozen=True, eq=False)
class Scenes:
    """Labels, and a way to read the pixels of those at some ascending indices."""

    labels: Sequence[Scene]
    read: Callable[[Sequence[int]], Iterator[Pixels]]
    origin: str = ""  # tells these pixels from others, for resuming

    @staticmethod
    def stamp(files: Iterable[Path]) -> str:
        """An `origin` that changes when any of the files does."""
        return repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])

    def chosen(self, indices: Sequence[int]) -> Iterator[tuple[Scene, Pixels]]:
        return zip((self.labels[index] for index in indices), self.read(indices), strict=True)

    def where(self, wanted: Callable[[Scene], bool]) -> list[int]:
        return [index for index, scene in enumerate(self.labels) if wanted(scene)]

    @property
    def people(self) -> Boxes:
        return np.vstack([_no_boxes(), *(scene.people for scene in self.labels)])


def at_most(indices: Sequence[int], count: int, rng: np.random.Generator) -> list[int]:
    """A random few of the indices, still in order."""
    return sorted(rng.permutation(indices)[:count].tolist())
