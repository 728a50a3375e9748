"""The bundled model's accuracy: whole, in parts, on degraded images, and with its defaults."""

import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from PIL import Image

from benchmarks.common import FAR, NEAR, SCENES, THERMAL, Scene, Table, data, labelled
from benchmarks.peers import PEERS
from passerby import Detections, Detector, Model, boxes, evaluate
from passerby.arrays import Pixels
from passerby.detection import fusion
from passerby.evaluation import Evaluation
from passerby.evaluation.curves import MissRateCurve
from passerby.evaluation.matching import match
from passerby.io.images import list_images
from passerby.training import held_out
from passerby.workers import available_cores, in_parallel

HEADING = [f"`{scene.folder}`" for scene in SCENES]
Change = Callable[[Pixels], Pixels]


def scored(scene: Scene, found: dict[int | str, Detections]) -> Evaluation:
    return evaluate(labelled(scene.folder, scene.every)[0], found, iou=scene.iou, min_height=scene.min_height)


def searched(scene: Scene, detector: Detector, change: Change = np.asarray) -> dict[int | str, Detections]:
    labels, images = labelled(scene.folder, scene.every)
    found = in_parallel(lambda pixels: detector.detect(change(pixels)), images, available_cores())
    return {image.id: own for image, own in zip(labels.images, found, strict=True)}


def pascal_precision(own: Evaluation) -> float:
    """Over every box. COCO's average precision keeps 100 an image, too few for `beach`."""
    matches = match(own.truth, own.found, own.iou, own.min_height, own.max_height, true_widths=True)
    return MissRateCurve.of(own.found, matches).average_precision


def precision(scene: Scene, found: dict[int | str, Detections]) -> float:
    return pascal_precision(scored(scene, found))


def on_video(scene: Scene, detector: Detector) -> Evaluation:
    wanted = {image.id for image in labelled(scene.folder)[0].images}
    frames = detector.detect_video(data() / scene.video, fixed_camera=True)
    return scored(scene, {frame.number: frame.detections for frame in frames if frame.number in wanted})


def for_curves(scene: Scene, model: Model | None = None) -> Detector:
    return Detector(model, min_height=scene.min_height, threshold=0, threads=1)


def with_mean(shares: Sequence[float]) -> list[str]:
    return [f"{100 * share:.1f}" for share in (*shares, np.mean(shares))]


def precisions(model: Model | None = None, change: Change = np.asarray) -> list[str]:
    return with_mean(
        [precision(scene, searched(scene, for_curves(scene, model), change)) for scene in SCENES]
    )


def scenes() -> Table:
    shares: list[float] = []

    def row(scene: Scene) -> list[str]:
        found = searched(scene, for_curves(scene))
        shares.append(precision(scene, found))
        figures = (f"{100 * share:.1f}" for share in (shares[-1], scored(scene, found).lamr))
        fixed = f"{100 * on_video(scene, for_curves(scene)).lamr:.1f}" if scene.video else ""
        return [f"`{scene.folder}`", *figures, fixed]

    rows = [row(scene) for scene in SCENES]
    mean = ["**Mean**", f"**{100 * np.mean(shares):.1f}**", "", ""]
    heading = ["Scene", "Average precision, %", "Log-average miss rate, %", "The same with `--fixed-camera`"]
    return [heading, *rows, mean, row(THERMAL)]


def beside_peers() -> Table:
    def shares(scene: Scene) -> list[float]:
        labels, images = labelled(scene.folder, scene.every)
        ids = [image.id for image in labels.images]
        theirs = ([peer.detect(pixels, peer.zooms.get(scene.folder)) for pixels in images] for peer in PEERS)
        found = [searched(scene, for_curves(scene)), *(dict(zip(ids, own, strict=True)) for own in theirs)]
        return [precision(scene, own) for own in found]

    def row(name: str, values: Sequence[float], folder: str = "") -> list[str]:
        cells = [f"**{100 * own:.1f}**" if own == max(values) else f"{100 * own:.1f}" for own in values]
        zooms = ["", *(f" ({peer.zooms[folder]:g}x)" if folder in peer.zooms else "" for peer in PEERS)]
        return [name, *map(str.__add__, cells, zooms)]

    figures = {scene: shares(scene) for scene in (*SCENES, THERMAL)}
    *rows, thermal = (
        row(f"{scene.title} (`{scene.folder}`)", own, scene.folder) for scene, own in figures.items()
    )
    mean = row("Mean", np.mean([figures[scene] for scene in SCENES], axis=0).tolist())
    return [["Average precision, %", "passerby", *(peer.name for peer in PEERS)], *rows, mean, thermal]


