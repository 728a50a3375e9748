"""What `train` and `adapt` gain, and what they cost."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.common import NEAR, Table, command, data, duration, exhaust, labelled, seconds, sized
from passerby import Detections, Detector, Model, evaluate, train


def _tenth(labels: Path, folder: Path) -> Path:
    truth = json.loads(labels.read_text())
    truth["images"] = [
        image | {"file_name": str(labels.parent / image["file_name"])} for image in truth["images"][::10]
    ]
    kept = {image["id"] for image in truth["images"]}
    truth["annotations"] = [label for label in truth["annotations"] if label["image_id"] in kept]
    (folder / "tenth.json").write_text(json.dumps(truth))
    return folder / "tenth.json"


def training() -> Table:
    labels = data() / "hit-uav/train/truth.json"

    def missed(model: Model | Path | None) -> str:
        detector = Detector(model, min_height=10, threshold=0)
        result = evaluate(data() / "hit-uav/test/truth.json", detector, iou=0.25, min_height=10)
        return f"{100 * result.lamr:.1f}"

    rows = [["The bundled model", missed(None), "", ""]]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.safetensors")
        for name, source in (
            ("A tenth of the images", _tenth(labels, Path(scratch))),
            ("All 236 images", labels),
        ):
            finished = command("train", source, "-o", model)
            rows.append([name, missed(model), duration(finished.seconds), f"{finished.megabytes:.0f} MB"])
    start = time.perf_counter()
    again = train(labels, seed=1)
    spent = duration(time.perf_counter() - start)
    rows.append(["All 236 images, seed 1, through the API", missed(again), spent, ""])
    return [["Trained on", "Log-average miss rate, %", "Time", "Memory"], *rows]


def adapting() -> Table:
    labels, frames = labelled(NEAR.folder)
    later = {image: pixels for image, pixels in zip(labels.images, frames, strict=True) if image.id > 400}

    def cells(model: Path | None, shrink: int) -> list[str]:
        images = [sized(pixels, 768 // shrink, 576 // shrink) for pixels in later.values()]
        detector = Detector(model, min_height=NEAR.min_height / shrink, threshold=0, threads=1)
        found = {
            image.id: Detections(each.xyxy * shrink, each.confidence)
            for image, each in zip(later, map(detector.detect, images), strict=True)
        }
        results = (
            evaluate(labels.subset(later), found, iou=iou, min_height=NEAR.min_height) for iou in (0.5, 0.4)
        )
        return [
            "{:.1f} ({:.1f})".format(*(100 * result.lamr for result in results)),
            duration(seconds(partial(run, detector, images), 5) / len(images)),
        ]

    def run(detector: Detector, images: list) -> None:
        exhaust(map(detector.detect, images))

    with tempfile.TemporaryDirectory() as scratch:
        adapted = Path(scratch, "model.safetensors")
        finished = command("adapt", data() / NEAR.video, "--frames", 400, "-o", adapted)
        models = {"Bundled": None, f"Adapted, in {duration(finished.seconds)}": adapted}
        rows = [
            [
                name,
                *cells(model, 1),
                *cells(model, 2),
                duration(seconds(partial(run, Detector(model, threads=1), frames)) / len(frames)),
            ]
            for name, model in models.items()
        ]
    return [
        ["Model", "Miss rate, %", "A frame", "Half size: miss rate, %", "A frame", "A frame from 12 px"],
        *rows,
    ]
