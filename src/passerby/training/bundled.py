"""The recipe of the bundled model."""

from dataclasses import replace
from pathlib import Path

from passerby.covariance import CascadeSettings
from passerby.detection.model import Model
from passerby.training.build import build
from passerby.training.inria import read_inria
from passerby.training.progress import Progress, Report
from passerby.training.recipe import Recipe, Schedule

RECIPE = Recipe(
    proposer=Schedule(steps=14_000, rounds=3),
    rescorer=Schedule(steps=20_000, rounds=4),
    cascade=CascadeSettings.detector(),
    drawn=15_000,
)
DATA = (
    "INRIA Person, Train (Dalal and Triggs 2005), nine tenths for training and a tenth for calibration; "
    "and people and clutter drawn by passerby"
)


def rebuild(data: Path, seed: int = 0, checkpoint: Path | None = None, report: Report | None = None) -> Model:
    model = build(
        *read_inria(data), replace(RECIPE, seed=seed), checkpoint=checkpoint, progress=Progress(report)
    )
    return replace(model, provenance=model.provenance | {"data": DATA})
