"""How many times faster `passerby.spd` is than pyRiemann, on one thread each. Prints Markdown tables.

python -m benchmarks.spd [SIZE...]
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from pyriemann.clustering import Kmeans
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import exp_map_riemann, log_map_riemann, tangent_space
from threadpoolctl import threadpool_limits

from passerby import spd
from passerby.arrays import Floats

BATCHES = {2: 4096, 3: 4096, 4: 4096, 8: 4096, 16: 1024, 32: 256, 64: 64, 128: 32}
ACCURACY = {np.float32: 1e-4, np.float64: 1e-9}
# pyRiemann would spend all its iterations trying to reach its default of 1e-8 in float32.
MEAN_TOLERANCE = {np.float32: 1e-5, np.float64: 1e-8}
SECONDS_PER_FIGURE, SECONDS_PER_TURN = 0.1, 0.01

Call = Callable[[], Any]


def covariances(count: int, size: int, dtype: type, classes: int = 1) -> Floats:
    """Sample covariances of correlated signals, each from three times as many samples as channels."""
    rng = np.random.default_rng(0)
    mixings = np.eye(size) + rng.normal(size=(classes, size, size)) / (4 * np.sqrt(size))
    signals = mixings[np.arange(count) % classes] @ rng.normal(size=(count, size, 3 * size))
    return (signals @ signals.mT / (3 * size)).astype(dtype)


def best_of_turn(call: Call) -> float:
    """Short calls repeat, since the first few find the caches as the other side left them."""
    stamps = [time.process_time()]
    while stamps[-1] < stamps[0] + SECONDS_PER_TURN:
        call()
        stamps.append(time.process_time())
    return np.diff(stamps).min()


def speedup(ours: Call, theirs: Call) -> float:
    """The ratio of the best CPU times, taking turns so that both meet the same noise."""
    best, deadline, turns = np.full(2, np.inf), time.process_time() + SECONDS_PER_FIGURE, 0
    while turns < 2 or time.process_time() < deadline:
        best = np.minimum(best, [best_of_turn(ours), best_of_turn(theirs)])
        turns += 1
    return best[1] / best[0]


def checked_speedup(ours: Call, theirs: Call, accuracy: float) -> float:
    np.testing.assert_allclose(ours(), theirs(), rtol=accuracy, atol=accuracy)
    return speedup(ours, theirs)


def geometry_row(size: int, dtype: type) -> list[str]:
    points = covariances(BATCHES[size], size, dtype)
    pole, tolerance = points.mean(axis=0), MEAN_TOLERANCE[dtype]
    cells = []
    for ours, theirs, batch in (
        (spd.tangent_vectors, tangent_space, points),
        (spd.distance, distance_riemann, points),
        (spd.log_map, partial(log_map_riemann, C12=True), points),
        (spd.exp_map, partial(exp_map_riemann, Cm12=True), spd.log_map(points, pole)),
    ):
        calls = [(partial(ours, given, pole), partial(theirs, given, pole)) for given in (batch, batch[0])]
        cells.append([checked_speedup(*pair, ACCURACY[dtype]) for pair in calls])
    means = [
        (partial(spd.karcher_mean, given, tolerance=tolerance), partial(mean_riemann, given, tol=tolerance))
        for given in (points, points[:2])
    ]
    cells.append([checked_speedup(*pair, 100 * tolerance) for pair in means])
    return [" / ".join(map(rounded, cell)) for cell in cells]


def tangent_speedup(dtype: type) -> float:
    points = covariances(BATCHES[8], 8, dtype)
    with threadpool_limits(1), patch.object(numba.config, "NUMBA_NUM_THREADS", 1):
        calls = (partial(own, points, points.mean(axis=0)) for own in (spd.tangent_vectors, tangent_space))
        return float(checked_speedup(*calls, ACCURACY[dtype]))


def kmeans_speedup(dtype: type) -> float:
    """From the same first centres, each with its own default stopping rule."""
    points = covariances(1000, 8, dtype, classes=3)
    ours, theirs = spd.RiemannianKMeans(3, init=points[:3]), Kmeans(3, init=points[:3])
    with warnings.catch_warnings(action="ignore"):  # pyRiemann's means do not converge in float32
        ratio = speedup(partial(ours.fit, points), partial(theirs.fit, points))
    np.testing.assert_allclose(
        ours.inertia_, np.square(theirs.transform(points).min(axis=1)).sum(), rtol=1e-3
    )
    return ratio


def ill_conditioned_speedup(condition: float, dtype: type, *, shared: bool) -> float:
    """Of `tangent_vectors` on 8x8 matrices, at a pole that shares their conditioning or at the identity."""
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8))).Q
    mixing = turn * np.geomspace(1, condition, 8) ** 0.5
    points = (mixing @ covariances(1024, 8, np.float64) @ mixing.T).astype(dtype)
    pole = points.mean(axis=0) if shared else np.eye(8, dtype=dtype)
    return speedup(partial(spd.tangent_vectors, points, pole), partial(tangent_space, points, pole))


def rounded(ratio: float) -> str:
    return f"{ratio:.0f}" if ratio >= 9.95 else f"{ratio:.1f}"


def main(sizes: list[int]) -> None:
    for dtype in ACCURACY:
        print(f"\n{dtype.__name__}, a batch / one matrix (two for the mean):\n")
        print("| Size | Batch | `tangent_vectors` | `distance` | `log_map` | `exp_map` | `karcher_mean` |")
        print("|---" * 7 + "|")
        for size in sizes:
            print(
                f"| {size}x{size} | {BATCHES[size]} | {' | '.join(geometry_row(size, dtype))} |", flush=True
            )
        print(f"\n`RiemannianKMeans`, 1000 matrices of 8x8 in 3 clusters: {rounded(kmeans_speedup(dtype))}")

    print("\n| 1024 matrices of 8x8 | Condition | At their mean | At the identity |")
    print("|---" * 4 + "|")
    for dtype, condition in ((np.float32, 1e4), (np.float64, 1e4), (np.float64, 1e10)):
        ratios = (ill_conditioned_speedup(condition, dtype, shared=shared) for shared in (True, False))
        print(f"| {dtype.__name__} | {condition:.0e} | {' | '.join(map(rounded, ratios))} |")


if __name__ == "__main__":
    numba.config.NUMBA_NUM_THREADS = 1
    with threadpool_limits(1):
        main([int(size) for size in sys.argv[1:]] or list(BATCHES))
