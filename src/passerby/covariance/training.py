"""Training a cascade, stage by stage, on the negatives that the stages so far let through."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from passerby.arrays import Flags, Floats, Integers, Pixels
from passerby.covariance.cascade import Cascade, check_windows
from passerby.covariance.integrals import MOMENTS, Grid, four_channels
from passerby.covariance.learner import Learner, RegionSearch, Samples, bank_numbers
from passerby.covariance.sampling import draw, inclusion_chances
from passerby.covariance.settings import CascadeSettings, StageRule
from passerby.errors import PasserbyError
from passerby.spd.boosting import logitboost, probability

Miner = Callable[[Cascade | None, int], Pixels]

_CELLS_TALL = 16
_LEAST_IMPORTANCE = 0.1  # of the mean: a window that is easy now may not be by the stage's end
_LEAST_SAMPLES = 64  # of each class
_ROUNDING = 1e-3  # training and scoring add the same terms in different orders


@dataclass(frozen=True)
class _Stage:
    learners: list[Learner]
    threshold: float
    drift: float


def train_cascade(
    positives: Pixels,
    held_out: Pixels,
    negatives: Miner,
    settings: CascadeSettings,
    rng: np.random.Generator,
    progress: Callable[[int, int], None] | None = None,
) -> Cascade:
    """A cascade for uint8 RGB windows like `positives` (n, rows, columns, 3 or 4).

    `held_out` are positives of other people, which set the rejection thresholds. A stage rule needs none.
    `negatives(cascade so far or None, count)` gives up to `count` windows, ideally those that the cascade
    mistakes. When it runs dry, training goes on with those it gave before; under a stage rule, it stops.
    `progress(stages done, stages in all)` is called after each stage.
    """
    if positives.ndim != 4 or len(positives) == 0:
        raise PasserbyError(f"expected positive windows (n, rows, columns, 3 or 4), got {positives.shape}")
    if settings.rule is None and len(held_out) == 0:
        raise PasserbyError("rejection thresholds need held-out positives, and there are none")
    rows, columns = positives.shape[1:3]
    grid = Grid((rows, columns), max(rows // _CELLS_TALL, 1) if settings.cell is None else settings.cell)

    def prepared(windows: Pixels) -> Pixels:
        if len(windows) == 0:
            return np.empty((0, rows, columns, 4), np.uint8)
        check_windows(windows, grid.window)
        return degrade(four_channels(windows), settings.degraded, rng)

    positives, held_out, pool = prepared(positives), prepared(held_out), prepared(positives[:0])
    cascade: Cascade | None = None
    stages: list[_Stage] = []
    for number, size in enumerate(settings.stages):
        pool = np.concatenate([pool, prepared(negatives(cascade, settings.negatives)[: settings.negatives])])
        if len(pool) == 0:
            break
        own = replace(settings, spaces=1) if number < settings.quick_stages else settings
        start = np.zeros(len(positives) + len(pool))
        if cascade is not None and settings.rule is None:
            start = np.concatenate([cascade.score(part, early_rejection=False) for part in (positives, pool)])
        stage = _train_stage(positives, pool, start, size, grid, own, rng)

        if settings.rule is None:
            reached = _assemble([*stages, stage], grid, settings).score(held_out, early_rejection=False)
            lowest = np.quantile(reached, settings.held_out_loss, method="lower")
            stage = replace(stage, threshold=float(lowest) - _ROUNDING)
        stages.append(stage)
        cascade = _assemble(stages, grid, settings)

        if len(pool) > settings.kept_negatives:
            hardest = cascade.score(pool).argsort(kind="stable")[len(pool) - settings.kept_negatives :]
            pool = pool[np.sort(hardest)]
        if progress is not None:
            progress(number + 1, len(settings.stages))
    if cascade is None:
        raise PasserbyError("training needs negative windows, and the miner gave none")
    return cascade


def _train_stage(
    positives: Pixels,
    negatives: Pixels,
    start: Floats,
    size: int,
    grid: Grid,
    settings: CascadeSettings,
    rng: np.random.Generator,
) -> _Stage:
    """Boost from the scores `start`, on as many windows as fit in memory."""
    window_bytes = (grid.cells[0] + 1) * (grid.cells[1] + 1) * len(settings.banks) * MOMENTS * 4
    picks, stands_for = _working_set(start, len(positives), settings.memory // window_bytes, rng)
    labels, start = picks < len(positives), start[picks].astype(float)
    windows = np.concatenate([positives[picks[labels]], negatives[picks[~labels] - len(positives)]])
    search = RegionSearch(Samples(windows, labels, grid, settings), settings, rng)

    learners, threshold = [], 0.0
    rounds = logitboost(search, labels, stands_for, scores=start, learning_rate=settings.learning_rate)
    for learner, scores in islice(rounds, size):
        learners.append(learner)
        if settings.rule is not None:
            threshold, met = _apply_rule(settings.rule, scores, labels)
            if met:
                break
    drift = np.average((scores - start)[~labels], weights=stands_for[~labels])
    return _Stage(learners, threshold, min(float(drift), 0.0))


def _working_set(
    scores: Floats, positives: int, room: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """About `room` windows, drawn by how wrong their scores are, and how many each stands for."""
    labels = np.arange(len(scores)) < positives
    errors = np.abs(labels - probability(scores.astype(float)))
    chances = inclusion_chances(errors + _LEAST_IMPORTANCE * errors.mean() + 1e-12, max(room, 1))
    for members in (labels, ~labels):  # however rare or easy a class is, it is not left out
        chances[members] = np.maximum(chances[members], min(_LEAST_SAMPLES / members.sum(), 1))
    return draw(chances, rng)


def _apply_rule(rule: StageRule, scores: Floats, labels: Flags) -> tuple[float, bool]:
    """The stage's threshold, and whether it may end. One that is cut short still keeps its positives."""
    positive = np.quantile(scores[labels], 1 - rule.kept, method="lower")
    negative = np.quantile(scores[~labels], rule.rejected, method="lower")
    lead = np.diff(probability(np.array([negative, positive]))).item()
    return float(min(negative + _ROUNDING, positive - _ROUNDING)), lead > rule.margin


