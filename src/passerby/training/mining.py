"""Where in the training scenes to cut: people, random background, parts of people, and a model's mistakes."""

from collections.abc import Callable, Iterator

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Pixels
from passerby.detection.pyramid import Pyramid
from passerby.resample import resized
from passerby.training.scenes import Scene, Scenes, at_most

Cuts = Iterator[tuple[Pyramid, Boxes, bool]]  # an image, boxes in it, and whether their widths are true
NEAR_MISS = 0.25  # above this intersection over union with a person, a box is no use as background


def is_background(scene: Scene, found: Boxes) -> Flags:
    """Which boxes are surely not a person."""
    areas = boxes.areas(found)[:, None]
    people = boxes.with_aspect(scene.people, 0.5)
    clear = boxes.iou(boxes.with_aspect(found, 0.5), people).max(axis=1, initial=0) < NEAR_MISS
    clear &= (boxes.intersections(found, scene.ignored) < 0.3 * areas).all(axis=1)
    if scene.cropped:  # anything beside the person may be another one
        clear &= (boxes.intersections(found, boxes.with_aspect(people, 0.3)) > 0.7 * areas).any(axis=1)
    return clear


def people(scenes: Scenes, most: int, rng: np.random.Generator) -> Cuts:
    share = most / max(len(scenes.people), 1)
    indices = scenes.where(lambda scene: len(scene.people) > 0)
    for scene, pixels in scenes.chosen(at_most(indices, int(share * len(indices)) + 1, rng)):
        yield Pyramid(pixels), scene.people, not scene.cropped


def backgrounds(scenes: Scenes, count: int, heights: tuple[float, float], rng: np.random.Generator) -> Cuts:
    """About `count` boxes anywhere, their heights spread evenly over the octaves."""
    indices = at_most(scenes.where(lambda scene: not scene.cropped), count // 4, rng)
    each = -(-count // max(len(indices), 1))
    for scene, pixels in scenes.chosen(indices):
        high = min(heights[1], len(pixels))
        sizes = np.exp(rng.uniform(np.log(min(heights[0], high)), np.log(high), each))
        found = boxes.around(rng.random((each, 2)) * pixels.shape[1::-1], sizes, 0.41)
        yield Pyramid(pixels), found[is_background(scene, found)], False


def body_parts(scenes: Scenes, count: int, least_height: float, rng: np.random.Generator) -> Cuts:
    """Legs, torsos and heads, which look like smaller people."""
    indices = at_most(
        scenes.where(lambda scene: boxes.heights(scene.people).max(initial=0) > 2.5 * least_height),
        count,
        rng,
    )
    each = -(-count // max(len(indices), 1))
    for scene, pixels in scenes.chosen(indices):
        whole = scene.people[rng.integers(len(scene.people), size=each)]
        share, heights = rng.uniform(0.2, 0.55, each), boxes.heights(whole)
        shift = rng.uniform(-1, 1, (each, 2)) * np.c_[np.full(each, 0.08), 0.58 - share / 2]
        found = boxes.around(boxes.centres(whole) + shift * heights[:, None], share * heights, 0.41)
        found = found[boxes.heights(found) >= least_height]
        yield Pyramid(pixels), found[(boxes.iou(found, scene.people) < 0.32).all(axis=1)], False


def _varied(scene: Scene, pixels: Pixels, rng: np.random.Generator) -> tuple[Scene, Pixels]:
    """Background is as good a source turned or resized, and then leads to new mistakes."""
    if scene.cropped:
        return scene, pixels
    people, ignored = scene.people, scene.ignored
    for _ in range(rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])):
        # A person on their side is neither to be found nor to be learned as background.
        people, ignored = people[:0], np.vstack([people, ignored])[:, [1, 2, 3, 0]] * [1, -1, 1, -1]
        pixels, ignored = np.rot90(pixels), ignored + np.array([0, 1, 0, 1]) * pixels.shape[1]
    factor = 1 if rng.random() < 0.5 else np.exp(rng.uniform(-0.7, 0.3))
    rows, columns = (max(round(side * factor), 1) for side in pixels.shape[:2])
    scale = [columns / pixels.shape[1], rows / pixels.shape[0]] * 2
    return Scene(people * scale, ignored * scale), resized(pixels, (rows, columns))


def mistakes(
    scenes: Scenes,
    find: Callable[[Pyramid], Boxes],
    count: int,
    most_scenes: int,
    threads: int,
    rng: np.random.Generator,
) -> Cuts:
    """About `count` of the false alarms that `find` gives, best first, in each scene."""
    whole = at_most(scenes.where(lambda scene: not scene.cropped), most_scenes, rng)
    cropped = at_most(scenes.where(lambda scene: scene.cropped), most_scenes // 2, rng)
    each = -(-count // max(len(whole), 1))
    for original in scenes.chosen(sorted(whole + cropped)):
        scene, pixels = _varied(*original, rng)
        pyramid = Pyramid(pixels, threads)
        found = find(pyramid)
        found = found[is_background(scene, found)]
        # Small windows are so many that they would crowd out the rest.
        octaves = np.log2(boxes.heights(found) / 12).clip(0, 3).astype(int)
        rank = (octaves[:, None] == np.arange(4)).cumsum(axis=0)[np.arange(len(found)), octaves]
        yield pyramid, found[np.argsort(rank, kind="stable")[: 1 if scene.cropped else each]], False
