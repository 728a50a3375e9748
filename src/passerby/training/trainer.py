"""The one training loop."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from passerby.arrays import Pixels
from passerby.nets.network import Network
from passerby.simd.jit import FEATURES
from passerby.training.learner import Learner
from passerby.training.muon import Optimiser
from passerby.training.schedule import Schedule
from passerby.workers import in_parallel

SAVE_EVERY = 120  # seconds


class Course(Protocol):
    """What a network learns from."""

    def prepare(self, rng: np.random.Generator, threads: int) -> None:
        """Load the data of a round."""

    def sample(self, rng: np.random.Generator) -> Pixels:
        """A large batch, to measure the layers' values on."""

    def loss(self, learner: Learner, rng: np.random.Generator, dtype: torch.dtype) -> Tensor:
        """The loss on one fresh shard of a batch. Several threads call this at once."""


def device() -> torch.device:
    """A GPU where PyTorch finds one."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def _dtype() -> torch.dtype:
    """bfloat16 nearly doubles the speed where the hardware has it, and is far slower elsewhere."""
    if device().type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return torch.bfloat16 if device().type == "cpu" and "+avx512bf16" in FEATURES else torch.float32


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Our threads take a shard each. That is faster than PyTorch's sharing each layer, and sums alike."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@dataclass
class Trainer:
    """A step's data depends on the seed and the step alone, so a resumed run ends as an unbroken one."""

    learner: Learner
    course: Course
    schedule: Schedule
    seed: tuple[int, ...]
    threads: int
    start: Network | None = None
    step: int = 0

    def __post_init__(self) -> None:
        self._dtype = _dtype()
        self.learner.to(device())
        self._optimiser = Optimiser(*self.learner.split_parameters(), self.schedule.weight_decay, self._dtype)
        self._round: int | None = None
        if self.start:
            self.prepare()
            self.learner.start_from(self.start, self.course.sample(self.rng(2)))
        self._first = [parameter.detach().clone() for parameter in self.learner.parameters()]

    def rng(self, *place: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, *place])

    def prepare(self) -> None:
        """Load the data of the present round."""
        if self._round != (due := min(self.step, self.schedule.steps - 1) // self.schedule.round):
            self.course.prepare(self.rng(0, due), self.threads)
            self._round = due

    def _gradients(self, shard: int) -> tuple[Tensor, ...]:
        loss = self.course.loss(self.learner, self.rng(1, self.step, shard), self._dtype)
        return torch.autograd.grad(loss, self._optimiser.parameters)

    def run(self, until: int, advance: Callable[[int], None], save: Callable[[], None]) -> None:
        """Take steps up to `until`, calling `save` now and then and at the end."""
        saved = time.monotonic()
        while self.step < until:
            self.prepare()
            gradients = in_parallel(self._gradients, range(self.schedule.shards), self.threads)
            self._optimiser.step(gradients, self.schedule.rate(self.step), self.threads)
            self.step += 1
            advance(self.step)
            if self.step == until or time.monotonic() - saved > SAVE_EVERY:
                save()
                saved = time.monotonic()

    def network(self) -> Network:
        """As it stands, in 8 bits. A little data makes a network forget, and `kept` undoes part of that."""
        self.prepare()
        blended = copy.deepcopy(self.learner)
        for parameter, first in zip(blended.parameters(), self._first, strict=True):
            parameter.data.lerp_(first, self.schedule.kept)
        return blended.network(self.course.sample(self.rng(2)))

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "learner": self.learner.state_dict(),
            "optimiser": self._optimiser.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.learner.load_state_dict(state["learner"])
        self._optimiser.load_state_dict(state["optimiser"])
