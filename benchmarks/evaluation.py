"""Scoring a million boxes, beside pycocotools: `python -m benchmarks.evaluation`.

Both start from the same two files and end with average precision at ten overlaps. passerby also computes the
miss rates and the breakdown by height; pycocotools is held to one area range, a quarter of its default work.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from passerby import evaluate

PEOPLE, DETECTIONS = 10, 50  # in each image


def write_files(folder: Path, boxes: int) -> tuple[Path, Path]:
    random, images = np.random.default_rng(0), boxes // DETECTIONS
    heights = random.uniform(12, 200, (images, DETECTIONS, 1))
    corners = random.uniform(0, (1800, 880), (images, DETECTIONS, 2))
    xywh = np.concatenate([corners, 0.41 * heights, heights], axis=2).round(2)
    found = (xywh + random.normal(0, 0.04, xywh.shape) * heights).round(2).clip(1)
    scores = (random.random((images, DETECTIONS)) / 2 + 0.4 * (np.arange(DETECTIONS) < PEOPLE)).round(6)
    labels = [
        {"id": n + 1, "image_id": n // PEOPLE, "category_id": 1, "bbox": box, "area": 1, "iscrowd": 0}
        for n, box in enumerate(xywh[:, :PEOPLE].reshape(-1, 4).tolist())
    ]
    truth = {
        "info": {},
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 1920, "height": 1080} for n in range(images)],
        "annotations": labels,
        "categories": [{"id": 1, "name": "person"}],
    }
    results = [
        {"image_id": n // DETECTIONS, "category_id": 1, "bbox": box, "score": score}
        for n, (box, score) in enumerate(
            zip(found.reshape(-1, 4).tolist(), scores.ravel().tolist(), strict=True)
        )
    ]
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(results))
    return folder / "truth.json", folder / "results.json"


def ours(truth: Path, results: Path) -> float:
    return evaluate(truth, results).figures()["coco_average_precision"]


def theirs(truth: Path, results: Path) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO(truth)
        scorer = COCOeval(labels, labels.loadRes(str(results)), "bbox")
        scorer.params.areaRng, scorer.params.maxDets = [[0, 1e10]], [100]
        scorer.evaluate()
        scorer.accumulate()
    return float(scorer.eval["precision"].mean())


def timed(score: Callable[[Path, Path], float], files: tuple[Path, Path]) -> tuple[float, float]:
    start = time.process_time()
    return score(*files), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boxes", type=int, nargs="+", default=[10_000, 1_000_000])
    print("| Detections | passerby | pycocotools | Ratio | Difference in AP |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        ours(*write_files(Path(folder), 100))  # loads the compiled kernels
        for boxes in parser.parse_args().boxes:
            files = write_files(Path(folder), boxes)
            (precision, seconds), (their_precision, their_seconds) = timed(ours, files), timed(theirs, files)
            print(
                f"| {boxes:,} | {seconds:.2f} s | {their_seconds:.2f} s | {their_seconds / seconds:.0f}x "
                f"| {abs(precision - their_precision):.0e} |"
            )


if __name__ == "__main__":
    main()
