"""What `train` and `adapt` gain, and what they cost."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.accuracy import pascal_precision
from benchmarks.common import (
    NEAR,
    OVERHEAD,
    THERMAL,
    Scene,
    Table,
    command,
    data,
    duration,
    exhaust,
    labelled,
    seconds,
)
from passerby import Detector, Model, evaluate

SEEDS = 0, 1


class Trial(NamedTuple):
    name: str
    line: tuple[Any, ...]
    scene: Scene
    frames: tuple[int, int] | None = None  # those that are scored


def _trials(scratch: Path) -> Iterator[Trial]:
    yield Trial(
        "`train` on `hit-uav/train`; another day", ("train", data() / "hit-uav/train/truth.json"), THERMAL
    )
    hall = data() / OVERHEAD.folder
    truth = json.loads((hall / "truth.json").read_text())
    truth["images"] = truth["images"][6:280:14]
    truth["annotations"] = [each for each in truth["annotations"] if each["image_id"] in range(7, 281, 14)]
    (scratch / "twenty.json").write_text(json.dumps(truth))
    line = "train", scratch / "twenty.json", "--images", hall
    yield Trial("`train` on 20 frames of `overhead` 1-280; 281-561", line, OVERHEAD, (281, 561))
    line = "adapt", hall / "images/%06d.jpg", "--frames", 280
    yield Trial("`adapt` on `overhead` 1-280; 281-561", line, OVERHEAD, (281, 561))
    line = "adapt", data() / NEAR.video, "--frames", 400
    yield Trial("`adapt` on PETS 1-400; 410-790 with `--fixed-camera`", line, NEAR, (410, 790))


def _precision(trial: Trial, model: Path | None) -> str:
    scene, detector = trial.scene, Detector(model, min_height=trial.scene.min_height, threshold=0)
    labels = labelled(scene.folder)[0]
    found: Any = detector
    if scene.video:
        frames = detector.detect_video(data() / scene.video, fixed_camera=True)
        found = {frame.number: frame.detections for frame in frames}
    scored = evaluate(labels, found, iou=scene.iou, min_height=scene.min_height, frames=trial.frames)
    return f"{100 * pascal_precision(scored):.1f}"


def _watching(video: Path, model: Path | None, low: int | None) -> float:
    watch = partial(Detector(model, min_height=low, threads=1).detect_video, video, fixed_camera=True)
    return seconds(lambda: exhaust(watch()), 2)


def own_camera() -> Table:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for trial in _trials(Path(scratch)):
            models = [Path(scratch, f"{len(rows)}-{seed}") for seed in SEEDS]
            runs = [
                command(*trial.line, "-o", model, "--seed", seed)
                for seed, model in zip(SEEDS, models, strict=True)
            ]
            verdicts = [Model.load(model).provenance["verdict"]["word"] for model in models]
            after = ", ".join(_precision(trial, model) for model in models)
            time, memory = np.max([run[:2] for run in runs], axis=0)
            cost = f"{duration(time)}, {memory / 1024:.1f} GB"
            rows.append([trial.name, _precision(trial, None), after, ", ".join(verdicts), cost])
        for low in (None, NEAR.min_height):
            before, *after = (_watching(data() / NEAR.video, model, low) for model in (None, *models))
            name = f"Its speed, from {low} px" if low else "Its speed, with default options"
            rows.append([name, "1x", ", ".join(f"{before / own:.2f}x" for own in after), "", ""])
    return [
        ["Learned from; scored on", "Bundled, AP in %", "Seeds 0 and 1", "Their verdicts", "Two cores took"],
        *rows,
    ]
