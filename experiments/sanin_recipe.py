"""The detector's recipe for the cascade, on the per-window test of Sanin et al.'s figure 4."""

import io
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from experiments.context import Context
from experiments.datasets import Inria, centre
from experiments.plots import miss_rates
from experiments.sanin_figures import Runs, report
from experiments.sanin_protocols import WIDE, InriaProtocol, inria_backgrounds, inria_positives
from passerby import covariance
from passerby.arrays import Pixels
from passerby.resample import crops

COPIES = 6  # of each training person
SHIFT, STRETCH = 2.0, 0.06  # in pixels, and in the logarithm of each side
RUN, HELD_OUT = 16, 12  # one run of neighbouring people in this many is held out
JPEG_QUALITY = 88


def recompressed(images: Pixels) -> Pixels:
    """Through JPEG and back, as our copies of the person-free photographs have been."""
    out = np.empty_like(images)
    for index, image in enumerate(images):
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        out[index] = np.asarray(Image.open(file))
    return out


def jittered(people: Pixels, rng: np.random.Generator) -> Pixels:
    """Copies of each window, a little moved and stretched. Half of them have been through JPEG."""
    middle, half = np.array(people.shape[2:0:-1]) / 2, np.array(WIDE[::-1]) / 2
    windows = []
    for source in (*people, *recompressed(people)):
        centres = middle + rng.uniform(-SHIFT, SHIFT, (COPIES // 2, 2))
        # The height stretches once. The width follows it, and stretches again.
        halves = half * np.exp(rng.uniform(-STRETCH, STRETCH, (COPIES // 2, 2)).cumsum(axis=1)[:, ::-1])
        centres[0], halves[0] = centres[0].round(), half  # whole pixels, so that one copy is not blurred
        windows.append(crops(source, np.hstack([centres - halves, centres + halves]), WIDE))
    return np.concatenate(windows)


def _run(data: InriaProtocol, changes: dict[str, int], seed: int) -> dict[str, Any]:
    rng, people = np.random.default_rng(seed), inria_positives(Inria(data.root), "Train")
    held_out = np.arange(len(people)) // RUN % HELD_OUT == seed % HELD_OUT
    miner = covariance.ScanMiner(inria_backgrounds(data.root, "Train"), WIDE, rng, budget=1_500_000)
    positives, settings = jittered(people[~held_out], rng), covariance.CascadeSettings.detector(**changes)
    cascade = covariance.train_cascade(positives, jittered(people[held_out], rng), miner, settings, rng)

    tested, others = inria_positives(Inria(data.root), "Test"), data.negative_scores(cascade)
    versions = {"misses": tested, "jpeg_misses": recompressed(tested)}
    curves = {
        name: miss_rates(cascade.score(centre(windows, WIDE)), others, data.rates)
        for name, windows in versions.items()
    }
    return {**curves, "negatives": len(others), "learners": len(cascade)}


def recipe(context: Context) -> None:
    data = InriaProtocol(context.data, WIDE, every=1)

    def runs(key: str, **changes: int) -> Runs:
        return [context.cached(f"{key}-{seed}", partial(_run, data, changes, seed)) for seed in context.seeds]

    full = runs("sanin-recipe")
    # A control: the cascade must not tell people from backgrounds by their file format.
    through_jpeg = [{**run, "misses": run["jpeg_misses"]} for run in full]
    methods = {
        "detector's recipe": full,
        f"the same, test people at JPEG quality {JPEG_QUALITY}": through_jpeg,
        "one space of six nodes, at the same cost": runs("sanin-recipe-one-space", spaces=1, nodes=6),
    }
    report(context, "sanin-recipe", {"INRIA, 16 px margin": (data, methods)})


EXPERIMENTS = {"sanin-recipe": recipe}
