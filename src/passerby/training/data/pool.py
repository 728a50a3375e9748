"""The pictures that are decoded at present: all of them, or as many as the memory allows."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from passerby.arrays import Floats, Pixels
from passerby.detection.exposure import brighten, gain_for
from passerby.labels.labelled import LabelledImage, Size
from passerby.resample import frozen
from passerby.training.data.sources import Source, at_most
from passerby.workers import in_parallel, slices


class Picture(NamedTuple):
    source: Source
    image: LabelledImage
    pixels: Pixels

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def is_cut_out(self) -> bool:
        return self.source.is_cut_out(self.image)


PEOPLE, DECOYS, ANYWHERE = range(3)  # what a picture is drawn for


def _draw(cumulative: Floats, rng: np.random.Generator) -> int:
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], "right"))


class Pool:
    def __init__(self, sources: Sequence[Source], memory: int, exposure: float = 0) -> None:
        self._exposure = exposure
        self.sources = [source for source in sources if source.images]
        self._shares = self._kept_shares(memory)
        self._decoded: list[dict[int, Pixels]] = [{} for _ in self.sources]

    def _kept_shares(self, memory: int) -> Floats:
        """Memory goes to the sources by their use, and what a small one leaves goes to the others."""
        sizes = np.array([3 * np.prod(source.sizes, axis=1).sum() for source in self.sources])
        use = np.array([source.weight + source.background / 4 for source in self.sources])
        shares = np.ones(len(sizes))
        for index in (order := np.argsort(sizes / use).tolist()):
            allowed = memory * use[index] / use[order[order.index(index) :]].sum()
            shares[index] = min(allowed / sizes[index], 1)
            memory -= shares[index] * sizes[index]
        return shares

    def refill(self, rng: np.random.Generator, threads: int) -> None:
        """Hold another sample. Which one depends on `rng` alone, and not on what was held before."""
        self._pictures: list[Picture] = []
        chances = []
        for source, share, decoded in zip(self.sources, self._shares, self._decoded, strict=True):
            images = source.images
            wanted = at_most(len(images), max(round(share * len(images)), 1), rng)
            for index in decoded.keys() - wanted:
                del decoded[index]
            missing = [index for index in wanted if index not in decoded]
            parts = [missing[part] for part in slices(len(missing), threads, 100, len(missing) + 1)]
            for part in in_parallel(partial(self._read, source), parts, threads):
                decoded.update(part)
            self._pictures += [Picture(source, images[index], decoded[index]) for index in wanted]
            # A crowd's picture comes up more often than a portrait, though not once for each person.
            held = [images[index] for index in wanted]
            counts = np.sqrt(
                [
                    (len(each.people), len(source.decoys.get(each, ())), not source.is_cut_out(each))
                    for each in held
                ],
                dtype=float,
            )
            shares = source.weight, source.weight + source.background / 2, source.background
            chances.append(counts * shares / counts.sum(axis=0).clip(1))
        self._cumulative = np.ascontiguousarray(np.concatenate(chances).cumsum(axis=0).T)

    def _read(self, source: Source, indices: list[int]) -> dict[int, Pixels]:
        def exposed(pixels: Pixels) -> Pixels:
            gain = gain_for(pixels, self._exposure)
            return frozen(brighten(pixels.copy(), gain) if gain > 1 else pixels)

        return dict(zip(indices, map(exposed, source.subset(indices).labels.pixels()), strict=True))

    def draw(self, rng: np.random.Generator, purpose: int) -> Picture:
        """A picture for that purpose or, where the pool has none, for another."""
        possible = (self._cumulative[each] for each in (purpose, ANYWHERE, PEOPLE))
        return self._pictures[_draw(next(own for own in possible if own[-1]), rng)]
