"""The report's curves, as SVG. They hold no names: the page's legend does, where names stay text."""

import io
from collections.abc import Sequence
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from passerby.evaluation.curves import REFERENCE_RATES
from passerby.evaluation.precision import RECALLS
from passerby.evaluation.scoring import Evaluation

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
INK, RULE = "#5b6472", "#e3e6ea"
RATES = np.logspace(-3, 1, 600)  # a curve of a million points is drawn from these
MISS_TICKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1)


def miss_rate_plot(evaluations: Sequence[Evaluation]) -> str:
    axes = _axes("False alarms an image", "People missed")
    axes.axvspan(REFERENCE_RATES[0], REFERENCE_RATES[-1], color="#f3f5f8", linewidth=0, zorder=0)
    floor, lowest = max(0.5 / evaluations[0].people, MISS_TICKS[0]), 0.5
    for evaluation, colour in zip(evaluations, cycle(COLOURS)):
        curve, point = evaluation.curve, evaluation.suggested
        missed = curve.miss_rate[np.searchsorted(curve.false_alarms_per_image, RATES, "right") - 1].clip(
            floor
        )
        axes.plot(RATES, missed, color=colour, linewidth=2, drawstyle="steps-post")
        rate = np.clip(point.false_alarms_per_image, RATES[0], RATES[-1])
        _mark(axes, rate, max(point.miss_rate, floor), colour)
        lowest = min(lowest, missed[-1], max(point.miss_rate, floor))
    axes.set(xscale="log", yscale="log", xlim=(RATES[0], RATES[-1]), ylim=(0.85 * lowest, 1.05))
    axes.xaxis.set(major_formatter=FuncFormatter(lambda rate, _: f"{rate:g}"), minor_locator=NullLocator())
    axes.yaxis.set(
        major_locator=FixedLocator(MISS_TICKS), major_formatter=_percent(), minor_locator=NullLocator()
    )
    return _svg(axes, "miss")


def precision_plot(evaluations: Sequence[Evaluation]) -> str:
    axes = _axes("People found (recall)", "Detections that are people (precision)")
    for evaluation, colour in zip(evaluations, cycle(COLOURS)):
        shown = slice(np.count_nonzero(evaluation.precision.at_iou) + 1)
        axes.plot(RECALLS[shown], evaluation.precision.at_iou[shown], color=colour, linewidth=2)
    axes.set(xlim=(0, 1.005), ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(_percent())
    axes.yaxis.set_major_formatter(_percent())
    return _svg(axes, "precision")


def _percent() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:g}%")


def _mark(axes: Axes, x: float, y: float, colour: str) -> None:
    axes.plot(
        x,
        y,
        "o",
        color=colour,
        markersize=8,
        markeredgecolor="white",
        markeredgewidth=1.5,
        clip_on=False,
        zorder=3,
    )


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(5.6, 4), layout="constrained").subplots()
    axes.set_xlabel(across, color=INK)
    axes.set_ylabel(up, color=INK)
    axes.tick_params(colors=INK, length=0, pad=6, labelsize=9)
    axes.grid(color=RULE, linewidth=0.8)
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)
    return axes


def _svg(axes: Axes, name: str) -> str:
    text = io.StringIO()
    # A fixed salt and no date make the same results give the same page.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        axes.figure.savefig(text, format="svg", transparent=True, metadata=metadata)  # type: ignore[union-attr]
    return text.getvalue()[text.getvalue().index("<svg") :].replace('<g id="', f'<g id="{name}-')
