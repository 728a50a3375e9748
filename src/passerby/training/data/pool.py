"""The pictures that are decoded at present: all of them, or as many as the memory allows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from passerby.arrays import Floats, Pixels
from passerby.resample import frozen
from passerby.training.data.scenes import Scene, Source, at_most
from passerby.workers import slices, spread

Picture = tuple[Source, Scene, Pixels]
PEOPLE, DECOYS, ANYWHERE = range(3)  # what a picture is drawn for


def _draw(cumulative: Floats, rng: np.random.Generator) -> int:
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], "right"))


class Pool:
    def __init__(self, sources: Sequence[Source], memory: int) -> None:
        self.sources = [source for source in sources if len(source.scenes)]
        self._shares = self._kept_shares(memory)
        self._decoded: list[dict[int, Pixels]] = [{} for _ in self.sources]

    def _kept_shares(self, memory: int) -> Floats:
        """Memory goes to the sources by their use, and what a small one leaves goes to the others."""
        sizes = np.array([sum(3 * np.prod(s.size) for s in source.scenes.labels) for source in self.sources])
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
            labels = source.scenes.labels
            wanted = at_most(len(labels), max(round(share * len(labels)), 1), rng)
            for index in decoded.keys() - wanted:
                del decoded[index]
            missing = [index for index in wanted if index not in decoded]
            parts = [missing[part] for part in slices(len(missing), threads, 100, len(missing) + 1)]
            for part in spread(partial(self._read, source), parts, threads):
                decoded.update(part)
            self._pictures += [(source, labels[index], decoded[index]) for index in wanted]
            # A crowd's picture comes up more often than a portrait, though not once for each person.
            held = [labels[index] for index in wanted]
            counts = np.sqrt([(len(each.people), len(each.decoys), not each.cropped) for each in held], dtype=float)
            shares = source.weight, source.weight + source.background / 2, source.background
            chances.append(counts * shares / counts.sum(axis=0).clip(1))
        self._cumulative = np.ascontiguousarray(np.concatenate(chances).cumsum(axis=0).T)

    @staticmethod
    def _read(source: Source, indices: list[int]) -> dict[int, Pixels]:
        return dict(zip(indices, map(frozen, source.scenes.read(indices)), strict=True))

    def draw(self, rng: np.random.Generator, purpose: int) -> Picture:
        """A picture for that purpose or, where the pool has none, for another."""
        possible = (self._cumulative[each] for each in (purpose, ANYWHERE, PEOPLE))
        return self._pictures[_draw(next(own for own in possible if own[-1]), rng)]
