"""Counts, ids and visits on PETS against its labels, and what the answers cost beyond detection."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import trackers
from matplotlib.path import Path as Outline
from trackers.eval import evaluate_mot_sequence

import passerby
from benchmarks.common import NEAR, Table, command, data, seconds
from benchmarks.workloads import serving, uploads
from passerby import Detector, Frame
from passerby.arrays import Floats, Integers
from passerby.labels.results import FORMATS, Result

ACROSS, DOWN = (200, 300, 430, 500, 600, 700), (250, 300, 350)
ZONE = (480, 220), (740, 220), (740, 420), (480, 380)
CLEAR = 10  # px that the labelled feet must get to each side of a line
MIN_HEIGHT, FRAME_RATE, REPEATS = 40, 10, 3

# Each drawn so that "in" is toward greater x or y.
LINES = {f"x={x}": (x, 1000, x, 0) for x in ACROSS} | {f"y={y}": (0, y, 1000, y) for y in DOWN}


def true_feet() -> list[Floats]:
    rows = np.loadtxt(data() / "pets/gt.txt", delimiter=",")
    return [
        (one := rows[rows[:, 1] == person])[:, 2:4] + one[:, 4:6] * [0.5, 1] for person in set(rows[:, 1])
    ]


def true_crossings(feet: list[Floats]) -> Integers:
    """In and out, for each of the lines."""
    counts = []
    for axis, place in [(0, x) for x in ACROSS] + [(1, y) for y in DOWN]:
        offsets = (path[:, axis] - place for path in feet)
        changes = np.concatenate([np.diff(np.sign(offset[abs(offset) >= CLEAR])) for offset in offsets])
        counts.append([(changes > 0).sum(), (changes < 0).sum()])
    return np.array(counts)


def idf1(frames: Iterable[Frame]) -> str:
    """By the `trackers` package, which follows TrackEval."""
    rows = (
        FORMATS["mot"].layout.text(Result("", frame.number, (0, 0), frame.detections)) for frame in frames
    )
    # The file's last columns are world coordinates, where the evaluator expects a flag and a class.
    labels = np.loadtxt(data() / "pets/gt.txt", delimiter=",")[:, :9]
    labels[:, 6:] = 1
    with tempfile.TemporaryDirectory() as scratch:
        truth, results = Path(scratch, "truth.txt"), Path(scratch, "tracks.txt")
        np.savetxt(truth, labels, "%g", ",")
        results.write_text("".join(rows))
        return f"{100 * evaluate_mot_sequence(truth, results, ['Identity']).Identity.IDF1:.1f}"


def by_oc_sort(frames: Iterable[Frame]) -> Iterable[Frame]:
    """The best of that package's trackers on this clip, at settings that were also chosen on it."""
    tracker = trackers.OCSORTTracker(
        lost_track_buffer=60,
        high_conf_det_threshold=0,
        minimum_consecutive_frames=2,
        minimum_iou_threshold=0.2,
        iou=trackers.BIoU(0.3),
    )
    for frame in frames:
        found = tracker.update(frame.detections.to_supervision(), timestamp=frame.time)
        named = passerby.Detections(found.xyxy, found.confidence, found.tracker_id + 1)[found.tracker_id >= 0]
        yield replace(frame, detections=named)


def serving_cost() -> float:
    """The seconds that a request takes beyond `detect` on the same bytes."""
    detect = Detector(threads=1).detect
    with serving("--threads", "1") as post:
        extra = [seconds(partial(post, upload)) - seconds(partial(detect, upload)) for upload in uploads()]
    return float(np.median(extra))


def command_costs(video: Path) -> list[float]:
    """The times of `count` and `find`, each over that of `detect --fixed-camera --track`."""
    shapes = "--line", "430,576,430,0", "--zone", " ".join(f"{x},{y}" for x, y in ZONE)
    with tempfile.TemporaryDirectory() as scratch:
        lines = (
            ("detect", video, "--fixed-camera", "--track", "-o", f"{scratch}/tracks.csv"),
            ("count", video, *shapes, "-o", f"{scratch}/counts.csv", "--report", f"{scratch}/report.html"),
            ("find", video, "-o", f"{scratch}/found"),
        )
        best = np.min([[command(*line, "--fresh").seconds for line in lines] for _ in range(REPEATS)], axis=0)
    return (best[1:] / best[0]).tolist()


def accuracy_rows(video: Path) -> Table:
    feet, totals = true_feet(), passerby.count(video, lines=LINES, zones={"zone": ZONE}).totals
    truth = true_crossings(feet)
    error = np.abs([[totals[name]["in"], totals[name]["out"]] for name in LINES] - truth).sum() / truth.sum()
    stays = [inside / FRAME_RATE for path in feet if (inside := Outline(ZONE).contains_points(path).sum())]
    follow = partial(Detector(min_height=MIN_HEIGHT).detect_video, video, fixed_camera=True)
    return [
        [
            f"Error in {truth.sum()} crossings of {len(LINES)} lines, summed over each line and way",
            f"{error:.1%}",
        ],
        [f"Visits to a zone, of {len(stays)}", str(totals["zone"]["visits"])],
        [f"Their mean stay, of {np.mean(stays):.1f} s", f"{totals['zone']['mean_stay']:.1f} s"],
        [f"IDF1 of `--fixed-camera --track --min-height {MIN_HEIGHT}`", idf1(follow(track=True))],
        ["IDF1 of OC-SORT on the same detector", idf1(by_oc_sort(follow()))],
    ]


def answers() -> Table:
    video = data() / NEAR.video
    count, find = command_costs(video)
    return [
        ["PETS 2009 S2.L1, default options", "Measured"],
        *accuracy_rows(video),
        ["Time of `count --report`, against `detect --fixed-camera --track`", f"{count:.2f}x"],
        ["Time of `find`, against the same", f"{find:.2f}x"],
        ["`serve`: a 640x480 JPEG, beyond `detect` on its bytes", f"{1000 * serving_cost():.1f} ms"],
    ]
