"""What the cascade's kernels cost, beside the core's arithmetic limit and pyRiemann. It needs no data."""

import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from experiments.context import Context
from experiments.plots import write_table
from passerby import covariance
from passerby.arrays import Floats
from passerby.covariance.cascade import Cascade
from passerby.simd.jit import kernel
from passerby.simd.lanes import LANES, load, registers, store

# One node of `tangent_term`: forming Z + s P, the sweep, and the weighted sum. Its 8 divisions are left out.
MULTIPLICATIONS = 36 + 280 + 36
CHAINS, ROUNDS = 12, 20_000
BATCH = 20


@kernel
def _multiply_adds(values: Floats) -> None:
    """Nothing but independent multiply-adds: the most that the core can do."""
    sums, factor = registers(load(values, 0, LANES), CHAINS), load(values, 0, LANES)
    for chain in range(CHAINS):
        sums[chain] = load(values, chain * LANES, LANES)
    for _ in range(ROUNDS):
        for chain in range(CHAINS):
            sums[chain] = sums[chain] * factor + factor
    for chain in range(CHAINS):
        store(values, chain * LANES, sums[chain])


def _seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=300))


def _on_noise(window: tuple[int, int], rng: np.random.Generator) -> Cascade:
    """A cascade of the detector's shape. Without early rejection, its speed does not depend on its values."""
    positives, negatives = rng.integers(0, 256, (2, 64, *window, 4), np.uint8)
    settings = covariance.CascadeSettings.detector(candidates=1, learning_rate=0.01)
    return covariance.train_cascade(positives, positives, lambda *_: negatives, settings, rng)


def speed(context: Context) -> None:
    from pyriemann.geometry.tangentspace import tangent_space

    rng, rows = np.random.default_rng(0), []

    def per_window(cascade: Cascade, count: int = BATCH) -> float:
        windows = rng.integers(0, 256, (count, *cascade.window, 4), np.uint8)
        return _seconds(partial(cascade.score, windows, early_rejection=False)) / count

    small, large = _on_noise((64, 32), rng), _on_noise((128, 64), rng)
    for cascade, count in ((small, 1), (small, BATCH), (large, BATCH)):
        height, width = cascade.window
        label = f"a {width}x{height} window through all {len(cascade)} learners, in a batch of {count}"
        rows.append([label, f"{per_window(cascade, count) * 1e6:.0f} µs"])

    # Two cascades that differ only in their nodes differ in time by the cost of those.
    ones = np.ones((len(small), 11), np.float32)
    few, many = (replace(small, shifts=ones[:, :nodes], residues=ones[:, :nodes]) for nodes in (1, 11))
    node = (per_window(many) - per_window(few)) / (10 * small.weights.any(axis=2).sum())
    peak = _seconds(partial(_multiply_adds, np.zeros(CHAINS * LANES, np.float32))) / (ROUNDS * CHAINS * LANES)
    samples = rng.normal(size=(500, 8, 20))
    points = samples @ samples.mT / 20
    peer = _seconds(partial(tangent_space, points, points[0])) / len(points)
    rows += [
        ["one node of one pole", f"{node * 1e9:.1f} ns"],
        [
            f"its {MULTIPLICATIONS} multiplications, as a share of the core's measured peak",
            f"{MULTIPLICATIONS * peak / node:.0%}",
        ],
        [
            "one pole of five nodes, against pyRiemann's `tangent_space`",
            f"{peer / (5 * node):.0f} times faster",
        ],
    ]
    note = "One thread, CPU time, the best of 300. From `python -m experiments sanin-speed`."
    write_table(context.out / "sanin-speed.md", ["Work", "Cost"], rows, note)


EXPERIMENTS = {"sanin-speed": speed}
