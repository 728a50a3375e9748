"""Labelled pictures, read on demand so that memory does not grow with their number."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from passerby.arrays import Boxes, Pixels
from passerby.io.labels.labelled import no_boxes


@dataclass(frozen=True, eq=False)
class Scene:
    size: tuple[int, int]  # width, height
    people: Boxes = field(default_factory=no_boxes)
    ignored: Boxes = field(default_factory=no_boxes)
    cropped: bool = False  # around one person; any others in it are unlabelled
    decoys: Boxes = field(default_factory=no_boxes)  # what a model has taken for people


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

    def __len__(self) -> int:
        return len(self.labels)

    def chosen(self, indices: Sequence[int]) -> Iterator[tuple[Scene, Pixels]]:
        return zip((self.labels[index] for index in indices), self.read(indices), strict=True)

    def subset(self, indices: Sequence[int]) -> Scenes:
        labels = [self.labels[index] for index in indices]
        return Scenes(labels, lambda chosen: self.read([indices[index] for index in chosen]), self.origin)

    @property
    def people(self) -> Boxes:
        return np.vstack([no_boxes(), *(scene.people for scene in self.labels)])


@dataclass(frozen=True, eq=False)
class Source:
    """Scenes of one kind, and how they are used."""

    name: str
    scenes: Scenes = field(repr=False)
    weight: float = 1.0  # its share of the tiles that are cut around a person
    background: float = 1.0  # and of those cut anywhere
    widening: tuple[float, float] = (1.0, 1.0)  # the range of factors that undoes a squeeze
    least_zoom: float = 0.0

    @property
    def usual_widening(self) -> float:
        return math.sqrt(math.prod(self.widening))


@dataclass(frozen=True, eq=False)
class Data:
    training: Sequence[Source]
    held_out: Sequence[Source] = ()
    cut_outs: Sequence[Pixels] = ()  # people to paste

    def fingerprint(self) -> str:
        digest = hashlib.sha256(b"".join(each.tobytes() for each in self.cut_outs))
        for source in (*self.training, *self.held_out):
            digest.update(f"{source}{source.scenes.origin}".encode())
            for scene in source.scenes.labels:
                digest.update(scene.people.tobytes() + b"/" + scene.ignored.tobytes())
        return digest.hexdigest()


def at_most(count: int, most: int, rng: np.random.Generator) -> list[int]:
    """A random few of the indices below `count`, in order."""
    return sorted(rng.permutation(count)[:most].tolist())
