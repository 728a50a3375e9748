"""Three nano-class detectors, stock, on OpenVINO and one thread. Their weights are in PASSERBY_PEERS."""

import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from passerby import Detections, boxes
from passerby.arrays import Boxes, Floats, Pixels
from passerby.detection.merging import leaders

LEAST_CONFIDENCE, SAME_PERSON = 0.005, 0.5
SHARED = 0.2  # of a tile, with its neighbour
Shape = tuple[int, int]


def _intel(output: Floats, shape: Shape) -> tuple[Boxes, Floats]:
    return output[0, 0, :, 3:] * (shape[::-1] * 2), output[0, 0, :, 2] * (output[0, 0, :, 0] == 0)


@cache
def _yolox_cells(shape: Shape) -> Floats:
    """Each output row's column, row and stride."""
    grids = (np.indices((shape[0] // stride, shape[1] // stride)).reshape(2, -1) for stride in (8, 16, 32))
    return np.vstack(
        [np.c_[grid[1], grid[0], np.full(len(grid[0]), 8 << level)] for level, grid in enumerate(grids)]
    )


def _yolox(output: Floats, shape: Shape) -> tuple[Boxes, Floats]:
    confidence = output[0, :, 4] * output[0, :, 5]
    kept = confidence > LEAST_CONFIDENCE
    rows, cells = output[0, kept], _yolox_cells(shape)[kept]
    centres, sides = (rows[:, :2] + cells[:, :2]) * cells[:, 2:], np.exp(rows[:, 2:4]) * cells[:, 2:]
    return np.hstack([centres - sides / 2, centres + sides / 2]), confidence[kept]


def _yolo26(output: Floats, shape: Shape) -> tuple[Boxes, Floats]:
    return output[0, :, :4], output[0, :, 4] * (output[0, :, 5] == 0)


@cache
def _network(file: str, shape: Shape) -> Any:
    import openvino

    path = Path(os.environ.get("PASSERBY_PEERS", ""), file)
    if not path.is_file():
        sys.exit(f"error: no {file} in PASSERBY_PEERS; docs/when-to-use.md says where to get it")
    core = openvino.Core()
    model = core.read_model(path)
    if tuple(model.input().shape)[2:] != shape:
        model.reshape([1, 3, *shape])
    return core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})


@dataclass(frozen=True)
class Peer:
    name: str
    file: str
    side: int
    decode: Callable[[Floats, Shape], tuple[Boxes, Floats]]
    zooms: dict[str, float] = field(default_factory=dict)  # for the scenes on which enlarging beat stock use
    stretches: bool = False  # rather than pads
    takes_any_size: bool = False
    takes_rgb_shares: bool = False  # rather than BGR levels

    def _run(self, pixels: Pixels, shape: Shape) -> tuple[Boxes, Floats]:
        padded = cv2.copyMakeBorder(
            pixels,
            0,
            shape[0] - len(pixels),
            0,
            shape[1] - pixels.shape[1],
            cv2.BORDER_CONSTANT,
            value=[114] * 3,
        )
        blob = cv2.dnn.blobFromImage(
            padded, 1 / 255 if self.takes_rgb_shares else 1, swapRB=not self.takes_rgb_shares
        )
        return self.decode(_network(self.file, shape)(blob)[0], shape)

    def detect(self, pixels: Pixels, zoom: float | None = None) -> Detections:
        """The frame is fitted to the network or, with a zoom, enlarged and cut into tiles that fit it."""
        size = np.array(pixels.shape[1::-1])
        scale = zoom or self.side / (size if self.stretches else size.max())
        columns, rows = (size * scale).round().astype(int).tolist()
        scaled = cv2.resize(pixels, (columns, rows))
        shape = (
            (-(-rows // 32) * 32, -(-columns // 32) * 32)
            if zoom and self.takes_any_size
            else (self.side,) * 2
        )
        starts = (
            np.linspace(
                0, max(length - side, 0), 1 + math.ceil(max(length - side, 0) / (side * (1 - SHARED)))
            ).astype(int)
            for length, side in zip((rows, columns), shape, strict=True)
        )
        parts = []
        for top, left in product(*starts):
            people, confidence = self._run(scaled[top : top + shape[0], left : left + shape[1]], shape)
            parts.append(np.c_[people + np.array([left, top] * 2), confidence][confidence > LEAST_CONFIDENCE])
        found = np.concatenate(parts)
        found = found[np.argsort(-found[:, 4], kind="stable")]
        found = found[leaders(found[:, :4], SAME_PERSON) == np.arange(len(found))]
        return Detections(
            boxes.clipped(found[:, :4] * np.tile(size / (columns, rows), 2), *size), found[:, 4]
        )


INTEL = Peer("Intel 0200", "person-detection-0200.xml", 256, _intel, {"beach": 1.5}, stretches=True)
YOLOX = Peer(
    "YOLOX-nano",
    "yolox_nano.onnx",
    416,
    _yolox,
    {"overhead": 2, "pets/far": 3, "beach": 2, "hit-uav/test": 2},
    takes_any_size=True,
)
YOLO26 = Peer("YOLO26n", "yolo26n.xml", 640, _yolo26, {"beach": 1.8}, takes_rgb_shares=True)
PEERS = INTEL, YOLOX, YOLO26
