"""The recipe of the bundled model."""

from dataclasses import replace
from pathlib import Path

from passerby.covariance import CascadeSettings
from passerby.detection.model import Model
from passerby.training.build import build
from passerby.training.data.augmentation import Augmentation
from passerby.training.data.corpus import read_corpus
from passerby.training.progress import Progress, Report
from passerby.training.recipe import Primer, Recipe
from passerby.training.schedule import Schedule
from passerby.workers import available_cores

RECIPE = Recipe(
    primer=Primer(Schedule(24_000, weight_decay=0.03, checks=12), Augmentation()),
    dense=Schedule(20_000, learning_rate=0.007, weight_decay=0.04, cooling=0.9, checks=10),
    augmentation=Augmentation(
        anywhere=0.2,
        decoys=0.14,
        whole=0.2,
        half_length=0.13,
        from_above=0.25,
        pasted=0.7,
        grey=0.2,
        dim=0.15,
        compressed=0.5,
    ),
    rescorer=Schedule(2500, learning_rate=0.003, round=2500, cooling=0.9),
    cascade=CascadeSettings.detector(stages=(16, 16, 32, 32, 48, 48), degraded=0),  # the crops are, already
    zooms=(1.0, 0.55, 0.3),
    memory=9_000_000_000,
)
DATA = (
    "COCO val2017, six Roboflow exports, HIT-UAV, INRIA Person (Train), Clothing Co-Parsing, and people and "
    "clutter drawn by passerby; docs/model.md gives each source and its terms"
)


def rebuild(data: Path, seed: int = 0, checkpoint: Path | None = None, report: Report | None = None) -> Model:
    recipe, progress = replace(RECIPE, seed=seed), Progress(report)
    model = build(read_corpus(data), recipe, available_cores(), progress, checkpoint=checkpoint)
    return replace(model, provenance=model.provenance | {"data": DATA})
