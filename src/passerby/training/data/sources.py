"""Sets of labelled pictures, and how training uses each. Pixels are read on demand."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from passerby.arrays import Boxes, Pixels
from passerby.labels.labelled import LabelledImage, Labels, Size


@dataclass(frozen=True, eq=False)
class Source:
    labels: Labels = field(repr=False)
    weight: float = 1.0  # its share of the tiles that are cut around a person
    background: float = 1.0  # and of those cut anywhere
    widening: tuple[float, float] = (1.0, 1.0)  # the range of factors that undoes a squeeze
    least_zoom: float = 0.0
    thorough: bool = True  # its labels leave nobody out, however small or crowded
    decoys: Mapping[LabelledImage, Boxes] = field(
        default_factory=dict, repr=False
    )  # what a model took for people

    @property
    def images(self) -> list[LabelledImage]:
        return self.labels.images

    @cached_property
    def sizes(self) -> list[Size]:
        unmeasured = self.labels.pixels(image for image in self.images if image.size is None)
        sizes = (image.size or next(unmeasured).shape[1::-1] for image in self.images)
        return [(width, height) for width, height in sizes]

    @property
    def usual_widening(self) -> float:
        return math.sqrt(math.prod(self.widening))

    def is_cut_out(self, image: LabelledImage) -> bool:
        """Whether it is a crop around one person, in which any others are unlabelled."""
        return self.labels.cropped and len(image.people) > 0

    def subset(self, indices: Sequence[int]) -> Source:
        return replace(self, labels=self.labels.subset(self.images[index] for index in indices))


@dataclass(frozen=True, eq=False)
class Data:
    training: Sequence[Source]
    held_out: Sequence[Source] = ()
    cut_outs: Sequence[Pixels] = ()  # people to paste

    def fingerprint(self) -> str:
        digest = hashlib.sha256(b"".join(each.tobytes() for each in self.cut_outs))
        for source in (*self.training, *self.held_out):
            digest.update(repr(source).encode())
            for image in source.images:
                digest.update(
                    f"{image.frame}".encode() + image.people.tobytes() + b"/" + image.ignored.tobytes()
                )
            for path in filter(None, dict.fromkeys(image.path for image in source.images)):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def at_most(count: int, most: int, rng: np.random.Generator) -> list[int]:
    """A random few of the indices below `count`, in order."""
    return sorted(rng.permutation(count)[:most].tolist())
