"""How long and how fast a network learns."""

import math
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float = 0.012
    weight_decay: float = 0.02
    shards: int = 2  # of a batch. Each is normalised alone, so their number is no matter of the machine
    crops: int = 16  # in a shard
    round: int = 1000  # steps between changes of the pictures in memory
    cooling: float = 0.7  # the share of the steps over which the rate falls to nothing
    kept: float = 0.0  # the share of the weights that it began with in those that it ends with
    checks: int = 2  # times that it is scored on held-out pictures

    @classmethod
    def fine_tuning(cls, people: int, effort: float, rounds: int = 1) -> Self:
        """A short course for a network that knows people already. The fewer it is shown, the gentler."""
        plenty = min(max(math.sqrt(people / 1000), 0.3), 1)
        steps = math.ceil(500 * plenty * effort)
        return cls(
            steps, 0.005 * plenty, 0, crops=8, round=math.ceil(steps / rounds), kept=0.3 + 0.25 * plenty
        )

    def rate(self, step: int) -> float:
        warming = (step + 1) / min(self.steps / 10, 200)
        return self.learning_rate * min(warming, 1, (1 - step / self.steps) / self.cooling)
