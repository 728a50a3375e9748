"""Training the covariance cascade, on upright people and on the dense network's mistakes."""

from collections.abc import Callable

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Pixels
from passerby.covariance import Cascade, CascadeSettings, train_cascade
from passerby.detection import verifier
from passerby.detection.model import Model
from passerby.detection.pyramid import Window
from passerby.training import mistakes
from passerby.training.data.crops import Composer
from passerby.training.progress import Advance
from passerby.workers import in_parallel

WINDOW = Window(64, 32, 48)
CROPS, CROPS_A_STAGE = 7000, 1200
SLIM = 0.55  # width : height. Wider people are seated or cut off, and would blur what the cascade learns
ANYWHERE = 40  # random windows a crop: the cascade also scans alone, and then meets plain background


def train_verifier(
    model: Model,
    composer: Composer,
    settings: CascadeSettings,
    rng: np.random.Generator,
    threads: int,
    advance: Advance,
) -> Cascade:
    def suits(found: Boxes, widest: float) -> Flags:
        heights = boxes.heights(found)
        return (heights >= model.settings.verified_from) & (boxes.widths(found) <= widest * heights)

    def people(own: np.random.Generator) -> Pixels:
        _, found = mistakes.candidates(model, composer, own)
        clear = (found.overlaps > 0.6) & (found.odds > -0.5) & suits(found.boxes, SLIM)
        return found.pyramid.windows(WINDOW, found.boxes[clear])

    def gathered(cut: Callable[[np.random.Generator], Pixels], crops: int) -> Pixels:
        return np.concatenate(in_parallel(cut, rng.spawn(crops), threads))

    def negatives(cascade: Cascade | None, count: int) -> Pixels:
        def wrong(own: np.random.Generator) -> Pixels:
            crop, found = mistakes.candidates(model, composer, own)
            proposed = found.boxes[
                (found.overlaps < mistakes.BACKGROUND) & suits(found.boxes, model.settings.upright)
            ]
            heights = np.exp(own.uniform(np.log(32), np.log(160), ANYWHERE))
            random = boxes.around(own.random((ANYWHERE, 2)) * mistakes.SHAPE, heights, verifier.ASPECT)
            plain = mistakes.judged(crop, random, heights)
            windows = found.pyramid.windows(WINDOW, plain.boxes[plain.overlaps < mistakes.BACKGROUND])
            hardest = windows[:2] if cascade is None else windows[np.argsort(-cascade.score(windows))[:2]]
            return np.concatenate([found.pyramid.windows(WINDOW, proposed[:3]), hardest])

        windows = gathered(wrong, CROPS_A_STAGE)
        hardness = rng.random(len(windows)) if cascade is None else cascade.score(windows)
        return windows[np.argsort(-hardness, kind="stable")[:count]]

    positives, held_out = gathered(people, CROPS), gathered(people, CROPS // 5)
    return train_cascade(positives, held_out, negatives, settings, rng, lambda done, _: advance(done))
