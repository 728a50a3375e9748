"""What the dense network learns from: whole crops, every cell of every head."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from passerby.arrays import Floats, Pixels
from passerby.nets.heads import GATE, Band, pointed
from passerby.nets.network import Network
from passerby.training.architecture import ASPECT
from passerby.training.assignment import assign
from passerby.training.data.crops import Composer, Crop
from passerby.training.learner import Learner, box_loss, score_loss

# Frames come in any size, so the coarse layers must also meet edges that cut through a cell.
SHAPES = (192, 192), (192, 192), (185, 190), (155, 222), (218, 160), (176, 207)
SAMPLED = 12  # shards' worth of crops
FOCUS = 1.5
BOX_WEIGHT, ANCHOR_WEIGHT = 2.5, 1.0
VOTING_ONE_IN = 16  # as in detection, only the cells that the gate likes best go on to the vote


def _drift(outputs: Tensor, earlier: Tensor) -> Tensor:
    """How far cells have moved, by how much either network takes them for people.

    Without this, a post that is ignored would come to pass for a person as the network learns the real ones.
    """
    weights = torch.maximum(outputs[:, GATE].detach(), earlier[:, GATE]).sigmoid() ** FOCUS
    return ANCHOR_WEIGHT * (weights * (outputs - earlier).square().mean(1)).sum()


@dataclass
class DenseCourse:
    composer: Composer
    bands: Sequence[Band]
    crops: int
    anchor: Network | None = field(
        default=None, kw_only=True
    )  # what it should still say where labels are silent

    def prepare(self, rng: np.random.Generator, threads: int) -> None:
        self.composer.refill(rng, threads)

    def sample(self, rng: np.random.Generator) -> Pixels:
        return np.stack([self.composer.crop(SHAPES[0], rng).pixels for _ in range(SAMPLED * self.crops)])

    def loss(self, learner: Learner, rng: np.random.Generator, dtype: torch.dtype) -> Tensor:
        shape = SHAPES[rng.integers(len(SHAPES))]
        crops = [self.composer.crop(shape, rng) for _ in range(self.crops)]
        return self.loss_of(learner, learner.module(np.stack([crop.pixels for crop in crops]), dtype), crops)

    def loss_of(self, learner: Learner, outputs: dict[str, Tensor], crops: Sequence[Crop]) -> Tensor:
        earlier = self.anchor(np.stack([crop.pixels for crop in crops])) if self.anchor else {}
        losses = [
            self._band_loss(learner, band, outputs[band.output], earlier.get(band.output), crops)
            for band in self.bands
        ]
        return torch.stack(losses).sum() / (20 * self.crops)

    def _band_loss(
        self, learner: Learner, band: Band, outputs: Tensor, earlier: Floats | None, crops: Sequence[Crop]
    ) -> Tensor:
        stride = learner.module.graph.strides[band.output]
        assigned = assign(outputs.numpy(force=True), crops, band, stride)
        targets, counted, cells, centres, people = (
            torch.from_numpy(part).to(outputs.device) for part in assigned
        )
        outputs = outputs.flatten(0, 2)
        gates = outputs[:, GATE]
        voting = gates.detach().masked_fill(~counted, -torch.inf).topk(len(gates) // VOTING_ONE_IN).indices
        voters, answering = outputs[torch.cat([voting, cells])].split([len(voting), len(cells)])
        found = pointed(centres, band.person, answering, ASPECT)
        return (
            0.75 * score_loss(gates, targets, counted, FOCUS)
            + 0.5 * score_loss(learner.vote(band.output, voters), targets[voting], counted[voting], FOCUS)
            + BOX_WEIGHT * (box_loss(found, people) * targets[cells].clip(0.3)).sum()
            + (
                0
                if earlier is None
                else _drift(outputs[~counted], outputs.new_tensor(earlier).flatten(0, 2)[~counted])
            )
        )
