"""Li et al.'s idea in the dense network: a teacher that sees each crop at twice the resolution.

The teacher is the bundled network. At twice the size its next head has the same grid of cells, so eq. 5 can
ask the student's cells to keep the neighbours that they have in the teacher's space.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from experiments.context import Context
from experiments.plots import write_table
from passerby import Model
from passerby.fdml.affinity import affinity_loss, teacher_affinities
from passerby.nets.heads import EMBEDDING, GATE
from passerby.nets.network import Network
from passerby.resample import resized
from passerby.training.bundled import RECIPE
from passerby.training.data.corpus import read_corpus
from passerby.training.data.crops import Composer, Crop
from passerby.training.data.pool import Pool
from passerby.training.data.sources import Data
from passerby.training.dense import DenseCourse
from passerby.training.held_out import outcomes
from passerby.training.learner import Learner
from passerby.training.schedule import Schedule
from passerby.training.trainer import Trainer, one_thread_each
from passerby.workers import available_cores

SIDE, CELLS = 96, 128  # of a student's crop; and how many cells of a shard's head are compared
SCHEDULE = Schedule(600, crops=12)
WEIGHTS = 0.0, 0.1, 0.5


@dataclass
class TaughtCourse(DenseCourse):
    teacher: Network
    weight: float

    def _pairs(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, list[Crop]]:
        large = [self.composer.crop((2 * SIDE, 2 * SIDE), rng) for _ in range(count)]
        small = [Crop(resized(crop.pixels, (SIDE, SIDE)), *(part / 2 for part in crop[1:])) for crop in large]
        return np.stack([crop.pixels for crop in large]), small

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.stack([crop.pixels for crop in self._pairs(200, rng)[1]])

    def loss(self, learner: Learner, rng: np.random.Generator, dtype: torch.dtype) -> torch.Tensor:
        large, crops = self._pairs(self.crops, rng)
        outputs = learner.module(np.stack([crop.pixels for crop in crops]), dtype)
        loss = self.loss_of(learner, outputs, crops)
        taught = self.teacher(large) if self.weight else {}
        for own, larger in pairwise(self.bands if taught else ()):
            seen, learned = taught[larger.output].reshape(-1, 16), outputs[own.output].flatten(0, 2)
            # The cells that either takes for people, so that both kinds of mistake are among them.
            cells = np.argsort(-np.maximum(seen[:, GATE], learned[:, GATE].numpy(force=True)))[:CELLS]
            affinities = learned.new_tensor(teacher_affinities(seen[cells, EMBEDDING:]))
            loss = loss + self.weight * affinity_loss(affinities, learned[cells, EMBEDDING:])
        return loss


def _trained(data: Data, weight: float, seed: int) -> dict[str, float]:
    bundled, threads = Model.bundled(), available_cores()
    augmentation = replace(RECIPE.augmentation, sizes=(20, 190), enlarged=0)
    composer = Composer(Pool(data.training, 2_000_000_000), data.cut_outs, augmentation)
    course = TaughtCourse(composer, RECIPE.bands, SCHEDULE.crops, bundled.proposer.network, weight)
    with one_thread_each():
        trainer = Trainer(Learner(RECIPE.dense_graph, seed), course, SCHEDULE, (seed,), threads)
        trainer.run(SCHEDULE.steps, lambda _: None, lambda: None)
        proposer = replace(bundled.proposer, network=trainer.network())
    model, small = (
        replace(bundled, proposer=proposer, rescorer=None, cascade=None),
        replace(RECIPE, zooms=(0.25,)),
    )
    return {"precision": outcomes(model, data.held_out, small, 1000, threads).average_precision}


def dense_teacher(context: Context) -> None:
    data, rows = read_corpus(context.data), []
    for weight in WEIGHTS:
        keys = [f"dense-teacher-{weight}-{seed}-{Model.bundled().fingerprint}" for seed in context.seeds]
        runs = [context.cached(key, partial(_trained, data, weight, seed)) for seed, key in enumerate(keys)]
        rows.append([f"{weight:g}", ", ".join(f"{100 * run['precision']:.1f}" for run in runs)])
    note = (
        "Average precision in % on the held-out training pictures at a quarter of their size, from 12 px. "
        f"Each student is the dense network, trained from nothing for {SCHEDULE.steps} steps of "
        f"{SCHEDULE.shards * SCHEDULE.crops} crops of {SIDE} px."
    )
    write_table(
        context.out / "li-dense-teacher.md", ["Weight of the teacher's loss", "AP, by seed"], rows, note
    )


EXPERIMENTS = {"li-dense-teacher": dense_teacher}
