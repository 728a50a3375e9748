"""What `train` and `adapt` share: the model that they start from, and the verdict on what they made of it."""

import logging
import os
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from passerby import boxes
from passerby.detection.detector import Detector
from passerby.detection.model import Model
from passerby.errors import PasserbyError, import_extra
from passerby.evaluation.running import detected
from passerby.evaluation.scoring import Evaluation, evaluate
from passerby.evaluation.verdict import WORSE, Verdict
from passerby.labels.labelled import Labels
from passerby.training.architecture import DENSE
from passerby.workers import available_cores

log = logging.getLogger(__name__)

SMALL = 40  # below this typical size, a pixel or two of error spoils an overlap of 0.5
Scorer = Callable[[Model, Labels], Evaluation]
Start = Model | str | os.PathLike[str] | None


def checked(model: Start, effort: float, seed: int, threads: int | None) -> tuple[Model, int]:
    """The model to start from and the number of threads, or a refusal of what a user has set wrongly."""
    if not 0 < effort <= 100:
        raise PasserbyError(f"the effort must be above 0 and at most 100, not {effort:g}")
    if seed < 0:
        raise PasserbyError(f"the seed must be 0 or more, not {seed}")
    start = Detector(model, threads=threads).model
    if start.proposer is None or start.proposer.network.graph != DENSE:
        raise PasserbyError(
            f"{'this model' if isinstance(model, Model) else model} cannot go on learning, since it lacks "
            "the dense network, as those from version 0.1.0 do; start from the bundled model instead"
        )
    import_extra("torch", "train", "training")
    return start, threads or available_cores()


def scorer(heights: tuple[float, float], iou: float, threads: int) -> Scorer:
    def score(model: Model, labels: Labels) -> Evaluation:
        detector = Detector(model, min_height=heights[0], max_height=heights[1], threshold=0, threads=1)
        return evaluate(labels, dict(detected(labels, detector, workers=threads)), iou=iou)

    return score


def leanest(
    model: Model, start: Model, unseen: Labels, score: Scorer
) -> tuple[Model, Evaluation, Evaluation]:
    """The model, its evaluation and that of `start`. Savings are undone while they leave it worse."""
    whole, old = replace(model, rescorer=start.rescorer, cascade=start.cascade), score(start, unseen)
    everywhere = replace(whole, settings=replace(whole.settings, perspective=None))
    for chosen in (model, whole, everywhere):
        if Verdict.of(new := score(chosen, unseen), old).word != WORSE:
            break
    return chosen, new, old


def overlap_for(labels: Labels) -> float:
    return 0.25 if np.median(boxes.sizes(labels.all_people)) < SMALL else 0.5


def judged(model: Model, start: Model, new: Evaluation, old: Evaluation, data: str) -> Model:
    """The model with its verdict or, if that is `worse`, the one that it started from with the verdict."""
    verdict = Verdict.of(new, old)
    figures: dict[str, Any] = {"images": verdict.images, "people": verdict.people, "iou": new.iou}
    for name, own in (("trained", new), ("bundled" if start is Model.bundled() else "start", old)):
        figures[name] = {"lamr": own.lamr, "average_precision": own.average_precision}
    facts = {"held_out": figures, "verdict": asdict(verdict)}
    if verdict.word == WORSE:
        log.warning("the new model is worse than the one that it started from, so it was thrown away")
        return replace(start, provenance=start.provenance | facts)
    return replace(model, provenance=model.provenance | facts | {"data": data})
