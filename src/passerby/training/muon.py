"""The optimiser: Muon (Jordan et al. 2024) for hidden convolutions, and Adam for everything else.

PyTorch's own Muon takes only matrices and always works in bfloat16, which most processors emulate slowly.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from passerby.workers import in_parallel

MOMENTUM = 0.93
ADAM_SHARE = 0.3  # of Muon's learning rate
_QUINTIC = 3.4445, -4.7750, 2.0315


def orthogonalised(matrix: Tensor) -> Tensor:
    """A wide matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix


class Optimiser:
    def __init__(
        self, hidden: Sequence[Tensor], others: Sequence[Tensor], decay: float, dtype: torch.dtype
    ) -> None:
        self._hidden = sorted(hidden, key=lambda weight: -weight.numel())  # so that threads end together
        self.parameters, self._decay, self._dtype = [*self._hidden, *others], decay, dtype
        self._momenta = [torch.zeros_like(weight) for weight in self._hidden]
        self._adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)

    def step(self, gradients: Sequence[Sequence[Tensor]], rate: float, threads: int) -> None:
        """Descend along the sum of several shards' gradients, each in the order of `parameters`."""

        def total(index: int) -> Tensor:
            return sum((own[index] for own in gradients[1:]), gradients[0][index])

        @torch.no_grad()
        def update(index: int) -> None:
            weight, gradient = self._hidden[index].permute(0, 2, 3, 1), total(index)
            ahead = gradient.lerp(self._momenta[index].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
            direction = orthogonalised(ahead.permute(0, 2, 3, 1).flatten(1).to(self._dtype))
            weight.mul_(1 - rate * self._decay).sub_(direction.view(weight.shape), alpha=rate)

        in_parallel(update, range(len(self._hidden)), threads)
        for index, parameter in list(enumerate(self.parameters))[len(self._hidden) :]:
            parameter.grad = torch.empty_like(parameter).copy_(total(index))
        self._adam.param_groups[0]["lr"] = ADAM_SHARE * rate
        self._adam.step()

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self._momenta, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for own, stored in zip(self._momenta, state["momenta"], strict=True):
            own.copy_(stored)
        self._adam.load_state_dict(state["adam"])
