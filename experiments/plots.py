"""Detection error trade-off curves and tables, with the spread over seeds."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from passerby.arrays import Floats

Curves = Mapping[str, ArrayLike]  # a label, and its miss rates as (seeds, rates)


def miss_rates(positives: Floats, negatives: Floats, rates: ArrayLike) -> Floats:
    """The share of positive scores missed at each rate of false positives per window. Ties are misses."""
    allowed = np.minimum((np.asarray(rates) * len(negatives) + 1e-9).astype(int), len(negatives) - 1)
    thresholds = np.sort(negatives)[::-1][allowed]
    return np.searchsorted(np.sort(positives), thresholds, side="right") / len(positives)


def over_seeds(fractions: ArrayLike) -> str:
    """Per cent, as the mean over seeds and their range."""
    values = 100 * np.atleast_1d(fractions)
    return f"{values.mean():.1f}" + (f" ({values.min():.1f}-{values.max():.1f})" if len(values) > 1 else "")


def plot_det(path: Path, panels: Mapping[str, tuple[ArrayLike, Curves]]) -> None:
    """One panel for each title and its (rates, curves). A line is the mean over seeds, a band their range."""
    figure = Figure(figsize=(5.2 * len(panels), 4.2), layout="constrained")
    for axes, (title, (rates, curves)) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for label, curve in curves.items():
            misses = 100 * np.atleast_2d(curve)
            (line,) = axes.loglog(rates, misses.mean(axis=0), label=label)
            axes.fill_between(rates, misses.min(0), misses.max(0), color=line.get_color(), alpha=0.15, lw=0)
        axes.set(title=title, xlabel="false positives per window", ylabel="miss rate, %")
        axes.set_ylim(max(axes.get_ylim()[0], 0.5), min(axes.get_ylim()[1], 100))
        axes.margins(x=0)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left", fontsize="small")
    figure.savefig(path, dpi=110)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], note: str = "") -> None:
    """A Markdown table, under a note on how it was measured."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)]
    path.write_text("\n".join([note, "", *lines]).strip() + "\n", encoding="utf-8")