def _assemble(stages: list[_Stage], grid: Grid, settings: CascadeSettings) -> Cascade:
    learners = [learner for stage in stages for learner in stage.learners]

    def stacked(arrays: list[Floats]) -> Floats:
        """Quick learners have fewer spaces. Zeros fill their rows."""
        out = np.zeros((len(arrays), *max(array.shape for array in arrays)))
        for row, array in zip(out, arrays, strict=True):
            row[: len(array)] = array
        return out

    step = settings.learning_rate / 2
    return Cascade(
        window=grid.window,
        cell=grid.cell,
        floor=settings.floor,
        ridge=settings.ridge,
        cumulative=settings.rule is None,
        banks=bank_numbers(settings),
        regions=np.array([learner.region for learner in learners]),
        linear=step * stacked([learner.linear for learner in learners]),
        poles=stacked([learner.poles for learner in learners]),
        weights=step * stacked([learner.weights for learner in learners]),
        shifts=stacked([learner.logarithm.shifts for learner in learners]),
        residues=stacked([learner.logarithm.residues for learner in learners]),
        stage_ends=np.cumsum([len(stage.learners) for stage in stages]),
        thresholds=np.array([stage.threshold for stage in stages]),
        drifts=np.array([stage.drift for stage in stages]),
    )


def degrade(windows: Pixels, share: float, rng: np.random.Generator) -> Pixels:
    """With about `share` of the windows grey, dark and noisy, or both, so that no learner needs colour."""
    if share == 0:
        return windows
    out = windows.copy()
    for index in np.flatnonzero(rng.random(len(windows)) < share):
        kind, pixels = rng.integers(3), out[index, ..., :3].astype(np.float32)
        if kind != 0:
            pixels = (pixels @ np.array([0.299, 0.587, 0.114], np.float32))[..., None]
        if kind != 1:
            noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0.5, 4)
            pixels = pixels * rng.uniform(0.2, 0.6) + noise
        out[index, ..., :3] = np.clip(pixels + 0.5, 0, 255)
    return out
