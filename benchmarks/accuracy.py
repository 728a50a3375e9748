"""Miss rates of the bundled model: whole, in parts, on degraded images, and with its defaults."""

import io
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PIL import Image

from benchmarks.common import FAR, NEAR, SCENES, Scene, Table, data, labelled
from passerby import Detections, Detector, Model, evaluate
from passerby.arrays import Pixels
from passerby.detection import fusion
from passerby.evaluation import Evaluation
from passerby.io.images import list_images

HEADING = [f"`{scene.folder}`" for scene in SCENES]


def scored(scene: Scene, found: dict[int | str, Detections]) -> Evaluation:
    return evaluate(labelled(scene.folder)[0], found, iou=scene.iou, min_height=scene.min_height)


def on_stills(
    scene: Scene, detector: Detector, change: Callable[[Pixels], Pixels] = np.asarray
) -> Evaluation:
    labels, images = labelled(scene.folder)
    pairs = zip(labels.images, images, strict=True)
    return scored(scene, {image.id: detector.detect(change(pixels)) for image, pixels in pairs})


def on_video(scene: Scene, detector: Detector) -> Evaluation:
    wanted = {image.id for image in labelled(scene.folder)[0].images}
    frames = detector.detect_video(data() / scene.video, fixed_camera=True)
    return scored(scene, {frame.number: frame.detections for frame in frames if frame.number in wanted})


def for_curves(scene: Scene, model: Model | None = None) -> Detector:
    return Detector(model, min_height=scene.min_height, threshold=0)


def miss_rates(model: Model | None = None, change: Callable[[Pixels], Pixels] = np.asarray) -> list[str]:
    return [f"{100 * on_stills(scene, for_curves(scene, model), change).lamr:.1f}" for scene in SCENES]


def scenes() -> Table:
    fixed = [f"{100 * on_video(scene, for_curves(scene)).lamr:.1f}" for scene in (NEAR, FAR)]
    precision = [f"{on_stills(scene, for_curves(scene)).average_precision:.3f}" for scene in SCENES]
    return [
        ["", *HEADING],
        ["Log-average miss rate, %", *miss_rates()],
        ["The same from the video, with `--fixed-camera`", "", *fixed],
        ["Average precision", *precision],
    ]


def defaults() -> Table:
    def cells(result: Evaluation) -> list[str]:
        point = result.curve.at_rate(np.inf)
        return [f"{1 - point.miss_rate:.1%}", f"{point.false_alarms_per_image:.2f}"]

    detector = Detector()
    empty = np.mean([len(detector.detect(path)) for path in list_images(data() / "INRIAPerson/Test/neg")])
    return [
        ["With no options", "People found", "False alarms an image"],
        *([f"`{scene.folder}`", *cells(on_stills(scene, detector))] for scene in SCENES),
        *([f"`{scene.video}`, `--fixed-camera`", *cells(on_video(scene, detector))] for scene in (NEAR, FAR)),
        ["INRIA's 453 test images without people", "", f"{empty:.2f}"],
    ]


def ablation() -> Table:
    whole = Model.bundled()
    alone = np.tile(np.eye(fusion.TERMS)[fusion.PROPOSAL], (2, 1))
    both = alone + np.eye(fusion.TERMS)[fusion.VERIFICATION]
    variants = {
        "Covariance cascade alone, dense scan": replace(whole, proposer=None, rescorer=None, fusion=alone),
        "F-DML proposer alone": replace(whole, rescorer=None, cascade=None, fusion=alone),
        "Proposer and cascade, scores added": replace(whole, rescorer=None, fusion=both),
        "Proposer and rescorer (F-DML alone)": replace(whole, cascade=None),
        "All three": whole,
    }
    return [
        ["Log-average miss rate, %", *HEADING],
        *([name, *miss_rates(model)] for name, model in variants.items()),
    ]


def robustness() -> Table:
    rng = np.random.default_rng(0)

    def compressed(pixels: Pixels) -> Pixels:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=50)
        return np.asarray(Image.open(file))

    changes: dict[str, Callable[[Pixels], Pixels]] = {
        "As they are": np.asarray,
        "Grey": lambda pixels: np.asarray(Image.fromarray(pixels).convert("L")),
        "JPEG, quality 50": compressed,
        "A third as bright, with noise of 3 levels": lambda pixels: (
            (pixels / 3 + rng.normal(0.5, 3, pixels.shape)).clip(0, 255).astype(np.uint8)
        ),
        "Red and blue swapped (OpenCV's BGR)": lambda pixels: pixels[..., ::-1],
    }
    return [
        ["Log-average miss rate, %", *HEADING],
        *([name, *miss_rates(None, change)] for name, change in changes.items()),
    ]