def defaults() -> Table:
    def cells(result: Evaluation) -> list[str]:
        point = result.curve.at_rate(np.inf)
        return [f"{1 - point.miss_rate:.1%}", f"{point.false_alarms_per_image:.2f}"]

    def false_alarms(images: Sequence[object]) -> list[str]:
        found = in_parallel(detector.detect, images, available_cores())
        return ["", f"{np.mean(list(map(len, found))):.2f}"]

    detector, (labels, images) = Detector(threads=1), labelled("voc")
    empty = [pixels for image, pixels in zip(labels.images, images, strict=True) if not len(image.people)]
    return [
        ["With no options", "People found", "False alarms an image"],
        *([f"`{scene.folder}`", *cells(scored(scene, searched(scene, detector)))] for scene in SCENES),
        *([f"`{scene.video}`, `--fixed-camera`", *cells(on_video(scene, detector))] for scene in (NEAR, FAR)),
        [
            "INRIA's 453 test images without people",
            *false_alarms(list_images(data() / "INRIAPerson/Test/neg")),
        ],
        [f"`voc`'s {len(empty)} images without people", *false_alarms(empty)],
    ]


def ablation() -> Table:
    whole = Model.bundled()
    scanning = replace(whole, rescorer=None, cascade=None)
    variants = {
        "Dense network alone": scanning,
        "And the rescorer (`--model f-dml`)": whole.half("f-dml"),
        "And the cascade": whole,
    }
    # By itself the cascade would have to enlarge the scenes of tiny people fivefold.
    cascade = whole.half("k-tangent")
    alone = [
        f"{100 * precision(scene, searched(scene, for_curves(scene, cascade))):.1f}"
        if scene.min_height >= 50
        else ""
        for scene in SCENES
    ]
    return [
        ["Average precision, %", *HEADING, "Mean"],
        *([name, *precisions(model)] for name, model in variants.items()),
        ["Cascade alone (`--model k-tangent`)", *alone, ""],
    ]


def robustness() -> Table:
    def compressed(pixels: Pixels) -> Pixels:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=50)
        return np.asarray(Image.open(file))

    def darkened(pixels: Pixels) -> Pixels:
        noise = np.random.default_rng(int(pixels.sum())).standard_normal(pixels.shape, np.float32)
        return (pixels / np.float32(3) + 3 * noise + 0.5).clip(0, 255).astype(np.uint8)

    changes: dict[str, Change] = {
        "Grey": lambda pixels: np.asarray(Image.fromarray(pixels).convert("L")),
        "JPEG, quality 50": compressed,
        "A third as bright, with noise of 3 levels": darkened,
    }
    return [
        ["Average precision, %", *HEADING, "Mean"],
        *([name, *precisions(None, change)] for name, change in changes.items()),
    ]


def confidence() -> Table:
    from passerby.training.bundled import RECIPE
    from passerby.training.data.corpus import read_corpus

    # At another size than any that the fusion was fitted on.
    recipe = replace(RECIPE, zooms=(0.4,))
    results = held_out.outcomes(
        Model.bundled(), read_corpus(data()).held_out, recipe, 1000, available_cores()
    )
    stated, small = fusion.confidence(results.odds), boxes.sizes(results.found.boxes) < 32
    bins = list(pairwise([0.1, 0.3, 0.5, 0.7, 0.9, 1.0]))

    def shares(chosen: np.ndarray) -> list[str]:
        cases = (results.is_person[chosen & (stated >= low) & (stated < high)] for low, high in bins)
        return [f"{own.mean():.2f} of {len(own)}" if len(own) else "" for own in cases]

    return [
        ["Share that are people, at a confidence of", *(f"{low} to {high}" for low, high in bins)],
        ["Under 32 px", *shares(small)],
        ["32 px and up", *shares(~small)],
    ]
