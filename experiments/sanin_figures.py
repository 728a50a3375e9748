"""Figures 2, 3 and 4 of Sanin et al. (2012). A run that two figures share is made once."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from experiments.context import Context
from experiments.plots import over_seeds, plot_det, write_table
from experiments.sanin_protocols import TIGHT, WIDE, DaimlerProtocol, InriaProtocol
from passerby import covariance
from passerby.covariance.settings import TangentMapping

DataSet = InriaProtocol | DaimlerProtocol
Runs = list[dict[str, Any]]  # one for each seed

# Scaled down from 30 stages, 10,000 negatives a stage and 200 regions a round.
STAGES = {TIGHT: 10, WIDE: 15, DaimlerProtocol.window: 6}
NEGATIVES = {TIGHT: 3000, WIDE: 3000, DaimlerProtocol.window: 6000}
CANDIDATES = 16
MOST_LEARNERS = 100  # in a stage
HOG_NEGATIVES = 10_000  # at first, and as many again after mining


def _train_cascade(data: DataSet, mapping: TangentMapping, spaces: int, seed: int) -> dict[str, Any]:
    rng, positives = np.random.default_rng(seed), data.positives(seed)
    settings = covariance.CascadeSettings.paper(
        spaces,
        mapping,
        cell=data.cell,
        candidates=CANDIDATES,
        stages=(MOST_LEARNERS,) * STAGES[data.window],
        negatives=NEGATIVES[data.window],
    )
    cascade = covariance.train_cascade(
        positives, positives[:0], data.miner(seed, rng, data.cell), settings, rng
    )
    return {**data.test(cascade), "learners": len(cascade)}


def _train_hog(data: DataSet, seed: int) -> dict[str, Any]:
    from experiments.sanin_hog import HogSvm  # OpenCV is needed for this run alone

    positives, miner = data.positives(seed), data.miner(seed, np.random.default_rng(seed), data.hog_cell)
    first = miner(None, HOG_NEGATIVES)
    hard = miner(HogSvm.fit(positives, first, data.hog_cell), HOG_NEGATIVES)
    return data.test(HogSvm.fit(positives, np.concatenate([first, hard]), data.hog_cell))


def cascade_runs(context: Context, data: DataSet, mapping: TangentMapping, spaces: int = 1) -> Runs:
    key, train = f"sanin-{data.name}-{mapping}-{spaces}", partial(_train_cascade, data, mapping, spaces)
    return [context.cached(f"{key}-{seed}", partial(train, seed)) for seed in context.seeds]


def hog_runs(context: Context, data: DataSet) -> Runs:
    key = f"sanin-{data.name}-hog"
    return [context.cached(f"{key}-{seed}", partial(_train_hog, data, seed)) for seed in context.seeds]


def report(context: Context, name: str, panels: Mapping[str, tuple[DataSet, Mapping[str, Runs]]]) -> None:
    """One plot and one table."""
    curves, rows = {}, []
    for title, (data, methods) in panels.items():
        misses = {label: np.array([run["misses"] for run in runs]) for label, runs in methods.items()}
        curves[title] = data.rates, misses
        places = [np.abs(data.rates - rate).argmin() for rate in data.reported]
        tested = int(next(iter(methods.values()))[0]["negatives"])
        rows.append(
            [f"**{title}**, {tested:,} negatives", *(f"**at {rate:g}**" for rate in data.reported), ""]
        )
        for label, runs in methods.items():
            learners = f"{np.mean([run['learners'] for run in runs]):.0f}" if "learners" in runs[0] else ""
            rows.append([label, *(over_seeds(misses[label][:, place]) for place in places), learners])
    plot_det(context.out / f"{name}.png", curves)
    note = (
        f"Miss rate in % at three rates of false positives per window: mean of {len(context.seeds)} seeds, "
        f"and their range. From `python -m experiments {name}`."
    )
    write_table(context.out / f"{name}.md", ["Method", "Missed", "Missed", "Missed", "Learners"], rows, note)


def figure_2(context: Context) -> None:
    """The number of tangent spaces."""
    data = InriaProtocol(context.data, TIGHT)
    methods = {"K = 1": cascade_runs(context, data, "karcher")}
    methods |= {f"K = {spaces}": cascade_runs(context, data, "k-tangent", spaces) for spaces in range(2, 6)}
    report(context, "sanin-figure-2", {"INRIA, 2 px margin": (data, methods)})


def figure_3(context: Context) -> None:
    """The four mappings."""

    def panel(data: DataSet) -> tuple[DataSet, dict[str, Runs]]:
        return data, {
            "raw vectors": cascade_runs(context, data, "raw"),
            "identity pole": cascade_runs(context, data, "identity"),
            "Karcher pole": cascade_runs(context, data, "karcher"),
            "k-tangent, K = 3": cascade_runs(context, data, "k-tangent", 3),
        }

    inria, daimler = InriaProtocol(context.data, TIGHT), DaimlerProtocol(context.data)
    report(context, "sanin-figure-3", {"INRIA, 2 px margin": panel(inria), "Daimler": panel(daimler)})


def figure_4(context: Context) -> None:
    """Against other methods."""

    def panel(data: DataSet) -> tuple[DataSet, dict[str, Runs]]:
        return data, {
            "HOG + linear SVM": hog_runs(context, data),
            "single pole (Tuzel et al.)": cascade_runs(context, data, "karcher"),
            "k-tangent, K = 3": cascade_runs(context, data, "k-tangent", 3),
        }

    inria, daimler = InriaProtocol(context.data, WIDE), DaimlerProtocol(context.data)
    report(context, "sanin-figure-4", {"INRIA, 16 px margin": panel(inria), "Daimler": panel(daimler)})


EXPERIMENTS = {"sanin-figure-2": figure_2, "sanin-figure-3": figure_3, "sanin-figure-4": figure_4}
