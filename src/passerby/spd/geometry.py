"""The affine-invariant geometry of SPD matrices: Sanin et al. (2012), eq. 1-7."""

from collections.abc import Callable

import numpy as np

from passerby.arrays import Floats


def _apply(function: Callable[[Floats], Floats], matrices: Floats) -> Floats:
    values, vectors = np.linalg.eigh(np.asarray(matrices, np.float64))
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def _whiten(points: Floats, pole: Floats) -> Floats:
    whitener = _apply(lambda values: values**-0.5, pole)
    return whitener @ points @ whitener


def exp_map(tangents: Floats, pole: Floats) -> Floats:
    root = _apply(np.sqrt, pole)
    return (root @ _apply(np.exp, _whiten(tangents, pole)) @ root).astype(tangents.dtype)


def log_map(points: Floats, pole: Floats) -> Floats:
    root = _apply(np.sqrt, pole)
    return (root @ _apply(np.log, _whiten(points, pole)) @ root).astype(points.dtype)


def distance(first: Floats, second: Floats) -> Floats:
    return np.linalg.norm(np.log(np.linalg.eigvalsh(_whiten(first, second))), axis=-1)


def tangent_vectors(points: Floats, pole: Floats) -> Floats:
    rows, columns = np.triu_indices(pole.shape[-1])
    logs = _apply(np.log, _whiten(points, pole))[..., rows, columns]
    return (logs * np.where(rows == columns, 1, np.sqrt(2))).astype(points.dtype)


def karcher_mean(
    points: Floats, weights: Floats | None = None, *, tolerance: float = 1e-8, max_iterations: int = 100
) -> Floats:
    mean = np.average(points.astype(np.float64), axis=0, weights=weights)
    for _ in range(max_iterations):
        step = np.average(_apply(np.log, _whiten(points, mean)), axis=0, weights=weights)
        root = _apply(np.sqrt, mean)
        mean = root @ _apply(np.exp, step) @ root
        if np.linalg.norm(step) < tolerance:
            break
    return mean.astype(points.dtype)
